"""Finds what Python code does through the modules that it imports, whose own code is not shown."""

import ast
import builtins
import sys
from collections.abc import Sequence

from resolver.assess.code.call_names import (
    calls_its_argument,
    judge_shown,
    judge_statement,
    judge_unseen,
    names_an_act,
    only_computes,
)
from resolver.assess.code.effects import Effects
from resolver.assess.code.python_values import Values

_PRINTING = frozenset({"print", "pprint", "pp", "write", "info", "debug", "echo"})
_BULK_METHODS = frozenset({"delete", "update", "execute", "truncate_table", "drop_table"})


class ImportReader:
    """Judges the calls and printed settings of one piece of Python. `known` packages are read elsewhere."""

    def __init__(self, nodes: Sequence[ast.AST], values: Values, effects: Effects, known: frozenset[str]) -> None:
        self._nodes = nodes
        self._values = values
        self._effects = effects
        packages = {module.partition(".")[0] for module in values.modules}
        self._familiar = {one for one in packages if one in sys.stdlib_module_names or only_computes(one)} | known
        self._unseen = packages - self._familiar

    def read(self, *, has_database: bool) -> None:
        if not self._unseen and not self._effects.console:
            return
        unused = {id(_awaited(node.value)) for node in self._nodes if isinstance(node, ast.Expr)}
        for node in self._nodes:
            if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call) and self._effects.console:
                self._shown(node.value)
            if isinstance(node, ast.Import):
                self._imported(node)
            if not isinstance(node, ast.Call):
                continue
            last = getattr(node.func, "attr", getattr(node.func, "id", ""))
            if last in _PRINTING:
                for printed in node.args:
                    self._shown(printed)
            if not has_database:
                continue
            if last in _BULK_METHODS:
                judge_statement(ast.unparse(node), self._effects)
            if calls_its_argument(last):
                self._passed([*node.args[:1], *(one.value for one in node.keywords if one.arg == "target")])
            for name in self._origins(node.func):
                # A method of an object that the code made is most often called to change that object.
                is_plain = "()" not in name or not isinstance(getattr(node.func, "value", None), ast.Name)
                path = name.replace("()", "").split(".")
                takes_nothing = "()" not in name and not node.args and not node.keywords and last.islower()
                judge_unseen(path, self._effects, for_effect=takes_nothing or (id(node) in unused and is_plain))

    def _passed(self, functions: list[ast.expr]) -> None:
        for function in functions:
            for name in self._origins(function):
                judge_unseen(name.replace("()", "").split("."), self._effects)

    def _imported(self, node: ast.Import) -> None:
        """Importing a script runs it."""
        for alias in node.names:
            if alias.name.partition(".")[0] in self._unseen and names_an_act(alias.name.rpartition(".")[2]):
                self._effects.note("unseen-call", alias.name)

    def _origins(self, node: ast.expr) -> list[str]:
        names = self._values.names(node)
        if not self._effects.console:
            return [name for name in names if name.partition(".")[0] in self._unseen]
        # A console has the application's names at hand without an import.
        names = names or [getattr(node, "attr", "")]
        return [name for name in names if name.partition(".")[0] not in self._familiar and not hasattr(builtins, name)]

    def _shown(self, node: ast.AST) -> None:
        match node:
            case ast.Compare() | ast.Call(ast.Name("len" | "bool" | "type" | "hasattr")):
                return
            case (
                ast.Call(ast.Attribute(owner, "model_dump" | "model_dump_json" | "dict" | "as_dict"))
                | ast.Call(ast.Name("vars" | "dict"), [owner])
                | ast.Attribute(owner, "__dict__")
            ) if any(name.removesuffix("()").lower().endswith("settings") for name in self._origins(owner)):
                self._effects.note("secret-setting", "the application's settings")
            case ast.Attribute() | ast.Name():
                for name in self._origins(node):
                    judge_shown(name.rpartition(".")[2], self._effects)
            case (
                ast.Subscript(owner, key)
                | ast.Call(ast.Name("getattr"), [owner, key, *_])
                | ast.Call(ast.Attribute(owner, "get"), [key, *_])
            ) if self._origins(owner):
                for name in self._values.strings(key):
                    judge_shown(name, self._effects)
        for child in ast.iter_child_nodes(node):
            self._shown(child)


def _awaited(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Attribute(ast.Name("asyncio"), "run"), [inner]) | ast.Await(inner):
            return inner
    return node
