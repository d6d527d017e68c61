"""Says which of a project's functions, and which packages, a profile has its time in."""

from __future__ import annotations

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Union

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
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` has the project's paths by git's hash of their text, wherever that lies."""
        self._files = files

    def shares(self, profile: Sequence[Any]) -> dict[str, float]:
        """Return the part of all time that lies in and below each function, and in each package."""
        spent: dict[str, float] = {}
        for entry in profile:
            place = getattr(entry.code, "co_filename", entry.code)
            if key := self._key_of(entry.code):
                spent[key] = spent.get(key, 0) + entry.totaltime
            elif found := _IN_PACKAGE.search(place):
                key = PACKAGE + (found[1] or found[2])
                spent[key] = spent.get(key, 0) + entry.inlinetime
        whole = sum(entry.inlinetime for entry in profile) or 1
        return {key: round(min(1, seconds / whole), 4) for key, seconds in spent.items()}

    def _key_of(self, code: Any) -> str | None:
        if isinstance(code, str) or code.co_name.startswith("<"):
            return None
        path = self._files.get(_blob(code.co_filename))
        name = path and _names(code.co_filename).get(code.co_firstlineno)
        return f"{path}:{name}" if name else None


@cache
def _blob(file: str) -> str:
    with suppress(OSError, ValueError):
        text = Path(file).read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(text) + text, usedforsecurity=False).hexdigest()
    return ""


@cache
def _names(file: str) -> dict[int, str]:
    found = functions_in(ast.parse(Path(file).read_bytes()))
    return {first_line(node): name for name, node in found}
