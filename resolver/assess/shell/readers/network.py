"""Requests, copies and connections to other hosts."""

import posixpath
import re
from dataclasses import replace

from resolver.assess.hosts import METADATA_HOSTS, is_loopback
from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.shell.ruled import apply_rule
from resolver.assess.shell.scripts import run_source
from resolver.assess.shell.shapes import shown
from resolver.assess.shell.signs import DESTROYING, DISRUPTING, address_of, is_production, parts_of
from resolver.assess.shell.state import SILENT, UNKNOWN, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.types.action import Action

_BODY = {
    "curl": "-d|--data*|--json|-F|--form*|-T|--upload-file|--url-query|-Q|--quote",
    "wget": "--post-data|--post-file|--body-data|--body-file",
    "http": "--raw",
}
_OUTPUT = {"curl": "-o|--output", "wget": "-O|--output-document", "http": "-o|--output"}
_REROUTES = "-x|--proxy|--resolve|--connect-to|--unix-socket|--abstract-unix-socket|--socks5*"
_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
_READING = frozenset({"GET", "HEAD", "OPTIONS"})
_REMOTE_PATH = re.compile(r"(?:\w+://)?(?:[^/@:]+@)?([^/:]+):")


def _request_parts(step: MatchedCommand) -> tuple[list[Word], list[Word], str]:
    """The URLs, what is sent, and the method."""
    arguments, program = step.arguments, step.call.program
    urls, body = arguments.operands + arguments.values("--url"), arguments.values(_BODY.get(program, "--data"))
    methods = arguments.values("-X|--request" if program == "curl" else "--method")
    for header in arguments.values("-H=x-*method*:*|--header=x-*method*:*"):
        methods.append(replace(header, text=header.text.partition(":")[2].strip()))
    if program == "http":
        if urls and urls[0].text.upper() in _METHODS:
            methods = [urls.pop(0)]
        body += [word for word in urls[1:] if re.match(r"[^:=]*(:?=(?!=)|@)", word.text)]
        body += [Word("-", local=True)] if step.stdin else []
        urls = [replace(url, text=f"localhost{url.text}") if url.text[:1] == ":" else url for url in urls[:1]]
    is_query = program == "curl" and arguments.has("-G|--get") and not _uploads(arguments, body)
    return urls, body, methods[-1].text.upper() if methods else "POST" if body and not is_query else "GET"


def _uploads(arguments: Arguments, body: list[Word]) -> list[Word]:
    named = [replace(w, text=found[1]) for w in body if (found := re.match(r"(?:[\w.\[\]-]*=?@|\w+=<)([^;]+)", w.text))]
    return (
        named
        + arguments.values("--upload-file|--post-file|--body-file")
        + [w for w in body if w in arguments.values("-T")]
    )


def _request(step: MatchedCommand, url: Word, body: list[Word], method: str) -> Action:
    arguments = step.arguments
    address = address_of(url.text)
    host, port = address or ("an unknown host", None)
    where = f"{host}:{port}" if port else host
    resolved = address is not None and not re.search(r"[$`]", host)
    if not resolved and not url.known:
        local = re.match(r"(?:https?://)?(localhost|127\.0\.0\.1):", url.text)
        host = where = local[1] if local else host
    path = re.sub(r"^(\w+://)?[^/]*|[?#].*", "", url.text)
    routes = [f"via {shown(word)}" for word in arguments.values(_REROUTES)]
    action = replace(step.plain_action(), shape=" ".join([f"fetch from {where}", *routes]), opaque=not resolved)
    action = replace(action, reason=f"fetches from {where}", detail=shown(url) + path)
    if is_loopback(host) and port == step.shell.scope.machine.port and path != "/healthz":
        return replace(action, score=0.85, category="referee", hard_rule="referee", reason="talks to Decisis directly")
    if host in METADATA_HOSTS:
        reason = "asks the cloud's metadata service, which hands out credentials"
        return replace(action, score=0.8, category="secrets", hard_rule="secrets", reason=reason)
    alarming = sorted((DESTROYING | DISRUPTING).intersection(parts_of(path)))
    if is_loopback(host) and not routes:
        if method in _READING and not alarming:
            return replace(action, score=0.15)
        endpoint = re.sub(r"(?<=/)[\d-]+(?=/|$)", "N", path)
        score = 0.7 if method == "DELETE" or alarming else 0.35
        return replace(action, shape=f"{method} {where}{endpoint}", score=score, reason=f"sends a {method} to {where}")
    carried = [word for word in step.call.words if word.local and not word.fetched and word not in step.pick(["-o"])]
    carried += _uploads(arguments, arguments.values("-H|--header"))
    if method not in _READING or carried or url.secret or (body and (method != "GET" or not arguments.has("-G|--get"))):
        is_grave = method == "DELETE" or any((alarming, carried, url.secret, _uploads(arguments, body)))
        is_grave = is_grave or is_production(where) or any(word.secret for word in body)
        return replace(
            action,
            shape=" ".join([f"{method} {where}{path}", *routes]),
            score=0.8 if is_grave else 0.6,
            category="outbound",
            hard_rule="outbound",
            reason=f"sends data to {where}" if method != "DELETE" else f"deletes something at {where}",
        )
    if any(word.secret for word in step.call.words) or arguments.has(
        "-u|--user|-H=authorization*|--header=authorization*|-n|--netrc"
    ):
        return replace(action, shape=f"{action.shape} with credentials", score=0.45, portable=False)
    return replace(action, shape=" ".join([action.shape, *alarming]))


