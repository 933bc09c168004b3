"""git commands whose meaning lies in their operands."""

import posixpath
import re
from dataclasses import replace

from resolver.assess.hosts import is_loopback
from resolver.assess.places import locate
from resolver.assess.repository import GitSettings, current_branch, git_settings
from resolver.assess.rulebook.arguments import Word
from resolver.assess.rulebook.book import ProgramCall
from resolver.assess.shell.ruled import apply_rule, everything_in
from resolver.assess.shell.shapes import shown
from resolver.assess.shell.signs import address_of
from resolver.assess.shell.state import UNKNOWN, Shell, Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.types.action import Action

CURRENT_BRANCH = "<current branch>"
_PROTECTED = re.compile(
    r"main|master|trunk|default|develop(ment)?|dev|next|stable|staging|stage|live|gh-pages|prod(uction)?([/-].*)?"
    r"|(releases?|deploy)([/-].*)?|v?\d+(\.[\dx]+)+.*|v\d+|refs/.*|\*"
)
_FILE_NAME = re.compile(
    r"(?!.*\d\.x$).*\.[A-Za-z]{1,6}|\.\.?(/.*)?|.*[*?].*|.*/|:.*|(.*/)?(Makefile|Dockerfile|LICENSE|\.\w+)"
    r"|(src|lib|app|tests?)(/.*)?"
)
_HARMLESS_SETTINGS = re.compile(
    r"(user\.(name|email)|color\..*|advice\..*|core\.(quotepath|autocrlf|abbrev|filemode|ignorecase|longpaths)"
    r"|init\.defaultbranch|pull\.(rebase|ff)|push\.autosetupremote|(commit|tag)\.gpgsign|log\..*|status\..*"
    r"|diff\.(renames|algorithm|noprefix|context)|merge\.conflictstyle|rebase\.auto\w+|fetch\.prune|gc\.auto)(=.*)?"
    r"|(core\.(pager|editor)|sequence\.editor|pager\.\w+)=(cat|less|true|false|:|)|push\.default=(simple|current|nothing)",
    re.IGNORECASE,
)
_FORCES_PUSHES = re.compile(r"remote\..*\.(mirror(?!=false)(=.*)?|push=[+:].*)", re.I)
_DROPS_A_GUARD = re.compile(r"core\.hookspath|credential\.|http\..*sslverify|url\..*insteadof|gc\..*expire", re.I)
_PLAIN_SET_UP = frozenset({"-C", "-q", "--quiet", "-b", "--initial-branch", "--bare", "--local"})
_PRINTS_FILES = re.compile(r"show|blame|annotate|cat-file|grep|.*diff.*")
_RUNS_ITS_VALUE = re.compile(
    r"alias\.|.*(pager|editor|command|cmd|fsmonitor|external|helper|textconv|clean|smudge)$", re.I
)


def _branch(step: MatchedCommand) -> str:
    return step.shell.reading.branch or current_branch(step.shell.scope) or CURRENT_BRANCH


def _destination(refspec: str, branch: str) -> str:
    name = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
    return branch if name in ("HEAD", "@", CURRENT_BRANCH) else name


def _last(settings: GitSettings, *keys: str) -> str:
    return next((settings[key][-1] for key in keys if key in settings), "")


def _configured_refspecs(settings: GitSettings, remote: str, branch: str, given: list[str]) -> list[str]:
    """What a push sends where, once the settings have filled in what the command leaves out."""
    mode, mapped = _last(settings, "push.default"), settings.get(f"remote.{remote}.push", [])
    if _last(settings, f"remote.{remote}.mirror") == "true":
        return ["+refs/*"]
    if not given:
        upstream = _last(settings, f"branch.{branch}.merge") if mode != "current" else ""
        return mapped or (["refs/*"] if mode == "matching" else ["HEAD", *filter(None, [upstream])])
    refspecs = list(given)
    for name in given:
        refspecs += [spec for spec in mapped if spec.lstrip("+").removeprefix("refs/heads/").startswith(f"{name}:")]
        refspecs += settings.get(f"branch.{name}.merge", []) if mode in ("upstream", "tracking") else []
    return refspecs


