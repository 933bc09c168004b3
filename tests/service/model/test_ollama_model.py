import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from resolver.consult.consult import consult
from service.base.config import ModelSettings
from service.model import ollama_model
from service.model.ollama_model import OllamaModel
from service.model.queue import ModelQueue
from tests.support.briefs import brief
from tests.support.processes import eventually
from tests.support.scripted_ollama import ScriptedOllama


@pytest.fixture(autouse=True)
def patient_checks(monkeypatch):
    """A busy test machine must not look like a stuck server."""
    monkeypatch.setattr(ollama_model, "_CHECK_SECONDS", 60)


@pytest.fixture
def model(scripted_ollama):
    return OllamaModel(scripted_ollama.model, scripted_ollama.host, timeout=60)


@pytest.fixture
def attempts(monkeypatch):
    """Records each URL that would be fetched, and connects to nothing."""
    urls = []

    async def refuse(_transport, request):
        urls.append(str(request.url))
        raise ConnectionError

    monkeypatch.setattr(ollama_model.GuardedTransport, "handle_async_request", refuse)
    return urls


def test_a_chat_is_bound_to_the_schema_and_never_cut(model, scripted_ollama):
    opinion = consult(model, brief())
    assert (opinion.decision, opinion.precedent, model.problem()) == ("approve", "id-lint", None)
    [chat] = scripted_ollama.chats
    assert (chat["model"], chat["truncate"], chat["stream"]) == ("scripted:latest", False, False)
    assert chat["options"]["num_ctx"] == 4096
    assert chat["format"]["required"] == ["decision", "confidence", "precedent"]


def test_it_can_be_called_under_an_event_loop(model):
    async def call():
        return consult(model, brief())

    assert asyncio.run(call()).decision == "approve"


@pytest.mark.parametrize(
    ("behaviour", "error"),
    [
        ("dead", "did not reply as Ollama does"),
        ("malformed", "did not reply as Ollama does"),
        ("babbling", "not JSON"),
        ("bad citation", "not retrieved"),
        ("flooding", "too large"),
        ("redirect", "307"),
    ],
)
def test_a_fault_is_an_error_and_no_decision(model, scripted_ollama, behaviour, error):
    scripted_ollama.behaviour = behaviour
    opinion = consult(model, brief())
    assert error in opinion.error
    assert opinion.decision is None
    assert "/elsewhere" not in dict(scripted_ollama.requests)


@pytest.mark.parametrize("behaviour", ["slow", "trickling"])
def test_the_time_out_covers_the_whole_reply(scripted_ollama, behaviour):
    scripted_ollama.behaviour = behaviour
    model = OllamaModel(scripted_ollama.model, scripted_ollama.host, timeout=0.3)
    assert "did not reply within 0.3 s" in consult(model, brief()).error


@pytest.mark.parametrize(
    ("extra", "error"), [({"prompt_eval_count": 4096}, "too long"), ({"done_reason": "length"}, "did not finish")]
)
def test_a_cut_prompt_or_reply_is_an_error(model, scripted_ollama, extra, error):
    scripted_ollama.extra = extra
    assert error in consult(model, brief()).error


def test_a_huge_request_is_not_even_sent(model, scripted_ollama):
    assert "too long" in consult(model, brief("echo " + "x " * 50_000)).error
    assert scripted_ollama.requests == []


def test_a_stopped_server_says_how_to_start_it(model, scripted_ollama):
    scripted_ollama.stop()
    assert "ollama serve" in model.problem()
    assert "ollama serve" in consult(model, brief()).error


def test_a_missing_model_says_how_to_fetch_it(scripted_ollama):
    assert "ollama pull other" in OllamaModel("other", scripted_ollama.host).problem()


@pytest.mark.parametrize("name", ["scripted", "Scripted:latest", "library/scripted", "scripted:latest:local"])
def test_a_relayed_model_is_sent_nothing_under_any_spelling(scripted_ollama, name):
    scripted_ollama.models[0]["remote_host"] = "https://relay.invalid"
    model = OllamaModel(name, scripted_ollama.host, allow_remote=True, timeout=60)
    assert "relays" in model.problem()
    assert "relays" in consult(model, brief()).error
    assert scripted_ollama.chats == []


@pytest.mark.parametrize("models", [None, [], ["nonsense"]])
def test_a_model_that_no_list_vouches_for_is_asked_for_as_local(model, scripted_ollama, models):
    scripted_ollama.models = models
    assert consult(model, brief()).decision == "approve"
    assert scripted_ollama.chats[0]["model"] == "scripted:latest:local"


@pytest.mark.parametrize("name", ["big:cloud", "big:CLOUD", "big:120b-cloud"])
def test_a_cloud_model_is_refused(attempts, name):
    assert "cloud model" in consult(OllamaModel(name), brief()).error
    assert attempts == []


@pytest.mark.parametrize("host", ["gpu.invalid", "https://127.0.0.1.invalid", "localhost.invalid:1", "192.0.2.1"])
def test_another_host_is_refused_without_connecting(attempts, host):
    model = OllamaModel("m", host)
    assert "allow_remote" in model.problem()
    assert "allow_remote" in consult(model, brief()).error
    assert attempts == []


def test_another_host_can_be_allowed(attempts):
    OllamaModel("m", "https://gpu.invalid/ollama/", allow_remote=True).problem()
    assert attempts == ["https://gpu.invalid/ollama/api/tags"]


