import ast
import re
import tomllib
from pathlib import Path

import pytest

import resolver
from service.engine.fingerprint import SHAPING, digest_of, without_remarks

CODE = 'def f():\n    return g(\n        """a""",\n        "#b",\n    )\n'


@pytest.mark.parametrize(
    ("name", "before", "after", "is_same"),
    [
        ("a.py", CODE, '"""Doc."""\n\n# It\'s so.\n' + CODE.replace("():", '():  # why\n    """Does."""\n'), True),
        ("a.py", CODE, CODE.replace('"""a', '"""c'), False),
        ("a.py", CODE, CODE.replace("#b", "#c"), False),
        ("a.py", CODE, CODE.replace("g(", "h("), False),
        ("a.toml", "a = 1\n", "# It's so.\n\na = 1  # why\n", True),
        ("a.toml", "a = ['\\', '#b']\n", "a = ['\\', '#c']\n", False),
    ],
)
def test_only_what_runs_counts(tmp_path, name, before, after, is_same):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / name).write_text(before)
    first = digest_of(tmp_path)
    (tmp_path / "deep" / name).write_text(after)
    assert (digest_of(tmp_path) == first) == is_same


def test_shapes_come_from_no_code_that_the_fingerprint_leaves_out():
    files = [path for name in SHAPING for path in (Path(resolver.__file__).parent / name).rglob("*.py")]
    sources = "\n".join(path.read_text(encoding="utf-8") for path in files)
    assert set(re.findall(r"(?m)^ *(?:from|import) resolver(?:\.| import )(\w+)", sources)) == set(SHAPING)


def meaning(source, suffix):
    if suffix == ".toml":
        return tomllib.loads(source)
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return ast.dump(tree)


def test_nothing_that_runs_is_left_out_of_the_shipped_rules():
    files = [path for path in Path(resolver.__file__).parent.rglob("*") if path.suffix in (".py", ".toml")]
    for path in files:
        source = path.read_text(encoding="utf-8")
        code, strings = without_remarks(source, path.suffix)
        kept = "".join(part + string for part, string in zip(code.split("\0"), [*strings, ""], strict=True))
        if path.suffix == ".py":
            # A body that was only a docstring needs one again to parse.
            kept = re.sub(r"(?m)^( *)(?:def |class |\) ->).*:$(?!\n\1 )", r'\g<0> "Doc."', kept)
        assert meaning(kept, path.suffix) == meaning(source, path.suffix), path
