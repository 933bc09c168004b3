"""A project's own tasks. Each is its own shape, tied to its definition when that is on disk."""

import re
from dataclasses import replace

from resolver.assess.code.call_names import names_an_act
from resolver.assess.rulebook.arguments import Arguments, Word
from resolver.assess.rulebook.book import built_in
from resolver.assess.shell.definitions import Definition, look_up
from resolver.assess.shell.environment import assign
from resolver.assess.shell.scripts import digest, grave, run_file, run_unread_sources
from resolver.assess.shell.shapes import mention_secrets, shown
from resolver.assess.shell.signs import parts_of
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand
from resolver.assess.shell.unknown import outline, own_outline, verbs_in, weigh
from resolver.types.action import CHECKS, DANGEROUS, Action

_CHECK_WORDS = frozenset({
    "test", "tests", "spec", "lint", "check", "checks", "typecheck", "types", "tsc", "build", "compile", "fmt",
    "format", "vet", "verify", "validate", "coverage", "cover", "bench", "benchmark", "ci", "unit", "assemble",
    "prettier", "eslint", "mypy", "clippy",
})  # fmt: skip
# These name a check only when they come first: `docs:api` does, and `users:all` does not.
_LEADING_CHECK_WORDS = frozenset({"html", "docs", "doc", "all"})
_NODE_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun"})
# Each task is read against all the flags, so thousands of tasks would hold up other agents.
_MOST_TASKS = 50
_MANY_TASKS = frozenset({"make", "gradle", "mvn", "rake", "task", "sbt", "invoke", "mage", "ninja"})
_ALIASES = {"t": "test", "tst": "test"}
_RESET = re.compile(
    r"\b((db|database|schema|prisma) (reset|drop|wipe|nuke|purge|fresh)"
    r"|(reset|drop|wipe|nuke) (db|database)|migrate (fresh|reset))\b"
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")


def task(step: MatchedCommand) -> Stream:
    runner, shell = step.call.program, step.shell.fork()
    operands = step.arguments.operands
    variables = [word for word in operands if _VARIABLE.match(word.text)]
    operands = [word for word in operands if not _VARIABLE.match(word.text)]
    if step.rule.names_task:
        operands.insert(0, Word(_ALIASES.get(step.match.head[-1], step.match.head[-1])))
    if runner in ("bun", "yarn", "pnpm") and operands:
        if re.search(r"\.[cm]?[jt]sx?$|^-$", operands[0].text):
            rest = step.call.words[step.call.words.index(operands[0]) + 1 :]
            return run_file(shell, operands[0], rest, step.stdin, step.text, language="node")
        if _is_a_tool(step, operands[0]):
            return shell.run_words(step.call.words[step.call.words.index(operands[0]) :], step.stdin)
    for word in variables:
        variable, _, value = word.text.partition("=")
        assign(shell, variable, (replace(word, text=value),), step.text, exported=True)
        if " " in value:
            # A recipe pastes it into a command line.
            trial = shell.apart()
            trial.run_text(value)
            shell.add_all(action for action in trial.found if action.hard_rule)
    names = operands if runner in _MANY_TASKS else operands[:1]
    if runner in ("just", "turbo", "mise"):
        # A later word may be a parameter or another task. It counts as a task if it sounds consequential.
        names += [word for word in operands[1:] if word.text in verbs_in(step.arguments) and _sounds_weighty(word)]
    named = set(names)
    rest_of_it = replace(
        step.arguments, positions=[at for at in step.arguments.positions if step.call.words[at] not in named]
    )
    inner = MatchedCommand(shell, step.call, replace(step.match, arguments=rest_of_it), step.stdin, step.text)
    for name in names[:_MOST_TASKS] or [Word("")]:
        _one_task(inner, name)
    if len(names) > _MOST_TASKS:
        inner.add(replace(inner.plain_action(), score=DANGEROUS, reason="runs too many tasks to follow", opaque=True))
    mention_secrets(shell, rest_of_it, step.text)
    return replace(step.passed_on, local=True)


def program(step: MatchedCommand) -> Stream:
    """`go run` and its like: the project's own program, judged by the words that it is given."""
    arguments = step.arguments
    target = arguments.operands[:1] if step.call.program == "go" else []
    if any(re.match(r"[\w-]+\.[\w.-]+/.*@", word.text) for word in target):
        reason = f"installs and runs {shown(target[0])}"
        step.add(replace(step.plain_action(shown(target[0])), score=0.5, category="install", reason=reason))
    else:
        given = arguments.after_command(len(target))
        # A package is one program, whether it is named by its folder or by its main file.
        packages = [shown(word).removesuffix("/main.go").rstrip("/").removeprefix("./") for word in target]
        names = [name.rpartition("/")[2] for name in (*packages, *map(shown, arguments.values("--bin|--example")))]
        score, sign = weigh([*names, *verbs_in(given)], given)
        action = step.plain_action(*packages, *own_outline(given, score))
        reason = action.reason + (f", and {sign}" if sign else "")
        opaque = action.opaque or any(not word.known for word in arguments.operands[:2])
        step.add(replace(action, score=max(score, action.score), reason=reason, opaque=opaque))
    run_unread_sources(step.shell, arguments.operands, step.text)
    mention_secrets(step.shell, arguments, step.text)
    return replace(step.passed_on, local=True)


def _sounds_weighty(name: Word) -> bool:
    return names_an_act(name.text) or weigh([name.text], Arguments(()))[0] > 0


def _is_a_tool(step: MatchedCommand, name: Word) -> bool:
    """These runners fall back on an installed program when no script has the name."""
    book = built_in()
    if name.text in ("test", "format", "install", "env", "watch", "link") or not book.knows(book.call(name.text, ())):
        return False
    definition = look_up(step.shell, "npm", name.text, None)
    return not (definition and definition.commands)


def _one_task(step: MatchedCommand, name: Word) -> None:
    arguments = step.arguments
    action = step.plain_action(shown(name))
    parts = parts_of(name.text)
    is_check = not parts or parts[0] in _LEADING_CHECK_WORDS or not _CHECK_WORDS.isdisjoint(parts)
    is_check &= parts[:1] == ["test"] or not names_an_act(name.text)
    # What follows `test` names what is tested.
    named = [] if parts[:1] == ["test"] and len(parts) > 2 and parts[-2] not in ("db", "database") else [name.text]
    score, sign = weigh(named if is_check else [*named, *verbs_in(arguments)], arguments)
    if parts == ["clean"]:
        score, sign = 0.35, ""
    described = f"the project's `{name.text}` task" if name.text else "the project's default task"
    if is_check and not score:
        action = replace(action, score=0.2, family=CHECKS, reason=f"runs {described}")
    else:
        variables = [shown(word) for word in arguments.operands if _VARIABLE.match(word.text)]
        shape = " ".join(dict.fromkeys([action.shape, *outline(arguments, in_full=score >= 0.5), *variables]))
        reason = f"runs {described}" + (f", and {sign}" if sign else "")
        action = replace(action, shape=shape, score=max(score, action.score), reason=reason)
    if _RESET.search(" ".join(parts)) and "test" not in parts:
        reason = f"runs {described}, whose name says that it empties a database"
        action = replace(action, score=0.9, category="database", hard_rule="data", reason=reason)
    action = replace(action, portable=False, opaque=action.opaque or not name.known)
    step.add(_with_definition(step, action, name.text))


def _with_definition(step: MatchedCommand, action: Action, name: str) -> Action:
    runner = "npm" if step.call.program in _NODE_RUNNERS else step.call.program
    files = step.arguments.values("-f|--file|--makefile|--justfile") if runner in ("make", "just") else []
    if any(step.shell.content_of(file).fetched for file in files) or step.shell.content_of(Word("Makefile")).fetched:
        reason = "runs a task from what was just downloaded"
        return replace(action, score=0.8, hard_rule="downloaded-code", reason=reason, family=None)
    if any(file.text in ("-", "/dev/stdin") for file in files) or step.arguments.has("--eval"):
        return replace(action, opaque=True, score=max(action.score, 0.6), family=None)
    definition = look_up(step.shell, runner, name, files[0] if files else None)
    if definition is None:
        return action
    # Arguments count in what it does, but other arguments do not make it another definition.
    given = step.arguments.pick("--") or step.arguments.operands
    as_called = look_up(step.shell, runner, name, files[0] if files else None, given) if given else None
    if as_called and as_called.commands != definition.commands:
        step.shell.add_all(grave(_body(step, as_called, f"{runner} {name}")))
    body = _body(step, definition, f"{runner} {name}")
    step.shell.add_all(grave(body))
    # The tasks and scripts that it calls are part of what it is.
    called = [inner.definition for inner in body if inner.definition]
    return replace(action, definition=digest(*definition.commands, *definition.context, *called))


def _body(step: MatchedCommand, definition: Definition, name: str) -> list[Action]:
    key = f"{name} in {definition.folder}"
    body = step.shell.apart()
    if key not in body.inside:
        body.inside += (key,)
        for command in definition.commands:
            line = body.fork()
            line.move_to(Word(definition.folder))
            line.run_text(command)
    return body.found
