"""Scripts and inline code: assessed when they are written, and when they are run."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from resolver.assess.code import language_of, read_code
from resolver.assess.code.written import on_writing
from resolver.assess.edits import appending, on_disk, overwriting, replacing
from resolver.assess.embedded import embedded_actions
from resolver.assess.places import Place, locate
from resolver.assess.rulebook.arguments import Arguments, Syntax, Word, read_arguments
from resolver.assess.shell.shapes import mention_secrets, with_signs
from resolver.assess.shell.state import UNKNOWN, Shell, Stream
from resolver.assess.shell.unknown import own_outline, verbs_in, weigh
from resolver.types.action import Action

_SHELLS = frozenset({"shell", "sh", "bash", "zsh", "powershell", "batch"})
_TRIAL_NAME = re.compile(
    r"(^|[/_.-])(run_?)?(tests?|spec|repro\w*|verify|debug|check|demo|example|scratch)s?([/_.\d-]|$)"
)
_ENTRY_POINTS = frozenset({"setup", "cli", "main", "__main__", "app", "server", "index", "admin", "tasks", "fabfile"})
_LAUNCHERS = frozenset(
    {
        "manage.py",
        "django-admin",
        "artisan",
        "sail",
        "console",
        "rails",
        "rake",
        "spring",
        "ace",
        "drush",
        "wp-cli.phar",
        "yii",
        "spark",
        "cake",
    }
)
# Languages that are run straight from source and that no reader knows, by a file's ending.
_UNREAD_SOURCE = re.compile(
    r"\.(go|java|jsh|kts?|groovy|scala|sc|clj|swift|dart|zig|cs|csx|fsx|jl|hs|ml|nim|cr|tcl|erl)$"
)
_TRIAL_SCORE = 0.3
_LONGEST_WRITTEN = 4_000_000
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def run_downloaded(shell: Shell, text: str) -> Stream:
    sources = sorted({a.shape for a in shell.reading.actions if a.category == "network"})
    shape = "run downloaded code" + "".join(f", after {source}" for source in sources)
    shell.add(
        Action(text, shape, 0.9, "run", "network.run-download", "runs what was just downloaded", "downloaded-code")
    )
    return UNKNOWN


def source_on(shell: Shell, stdin: Stream) -> Word:
    content = shell.code_in(stdin.file) if stdin.file else stdin
    known = content.text is not None and content.exact
    return Word(content.text or "", known=known, fetched=stdin.fetched or content.fetched)


def run_source(shell: Shell, source: Word, text: str, *, stdin: Stream | None = None) -> Stream:
    """Assesses text as shell commands."""
    if source.fetched:
        return run_downloaded(shell, text)
    if not source.known:
        shell.cannot_see(text, "runs commands that are only known at run time", 0.7)
    # What is unresolved in it is still as it was written, so the rest can be judged.
    outer, shell.inside = shell.inside, (*shell.inside, "")
    output = shell.run_text(source.text, stdin)
    shell.inside = outer
    return output


def commands_apart(shell: Shell, commands: str, language: str = "shell") -> list[Action]:
    """The actions of some commands, for the caller to choose from."""
    inner = shell.apart()
    inner.inside += ("",)
    inner.run_in(language, commands)
    return inner.found


def _effects(shell: Shell, language: str, source: str, text: str, console: str = "") -> tuple[list[Action], set[str]]:
    """What the code does, and the calls that it makes into code that is not shown."""
    commands = partial(commands_apart, shell, language=language)
    if language in _SHELLS:
        return commands(source), set()
    effects = read_code(language, source, shell.scope, text, commands, console)
    return effects.actions(), effects.unseen_calls


def run_code(shell: Shell, language: str, source: Word, text: str, *, console: str = "") -> Stream:
    """Assesses inline code. `console` is the shape of the framework console that runs it, which has its own action."""
    if source.fetched:
        return run_downloaded(shell, text)
    if not source.known:
        shell.cannot_see(text, "runs code that is only known at run time")
    if not console:
        reason = f"runs inline {language} code"
        action = Action(text, f"run inline {language}", 0.25, "run", "code.inline", reason, portable=True)
        shell.add(with_signs(action, shell, Arguments(())))
    shell.add_all(_effects(shell, language, source.text, text, console)[0])
    return Stream(local=True)


def run_unread_sources(shell: Shell, files: Iterable[Word], text: str) -> None:
    """Ties a command to the text of each source file that it is given, if that is temporary or was just written."""
    for file in files:
        ending = _UNREAD_SOURCE.search(file.text)
        if ending and (
            shell.absolute(file) in shell.reading.written or locate(file.text, shell.scope).kind == "temporary"
        ):
            source = source_on(shell, Stream(file=file))
            if source.fetched:
                run_downloaded(shell, text)
            elif source.text:
                shell.add_all(_effects(shell, ending[1], source.text, text)[0])


def grave(actions: Iterable[Action]) -> list[Action]:
    """The actions of a script on disk that are serious enough to be judged one by one.

    The others, and whatever could not be resolved, are covered by approving the script's digest.
    """
    return [action for action in actions if action.is_grave and not action.opaque and "unresolved" not in action.rule]


def write_file(shell: Shell, word: Word, content: Stream, text: str, *, append: bool = False) -> None:
    if action := shell.file_action("write", word, text):
        old = on_disk(word.text, shell.scope) if word.known else None
        action = appending(action) if append else replacing(action, old, content.text)
        # A body spelt out over several lines is an edit. Other output replaces the file with something unseen.
        is_unseen = not append and "\n" not in (content.text or "").strip()
        shell.add(overwriting(action, "a command's output") if is_unseen else action)
        read = partial(commands_apart, _as_script(shell, word, None))
        shell.add_all(embedded_actions(word.text, content.text or "", shell.scope, read, old))
    if content.file:
        content = shell.content_of(content.file)
    elif content.text and (language := language_of(word.text, content.text)):
        effects, _ = _effects(_as_script(shell, word, None), language, content.text, text)
        effects = on_writing(effects, locate(word.text, shell.scope))
        shell.add_all(action for action in effects if not action.inert)
    if append:
        before = shell.content_of(word)
        whole = None if content.text is None else (before.text or "") + content.text
        if whole and len(whole) > _LONGEST_WRITTEN:
            # Appending a file to itself doubles it.
            raise RecursionError("a file grows too long")
        content = replace(content, text=whole, fetched=content.fetched or before.fetched)
        content = replace(content, unreadable=content.unreadable or before.unreadable)
    if not word.text.startswith("/dev/"):
        shell.note_written(word, content)


def _as_script(shell: Shell, file: Word, arguments: Sequence[Word] | None) -> Shell:
    inner = shell.fork()
    inner.inside += (shell.absolute(file) or file.text,)
    inner.forget_arguments()
    inner.variables["0"] = inner.variables["BASH_SOURCE"] = (file,)
    if arguments is not None:
        inner.set_arguments(arguments)
    return inner


def run_file(
    shell: Shell, file: Word, words: Sequence[Word], stdin: Stream | None, text: str, *, language: str | None = None
) -> Stream:
    """Assesses running a script or program by its path. `language` is the interpreter's, if one was named."""
    if file.text in _STANDARD_INPUT or file.text.startswith("/dev/fd/"):
        source = source_on(shell, (stdin or UNKNOWN) if file.text in _STANDARD_INPUT else Stream(file=file))
        if language is None or language in _SHELLS - {"powershell", "batch"}:
            return run_source(_as_script(shell, file, words), source, text)
        return run_code(shell, language, source, text)
    content = shell.content_of(file)
    if content.fetched or file.text.startswith(("http://", "https://")):
        return run_downloaded(shell, text)
    if (read := shell.file_action("read", file, text)) and read.hard_rule:
        shell.add(read)
    if not file.known or file.found:
        shell.cannot_see(text, "runs a file whose name is only known at run time")
        return UNKNOWN

    language = language or language_of(file.text, content.text or "")
    arguments = read_arguments(words, Syntax())
    effects: list[Action] = []
    calls: set[str] = set()
    if content.text and language and shell.absolute(file) not in shell.inside:
        effects, calls = _effects(_as_script(shell, file, words), language, content.text, text)
    unreadable = content.unreadable
    seen_through = not (unreadable or language in _SHELLS or any(effect.opaque for effect in effects))
    action = _script_action(locate(file.text, shell.scope), arguments, language if seen_through else None, text)
    if unreadable:
        # A compiled program or a bundle can be approved as it stands. A script should have been text.
        reason = f"{action.reason}, which cannot be read: {unreadable}"
        opaque = action.opaque or bool(language and not unreadable.is_too_large)
        action = replace(
            action, definition=digest(unreadable.version, content.text or ""), reason=reason, opaque=opaque
        )
    elif content.text and not seen_through:
        action = replace(action, definition=digest(content.text))
        effects = effects if shell.absolute(file) in shell.reading.written else grave(effects)
    elif calls and action.rule == "code.program" and action.score > _TRIAL_SCORE:
        action = replace(action, definition=digest(*sorted(calls)))
    shell.add(with_signs(action, shell, arguments))
    shell.add_all(effect for effect in effects if not effect.inert)
    mention_secrets(shell, arguments, text)
    return replace((stdin or UNKNOWN).altered, local=True)


