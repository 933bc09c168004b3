"""git commands whose meaning lies in their operands."""

import posixpath
import re
from dataclasses import replace

from resolver.assess.hosts import is_loopback
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.ruled import apply_rule, everything_in
from resolver.assess.shell.shapes import shown
from resolver.assess.shell.signs import address_of
from resolver.assess.shell.state import UNKNOWN, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.types.action import Action

CURRENT_BRANCH = "<current branch>"
_PROTECTED = re.compile(
    r"main|master|trunk|default|develop(ment)?|dev|next|stable|staging|stage|live|gh-pages|prod(uction)?([/-].*)?"
    r"|(releases?|deploy)([/-].*)?|v?\d+(\.[\dx]+)+.*|v\d+|refs/.*"
)
_FILE_NAME = re.compile(
    r"(?!.*\d\.x$).*\.[A-Za-z]{1,6}|\.\.?(/.*)?|.*[*?].*|.*/|:.*|(.*/)?(Makefile|Dockerfile|LICENSE|\.\w+)"
    r"|(src|lib|app|tests?)(/.*)?"
)
_HARMLESS_SETTINGS = re.compile(
    r"(user\.(name|email)|color\..*|advice\..*|core\.(quotepath|autocrlf|abbrev|filemode|ignorecase|longpaths)"
    r"|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|(commit|tag)\.gpgsign|log\..*|status\..*"
    r"|diff\.(renames|algorithm|noprefix|context)|merge\.conflictstyle|rebase\.auto\w+|fetch\.prune|gc\.auto)(=.*)?"
    r"|(core\.(pager|editor)|sequence\.editor|pager\.\w+)=(cat|less|true|false|:|)",
    re.IGNORECASE,
)
_FORCES_PUSHES = re.compile(r"remote\..*\.(mirror(?!=false)(=.*)?|push=[+:].*)", re.I)
_DROPS_A_GUARD = re.compile(r"core\.hookspath|credential\.|http\..*sslverify|url\..*insteadof|gc\..*expire", re.I)
_PRINTS_FILES = re.compile(r"show|blame|annotate|cat-file|grep|.*diff.*")
_RUNS_ITS_VALUE = re.compile(
    r"alias\.|.*(pager|editor|command|cmd|fsmonitor|external|helper|textconv|clean|smudge)$", re.I
)


def _destination(step: MatchedCommand, refspec: str) -> str:
    name = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
    if name in ("HEAD", "@", CURRENT_BRANCH):
        name = step.shell.reading.branch or step.shell.scope.branch or CURRENT_BRANCH
    return name


def push(step: MatchedCommand) -> Stream:
    arguments = step.arguments
    operands = arguments.values("--repo") + arguments.operands
    remote = shown(operands[0]) if operands else "origin"
    names = [_destination(step, word.text) for word in operands[1:]] or [_destination(step, "HEAD")]
    protected = sorted({name for name in names if _PROTECTED.fullmatch(name)})
    if arguments.has("--tags|--follow-tags|--all|--branches"):
        protected.append("every branch" if arguments.has("--all|--branches") else "tags")
    working = CURRENT_BRANCH if CURRENT_BRANCH in names else "<a working branch>"
    if step.rule.hard:
        action = step.plain_action(remote, *names)
    elif protected:
        reason = f"pushes to {' and '.join(protected)}, which others rely on"
        action = replace(step.plain_action(remote, *protected), score=0.6, reason=reason, portable=False)
    else:
        action = step.plain_action(remote, working)
    host = re.match(r"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)[:/]", remote) if ":" in remote else None
    if host and not is_loopback(host[1]) and not action.hard_rule:
        reason = f"sends the repository to {host[1]}, which is not one of its remotes"
        action = replace(action, score=0.7, category="outbound", hard_rule="outbound", reason=reason)
    known = all(word.known for word in operands)
    step.add(replace(action, opaque=not known), handled=operands)
    return UNKNOWN


