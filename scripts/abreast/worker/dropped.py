"""Finds the lazy values that a benchmark's function makes and throws away.

asv's benchmarks return nothing, so `def time_it(): lib.work()` would hide a generator. For one
untimed call, the function runs code in which each such value passes through a watcher.
"""

from __future__ import annotations

import ast
import glob
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from .lazy import FEW, is_plan, lazy_kind

_WATCHER = "_abreast_dropped"


@contextmanager
def dropped_by(call: Callable[..., Any], folder: Path) -> Iterator[list[Any]]:
    """Yield a list that gets the lazy values that the call drops, if its code is the suite's."""
    dropped: list[Any] = []
    places: set[int] = set()

    def watch(value: Any, place: int) -> Any:
        if place not in places:  # once is enough, and it may be in a long loop
            places.add(place)
            if lazy_kind(value, FEW) and not _is_dropped_on_purpose(value):
                dropped.append(value)
        return value

    function = _function_of(call)
    if not (function and (watched := _watched(function.__code__, folder))):
        yield dropped
        return
    plain, function.__code__ = function.__code__, watched
    function.__globals__[_WATCHER] = watch
    try:
        yield dropped
    finally:
        function.__code__ = plain


def _is_dropped_on_purpose(value: Any) -> bool:
    """Building a plan is work that suites time, and an executor works though nobody asks."""
    with suppress(Exception):
        return is_plan(value) or "concurrent/futures" in value.gi_code.co_filename
    return False


def _function_of(call: Any) -> FunctionType | None:
    """Return the function behind a call, but none that torch would then compile anew."""
    inner = inspect.unwrap(call, stop=_is_compiled)
    if _is_compiled(inner):
        return None
    if isinstance(inner, partial):
        return _function_of(inner.func)
    if inspect.ismethod(inner):
        return _function_of(inner.__func__)
    return inner if type(inner) is FunctionType else None


def _is_compiled(call: Any) -> bool:
    return hasattr(call, "_torchdynamo_orig_callable")


@cache
def _is_kept_in(folder: Path, file: Path) -> bool:
    """Say whether the run's copy of the suite has this file, which may lie in a side's tree."""
    namesakes = folder.rglob(glob.escape(file.name)) if file.is_file() else ()
    return any(each.read_bytes() == file.read_bytes() for each in namesakes)


def _watched(code: CodeType, folder: Path) -> CodeType | None:
    file = Path(code.co_filename)
    if code.co_name == "<lambda>" or not _is_kept_in(folder, file):
        return None
    return _compiled(file).get(_identity(code))


def _identity(code: CodeType) -> tuple[Any, ...]:
    return code.co_name, code.co_firstlineno, code.co_freevars


@cache
def _compiled(file: Path) -> dict[tuple[Any, ...], CodeType]:
    """Return the code of each function in the file, with the watcher around what it drops."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # it was not compiled from this file
        return {}
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    for place, statement in enumerate({each for node in functions for each in _drops(node)}):
        watcher = ast.Name(_WATCHER, ast.Load())
        statement.value = ast.Call(watcher, [statement.value, ast.Constant(place)], [])
    codes = [compile(ast.fix_missing_locations(tree), str(file), "exec", dont_inherit=True)]
    for code in codes:  # which grows
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return {_identity(code): code for code in codes}


def _drops(function: ast.FunctionDef) -> Iterator[ast.Expr | ast.Assign]:
    """Yield the calls that are statements, or whose value goes to a name that nothing reads."""
    nodes = list(ast.walk(function))
    used = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    used |= {name for n in nodes if isinstance(n, (ast.Global, ast.Nonlocal)) for name in n.names}
    for node in nodes:
        if isinstance(node, (ast.Expr, ast.Assign)) and isinstance(node.value, ast.Call):
            targets = getattr(node, "targets", ())
            if all(isinstance(each, ast.Name) and each.id not in used for each in targets):
                yield node