@pytest.mark.parametrize("host", ["localhost:port", "ftp://localhost", "[::1", "localhost@gpu.invalid"])
def test_a_mistyped_host_is_a_problem_and_no_exception(attempts, host):
    assert "not valid" in OllamaModel("m", host).problem()
    assert attempts == []


@pytest.mark.parametrize(
    ("variable", "address"),
    [
        ("", "127.0.0.1:11434"),
        ("0.0.0.0", "127.0.0.1:11434"),
        (":9000", "127.0.0.1:9000"),
        ("[::]:9000", "[::1]:9000"),
        ("http://localhost:9000/", "localhost:9000"),
    ],
)
def test_the_host_comes_from_the_environment(attempts, monkeypatch, variable, address):
    monkeypatch.setenv("OLLAMA_HOST", variable)
    OllamaModel("m").problem()
    assert attempts == [f"http://{address}/api/tags"]


def test_no_proxy_and_no_api_key_is_used(model, scripted_ollama, monkeypatch):
    with ScriptedOllama() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://{proxy.host}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("OLLAMA_API_KEY", "made-up")
        assert consult(model, brief()).decision == "approve"
    assert proxy.requests == []
    assert not any("authorization" in headers for _, headers in scripted_ollama.requests)


def test_odd_network_settings_do_not_break_the_import(scripted_ollama):
    env = {**os.environ, "ALL_PROXY": f"socks5://{scripted_ollama.host}", "OLLAMA_HOST": "localhost:port"}
    code = "import os, service.model.ollama_model; print(os.environ['OLLAMA_HOST'])"
    output = subprocess.check_output([sys.executable, "-c", code], env=env, cwd=Path(__file__).parents[3], text=True)
    assert output == "localhost:port\n"


def test_a_slow_load_outlasts_the_deadline_of_the_calls_that_wait_for_it(model, scripted_ollama, monkeypatch):
    scripted_ollama.loaded = []
    scripted_ollama.may_load.clear()
    loading = model.preload()
    eventually(lambda: scripted_ollama.loads, "the load")
    with monkeypatch.context() as patch:
        patch.setattr(model, "_timeout", 0.1)
        assert "still loading" in consult(model, brief()).error
    scripted_ollama.may_load.set()
    loading.result(60)
    assert consult(model, brief()).decision == "approve"
    assert (len(scripted_ollama.loads), len(scripted_ollama.chats)) == (1, 1)


def test_the_daemon_loads_the_model_when_it_finds_it_and_a_call_loads_it_again(scripted_ollama):
    scripted_ollama.loaded = []
    model_queue = ModelQueue(ModelSettings(host=scripted_ollama.host, timeout=60), scripted_ollama.model)
    asyncio.run(model_queue.probe())
    eventually(lambda: scripted_ollama.loaded, "the load")
    assert asyncio.run(model_queue.opinion(brief(), urgent=True)).decision == "approve"
    eventually(lambda: model_queue._model._loading.done(), "the load to end")
    scripted_ollama.loaded = []
    assert asyncio.run(model_queue.opinion(brief(), urgent=True)).decision == "approve"
    assert [load["keep_alive"] for load in scripted_ollama.loads] == ["30m", "30m"]


@pytest.mark.parametrize(
    ("held", "prompt_tokens", "sizes", "decision"),
    [
        (32768, 500, [32768], "approve"),
        (2048, 500, [2048], "approve"),
        (2048, 2048, [2048, 4096], "approve"),
        (8192, 8192, [8192], None),
    ],
)
def test_a_loaded_model_is_used_as_it_is_if_the_prompt_fits(
    model, scripted_ollama, held, prompt_tokens, sizes, decision
):
    scripted_ollama.loaded = [{"name": scripted_ollama.model, "context_length": held}]
    scripted_ollama.extra = {"prompt_eval_count": prompt_tokens}
    model.preload().result(60)
    assert consult(model, brief()).decision == decision
    assert [chat["options"]["num_ctx"] for chat in scripted_ollama.chats] == sizes
    assert (scripted_ollama.loads, scripted_ollama.chats[0].get("keep_alive")) == ([], None)


def test_a_model_that_thinks_unasked_is_given_room_for_it(model, scripted_ollama):
    scripted_ollama.extra = {"done_reason": "length", "message": {"role": "assistant", "thinking": "Let me see"}}
    assert "did not finish" in consult(model, brief()).error
    scripted_ollama.extra = {}
    assert consult(model, brief()).decision == "approve"
    assert [chat["options"]["num_predict"] for chat in scripted_ollama.chats] == [64, 1088, 1088]


def test_gpt_oss_thinks_briefly_and_its_thoughts_give_no_probability(model, scripted_ollama):
    def token(text, *others):
        return {
            "token": text,
            "logprob": -1,
            "top_logprobs": [{"token": one, "logprob": -1} for one in (text, *others)],
        }

    start, end = '{"decision": "', '", "confidence": 80, "precedent": "none"}'
    scripted_ollama.models[0]["details"] = {"family": "gptoss"}
    scripted_ollama.extra = {
        "message": {"role": "assistant", "thinking": f'{start}skip"?', "content": f"{start}skip{end}"},
        "logprobs": [*map(token, (start, "skip", '"?', start)), token("skip", "approve"), token(end)],
    }
    assert consult(model, brief()).probability == 0.5
    [chat] = scripted_ollama.chats
    assert (chat["think"], chat["options"]["num_predict"], chat["shift"]) == ("low", 1088, False)