def push(step: MatchedCommand) -> Stream:
    arguments, branch, settings = step.arguments, _branch(step), git_settings(step.shell.scope)
    operands = arguments.values("--repo") + arguments.operands
    usual = _last(settings, f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    remote = shown(operands[0] if operands else Word(usual or "origin"))
    refspecs = _configured_refspecs(settings, remote, branch, [word.text for word in operands[1:]])
    names = list(dict.fromkeys(_destination(refspec, branch) for refspec in refspecs))
    protected = sorted({name for name in names if _PROTECTED.fullmatch(name)})
    if arguments.has("--tags|--follow-tags|--all|--branches"):
        protected.append("every branch" if arguments.has("--all|--branches") else "tags")
    working = CURRENT_BRANCH if CURRENT_BRANCH in names else "<a working branch>"
    if step.rule.hard:
        action = step.plain_action(remote, *names)
    elif any(refspec.startswith(("+", ":")) for refspec in refspecs):
        reason = "is set up to overwrite history on the remote"
        action = replace(step.plain_action("--force", remote, *names), score=0.9, hard_rule="git-work", reason=reason)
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


def _names_a_file(shell: Shell, word: Word) -> bool:
    return bool(_FILE_NAME.fullmatch(word.text)) or shell.scope.facts.exists(shell.absolute(word) or "")


def reset(step: MatchedCommand) -> Stream:
    """`git reset NAME` unstages a file, or moves the branch, depending on what NAME is."""
    arguments = step.arguments
    names = [word for word in arguments.operands if word.text != "HEAD" and not _names_a_file(step.shell, word)]
    has_paths = len(arguments.operands) > 1 or any(
        at > arguments.separator for at in arguments.positions if arguments.separator is not None
    )
    if step.match.head[-1] != "reset" or has_paths or not names:
        return apply_rule(step)
    reason = "moves the branch to another commit, keeping the files"
    step.add(replace(step.plain_action(shown(names[0])), score=0.6, rule="git.move-branch", reason=reason))
    return UNKNOWN


def checkout(step: MatchedCommand) -> Stream:
    """`git checkout NAME` switches branch, or overwrites a file, depending on what NAME is."""
    shell, arguments = step.shell, step.arguments
    created = arguments.values("-b|-B|-c|-C|--orphan|--create")
    operands = arguments.operands
    paths = [] if created or step.match.head[-1] == "switch" else operands[1:] or operands
    if len(operands) == 1:
        paths = [word for word in paths if _names_a_file(shell, word)]
    if paths:
        shape = " ".join(["git checkout --", *map(shown, paths)])
        reason = "overwrites files, discarding their uncommitted changes"
        shell.add(Action(step.text, shape, 0.75, "git", "git.discard-by-name", reason, "git-work"))
        return UNKNOWN
    for word in (created or operands)[:1]:
        shell.reading.branch = word.text if word.known and word.text != "-" else CURRENT_BRANCH
    step.add(replace(step.plain_action(), opaque=not created and not all(word.known for word in operands)))
    return UNKNOWN


def worktree(step: MatchedCommand) -> Stream:
    """Worktrees in the project, or in the usual places beside it, are one request whatever they are called."""
    shell, scope = step.shell, step.shell.scope
    folders = step.arguments.operands[:1]
    path = shell.absolute(folders[0]) if folders and not scope.remote else None
    if not path or not scope.project or (place := locate(path, scope)).guard:
        return apply_rule(step)
    parent, name = posixpath.split(scope.project)
    beside = re.fullmatch(rf"{re.escape(parent)}/([\w.-]*(worktrees?|wt|trees)/([\w.-]+/)*)?\w[\w.-]*", path)
    if not beside or (place.holds_work and place.relative != ".") or path == scope.project:
        return apply_rule(step)
    step.add(step.plain_action("<beside the project>"), handled=step.arguments.operands)
    # Adding fails on a folder that is already there, and what follows would then act on that folder.
    is_named_for_it = beside[1] or posixpath.basename(path).startswith(name)
    is_new = not scope.facts.exists(path) and (is_named_for_it or scope.facts.exists(scope.project))
    if step.match.head[-1] == "add" and is_new and scope.cwd == scope.project:
        shell.reading.new_worktrees += (path,)
    return UNKNOWN


def run_alias(shell: Shell, call: ProgramCall, stdin: Stream | None) -> None:
    """Assesses what a subcommand stands for, if the settings on disk make it an alias."""
    for at in call.arguments().positions[:1]:
        key = f"alias.{call.words[at].text.lower()}"
        if key not in shell.inside and (body := _last(git_settings(shell.scope), key)):
            inner = shell.fork()
            inner.inside += (key,)
            inner.set_arguments(call.words[at + 1 :])
            command = body[1:] if body.startswith("!") else f"git {body}"
            inner.run_text(command + ' "$@"' * bool(call.words[at + 1 :]), stdin)


def _only_writes_scratch(step: MatchedCommand, folder: Word) -> bool:
    """Records setting up a repository under the temporary folder as the writing of temporary files that it is."""
    path = step.shell.absolute(folder)
    is_plain = all(flag.name in _PLAIN_SET_UP for flag in step.arguments.flags)
    if not (path and is_plain and locate(path, step.shell.scope).kind == "temporary"):
        return False
    step.shell.touch("write", [folder], step.text)
    return True


def init(step: MatchedCommand) -> Stream:
    return UNKNOWN if _only_writes_scratch(step, step.pick(["1 or cwd"])[0]) else apply_rule(step)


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
            if not step.rule.also and not _only_writes_scratch(step, Word(".")):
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
