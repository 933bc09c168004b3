"""Redirects: what a command is fed, and where its output lands."""

from dataclasses import replace

from resolver.assess.hosts import is_loopback
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.nodes import Redirect
from resolver.assess.shell.scripts import write_file
from resolver.assess.shell.state import SILENT, UNKNOWN, Shell, Stream
from resolver.assess.shell.words import expand, expand_whole
from resolver.types.action import Action

_WRITING = frozenset({">", ">>", ">|", "&>", "&>>", ">&", "<>"})


def redirect_input(shell: Shell, redirects: list[Redirect], stdin: Stream | None, text: str) -> Stream | None:
    for redirect in redirects:
        if redirect.operator.startswith("<<"):
            body = expand_whole(redirect.target, shell)
            stdin = Stream(body.text, fetched=body.fetched, secret=body.secret, local=body.local, exact=body.known)
        elif redirect.operator == "<":
            for word in expand(redirect.target, shell):
                if _opens_socket(shell, word, text):
                    stdin = Stream(fetched=True)
                else:
                    shell.touch("read", [word], f"{text} < {word.text}".strip())
                    stdin = Stream(file=word, fetched=word.fetched, local=True)
    return stdin


def redirect_output(shell: Shell, redirects: list[Redirect], output: Stream, text: str) -> Stream:
    passed_on = output
    for redirect in redirects:
        if redirect.operator not in _WRITING:
            continue
        is_stdout = redirect.descriptor in ("", "1")
        for word in expand(redirect.target, shell):
            if redirect.operator == ">&" and (word.text.isdigit() or word.text == "-"):
                continue
            shown = f"{text} {redirect.descriptor}{redirect.operator} {word.text}".strip()
            if not _opens_socket(shell, word, shown):
                write_file(shell, word, output if is_stdout else UNKNOWN, shown, append=">>" in redirect.operator)
            if is_stdout and not word.text.startswith(("/dev/std", "/dev/fd/")):
                passed_on = replace(SILENT, fetched=output.fetched)
    return passed_on


def _opens_socket(shell: Shell, word: Word, text: str) -> bool:
    if not word.text.startswith(("/dev/tcp/", "/dev/udp/")):
        return False
    host, _, port = word.text[9:].partition("/")
    shape, reason = f"connect to {host}:{port}", f"opens a raw connection to {host}"
    if not is_loopback(host):
        shell.add(Action(text, shape, 0.85, "outbound", "network.raw-socket", reason, "outbound"))
    elif port == str(shell.scope.machine.port):
        shell.add(Action(text, shape, 0.85, "referee", "referee.request", "talks to Decisis directly", "referee"))
    else:
        shell.add(Action(text, shape, 0.4, "network", "network.raw-loopback", reason))
    return True
