"""Commands that no rule knows, judged by general signs."""

import re

from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.rulebook.book import built_in
from resolver.assess.shell import signs
from resolver.assess.shell.shapes import PATTERN_FLAG, SUBCOMMAND, flag_names, mention_secrets, shown, with_signs
from resolver.assess.shell.state import Shell
from resolver.assess.sql import sql_actions
from resolver.types.action import Action, Category

_AIMING_FLAG = re.compile(
    r"--?(host(name)?|server|url|endpoint|env(ironment)?|stage|profile|context|cluster|namespace|project|account"
    r"|app|db|database|target|org|region|method|request|action|mode|X|h|H)"
)
# What follows is a program, so approving one says nothing of the next.
_CODE_FLAG = re.compile(r"-[ecx]|-ex|--?(eval|exec(ute)?|command|cmd|run|script)|eval|rpc|runner")
# A runtime such as `dotnet`, `mono` or `wasmtime` is given the program as an operand.
_PROGRAM_FILE = re.compile(r"\S+\.(jar|war|dll|exe|wasm|phar|pex|pyz|R|jl|dart|groovy|kts|scala)")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+|\d+(\.\d+){3}")
DESTRUCTIVE_SQL = re.compile(
    r"\s*(drop\s+(table|database|schema|user|role|index|view|keyspace)\s|truncate\s+table\s|delete\s+from\s"
    r"|alter\s+table\s|update\s+\S+\s+set\s|flush(all|db)\b|db\.[\w.-]*\.?(drop\w*|deleteMany|remove)\()",
    re.IGNORECASE,
)
_BEFORE_A_COMMAND = frozenset({"-c", "-x", "--command", "--cmd", "--exec", "--run", "--", "exec", "run"})
_MOST_SUBCOMMANDS = 3


def weigh(names: list[str], arguments: Arguments) -> tuple[float, str]:
    """The score that its words alone suggest, or 0, and what they suggest."""
    flags = [flag.name for flag in arguments.flags if not flag.name.startswith("--no-")]
    values = [word.text for word in arguments.values("-X|--method|--request|--action")]
    said = {part for text in (*names, *flags, *values) if len(text) > 1 for part in signs.parts_of(text)}
    forced = bool(signs.FORCING.intersection(flags)) or arguments.has("-f|-y|--yes|--all")
    if found := said & signs.DESTROYING:
        return 0.85 if forced else 0.75, f"its words say {min(found)}"
    if found := said & signs.SENDING:
        return 0.7, f"its words say {min(found)}"
    if found := said & signs.DISRUPTING:
        return 0.75 if forced else 0.6, f"its words say {min(found)}"
    if found := said & signs.CHANGING:
        return 0.7 if signs.FORCING.intersection(flags) else 0.5, f"its words say {min(found)}"
    return (0.6, "it is forced") if signs.FORCING.intersection(flags) else (0.0, "")


def verbs_in(arguments: Arguments) -> list[str]:
    words = arguments.words
    given = [words[at] for at in arguments.positions[:6] if not (at and PATTERN_FLAG.fullmatch(words[at - 1].text))]
    return [word.text for word in given if SUBCOMMAND.fullmatch(word.text)]


def outline(arguments: Arguments, *, in_full: bool) -> list[str]:
    """An unfamiliar command's subcommands, flags and addresses, and with `in_full` every other operand too."""
    words = arguments.words
    parts: list[str] = []
    for position in arguments.positions:
        word, before = words[position], words[position - 1].text if position else ""
        is_subcommand = SUBCOMMAND.fullmatch(word.text) and len(parts) < _MOST_SUBCOMMANDS
        if (_CODE_FLAG.fullmatch(before) and re.search(r"[\s(]", word.text)) or (
            _PROGRAM_FILE.fullmatch(word.text) and position in arguments.positions[:2]
        ):
            parts.append(shown(word))
        elif in_full or is_subcommand or _AIMING_FLAG.fullmatch(before) or _ADDRESS.match(word.text):
            parts.append(shown(word)[:120])
    for flag in arguments.flags:
        if flag.value and (_AIMING_FLAG.fullmatch(flag.name) or _ADDRESS.match(flag.value.text)):
            parts.append(f"{flag.name}={shown(flag.value)}")
    return parts + flag_names(arguments)


def own_outline(arguments: Arguments, score: float) -> list[str]:
    """For a project's own program. With no sign of danger, its first subcommand and short flags tell requests apart."""
    parts = outline(arguments, in_full=score >= 0.6)
    if score:
        return parts
    later = set(verbs_in(arguments)[1:]) - {word.text for word in _aimed(arguments)}
    return [part for part in parts if part not in later and not re.fullmatch(r"--[\w-]+", part)]


def _aimed(arguments: Arguments) -> list[Word]:
    words = arguments.words
    return [words[at] for at in arguments.positions if at and _AIMING_FLAG.fullmatch(words[at - 1].text)]


def judge_unknown(shell: Shell, program: str, arguments: Arguments, text: str, category: Category | None) -> None:
    score, sign = weigh([program, *verbs_in(arguments)], arguments)
    if any(re.match(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md|loop)", word.text) for word in arguments.words):
        score, sign = max(score, 0.8), "it names a disk"
    reason = f"runs `{program}` in a way that no rule knows" + (f", and {sign}" if sign else "")
    shape = " ".join([program, *outline(arguments, in_full=score >= 0.6)])
    opaque = any(not word.known for word in arguments.operands[: None if score >= 0.6 else 1])
    action = Action(text, shape, max(score, 0.4), category or "unknown", "unknown.program", reason, opaque=opaque)
    shell.add(with_signs(action, shell, arguments))
    mention_secrets(shell, arguments, text)
    look_inside(shell, list(arguments.words), text, program)


def look_inside(shell: Shell, words: list[Word], text: str, program: str) -> None:
    """Looks for commands and SQL in an unknown program's arguments, so that their hard rules still apply."""
    book = built_in()
    for word in words:
        if DESTRUCTIVE_SQL.match(word.text):
            shell.add_all(sql_actions(word.text, shell.scope, text, program))
    for at, word in enumerate(words[:12]):
        first = word.text.partition(" ")[0]
        quoted = first != word.text
        if quoted and not (at and words[at - 1].text in _BEFORE_A_COMMAND):
            continue
        if (quoted or at + 1 < len(words)) and not first.startswith("-") and book.knows(book.call(first, ())):
            trial = shell.apart()
            if quoted:
                trial.run_text(word.text)
            else:
                trial.run_words(words[at:])
            shell.add_all(action for action in trial.found if action.hard_rule)
            # `exec` is more often the wrapper's own subcommand, with operands of its own.
            if first != "exec" or any(action.hard_rule for action in trial.found):
                return
