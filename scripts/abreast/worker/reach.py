"""Says to which of a project's functions, files and packages the code that runs belongs."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
PACKAGE = "package "  # opens the key of a package's share. A function's is PATH:NAME.
_IN_PACKAGE = re.compile(r"/site-packages/(\w+)|(?:built-in method |' of ')(\w+)\.")


def functions_in(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Yield each function with its dotted name, before those inside it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + child.name, child
        is_named = isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
        if not isinstance(child, ast.expr):
            yield from functions_in(
                child, f"{prefix}{vars(child)['name']}." if is_named else prefix
            )


def first_line(function: Function) -> int:
    """Return the line at which its code is said to start: that of its first decorator."""
    return min(each.lineno for each in (function, *function.decorator_list))


class Reach:
    """Finds the parts of a change in the code that runs."""

    def __init__(self, top: Path, keys: Collection[str]) -> None:
        """Each key is a file's path from `top`, a function as PATH:NAME, or a package."""
        self._top, self._keys = f"{top.resolve()}/", frozenset(keys)
        self._paths = {key.partition(":")[0] for key in keys}
        self.path_of, self.keys_of = cache(self._path_of), cache(self._keys_of)

    def _path_of(self, file: str) -> str:
        """Return the project's path for a file, which is empty if the file is not its own."""
        if file[:1] in ("", "<"):
            return ""
        _, is_installed, inner = (real := os.path.realpath(file)).rpartition("/site-packages")
        if is_installed:
            return next((path for path in self._paths if f"/{path}".endswith(inner)), "")
        return real[len(self._top) :] if real.startswith(self._top) else ""

    def _keys_of(self, file: str, line: int, name: str) -> list[str]:
        if (path := self.path_of(file)) in self._paths:
            around = [each for each, lines in _lines_of_functions(file) if line in lines]
            keys = [path, *(f"{path}:{each}" for each in around[-1:] if name != "<module>")]
        elif package := _IN_PACKAGE.search(file or name):
            keys = [package_key(package[1] or package[2])]
        else:
            keys = []
        return [key for key in keys if key in self._keys]

    def read_changed_files(self) -> None:
        """Find their functions now, or each fork would."""
        for name in self.loaded_modules().values():
            _lines_of_functions(str(getattr(sys.modules.get(name), "__file__", "")))

    def loaded_modules(self) -> dict[str, str]:
        """Return the name under which each changed file has been imported, by its path."""
        modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
        named = {self.path_of(str(vars(m).get("__file__") or "")): m.__name__ for m in modules}
        return {path: name for path, name in named.items() if path in self._paths}


def package_key(name: str) -> str:
    """Give a package and its module one key. Most differ at most by a prefix such as `py`."""
    return PACKAGE + re.sub(r"^_*(python_|py)?", "", name.lower().replace("-", "_"))


@cache
def _lines_of_functions(file: str) -> list[tuple[str, range]]:
    try:
        functions = list(functions_in(ast.parse(Path(file).read_bytes())))
    except (OSError, SyntaxError, ValueError):  # as for a template, which is compiled by its name
        return []
    return [(name, range(first_line(f), (f.end_lineno or 0) + 1)) for name, f in functions]
