"""Times one function while other code runs it.

Its code is compiled anew with a clock around it, since a profiler would slow down what it calls.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from .clocks import perf_counter
from .objects import all_of_type
from .reach import first_line, functions_in
from .recompiling import Codes, codes_of, replaced

_CLOCK = "_abreast_inside"  # the global by which the new code finds it


class Clock:
    """`seconds` is the part of the last `counting` in which the function or its callees ran."""

    def __init__(self) -> None:
        self._depth, self._began, self._spent, self.seconds = 0, 0.0, 0.0, 0.0

    @contextmanager
    def counting(self) -> Iterator[None]:
        self._depth, self._spent = 0, 0.0
        yield
        self.seconds = self._spent

    def start(self, value: Any = None) -> Any:
        self._depth += 1
        if self._depth == 1:
            self._began = perf_counter()
        return value

    def stop(self, value: Any = None) -> Any:
        if self._depth == 1:
            self._spent += perf_counter() - self._began
        self._depth -= self._depth > 0
        return value

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()


@contextmanager
def clocked(key: str) -> Iterator[Clock]:
    """Time the loaded function PATH:NAME, in a file of that name wherever it is installed."""
    path, _, name = key.rpartition(":")
    clock, ending = Clock(), f"/{Path(path).name}"
    with ExitStack() as changes:
        for function in all_of_type(FunctionType):
            if (file := function.__code__.co_filename).endswith(ending):
                changes.enter_context(
                    replaced([function], _recompiled(file, name), {_CLOCK: clock})
                )
        yield clock


@cache
def _recompiled(file: str, name: str) -> Codes:
    """Return the timed code of the function and of those around it, by name and first line."""
    try:
        tree, wanted = ast.parse(Path(file).read_bytes()), set()
    except OSError:  # another module of that name, without a source
        return {}
    for own, node in list(functions_in(tree)):
        if f"{name}.".startswith(f"{own}."):
            wanted.add((node.name, first_line(node)))
        if own == name:
            body = [_Pausing().visit(each) for each in node.body]
            node.body = [ast.With([ast.withitem(ast.Name(_CLOCK, ast.Load()))], body)]
    return {key: code for key, code in codes_of(tree, file).items() if key in wanted}


class _Pausing(ast.NodeTransformer):
    """Stops the clock while a generator waits at a `yield`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Yield):
            return _through("start", ast.Yield(_through("stop", node.value or ast.Constant(None))))
        return node


def _through(method: str, value: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(_CLOCK, ast.Load()), method, ast.Load()), [value], [])
