"""Says whether a value holds work that is put off until somebody asks for it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import suppress
from itertools import count, cycle, islice, repeat
from typing import Any

FEW = 500  # so many values can be looked at without adding to a peak of memory
_PLAIN = {int, float, complex, bool, str, bytes, type(None)}
_CONTAINERS: tuple[Any, ...] = (tuple, list, set, frozenset, deque)
_FRAMES = ("gi_frame", "ag_frame", "cr_frame")  # each is None once its code has run to the end
# Iterators that only hand out values which are there already.
_READY = re.compile(
    r"(list|tuple|str|str_ascii|bytes|bytearray|memory|(long)?range|set|o?dict|_?deque)_\w*iterator"
    r"|arrayiterator|reversed"
)
_OF_THE_STANDARD_LIBRARY = ("builtins", "collections", "_collections", "array")
_OF_THE_PROTOCOLS = {"next", "send", "throw", "close", "asend", "athrow", "aclose"}


def lazy_kind(output: Any, most: int = 50_000) -> str | None:
    """Return the name of the type of the output, or of a part of it, that holds undone work.

    It looks at `most` values, of which one container may give a fifth.
    """
    waiting, seen = [output], set()
    for value in islice(waiting, most):  # which grows
        if type(value) not in _PLAIN and id(value) not in seen:
            seen.add(id(value))
            with suppress(Exception):  # an odd output is no fault of the benchmark's
                if is_plan(value) or _is_pending(value):
                    return type(value).__name__
                if len(waiting) < most:
                    waiting += islice(_parts(value), most // 5)
    return None


def is_plan(value: Any) -> bool:
    """Say whether it is a graph of dask's or a query of Polars's."""
    if hasattr(type(value), "__dask_graph__"):  # xarray has it with or without dask
        return value.__dask_graph__() is not None
    return type(value).__name__ == "LazyFrame"


def _is_pending(value: Any) -> bool:
    kind = type(value)
    for frame in _FRAMES:
        if hasattr(kind, frame):
            return getattr(value, frame) is not None
    if hasattr(kind, "done") and (
        issubclass(kind, Awaitable) or hasattr(kind, "add_done_callback")
    ):
        return not value.done()
    if not _could_be_run(kind):
        return False
    # A cursor or a client can be iterated or awaited too, but is there for its other methods.
    methods = {name for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))}
    return methods <= _OF_THE_PROTOCOLS or bool(re.search("(Iter|Iterator|Reader)$", kind.__name__))


def _could_be_run(kind: type) -> bool:
    is_file = hasattr(kind, "fileno") or hasattr(kind, "readline")
    is_ready = kind.__module__ in _OF_THE_STANDARD_LIBRARY and _READY.fullmatch(kind.__name__)
    return issubclass(kind, (Iterator, AsyncIterator, Awaitable)) and not (
        is_file or is_ready or kind in (count, cycle, repeat)
    )


def _parts(value: Any) -> Any:
    """Return the values inside this one, without running any of its own code."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    for container in _CONTAINERS:
        if issubclass(kind, container):
            return container.__iter__(value)
    if hasattr(kind, "__dataclass_fields__"):
        return (getattr(value, name) for name in value.__dataclass_fields__)
    # An iterator with other methods may still wrap a generator.
    return vars(value).values() if issubclass(kind, Iterator) and _could_be_run(kind) else ()
