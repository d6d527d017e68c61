"""Profiles a case's own thread with cProfile, and says what that has added to each entry."""

from __future__ import annotations

import cProfile
import gc
import mmap
import re
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from .clocks import perf_counter
from .doubts import page_faults
from .runtimes.python import Calls, Runtime
from .sampler import is_standard, place_of

_CALIBRATION_CALLS, _CALIBRATION_PAGES, _CALIBRATIONS = 2000, 256, 5
WHOLE_CALL = "the timed call"
_NATIVE = (
    (r"<method '(\w+)' of '([\w.]+)' objects>", r"\2.\1"),
    (r"<built-in (?:method|function) (?:builtins\.)?([\w.]+).*", r"\1"),
)


def profile(calls: Calls, loops: int, runtime: Runtime, *, collects: bool) -> dict[str, Any]:
    """Run the case plainly, under cProfile and under the runtime's own profiler."""
    _collect_after_imports(len(sys.modules))
    collecting, plain = gc.isenabled(), _Watch()
    gc.callbacks.append(plain.on_collection)
    try:
        if not collects:
            gc.disable()
        calls(loops, plain.start, plain.stop)
        gc.disable()  # or a collection would count against the function that happened to start it
        functions = _functions(calls, loops)
        operators = runtime.operators(calls, loops)
    finally:
        gc.callbacks.remove(plain.on_collection)
        if collecting:
            gc.enable()
    faulting = min(plain.faults * _fault_seconds(), plain.seconds)
    return {
        "amount": plain.seconds / loops,
        "functions": functions,
        "operators": operators,
        "garbage": _entry("garbage collection", plain.collections, plain.collecting, loops),
        "faults": _entry("page faults", plain.faults, faulting, loops),
    }


@lru_cache(maxsize=1)
def _collect_after_imports(_modules: int) -> None:
    """Make the full collection that imports leave due, or one profile would get it every round."""
    gc.collect()


def _entry(name: str, calls: int, seconds: float, loops: int) -> dict[str, Any]:
    return {"name": name, "calls": calls / loops, "seconds": seconds / loops}


def call_between(
    call: Callable[[], Any],
    wait: Callable[[Any], Any] | None,
    before: Callable[[], Any] | None,
    loops: int,
    start: Callable[[], Any],
    stop: Callable[[], Any],
) -> None:
    """Make the calls between `start` and `stop`, and any untimed work outside them."""
    for _ in repeat(None, loops if before else 1):
        if before:
            before()
        start()
        for _ in repeat(None, 1 if before else loops):
            _one_call(call, wait)
        stop()


def _one_call(call: Callable[[], Any], wait: Callable[[Any], Any] | None) -> None:
    """This frame takes the time of native code that cProfile cannot see, such as a ufunc."""
    output = call()
    if wait:
        wait(output)


class _Watch:
    """Adds up the time, the collections and the page faults between each start and stop."""

    def __init__(self) -> None:
        self.seconds = self.collecting = 0.0
        self.collections = self.faults = 0
        self._on = False

    def start(self) -> None:
        self._on = True
        self.faults -= page_faults()
        self.seconds -= perf_counter()

    def stop(self) -> None:
        self.seconds += perf_counter()
        self.faults += page_faults()
        self._on = False

    def on_collection(self, phase: str, _: object) -> None:
        if self._on:
            self.collecting += perf_counter() * (1 if phase == "stop" else -1)
            self.collections += phase == "stop"


def _stats(calls: Calls, loops: int) -> list[Any]:
    profiler = cProfile.Profile()
    calls(loops, profiler.enable, profiler.disable)
    return [each for each in profiler.getstats() if "_lsprof" not in str(each.code)]


def _functions(calls: Calls, loops: int) -> list[dict[str, Any]]:
    stats, costs = _stats(calls, loops), _overheads()
    # By identity, since the code of two functions is equal if only their files or classes differ.
    places = {id(each.code): place for place, each in enumerate(stats)}
    found = []
    for each in stats:
        callees = [callee for callee in each.calls or () if id(callee.code) in places]
        overhead = each.callcount * costs[isinstance(each.code, str)][0]
        overhead += sum(c.callcount * costs[isinstance(c.code, str)][1] for c in callees)
        found.append(
            {
                **_entry("", each.callcount, each.inlinetime, loops),
                **_named(each.code),
                "overhead": overhead / loops,
                "callees": [(places[id(c.code)], c.totaltime / loops) for c in callees],
                "total": each.totaltime / loops,
            }
        )
    return found


def _named(code: Any) -> dict[str, Any]:
    if isinstance(code, str):
        return {"name": _plain_name(code)}
    if code.co_filename == __file__:
        return {"name": WHOLE_CALL}
    name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
    return {"name": name, "line": code.co_firstlineno, **_file_at(code.co_filename)}


@lru_cache(None)
def _plain_name(native: str) -> str:
    for pattern, plain in _NATIVE:
        native = re.sub(pattern, plain, native)
    return native


@lru_cache(None)
def _file_at(path: str) -> dict[str, Any]:
    return {"file": place_of(path), "path": path, "standard": is_standard(path)}


@lru_cache(None)
def _overheads() -> dict[bool, tuple[float, float]]:
    """Return what cProfile adds to a callee's and its caller's time, by whether it is native."""

    def nothing(_: object) -> None:
        pass

    def measure(function: Callable[[Any], Any]) -> tuple[float, float]:
        def caller() -> None:
            for _ in repeat(None, _CALIBRATION_CALLS):
                function(())

        calls, plain = partial(call_between, caller, None, None), _Watch()
        calls(1, plain.start, plain.stop)
        *_, outer, inner = sorted(_stats(calls, 1), key=lambda e: (e.callcount, e.inlinetime))
        added = max(0, 1 - plain.seconds / outer.totaltime) / _CALIBRATION_CALLS
        return added * inner.inlinetime, added * outer.inlinetime

    kinds: dict[bool, Callable[[Any], Any]] = {False: nothing, True: len}
    return {
        native: sorted((measure(each) for _ in range(_CALIBRATIONS)), key=sum)[_CALIBRATIONS // 2]
        for native, each in kinds.items()
    }


@lru_cache(None)
def _fault_seconds() -> float:
    """Return what it costs to touch a new page and to give it back."""

    def measure() -> float:
        began = perf_counter()
        with mmap.mmap(-1, _CALIBRATION_PAGES * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
            memory[:: mmap.PAGESIZE] = bytes(_CALIBRATION_PAGES)
        return (perf_counter() - began) / _CALIBRATION_PAGES

    return min(measure() for _ in range(_CALIBRATIONS))
