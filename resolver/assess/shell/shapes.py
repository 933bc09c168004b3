"""What a command's shape takes from its words and its surroundings, whichever tool it is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from resolver.assess.places import Place, locate
from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.shell.signs import FORCING, chooses_mode, is_production, is_weighty_flag, without_credentials
from resolver.assess.shell.state import Shell
from resolver.types.action import CHECKS, DANGEROUS, Action

_MILD = 0.35
_LEAVES_THE_FOLDER = re.compile(r"[/~]|(.*/)?\.\.(/|$)")
_PATH_LIKE = re.compile(r"[^\s:]*([./][^\s:]*|id_[a-z0-9]+)")
# A program that is handed a key to work with does not show it.
_USES_CREDENTIALS = re.compile(r"-i|-e|--?[\w-]*(env|key|cert|config|identity|credentials|ignore|exclude)[\w-]*")
_AIMS = re.compile(
    r"--?(env(ironment)?|stage|context|cluster|db(-?name)?|database(-url)?|dsn|tenant|account|host|settings)"
)
# Build tools use these for a part of the project.
_AIMS_OUTSIDE_CHECKS = frozenset({"--profile", "--project", "--namespace", "--region", "--bucket", "--schema"})
_SWITCH_VALUES = frozenset({"true", "false", "yes", "no", "on", "off", "0", "1", "none", "client", "server"})
_EVERY_ADDRESS = re.compile(r"(\w+://)?(0\.0\.0\.0|\[::\])([:/].*)?|::")
# What follows is a test's name or a search pattern, whatever the program.
PATTERN_FLAG = re.compile(r"--(grep|pattern|regexp?|search|test-?[nN]ame(-?[pP]attern)?)|-(test\.)?run")
_CHOOSES_TESTS = re.compile(rf"-[ktgn]|--(filter|tests?|name|example|only|skip)|{PATTERN_FLAG.pattern}")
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


def _choices(action: Action, arguments: Arguments) -> Iterator[str]:
    """The flags that choose between a rehearsal and the real thing, or say what it acts on."""
    words = arguments.words
    # A task runner hands what follows `--` to its task as flags.
    passed_on = [at for at in arguments.positions if words[at].text.startswith("--")]
    for at in {*(flag.position for flag in arguments.flags), *passed_on}:
        name, joined, value = words[at].text.partition("=")
        if len(name) < 4:
            # Loose scripts share one shape, which has no flags of its own.
            yield from [name] if action.rule == "code.script" and name in ("-n", "-y") else []
            continue
        if not joined and at + 1 < len(words) and not words[at + 1].text.startswith("-"):
            value = words[at + 1].text
        if _AIMS.fullmatch(name) or (name in _AIMS_OUTSIDE_CHECKS and not action.family):
            if "=" not in value.partition("?")[0] and (value := shown(Word(value))) not in action.shape.split():
                yield f"{name}={value}" if value else name
        elif joined and name[:2] in ("-D", "-P") and _is_telling_property(name[2:], action):
            yield f"{name}={shown(Word(value))}"
        elif not action.family and action.rule != "shell.dry-run" and (chooses_mode(name) or is_weighty_flag(name)):
            yield f"{name}={value.lower()}" if value.lower() in _SWITCH_VALUES else name


def _is_telling_property(name: str, action: Action) -> bool:
    """For the JVM's `-Dname=value` and Gradle's `-Pname=value`."""
    last = name.rpartition(".")[2]
    aims = last in ("url", "active") or bool(_AIMS.fullmatch(f"--{last}"))
    return aims or (not action.family and (chooses_mode(last) or is_weighty_flag(last)))


def _test_names(action: Action, arguments: Arguments) -> set[str]:
    """The words that only choose which tests run."""
    if action.family != CHECKS:
        return set()
    names = {flag.value.text for flag in arguments.flags if flag.value and _CHOOSES_TESTS.fullmatch(flag.name)}
    for at in arguments.positions:
        text, before = arguments.words[at].text, arguments.words[at - 1].text if at else ""
        is_name = re.fullmatch(r"\w+(_|::)[\w:]+", text) and (before == "--" or not before.startswith("-"))
        if is_name or _CHOOSES_TESTS.fullmatch(before):
            names.add(text)
    return names


def with_signs(action: Action, shell: Shell, arguments: Arguments, handled: Collection[Word] = ()) -> Action:
    """Adds warning signs to an action's shape, so that approvals of the plain command do not cover it."""
    values = [flag.value for flag in arguments.flags if flag.value is not None and " " not in flag.value.text]
    words = [word for word in (*arguments.operands, *values) if word not in handled]
    flags = [flag.name for flag in arguments.flags]
    extras = [name for name in flags if is_weighty_flag(name)] + list(_outside_paths(shell, words))
    if action.category != "git":
        extras += _choices(action, arguments)
        extras += ["<on every address>" for word in words if _EVERY_ADDRESS.fullmatch(word.text)]
    score, reason, opaque = action.score, action.reason, action.opaque
    if FORCING.intersection(flags) and score >= 0.4:
        score = max(score, 0.5)
    if score >= 0.3 and any(not word.known and word.text[:1] in "$`" for word in arguments.operands):
        extras.append("<unresolved>")

    place = locate(".", shell.scope)
    folder = place.relative or ""
    names = [word.text for word in words if " " not in word.text and not (action.family and "." in word.text)]
    names = [name for name in names if name not in tests] if (tests := _test_names(action, arguments)) else names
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
