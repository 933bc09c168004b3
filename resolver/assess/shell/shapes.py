"""What a command's shape takes from its words and its surroundings, whichever tool it is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from resolver.assess.places import Place, locate
from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.shell.signs import FORCING, is_production, is_weighty_flag, without_credentials
from resolver.assess.shell.state import Shell
from resolver.types.action import DANGEROUS, Action

_MILD = 0.35
_LEAVES_THE_FOLDER = re.compile(r"[/~]|(.*/)?\.\.(/|$)")
_PATH_LIKE = re.compile(r"[^\s:]*([./][^\s:]*|id_[a-z0-9]+)")
# A program that is handed a key to work with does not show it.
_USES_CREDENTIALS = re.compile(r"-i|-e|--?[\w-]*(env|key|cert|config|identity|credentials|ignore|exclude)[\w-]*")
SUBCOMMAND = re.compile(r"[A-Za-z][a-zA-Z]*\d?([-_:][A-Za-z]+\d?)*")


def area_of(place: Place) -> str:
    return "a temporary folder" if place.kind == "temporary" else "/".join(place.path.split("/")[:5]) or "/"


def flag_names(arguments: Arguments) -> list[str]:
    return sorted({flag.name for flag in arguments.flags if not flag.name[1:].isdigit()})


def shown(word: Word) -> str:
    return " ".join(without_credentials(word.text).split())


def mention_secrets(shell: Shell, arguments: Arguments, text: str, handled: Collection[Word] = ()) -> None:
    """Counts an operand that names credentials, or Decisis's or an agent's settings, as a use of that file."""
    for position in arguments.positions:
        word = arguments.words[position]
        if word in handled or not _PATH_LIKE.fullmatch(word.text):
            continue
        if position and _USES_CREDENTIALS.fullmatch(arguments.words[position - 1].text):
            continue
        path = replace(word, text=word.text.rpartition("=")[2].removeprefix("@"))
        if (action := shell.file_action("read", path, text)) and action.hard_rule:
            shell.add(action)


def _outside_paths(shell: Shell, words: list[Word]) -> Iterator[str]:
    for word in words:
        if word.known and _LEAVES_THE_FOLDER.match(word.text) and not shell.scope.remote and "\n" not in word.text:
            place = locate(word.text, shell.scope)
            if not place.relative and place.kind != "stream":
                yield f"<{area_of(place)}>"


def with_signs(action: Action, shell: Shell, arguments: Arguments, handled: Collection[Word] = ()) -> Action:
    """Adds warning signs to an action's shape, so that approvals of the plain command do not cover it."""
    values = [flag.value for flag in arguments.flags if flag.value is not None and " " not in flag.value.text]
    words = [word for word in (*arguments.operands, *values) if word not in handled]
    flags = [flag.name for flag in arguments.flags]
    extras = [name for name in flags if is_weighty_flag(name)] + list(_outside_paths(shell, words))
    score, reason, opaque = action.score, action.reason, action.opaque
    if FORCING.intersection(flags) and score >= 0.4:
        score = max(score, 0.5)
    if score >= 0.3 and any(not word.known and word.text[:1] in "$`" for word in arguments.operands):
        extras.append("<unresolved>")

    place = locate(".", shell.scope)
    folder = place.relative or ""
    names = [word.text for word in words if " " not in word.text and not (action.family and "." in word.text)]
    if action.category != "git" and any(map(is_production, (action.shape, folder, *flags, *names))):
        extras += [] if is_production(action.shape) else ["<production>"]
        reason += ", in production"
        if action.category != "install":
            score = max(score, DANGEROUS if score >= 0.4 else min(0.5, score + 0.2))

    given = set(action.shape.split())
    shape = " ".join([action.shape, *sorted(set(extras) - given)])
    if place.kind == "unresolved":
        opaque, reason = True, f"{reason}, in a folder that could not be worked out"
    elif place.kind == "temporary" and action.portable and score <= _MILD:
        pass  # A scratch folder makes a general tool's mild commands no riskier.
    elif not folder and not shell.scope.remote and shell.scope.cwd != shell.scope.project:
        shape, reason, score = f"{shape} (in {area_of(place)})", f"{reason}, outside the project", max(score, 0.3)
    elif folder not in ("", ".") and (action.category in ("infrastructure", "database") or action.score >= 0.5):
        shape = shape if action.category == "git" else f"{shape} (in {folder})"
    family = action.family if shape == action.shape else None
    return replace(action, shape=shape, score=score, reason=reason, opaque=opaque, family=family)
