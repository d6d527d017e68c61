"""Runs a test's body in the sandbox with one call grown, and times it from that call on."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..clocks import thread_time
from . import lenient
from .calls import arguments_of
from .recipe import MOST_BYTES, Recipe
from .sandbox import MOST_MEMORY, Inside
from .sites import at_the_call
from .values import evaluated, size_of

UNTIMED_SECONDS = 1  # of the CPU, for the test up to that call, and for what follows the test

Body = Callable[[], Any]
# Sets a test up if that is still to do, and passes its body to a function.
Lender = Callable[[Callable[[Body], Any]], Any]


def ending_of(body: Body) -> BaseException | None:
    """Run a test's body, and return what it raised."""
    try:
        if inspect.iscoroutine(result := body()):
            import asyncio

            asyncio.run(result)
    except BaseException as error:
        return error
    return None


class Trial:
    """It tells the fields of model/growth.py's Trial."""

    def __init__(self, recipe: Recipe, times: int, limit: float, inside: Inside) -> None:
        """`limit` is in seconds of the CPU, from the call on."""
        self._recipe, self._times, self._limit, self._inside = recipe, times, limit, inside
        self._began = 0.0
        self._error: BaseException | None = None

    def run(self, lend: Lender, start: Callable[[], Any], stop: Callable[[], Any]) -> None:
        """Call `start` and `stop` around the part that counts."""

        def finish(body: Body) -> None:
            self._error = ending_of(body)
            seconds = thread_time() - self._began
            stop()
            sys.settrace(None)
            self._inside.limit(UNTIMED_SECONDS)
            if not self._began:
                self._inside.give_up("the test does not make that call")
            peak = MOST_MEMORY if isinstance(self._error, MemoryError) else self._peak()
            raised = type(self._error).__name__ if self._error else ""
            self._inside.tell(seconds=seconds, peak_bytes=peak, raised=raised)

        self._inside.limit(UNTIMED_SECONDS)
        at_the_call(self._recipe, lambda frame: self._grow(frame, start))
        lend(finish)

    def tell_digests(self, files: list[str]) -> None:
        self._inside.tell(digests=lenient.digests(self._error, files))

    def _grow(self, frame: FrameType, start: Callable[[], Any]) -> None:
        recipe, given, began = self._recipe, arguments_of(frame), thread_time()
        try:
            grown = {k: evaluated(code, given, self._times) for k, code in recipe.arguments.items()}
        except Exception as error:
            self._inside.give_up(f"the input cannot be made: {error!r}")
        size = self._times * size_of([*given.values()]) if recipe.repeats else 0
        size = max(size, self._times, sum(map(size_of, grown.values())))
        if size > MOST_BYTES:
            self._inside.give_up("too large")
        frame.f_locals.update(grown)
        lenient.forget()
        self._inside.tell(input_bytes=size, making_seconds=thread_time() - began)
        self._peak = self._inside.watch_peak()
        self._inside.limit(self._limit)
        start()
        self._began = thread_time()
        if recipe.repeats:
            lenient.see(evaluated(recipe.repeats, given, self._times))
