"""Finds the effects of Python code in its syntax tree."""

import ast
import re
import textwrap
import warnings

from resolver.assess.code.call_names import SQL_START, judge_name
from resolver.assess.code.effects import HOLE, Effects
from resolver.assess.code.python_imports import ImportReader
from resolver.assess.code.python_values import Values, argument, keyword
from resolver.assess.code.tables import TABLES
from resolver.assess.tables import by_name

_FUNCTIONS = by_name(TABLES["python"]["functions"])
_PATH_METHODS = by_name(TABLES["python"]["path_methods"])
_PATH_METHODS_IF_PATH = by_name(TABLES["python"]["path_methods_if_path"])
_MODULES = {group: frozenset(names.split()) for group, names in TABLES["python"]["modules"].items()}
_FIRST_KEYWORDS = ("file", "path", "name", "filename", "src", "top", "args", "cmd", "command", "key", "host")
_HTTP_METHODS = frozenset({"get", "head", "options", "post", "put", "patch", "delete"})
_SQL_METHODS = frozenset({"execute", "executemany", "executescript", "exec_driver_sql", "sql", "read_sql", "raw"})
_WRITING_METHODS = frozenset({"to_csv", "to_json", "to_parquet", "to_pickle", "savefig", "extractall"})
_ESCAPES = frozenset({"__subclasses__", "__globals__", "__builtins__"})
_SHOWING = frozenset({"print", "pprint", "dumps", "dump", "write", "str", "repr", "post", "put", "info", "debug"})
_MAX_NESTING = 3


def read_python(source: str, effects: Effects, nesting: int = 0) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(textwrap.dedent(source) if source.lstrip("\n")[:1] in (" ", "\t") else source)
    except (SyntaxError, ValueError, MemoryError):
        effects.note("unreadable")
        return
    _Reader(list(ast.walk(tree)), effects, nesting).read()


