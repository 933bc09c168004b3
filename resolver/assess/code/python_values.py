"""Works out what a Python expression names or holds, without running anything."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, product

from resolver.assess.code.effects import FRESH_TEMPORARY, HOLE, joined, parent_of

_MAX_VALUES = 16
_MAX_LENGTH = 20_000
_MAX_STEPS = 100_000
_UNKNOWN = ast.Constant(value=...)
_PATH_TYPES = frozenset({"pathlib.Path", "pathlib.PurePath", "pathlib.PosixPath", "pathlib.WindowsPath"})
_SAME_PATH = frozenset(
    {"str", "sorted", "list", "os.fspath", "glob.glob", "glob.iglob", "textwrap.dedent", "sqlalchemy.text"}
    | {f"os.path.{name}" for name in ("abspath", "realpath", "normpath", "expanduser", "expandvars")}
    | {"urllib.request.Request"}
)
_SAME_PATH_METHODS = frozenset({"resolve", "absolute", "expanduser", "as_posix", "strip", "encode"})
_FIXED = {
    "os.getcwd": ".",
    "os.curdir": ".",
    "os.pardir": "..",
    "os.sep": "/",
    "os.devnull": "/dev/null",
    "pathlib.Path.cwd": ".",
    "pathlib.Path.home": "~",
    "sys.executable": "python",
    "tempfile.gettempdir": "/tmp",
    "__file__": "<script>.py",
}
_PLACEHOLDER = re.compile(r"%[sdr]|\{\w*\}")
_MODULE_ALIASES = re.compile(r"^(?:builtins|__builtins__)\.|^(posix|nt)\.|^[\w.]+\.(?=(?:os|subprocess|shutil)\.)")


class Values:
    """Looks up the possible values of names and expressions in one piece of Python.

    Every value that a name is given anywhere in the code counts, whatever the order or the branch.
    """

    def __init__(self, nodes: Iterable[ast.AST]) -> None:
        self.modules: set[str] = set()
        self._imports: dict[str, list[str]] = defaultdict(list)
        self._star_imports: list[str] = []
        self._bound: dict[str, list[ast.expr]] = defaultdict(list)
        self._following: set[str] = set()
        self._steps = 0
        functions, calls = [], defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                functions.append(node)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                calls[node.func.id].append(node)
            else:
                self._record(node)
        for function in functions:
            self._bind_parameters(function.args, calls[getattr(function, "name", "")])

    def _record(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names):
                for alias in names:
                    top = alias.name.partition(".")[0]
                    self.modules.add(alias.name)
                    self._imports[alias.asname or top].append(alias.name if alias.asname else top)
            case ast.ImportFrom(module, names):
                for alias in names:
                    self.modules.add(f"{module}.{alias.name}")
                    if alias.name == "*":
                        self._star_imports.append(module or "")
                    self._imports[alias.asname or alias.name].append(f"{module}.{alias.name}")
            case ast.Call(ast.Name("__import__" | "import_module") | ast.Attribute(attr="import_module"), [name, *_]):
                if isinstance(name, ast.Constant) and isinstance(name.value, str):
                    self.modules.add(name.value)
            case ast.Assign(targets, value):
                for target in targets:
                    self._bind(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target, value):
                self._bind(target, value)
            case ast.AugAssign(target):
                self._bind(target, _UNKNOWN)
            case ast.withitem(value, ast.expr() as bound):
                self._bind(bound, value)
            case ast.For(bound, items) | ast.comprehension(bound, items):
                self._bind(bound, ast.Starred(items))
            case ast.Call(ast.Attribute(ast.Name() as changed, "append" | "extend" | "insert")):
                self._bind(changed, _UNKNOWN)

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(name), _:
                self._bound[name].append(value)
            case ast.Attribute(ast.Name(owner), attribute), _:
                self._bound[f"{owner}.{attribute}"].append(value)
            case ast.Subscript(ast.Name(name)), _:
                self._bound[name].append(_UNKNOWN)
            case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
                for one, its_value in zip(targets, values, strict=True):
                    self._bind(one, its_value)
            case ast.Tuple([_, path]), ast.Call(ast.Attribute(attr="mkstemp") | ast.Name("mkstemp")):
                self._bind(path, value)
            case ast.Tuple([folder, *rest]), ast.Starred(ast.Call(ast.Attribute(attr="walk"), [top, *_])):
                self._bind(folder, top)
                self._bind(ast.Tuple(rest), _UNKNOWN)
            case ast.Tuple(targets) | ast.List(targets), _:
                for one in targets:
                    self._bind(one, _UNKNOWN)

    def _bind_parameters(self, parameters: ast.arguments, calls: list[ast.Call]) -> None:
        for index, parameter in enumerate([*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs]):
            given = [argument(call, index, parameter.arg) or _UNKNOWN for call in calls]
            if not given and parameter.arg in ("tmp_path", "tmpdir"):
                given = [ast.Constant(FRESH_TEMPORARY)]
            self._bound[parameter.arg] += given or [_UNKNOWN]

    @property
    def exhausted(self) -> bool:
        """Whether the code was too tangled to follow, so that some answers are incomplete."""
        return self._steps > _MAX_STEPS

    def _follow(self, name: str) -> Iterable[ast.expr]:
        """A name's values, or an unknown one where they refer to themselves or grow without bound."""
        self._steps += len(self._bound.get(name, ()))
        if name in self._following or self.exhausted:
            yield _UNKNOWN
            return
        self._following.add(name)
        try:
            yield from self._bound.get(name, ())
        finally:
            self._following.discard(name)

    def names(self, node: ast.expr) -> list[str]:
        """The dotted names that an expression may stand for. What a call returns is spelt `name()`."""
        found: list[str] = []
        match node:
            case ast.Name(name):
                found = [*self._imports.get(name, [name]), *(f"{module}.{name}" for module in self._star_imports)]
                found += [one for value in self._follow(name) for one in self.names(value)]
            case ast.Attribute(owner, attribute):
                found = [f"{one}.{attribute}" for one in self.names(owner)]
                if isinstance(owner, ast.Name):
                    found += [one for value in self._follow(f"{owner.id}.{attribute}") for one in self.names(value)]
            case ast.Call(ast.Name("getattr"), [owner, attribute, *_]):
                found = [f"{one}.{name}" for one in self.names(owner) for name in self.strings(attribute)]
            case ast.Call(function, arguments):
                called = self.names(function)
                if arguments and not {"__import__", "importlib.import_module"}.isdisjoint(called):
                    found = self.strings(arguments[0])
                else:
                    found = [f"{one}()" for one in called]
            case ast.Subscript(ast.Attribute(attr="modules"), key):
                found = self.strings(key)
            case ast.Await(value) | ast.NamedExpr(value=value):
                found = self.names(value)
        return _few(_MODULE_ALIASES.sub(lambda alias: "os." if alias[1] else "", one) for one in found)

    def is_path(self, node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, ast.Div()):
                return self.is_path(left)
            case ast.Starred(value) | ast.Attribute(value, "parent") | ast.Call(ast.Attribute(value)) if self.is_path(
                value
            ):
                return True
            case ast.Name(name) if any([self.is_path(value) for value in self._follow(name)]):  # noqa: C419
                return True
        return isinstance(node, ast.Call) and any(name.startswith("pathlib.") for name in self.names(node.func))

    def strings(self, node: ast.expr | None) -> list[str]:
        """The strings or paths that an expression may hold, with a `HOLE` for each unknown part."""
        return _few(one if len(one) < _MAX_LENGTH else HOLE for one in self._strings(node)) or [HOLE]

    def _strings(self, node: ast.expr | None) -> list[str]:
        match node:
            case ast.Constant(str() | int() as value):
                return [str(value)]
            case ast.Constant(bytes() as data):
                return [data.decode(errors="replace")]
            case ast.JoinedStr(parts):
                return ["".join(choice) for choice in self._choices(parts)]
            case ast.FormattedValue(inner) | ast.NamedExpr(value=inner):
                return self.strings(inner)
            case ast.BinOp(left, ast.Add(), right):
                return ["".join(choice) for choice in self._choices([left, right])]
            case ast.BinOp(left, ast.Div(), right):
                return [joined(choice) for choice in self._choices([left, right])]
            case ast.BinOp(template, ast.Mod(), right):
                return self._filled(template, right.elts if isinstance(right, ast.Tuple) else [right])
            case ast.IfExp(_, one, other):
                return self.strings(one) + self.strings(other)
            case ast.Starred(items):
                return self._items(items)
            case ast.Name(name) if name in self._bound:
                return [one for value in self._follow(name) for one in self.strings(value)]
            case ast.Attribute(ast.Name(owner), attribute) if f"{owner}.{attribute}" in self._bound:
                return [one for value in self._follow(f"{owner}.{attribute}") for one in self.strings(value)]
            case ast.Attribute(inner, "parent"):
                return [parent_of(one) for one in self.strings(inner)]
            case ast.Attribute(inner, "name"):
                return [one if one == FRESH_TEMPORARY else HOLE for one in self.strings(inner)]
            case ast.Name() | ast.Attribute():
                return [_FIXED[name] for name in self.names(node) if name in _FIXED]
            case ast.Subscript(owner, ast.Constant("HOME")) if "os.environ" in self.names(owner):
                return ["~"]
            case ast.Call():
                return self._returned(node)
        return []

    def _returned(self, call: ast.Call) -> list[str]:
        first = argument(call, 0, "url")
        for name in self.names(call.func):
            if name in _FIXED:
                return [_FIXED[name]]
            if name.startswith("tempfile.") and "()" not in name:
                return [FRESH_TEMPORARY]
            if name in _PATH_TYPES or name == "os.path.join":
                return [joined(choice) for choice in self._choices(call.args)]
            if name in _SAME_PATH:
                return self.strings(first)
            if name == "os.path.dirname":
                return [parent_of(one) for one in self.strings(first)]
            if name in ("os.getenv", "os.environ.get") and self.strings(first) == ["HOME"]:
                return ["~"]
        match call.func:
            case ast.Attribute(owner, method) if method in _SAME_PATH_METHODS:
                return self.strings(owner)
            case ast.Attribute(owner, "joinpath" | "glob"):
                return [joined(choice) for choice in self._choices([owner, *call.args])]
            case ast.Attribute(owner, "rglob"):
                return [f"{folder}/**/{glob}" for folder, glob in self._choices([owner, first or _UNKNOWN])]
            case ast.Attribute(owner, "iterdir"):
                return [f"{one}/*" for one in self.strings(owner)]
            case ast.Attribute(owner, "format"):
                return self._filled(owner, call.args)
            case ast.Attribute(ast.Constant(str() as separator), "join") if first:
                return [separator.join(words) for words in self.lists(first)]
        return []

    def _items(self, node: ast.expr) -> list[str]:
        if lists := self.lists(node):
            return [word for words in lists for word in words]
        # A glob stands for its matches. Looping over any other string gives its letters.
        return [one if "*" in one else HOLE for one in self.strings(node)]

    def lists(self, node: ast.expr | None) -> Sequence[Sequence[str]]:
        """The lists of strings that an expression may hold. Empty if it is not known to be a list."""
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return self._choices([_UNKNOWN if isinstance(item, ast.Starred) else item for item in items])
            case ast.BinOp(left, ast.Add(), right):
                tails = self.lists(right) or [[HOLE]]
                return [[*head, *tail] for head in self.lists(left) for tail in tails][:_MAX_VALUES]
            case ast.Name(name):
                found = [self.lists(value) for value in self._follow(name)]
                return [one for lists in found for one in lists or [[HOLE]]][:_MAX_VALUES] if any(found) else []
            case ast.Call(ast.Attribute(ast.Name("shlex"), "split"), [line]) | ast.Call(
                ast.Attribute(line, "split"), []
            ):
                return [["sh", "-c", one] if HOLE not in one else [HOLE] for one in self.strings(line)]
        return []

    def _filled(self, template: ast.expr, values: Sequence[ast.expr]) -> list[str]:
        return [_fill(text, fillers) for text, *fillers in self._choices([template, *values])]

    def _choices(self, parts: Sequence[ast.expr]) -> list[Sequence[str]]:
        choices: list[Sequence[str]] = list(islice(product(*map(self.strings, parts)), _MAX_VALUES + 1))
        return choices if len(choices) <= _MAX_VALUES else [*choices[: _MAX_VALUES - 1], [HOLE] * len(parts)]


def argument(call: ast.Call, index: int, *keywords: str) -> ast.expr | None:
    if any(isinstance(one, ast.Starred) for one in call.args[: index + 1]):
        return _UNKNOWN
    if index < len(call.args):
        return call.args[index]
    return keyword(call, *keywords)


def keyword(call: ast.Call, *names: str) -> ast.expr | None:
    return next((one.value for one in call.keywords if one.arg in names), None)


def _fill(template: str, fillers: list[str]) -> str:
    remaining = iter(fillers)
    return _PLACEHOLDER.sub(lambda found: next(remaining, HOLE) if len(found[0]) == 2 else HOLE, template)


def _few(values: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(values))
    return distinct if len(distinct) <= _MAX_VALUES else [*distinct[: _MAX_VALUES - 1], HOLE]