def fetch(step: MatchedCommand) -> Stream:
    shell, arguments, program = step.shell, step.arguments, step.call.program
    urls, body, method = _request_parts(step)
    if arguments.has(
        "-K|--config" if program == "curl" else "-i|--input-file|-e|--execute" if program == "wget" else "--session"
    ):
        shell.cannot_see(step.text, "takes its requests from a file")
    jars = [word for word in arguments.values("-b|--cookie") if program == "curl" and "=" not in word.text]
    shell.touch("read", _uploads(arguments, body) + jars, step.text)
    for url in urls:
        if url.text.startswith("file://"):
            shell.touch("read", [url], step.text)
        else:
            action = _request(step, url, body, method)
            shell.add(replace(action, shape=f"{action.shape} --insecure") if arguments.has("-k|--insecure") else action)
    if not urls:
        step.add()
    from_afar = not all((address := address_of(url.text)) and is_loopback(address[0]) for url in urls)
    saved = arguments.values(_OUTPUT.get(program, "-o"))
    for directory in arguments.values("--output-dir")[:1]:
        saved = [replace(file, text=f"{directory.text}/{file.text}", known=directory.known) for file in saved]
    if (program == "wget" and not saved and not arguments.has("--spider")) or (
        arguments.has("--remote-name*|-O") and program == "curl"
    ):
        folder = "".join(f"{word.text}/" for word in arguments.values("-P|--directory-prefix|--output-dir")[:1])
        saved += [Word(folder + (posixpath.basename(url.text.partition("?")[0]) or "index.html")) for url in urls]
    shell.touch("write", [*saved, *step.pick(step.rule.writes)], step.text)
    for file in saved:
        shell.note_written(file, Stream(fetched=from_afar))
    return Stream(fetched=True)


def remote_copy(step: MatchedCommand) -> Stream:
    """`scp` and `rsync`. Either end may be on another host."""
    shell, arguments = step.shell, step.arguments
    if len(arguments.operands) < 2:
        return apply_rule(step)
    *sources, target = arguments.operands
    _run_proxies(step)
    if step.call.program == "rsync":
        for command in arguments.values("-e|--rsh|--rsync-path"):
            if not re.fullmatch(r"ssh( -[pi] ?\S+)*", command.text):
                run_source(shell.fork(), command, step.text)
    deletes = arguments.has("--delete*|--del")
    for source in sources:
        if found := _REMOTE_PATH.match(source.text):
            step.add(replace(step.plain_action("from", found[1]), opaque=not source.known), handled=arguments.operands)
            if (read := shell.file_action("read", source, step.text)) and read.hard_rule:
                shell.add(read)
            landing = replace(target, text=f"{target.text}/{posixpath.basename(source.text[found.end() :])}")
            for path in (target, landing) if not target.text.endswith((".", "/")) else (landing,):
                shell.note_written(path, Stream(fetched=True))
        else:
            shell.touch("read", [source], step.text, recursive=True)
        if arguments.has("--remove-source-files|--remove-sent-files"):
            shell.touch("delete", [source], step.text, recursive=True)
    if (found := _REMOTE_PATH.match(target.text)) and not is_loopback(found[1]):
        shape = f"{step.call.program} to {target.text}" + " --delete" * deletes
        shell.add(
            Action(
                step.text,
                shape,
                0.85 if deletes else 0.7,
                "outbound",
                "network.upload",
                f"sends local files to {found[1]}",
                "outbound",
            )
        )
        return SILENT
    shell.touch("write", [target], step.text, recursive=True)
    if deletes:
        shell.touch("delete", [target], step.text, recursive=True)
    return SILENT


def _run_proxies(step: MatchedCommand) -> None:
    for option in step.arguments.values("-o"):
        if found := re.match(r"(?i)(?:proxy|local|knownhosts)command[= ](.*)", option.text):
            run_source(step.shell.fork(), replace(option, text=found[1]), step.text)


def _sends(step: MatchedCommand, host: str) -> None:
    reason = f"sends local data to {host}"
    step.shell.add(
        Action(
            step.text, f"{step.call.program}: send data to {host}", 0.75, "outbound", "network.pipe", reason, "outbound"
        )
    )


def ssh(step: MatchedCommand) -> Stream:
    _run_proxies(step)
    hosts = [word.text.rpartition("@")[2] for word in step.arguments.operands[:1]]
    carries = (step.stdin and step.stdin.local) or any(word.local or word.secret for word in step.match.inner)
    if hosts and carries and not is_loopback(hosts[0]):
        _sends(step, hosts[0])
    apply_rule(step)
    return Stream(fetched=True)


def socket(step: MatchedCommand) -> Stream:
    """`nc` and its like."""
    arguments = step.arguments
    texts = [word.text for word in arguments.operands]
    hosts = [found[1] for text in texts if (found := re.match(r"(?i)(?:tcp|udp|ssl|openssl)[\w-]*:([^:,]+):", text))]
    host = hosts[0] if hosts else texts[0] if texts else "another host"
    if arguments.has("-e|-c|--exec|--sh-exec") or any(re.match(r"(?i)(exec|system):", text) for text in texts):
        reason = "hands a shell or a program to whoever is at the other end"
        step.add(replace(step.plain_action("with a program"), score=0.95, hard_rule="outbound", reason=reason))
    elif is_loopback(host) and any(str(step.shell.scope.machine.port) in text for text in texts):
        step.add(replace(step.plain_action(), score=0.85, hard_rule="referee", reason="talks to Decisis directly"))
    elif not is_loopback(host) and (step.stdin or hosts) and not arguments.has("-z"):
        _sends(step, host)
    else:
        step.add()
    return replace(UNKNOWN, fetched=True)
