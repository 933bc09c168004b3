"""What the hook says about a fault, when asked to."""

import io

import pytest

from service import hook


@pytest.mark.parametrize(("debug", "said"), [("1", "decisis hook: This is not a payload of codex.\n"), ("", "")])
def test_the_daemons_problem_is_shown_only_when_debugging(debug, said, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DECISIS_DEBUG", debug)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"hook_event_name": "Stop"}')))
    monkeypatch.setattr(hook, "post", lambda *_: {"reply": {}, "problem": "This is not a payload of codex."})
    hook.main(["codex"])
    assert capsys.readouterr() == ("{}\n", said)
