"""Runs a benchmark's coroutines. asyncio is imported only for a benchmark that has any."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

from .case import Prepared


def finish(value: Any) -> Any:
    """Return the value, or if it is a coroutine, its result."""
    return _loop().run_until_complete(value) if inspect.iscoroutine(value) else value


def awaiting(case: Prepared, settle: Callable[[Prepared], None]) -> Prepared:
    """Return the case for its first call, which then gives `settle` the case for later ones.

    A function need not be `async def` to give a coroutine, as `lambda: fetch(page)` shows.
    """
    call, before = case.call, case.before
    case = replace(case, before=before and (lambda: finish(before())))

    def whole() -> Any:
        return finish(call())

    def first() -> Any:
        output = call()
        settle(replace(case, call=whole, awaited=call) if inspect.iscoroutine(output) else case)
        return finish(output)

    vars(first)["__wrapped__"] = call
    return replace(case, call=first)


def forget_loop() -> None:
    """Let the next case choose its own loop."""
    _loop.cache_clear()


def cancel_tasks() -> None:
    """End the tasks that a case has left, which would run in the next case's time."""
    if _loop.cache_info().currsize and (tasks := sys.modules["asyncio"].all_tasks(_loop())):
        for task in tasks:
            task.cancel()
        finish(sys.modules["asyncio"].wait(tasks, timeout=1))


@contextmanager
def outside_any_loop() -> Iterator[bool]:
    """Step out of an async test's task, since loops do not nest. Yield whether there is one."""
    asyncio: Any = sys.modules.get("asyncio")
    if not (outer := asyncio and asyncio._get_running_loop()):
        yield False
        return
    asyncio._leave_task(outer, task := asyncio.current_task())
    asyncio._set_running_loop(None)
    forget_loop()
    try:
        yield True
    finally:
        asyncio.set_event_loop(outer)
        asyncio._set_running_loop(outer)
        asyncio._enter_task(outer, task)


@cache
def _loop() -> Any:
    """Return the current loop, to which a set-up may have bound things, or else a new one."""
    import asyncio

    with warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore")
        if not ((loop := asyncio.get_event_loop()).is_closed() or loop.is_running()):
            return loop
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop
