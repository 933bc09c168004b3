"""The hook's package as one Python file, for a machine that has no Decisis."""

from pathlib import Path

_START = '''#!/usr/bin/env python3
"""Decisis's hook, as printed by `decisis hook-file`. It needs Python 3.8 or later. Run it with --help."""

import sys
from importlib.machinery import ModuleSpec

SOURCES = {}
'''
_END = '''

class Importer:
    """Imports from SOURCES, so that a module is compiled only when it is needed."""

    def find_spec(self, name, path=None, target=None):
        for ending in (".py", "/__init__.py"):
            file = name.replace(".", "/") + ending
            if file in SOURCES:
                return ModuleSpec(name, self, origin=file, is_package=ending != ".py")

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        file = module.__spec__.origin
        exec(compile(SOURCES[file], file, "exec"), module.__dict__)


if __name__ == "__main__":
    sys.meta_path.insert(0, Importer())
    __import__("decisis_hook").main(sys.argv[1:])
'''


def bundled_hook() -> str:
    package, modules = Path(__file__).with_name("hook"), []
    for path in sorted(package.rglob("*.py")):
        name = f"decisis_hook/{path.relative_to(package).as_posix()}"
        source = path.read_text(encoding="utf-8")
        # A raw string keeps the source readable for whoever checks the file before running it.
        literal = repr(source) if "'''" in source else f"r'''{source}'''"
        modules.append(f'\nSOURCES["{name}"] = {literal}\n')
    return _START + "".join(modules) + _END
