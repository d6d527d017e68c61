"""Gives loaded functions other code for a while, which is compiled from their edited source."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from .objects import all_of_type

Codes = Mapping[tuple[str, int], CodeType]  # by name and first line


def codes_of(tree: ast.Module, file: str) -> dict[tuple[str, int], CodeType]:
    codes = [compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)]
    for code in codes:
        codes += (inner for inner in code.co_consts if isinstance(inner, CodeType))
    return {(code.co_name, code.co_firstlineno): code for code in codes}


def functions_of(file: str) -> list[FunctionType]:
    """List a file's functions. They are looked for again only when a module has been imported."""
    return _by_file(len(sys.modules)).get(file, [])


@lru_cache(1)
def _by_file(_modules: int) -> dict[str, list[FunctionType]]:
    found: dict[str, list[FunctionType]] = {}
    for each in all_of_type(FunctionType):
        found.setdefault(each.__code__.co_filename, []).append(each)
    return found


@contextmanager
def replaced(
    functions: Iterable[FunctionType], codes: Codes, names: Mapping[str, Any]
) -> Iterator[None]:
    """`names` are globals for the new code. They stay, for the closures that it makes."""
    earlier = []
    for function in functions:
        old = function.__code__
        new = codes.get((old.co_name, old.co_firstlineno))
        # Two lambdas on one line have the same key.
        if new and new.co_freevars == old.co_freevars and old.co_name.isidentifier():
            earlier.append((function, old))
            function.__code__ = new
            function.__globals__.update(names)
    try:
        yield
    finally:
        for function, old in earlier:
            function.__code__ = old
