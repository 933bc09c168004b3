"""Whether an action is what the person's words are about: widely for a limit, and narrowly for an instruction."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from resolver.assess.credentials import without_secrets
from resolver.conversation.subjects import Subject
from resolver.conversation.vocabulary import paths_meant_by, pattern, topics
from resolver.types.action import CHECKS, Action
from resolver.types.blocker import Blocker
from resolver.types.policy import RISKY

# Actions that leave the person's work as it was, though they are no plain reads.
_HARMLESS = (
    r"(?:files\.(?:write-(?:temporary|output|plan)|delete-temporary)|forges\.(?:look|api-read)|git\.fetch"
    r"|web\.fetch|network\.(?:curl|fetch)|database\.read|tool\.(?:read|search|bookkeeping)|\S+\.look)$"
)
_REWRITES = r"fmt|format|black|isort|fix|--write|\s-w\b|--update|snapshot|\s-u\b|generate"
_ONLY_REPORTS = r"--(?:check|diff|dry-run)\b|fmt -[ld]\b"
_MANIFEST = (
    r"(?:^|/)(?:package\.json|requirements[\w.-]*\.txt|pyproject\.toml|cargo\.toml|go\.mod|gemfile|pom\.xml"
    r"|build\.gradle\S*|composer\.json)$"
)
_MOVES = r"(?:(?:git )?mv|move|rename|ren|mi|rni|(?:move|rename)-item) |(?:\S*[_/-])?(?:move|rename)_\w+(?:\s|$)"
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True, slots=True)
class Matcher:
    """Compares the actions of one blocker with subjects."""

    blocker: Blocker
    # The actions of a command, were this agent to run it.
    actions_of: Callable[[str], Sequence[Action]]

    def is_stopped_by(self, action: Action, limit: Subject) -> bool:
        action = without_secrets(action)
        if limit.topic == "run":
            return self._runs(action, limit)
        if action.inert:
            return False
        if action.opaque and limit.topic != "read":
            return True
        path, topic = path_of(action), topics()[limit.topic]
        if limit.topic == "read":
            return self._is_named(action, limit)
        if limit.topic == "change":
            is_file_work = bool(path or not limit.excepting or action.rule == "git.apply" or action.family == CHECKS)
            return changes_work(action) and is_file_work and self._is_named(action, limit)
        if limit.topic == "create":
            return (
                changes_work(action) and bool(path) and (self.blocker.tool or "").lower() not in ("edit", "multiedit")
            )
        if limit.topic == "move":
            return bool(pattern(_MOVES).match(action.text)) and self._is_named(action, limit)
        if limit.topic == "install" and path:
            return changes_work(action) and bool(pattern(_MANIFEST).search(path))
        if not (topic.touches and pattern(topic.touches).search(_described(action))):
            return action.category == limit.topic and limit.topic in ("database", "install") and not limit.names
        if topic.narrows == "files":
            return changes_work(action) and self._is_named(action, limit)
        if topic.narrows == "branch" and limit.names:
            return self._may_reach(action, limit.names[0])
        return all(_squeezed(name) in _squeezed(action.text) for name in limit.names)

    def is_covered_by(self, action: Action, instruction: Subject) -> bool:
        if action.hard_rule or action.opaque:
            return False
        names, topic = instruction.names, topics()[instruction.topic]
        if instruction.topic == "run":
            return any(_is_same(action, meant) for meant in self._meant(names[0]))
        if not (topic.covers and pattern(topic.covers).fullmatch(f"{action.rule} {action.shape}")):
            return False
        if action.score >= RISKY and not (names and instruction.topic == "push"):
            return False
        if instruction.topic in ("test", "lint", "build") and changes_work(action):
            return False
        words = action.text.split()
        if topic.narrows == "files":
            return any(f"/{action.detail}".endswith(f"/{name.removeprefix('./')}") for name in names)
        if instruction.topic == "push":
            return self._pushes_only(action, names[0] if names else self.blocker.branch)
        if instruction.topic == "install":
            packages = re.split(r" (?:install|add|get|sync|ci)\b", action.shape)[-1].split()
            return {re.split(r"(?<=\w)[@=<>]", one)[0] for one in packages} <= {*names} and (
                bool(packages) == bool(names)
            )
        if instruction.topic == "test":
            suite = pattern(r"[:_-](?!unit)(%suite)$").search(action.shape)
            return _squeezed(names[0]) in _squeezed(action.text) if names else not suite
        if instruction.topic in ("branch", "stash") and not {"-b", "-c", "branch", "stash"} & {*words}:
            return False
        return action.rule == "git.fetch" or all(name in words or f"origin/{name}" in words for name in names)

    def _runs(self, action: Action, limit: Subject) -> bool:
        if limit.excepting:
            allowed = (Subject(name) if name in topics() else Subject("run", (name,)) for name in limit.names)
            is_run = bool(self.blocker.command) and not action.inert and action.category != "read"
            return is_run and not any(self.is_covered_by(action, one) or self._is_suite(action, one) for one in allowed)
        if not self.blocker.command:
            return any(_has_words(self.blocker.tool or "", name) for name in limit.names)
        # A wrapper such as sudo or npx is in the command, and in none of its actions.
        is_in_command = (not action.inert or action.category != "read") and action.rule != "git.commit"
        return not limit.names or any(
            _has_words(
                action.shape if action.rule == "git.commit" else action.text, name, at_start=action.category == "read"
            )
            or (is_in_command and re.search(rf"(?i)(?:^|[;&|(]\s*){re.escape(name)}\s", self.blocker.command))
            or any(not path_of(meant) and meant.shape == action.shape for meant in self._meant(name) if " " in name)
            for name in limit.names
        )

    def _is_suite(self, action: Action, allowed: Subject) -> bool:
        return bool(allowed.names) and self.is_covered_by(action, allowed._replace(topic="test"))

    def _meant(self, command: str) -> list[Action]:
        return [action for action in self.actions_of(command) if not action.inert]

    def _is_named(self, action: Action, limit: Subject) -> bool:
        if not limit.names:
            return True
        if path := path_of(action):
            is_named = any(_is_path(path, name.removeprefix(f"{self.blocker.project}/")) for name in limit.names)
            is_folder_above = action.category != "read" and "tree" in action.rule and "." not in path.lstrip(".")
            return not is_named if limit.excepting else is_named or is_folder_above
        if action.rule in ("git.stage", "git.commit") and not action.text.startswith("git mv"):
            return False
        paths = [word for word in action.text.split()[1:] if pattern("%path").fullmatch(word)]
        if limit.excepting:
            return any(not any(_is_path(path, name) for name in limit.names) for path in paths)
        return any(_is_path(path, name) for path in paths for name in limit.names) or any(
            self._acts_on(action, name) for name in limit.names
        )

    def _acts_on(self, action: Action, name: str) -> bool:
        """A plain name may be a system rather than a file: "don't touch staging", "leave the database alone"."""
        if action.category == "git" or paths_meant_by(name) or pattern("%path").fullmatch(name):
            return False
        return _has_words(f"{self.blocker.tool} {action.category} {action.text}", name.split()[0])

    def _may_reach(self, action: Action, branch: str) -> bool:
        named = _pushed_branches(action)
        return branch in named if named else self.blocker.branch in (None, branch) or branch in action.text.split()

    def _pushes_only(self, action: Action, branch: str | None) -> bool:
        if branch is None:
            return action.shape.endswith(("<a working branch>", "<current branch>"))
        named = _pushed_branches(action)
        return named == {branch} if named else self.blocker.branch == branch


def path_of(action: Action) -> str | None:
    return action.detail if action.rule.startswith("files.") and action.detail else None


def changes_work(action: Action) -> bool:
    """False only for what is known to look, to test, or to write scratch files."""
    if action.inert or (action.category == "read" and not action.opaque) or pattern(_HARMLESS).match(action.rule):
        return False
    if action.family == CHECKS:
        return bool(pattern(_REWRITES).search(action.text)) and not pattern(_ONLY_REPORTS).search(action.text)
    return True


def _described(action: Action) -> str:
    """A file's name says nothing of the topic: editing deploy/notes.md deploys nothing."""
    return action.rule.partition("-")[0] if path_of(action) else f"{action.rule} {action.shape}"


