"""Lets a test go on past its assertions, which a larger input breaks, and keeps what they saw."""

from __future__ import annotations

import ast
import re
import sys
import traceback
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from ..recompiling import Codes, codes_of, functions_of, replaced

_SEE, _SUPPRESS = "_abreast_see", "_abreast_suppress"  # globals, for the new code
_MOST_SEEN = 64
_EXPECTING = re.compile(r"assert_?(raises|warns|logs|nologs)", re.IGNORECASE)
# An address, or the last digits of a float, which a sum in another order changes.
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|(?<=\.\d{5})\d+")

_seen: list[Any] = []


def see(value: Any) -> Any:
    if len(_seen) < _MOST_SEEN:
        _seen.append(value)
    return value


def forget() -> None:
    _seen.clear()


def digests(error: BaseException | None, files: Collection[str]) -> list[int]:
    """Sum up each value that was asserted, and those that the test had when it raised."""
    for frame, _ in traceback.walk_tb(error.__traceback__ if error else None):
        if frame.f_code.co_filename in files:
            _seen.extend(frame.f_locals.values())
    return list(map(_digest, _seen))


def _digest(value: Any) -> int:
    try:
        return zlib.crc32(_INCIDENTAL.sub("", repr(value)).encode(errors="replace"))
    except Exception:
        return 0


@contextmanager
def lenient(files: Collection[str]) -> Iterator[None]:
    """Turn the assertions of unittest, and those in these loaded files of tests, into `see`."""
    helpers = {_SEE: see, _SUPPRESS: suppress(AssertionError)}
    with ExitStack() as changes:
        for file in files:
            changes.enter_context(replaced(functions_of(file), _recompiled(file), helpers))
        # These would take long to describe how two large values differ.
        kind: Any = getattr(sys.modules.get("unittest"), "TestCase", object)
        for name, method in list(vars(kind).items()):
            if _is_assertion(name):
                setattr(kind, name, _see_arguments)
                changes.callback(setattr, kind, name, method)
        yield


def _see_arguments(_self: Any, *values: Any, **_: Any) -> None:
    for each in values[:2]:  # the rest is a message or a tolerance
        see(each)


def _is_assertion(name: str) -> bool:
    return name.startswith("assert") and not _EXPECTING.match(name)


@cache
def _recompiled(file: str) -> Codes:
    codes: dict[tuple[str, int], CodeType] = {}
    with suppress(OSError, SyntaxError):
        codes = codes_of(_Seeing().visit(ast.parse(Path(file).read_bytes())), file)
    return codes


class _Seeing(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        for each in list(ast.walk(node.test)):
            if isinstance(each, ast.Compare):
                each.left, *each.comparators = map(_through_see, (each.left, *each.comparators))
        return ast.copy_location(ast.Expr(_through_see(node.test)), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """Go on after a call such as NumPy's `assert_allclose`, or a helper that does the work."""
        if not isinstance(call := node.value, ast.Call):
            return node
        if not _is_assertion(getattr(call.func, "attr", getattr(call.func, "id", ""))):
            return node
        call.args = [a if isinstance(a, ast.Starred) else _through_see(a) for a in call.args]
        going_on = ast.With([ast.withitem(ast.Name(_SUPPRESS, ast.Load()))], [node])
        return ast.copy_location(going_on, node)


def _through_see(value: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(_SEE, ast.Load()), [value], []), value)