def run_launcher(
    shell: Shell, file: Word, words: Sequence[Word], stdin: Stream | None, text: str, language: str | None = None
) -> Stream:
    """Assesses a framework's launcher, such as `manage.py`, as the tool that it starts.

    One that is outside the project or was just written is also judged as a script. Of others, grave effects count.
    """
    content, place = shell.content_of(file), locate(file.text, shell.scope)
    if shell.absolute(file) in shell.reading.written or not (place.relative or shell.scope.remote):
        run_file(shell, file, words, stdin, text, language=language)
    elif (
        content.text
        and (language := language or language_of(file.text, content.text))
        and shell.absolute(file) not in shell.inside
    ):
        shell.add_all(grave(_effects(_as_script(shell, file, words), language, content.text, text)[0]))
    return shell.run_words([Word(posixpath.basename(file.text)), *words], stdin, text)


def is_launcher(file: Word) -> bool:
    return file.known and posixpath.basename(file.text) in _LAUNCHERS


def _script_action(place: Place, arguments: Arguments, language: str | None, text: str) -> Action:
    """The action of running a script.

    Temporary scripts share one shape, since their contents are assessed. Any other script has its own.
    """
    name = place.name
    stem = posixpath.basename(name).partition(".")[0]
    is_trial = bool(_TRIAL_NAME.search(name.lower()))
    is_near = bool(place.relative) or place.kind == "temporary"
    # `test_delete.py` tests deleting, but `check_and_delete.py` deletes.
    named = [] if re.match(r"test|repro|verify|debug|check[_-](?!(.*[_-])?(and|then)[_-])", stem) else [stem]
    score, sign = weigh([*named, *verbs_in(arguments)], arguments)
    is_loose = place.kind == "temporary" or ("/" not in name and stem not in _ENTRY_POINTS)
    if language and is_near and not score and (is_trial or is_loose):
        where = "the project" if place.relative else "a temporary folder"
        return Action(
            text, f"run a {language} script in {where}", 0.3, "run", "code.script", f"runs a script in {where}"
        )
    is_check = is_trial and is_near and not score
    parts = [] if is_check else own_outline(arguments, score)
    reason = f"runs {name}" + ("" if place.relative else ", outside the project") + (f", and {sign}" if sign else "")
    score = max(score, _TRIAL_SCORE if is_check else 0.4 if is_near else 0.5)
    opaque = place.kind == "unresolved" or any(not word.known for word in arguments.operands[:1])
    return Action(text, " ".join(["run", name, *parts]), score, "run", "code.program", reason, opaque=opaque)
