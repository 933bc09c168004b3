import json
import subprocess
import sys

import pytest

from service.hook import connection, quick_json

TEXTS = (
    ' {"a": [1, -2.5e3, true, null, NaN, -Infinity], "a\\n": {"b": "é \\ud83d \\ud83d\\ude00"}}\r\n',
    '{"a": 1, "a": 2}',
    *("", " ", "{", "{} {}", '{"a": 1,}', '"\n"', "\f1", "01", "\ufeff{}", "[" * 100_000),
)


def outcome(function, given):
    try:
        return repr(function(given))
    except (ValueError, TypeError, RecursionError) as error:
        return type(error)


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_it_reads_what_json_reads_and_fails_as_json_fails(encoding):
    for text in TEXTS:
        given = text.encode(encoding) if encoding else text
        assert outcome(quick_json.loads, given) == outcome(json.loads, given)


def test_it_writes_what_json_writes():
    for value in (json.loads(TEXTS[0]), "é", None, (1, 2), {1: 2}, {"a": {3}}):
        assert outcome(quick_json.dumps, value) == outcome(json.dumps, value)


@pytest.mark.parametrize("event", ["PermissionRequest", "UserPromptSubmit"])
def test_the_hook_loads_neither_json_nor_re(tmp_path, event):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text('{"permissions": {"ask": ["Bash(git push:*)"]}}')
    script = "import decisis, sys; decisis.main(); print(*sys.modules)"
    command = [sys.executable, "-S", "-c", script, "hook", "claude-code", "--home", tmp_path]
    payload = json.dumps({"hook_event_name": event, "cwd": str(tmp_path)})
    said = subprocess.check_output(command, input=payload, text=True).split()
    assert {"{}", "service.hook"} <= set(said)
    assert not {"json", "re"} & set(said)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("http://127.0.0.1:7347/", ("127.0.0.1", 7347)),
        (" localhost:80\n", ("127.0.0.1", 80)),
        ("http://[::1]:7347", ("::1", 7347)),
        *((url, None) for url in ("https://localhost:1", "localhost", "localhost:1//", "localhost:1@example.test:2")),
    ],
)
def test_only_a_loopback_address_is_taken(monkeypatch, url, address):
    monkeypatch.setenv("DECISIS_URL", url)
    assert outcome(lambda home: connection._daemon(home)[:2], None) == (repr(address) if address else ValueError)