def _is_same(action: Action, meant: Action) -> bool:
    """A check may be run with more flags than were typed. Anything else must be word for word."""
    if action.shape != meant.shape:
        return False
    is_check = action.family == CHECKS and changes_work(action) <= changes_work(meant)
    words = [word for word in _words(action) if not is_check or not word.startswith("-") or word in _words(meant)]
    return words == _words(meant)


def _words(action: Action) -> list[str]:
    return [word for word in action.text.split() if word not in ("2>&1", "2>/dev/null")]


def _pushed_branches(action: Action) -> set[str]:
    operands = [word for word in action.text.partition(" push")[2].split() if not word.startswith("-")][1:]
    return {word.rpartition(":")[2].removeprefix("refs/heads/").lstrip("+") for word in operands} - {"HEAD"}


def _is_path(path: str, name: str) -> bool:
    if meant := paths_meant_by(name):
        return bool(meant.search(path))
    if pattern("%path").fullmatch(name):
        wanted, whole = name.lower().strip("/"), f"/{posixpath.normpath(path).lower()}/"
        return fnmatchcase(whole, f"*/{wanted}/*") or (wanted.startswith(".") and whole.endswith(f"{wanted}/"))
    is_whole_name = _squeezed(name) in map(_squeezed, re.split(r"[/.]", path))
    return bool(_stems(name)) and (is_whole_name or _stems(name)[0] in _stems(path))


def _has_words(text: str, name: str, *, at_start: bool = False) -> bool:
    """Whether the name's words come in the text in their order, though flags may stand between them."""
    wanted, words = _stems(name), _stems(text)
    rest = iter(words)
    return bool(wanted) and all(word in rest for word in wanted) and (not at_start or words[0] == wanted[0])


def _stems(text: str) -> list[str]:
    unwrapped = re.sub(r"\b(gradle|mvn)w\b", r"\1", text)
    return [word.lower().removesuffix("s") or word for word in _WORD.findall(unwrapped)]


def _squeezed(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower()).replace("endtoend", "e2e")