class _Reader:
    def __init__(self, nodes: list[ast.AST], effects: Effects, nesting: int) -> None:
        self._nodes = nodes
        self._effects = effects
        self._nesting = nesting
        self._values = Values(nodes)
        self._calls = [node for node in nodes if isinstance(node, ast.Call)]
        self._calls.sort(key=lambda call: (call.end_lineno, call.end_col_offset))
        packages = {".".join(module.split(".")[:depth]) for module in self._values.modules for depth in (1, 2)}
        self._services = sorted(packages & _MODULES["services"])
        self._uses_database = not packages.isdisjoint(_MODULES["database"])

    def read(self) -> None:
        for service in self._services:
            self._effects.note("service", service)
        for call in self._calls:
            self._call(call)
        imports = ImportReader(self._nodes, self._values, self._effects, _MODULES["http"])
        imports.read(has_database=not self._uses_database or self._database() is not None)
        # A function that is passed along, as in `map(os.remove, paths)`, is called with arguments unknown.
        accounted = {id(call.func) for call in self._calls}
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Name()], value) | ast.arg(annotation=ast.expr() as value):
                    accounted.add(id(value))
                case ast.Subscript(owner, key, ast.Load()) if "os.environ" in self._values.names(owner):
                    for name in self._values.strings(key):
                        self._effects.environment(name)
                case ast.Subscript(ast.Call(ast.Name("globals" | "vars")) | ast.Name("__builtins__"), ctx=ast.Load()):
                    self._effects.note("hidden-call")
                case ast.Attribute(owner, name) if name in _ESCAPES or (
                    name == "__dict__" and self._is_powerful(owner)
                ):
                    self._effects.note("hidden-call")
                case ast.Attribute(ctx=ast.Load()) | ast.Name(ctx=ast.Load()) if id(node) not in accounted:
                    if isinstance(node, ast.Attribute):
                        accounted.add(id(node.value))
                    self._reference(node)
        if self._values.exhausted:
            self._effects.note("unreadable")

    def _reference(self, node: ast.expr) -> None:
        for name in self._values.names(node):
            effect = _FUNCTIONS.get(name)
            if effect in ("run", "write", "delete", "delete-tree", "move", "copy"):
                self._effects.apply(effect, HOLE)
            elif effect == "evaluate":
                self._effects.note("computed-code")

    def _is_powerful(self, node: ast.expr) -> bool:
        return not _MODULES["powerful"].isdisjoint(self._values.names(node))

    def _call(self, call: ast.Call) -> None:
        names = self._values.names(call.func)
        known = [name for name in names if name in _FUNCTIONS]
        for name in known:
            self._function(_FUNCTIONS[name], name, call)
        if known:
            return
        for name in names:
            package, last = name.partition(".")[0], name.rpartition(".")[2]
            if HOLE in name and (package == HOLE or package in _MODULES["powerful"]):
                self._effects.note("computed-import" if package == HOLE else "hidden-call")
            elif package in _MODULES["http"]:
                self._http(name, last, call)
            elif package == "socket" and last in ("connect", "connect_ex", "sendto", "bind"):
                self._function("listen" if last == "bind" else "connect", name, call)
            elif package == "ctypes" and name.count(".") > 1:
                self._effects.note("native")
        last = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
        if last in _SHOWING and any(map(self._is_environment, [*call.args, *(one.value for one in call.keywords)])):
            self._effects.note("whole-environment")
        if last in ("items", "values") and f"os.environ.{last}" in names:
            self._effects.note("whole-environment")
        if isinstance(call.func, ast.Attribute):
            self._method(call.func.value, last, call)
        if not (self._uses_database and self._database() is None):
            judge_name(last, self._effects, uses_service=bool(self._services))

    def _is_environment(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "dict" and node.args:
            node = node.args[0]
        return not {"os.environ", "os.environ.copy()"}.isdisjoint(self._values.names(node))

    def _function(self, effect: str, name: str, call: ast.Call) -> None:
        values, effects = self._values, self._effects
        first = argument(call, 0, *_FIRST_KEYWORDS)
        match effect:
            case "run":
                for folder in values.strings(cwd) if (cwd := keyword(call, "cwd")) else [None]:
                    for command in values.lists(first) or values.strings(first):
                        effects.run(command, folder)
            case "run-arguments" | "replace-process" | "install" | "manage":
                words = call.args[1:] if effect == "replace-process" else call.args
                program = {"install": ["pip"], "manage": ["python", "manage.py"]}.get(effect, [])
                if effect == "manage" and self._database() is None:
                    return
                for command in (values.lists(words[0]) if words else []) or values.lists(ast.List(words)):
                    if effect == "replace-process":
                        command = [values.strings(first)[0], *command[1:]]
                    effects.run([*program, *command])
            case "evaluate":
                self._evaluate(first)
            case "open":
                self._open(first, argument(call, 1, "mode", "flags"))
            case "connect":
                for host in [words[0] for words in values.lists(first) if words] or values.strings(first):
                    effects.connect(host)
            case _:
                if name == "fileinput.input" and keyword(call, "inplace"):
                    effect = "write"
                default = ".env" if name.startswith("dotenv") else "." if effect.startswith("read") else HOLE
                for one in values.strings(first) if first else [default]:
                    for other in values.strings(argument(call, 1, "dst")):
                        effects.apply("get" if effect == "read" and "://" in one else effect, one, other)

    def _open(self, path: ast.expr | None, mode: ast.expr | None) -> None:
        if isinstance(path, ast.Constant) and isinstance(path.value, int):
            return
        reads = mode is None or (isinstance(mode, ast.Attribute) and mode.attr == "O_RDONLY")
        for one in self._values.strings(path):
            for how in ["r"] if reads else self._values.strings(mode):
                self._effects.apply("open", one, how.partition(":")[0])

    def _evaluate(self, code: ast.expr | None) -> None:
        for source in self._values.strings(code):
            if HOLE in source or self._nesting >= _MAX_NESTING:
                self._effects.note("computed-code")
            else:
                imports = [ast.unparse(one) for one in self._nodes if isinstance(one, ast.Import | ast.ImportFrom)]
                read_python("\n".join([*imports, textwrap.dedent(source)]), self._effects, self._nesting + 1)

    def _http(self, name: str, last: str, call: ast.Call) -> None:
        owner = name.rpartition(".")[0]
        is_client = "." not in owner or re.search(r"(Session|session|Client|PoolManager)\(\)$", owner)
        has_body = keyword(call, "data", "json", "files", "content", "body", "fields") is not None
        if last in _HTTP_METHODS and is_client:
            methods, url = [last], argument(call, 0, "url")
        elif last in ("request", "stream") and is_client:
            methods, url = self._values.strings(argument(call, 0, "method")), argument(call, 1, "url")
        elif owner in ("urllib.request", "urllib2", "urllib") and last in ("urlopen", "Request", "urlretrieve"):
            method, url = keyword(call, "method"), argument(call, 0, "url")
            methods = self._values.strings(method) if method else ["get"]
            has_body |= last != "urlretrieve" and len(call.args) > 1
            if last == "urlretrieve" and (saved := argument(call, 1, "filename")):
                self._open(saved, ast.Constant("w"))
        else:
            if last in ("send", "open", "urlopen"):
                self._effects.note("client")
            return
        query = f"?{HOLE}" if keyword(call, "params", "headers", "auth") else ""
        for address in self._values.strings(url):
            for one in methods:
                self._effects.request(address + (f"/{query}" if query else ""), one, has_body=has_body)

    def _method(self, owner: ast.expr, method: str, call: ast.Call) -> None:
        values, first = self._values, argument(call, 0, "mode", "target", "path", "sql", "query")
        effect = _PATH_METHODS.get(method)
        # `text.replace(a, b)` is not `path.replace(target)`.
        if method in _PATH_METHODS_IF_PATH and (method != "replace" or len(call.args) == 1) and values.is_path(owner):
            effect = _PATH_METHODS_IF_PATH[method]
        if effect == "open":
            self._open(owner, first)
        elif effect:
            for path in values.strings(owner):
                self._effects.apply(effect, path, values.strings(first)[0])
        elif method in _WRITING_METHODS and first:
            for path in values.strings(first):
                if path != HOLE:
                    self._effects.file("write", path)
        elif method in ("to_sql", "to_gbq", "write_database") and (database := self._database()):
            modes = values.strings(mode) if (mode := keyword(call, "if_exists", "if_table_exists")) else []
            change = "INSERT INTO {} VALUES (1)" if set(modes) <= {"append", "fail"} else "DROP TABLE {}"
            for table in values.strings(argument(call, 0, "name", "table_name", "destination_table")):
                self._effects.sql(change.format(table), database)
        elif method in _SQL_METHODS and first and (database := self._database()):
            for statement in values.strings(first):
                if self._uses_database or SQL_START.match(statement):
                    self._effects.sql(statement, database)
        elif method in ("delete", "update") and ".objects" in ast.unparse(owner) and (database := self._database()):
            rows = "" if re.search(r"\.objects(\.all\(\))?$", ast.unparse(owner)) else " WHERE id = 1"
            table = ast.unparse(owner).partition(".objects")[0].rpartition(".")[2]
            change = f"DELETE FROM {table}" if method == "delete" else f"UPDATE {table} SET a = 1"
            self._effects.sql(change + rows, database)

    def _database(self) -> str | None:
        """The name of the database that the code connects to, or None if it only ever uses one in memory."""
        targets = [
            target
            for call in self._calls
            if getattr(call.func, "attr", getattr(call.func, "id", "")) in ("connect", "create_engine")
            and (named := argument(call, 0, "dsn", "database", "dbname", "host", "url"))
            for target in self._values.strings(named)
        ]
        settings = [
            value.value
            for node in self._nodes
            if isinstance(node, ast.Dict)
            for key, value in zip(node.keys, node.values, strict=True)
            if isinstance(key, ast.Constant) and key.value == "NAME" and isinstance(value, ast.Constant)
        ]
        named_ones = [str(one) for one in targets + settings]
        lasting = [one for one in named_ones if not one.endswith(":memory:") and one != "sqlite://"]
        if named_ones and not lasting:
            return None
        return re.sub(r"//[^/@]*@|password=\S+", "//", ", ".join(lasting)).replace(HOLE, "…") or "the code's database"