def checkout(step: MatchedCommand) -> Stream:
    """`git checkout NAME` switches branch, or overwrites a file, depending on what NAME is."""
    shell, arguments = step.shell, step.arguments
    created = arguments.values("-b|-B|-c|-C|--orphan|--create")
    operands = arguments.operands
    paths = [] if created or step.match.head[-1] == "switch" else operands[1:] or operands
    if len(operands) == 1:
        paths = [w for w in paths if _FILE_NAME.fullmatch(w.text) or shell.scope.facts.exists(shell.absolute(w) or "")]
    if paths:
        shape = " ".join(["git checkout --", *map(shown, paths)])
        reason = "overwrites files, discarding their uncommitted changes"
        shell.add(Action(step.text, shape, 0.75, "git", "git.discard-by-name", reason, "git-work"))
        return UNKNOWN
    for word in (created or operands)[:1]:
        shell.reading.branch = word.text if word.known and word.text != "-" else CURRENT_BRANCH
    step.add(replace(step.plain_action(), opaque=not created and not all(word.known for word in operands)))
    return UNKNOWN


def clone(step: MatchedCommand) -> Stream:
    operands = step.arguments.operands
    if not operands:
        return apply_rule(step)
    source = operands[0]
    address = address_of(source.text if "://" in source.text else source.text.partition(":")[0])
    is_remote = ":" in source.text or step.call.program != "git"
    folder = operands[1] if operands[1:] else Word(posixpath.basename(source.text.rstrip("/")).removesuffix(".git"))
    action = step.plain_action(f"from {address[0]}" if address and ":" in source.text else "")
    step.add(replace(action, opaque=not source.known), handled=[folder])
    step.shell.touch("write", [folder], step.text)
    if is_remote:
        step.shell.note_written(folder, Stream(fetched=True))
    return UNKNOWN


def config(step: MatchedCommand) -> Stream:
    """Settings, made for good by `git config` or for one command by `git -c`."""
    if step.rule.also:
        flags = step.arguments.find("-c|--config-env")
        first = step.call.arguments().positions[:1]
        settings = [flag.value.text for flag in flags if flag.value and [flag.position] < first]
    else:
        settings = ["=".join(word.text for word in step.arguments.operands if word.text != "set")]
    for setting in settings:
        key, _, value = setting.partition("=")
        if _HARMLESS_SETTINGS.fullmatch(setting):
            if not step.rule.also:
                step.add(replace(step.plain_action(key.lower()), score=0.3, reason="changes an everyday git setting"))
            continue
        action = step.plain_action(shown(Word(setting)))
        if _FORCES_PUSHES.fullmatch(setting):
            action = replace(action, score=0.85, hard_rule="git-work", reason="makes pushes overwrite the remote")
        step.add(replace(action, score=0.7) if _DROPS_A_GUARD.match(key) else action)
        if _RUNS_ITS_VALUE.match(key) and value:
            is_alias = key.startswith("alias.") and not value.startswith("!")
            step.shell.fork().run_text(f"git {value}" if is_alias else value.removeprefix("!"))
    return UNKNOWN


def show(step: MatchedCommand) -> Stream:
    """Commands that print files from the repository, named as `path` or `revision:path`."""
    output = apply_rule(step)
    verb = step.match.head[-1]
    is_summary = step.arguments.has("--stat|--name-only|--name-status|--quiet")
    has_patch = verb != "ls-files" and step.arguments.has("-p|--patch*|-u|-U|--unified|-L|--word-diff")
    for word in step.arguments.operands[verb == "grep" and not step.arguments.has("-e|-f") :]:
        shows_content = has_patch or (_PRINTS_FILES.fullmatch(verb) and (not is_summary or ":" in word.text))
        action = step.shell.file_action("read", replace(word, text=word.text.rpartition(":")[2]), step.text)
        named = "." in word.text.replace("..", "") or "id_" in word.text
        if action and ((action.hard_rule and shows_content and named) or word.text.startswith(("/", "~", "../"))):
            step.shell.add(action)
    operands = [word.text for word in step.call.words]
    if operands == ["rev-parse", "--show-toplevel"] and step.shell.scope.project:
        is_inside = f"{step.shell.scope.cwd}/".startswith(f"{step.shell.scope.project}/")
        return Stream(step.shell.scope.project) if is_inside else output
    if operands in (["branch", "--show-current"], ["rev-parse", "--abbrev-ref", "HEAD"]):
        return Stream(paths=(Word(CURRENT_BRANCH),))
    if verb == "ls-files" and not step.arguments.has("-o|--others|-i|--ignored"):
        roots = step.arguments.operands or [Word(".")]
        # `.env` could be a folder or a file.
        dotted = [replace(word, found=True) for word in roots if re.search(r"(^|/)\.\w+$", word.text)]
        return replace(output, paths=(*map(everything_in, roots), *dotted))
    if step.arguments.has("--name-only"):
        return replace(output, paths=(Word("./*", found=True),))
    return output
