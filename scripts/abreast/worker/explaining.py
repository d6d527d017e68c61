"""Answers the requests of `abreast why` about one case."""

from __future__ import annotations

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import repeat
from pathlib import Path
from types import ModuleType
from typing import Any

from . import allocations
from .case import Prepared
from .clocks import perf_counter
from .compiling import compiled_so_far
from .profiling import call_between, profile
from .runtimes.python import Calls, Runtime
from .sampler import is_standard
from .sampling import Family

_STARTING = {
    *("_thread.start_new_thread", "_thread.start_joinable_thread"),
    *("os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"),
}
_PR_SET_PTRACER = 0x59616D61
_LONGEST_WATCH = 60


class Explainer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._family, self._started = runtime, Family(), 0
        runtime.operators(partial(call_between, int, None, None), 1)  # which is slow to start
        self._compiled = compiled_so_far()
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, _: object) -> None:
        self._started += event in _STARTING

    def explain(self, case: Prepared, how: str, loops: int, until: str) -> dict[str, Any]:
        calls, script = calls_of(case, self._runtime), case.script
        only_waits = bool(script) or (case.launches and not case.between)
        ways: dict[str, Callable[[], dict[str, Any]]] = {
            "nature": lambda: {
                "helpers": self._has_helpers(calls, loops),
                "extensions": _has_extensions(),
                "compiled": self._newly_compiled(),
            },
            "traced": partial(profile, calls, loops, self._runtime, collects=case.collects),
            "sampled": partial(self._family.profile, calls, loops, launched=only_waits),
            "peak_memory": partial(case.apart or (lambda use: use(calls)), allocations.at_the_peak),
            "retained_memory": partial(allocations.retained, calls, loops),
            "watched": partial(_be_watched, calls, loops, Path(until)),
        }
        if script:
            ways["nature"] = lambda: {"helpers": True, "compiled": script.ask("compiled")}
            ways["peak_memory"] = partial(script.across_a_step, "tensors")
            ways["operators"] = lambda: {"operators": script.across_a_step("operators")}
        return ways[how]()

    def _newly_compiled(self) -> dict[str, int]:
        before, self._compiled = self._compiled, compiled_so_far()
        return {what: count - before[what] for what, count in self._compiled.items()}

    def _has_helpers(self, calls: Calls, loops: int) -> bool:
        """Say whether the calls use other threads or processes, which cProfile cannot follow."""
        started, waits = self._started, _waits()
        calls(loops, int, int)
        children = (each.read_text() for each in Path("/proc/self/task").glob("*/children"))
        are_there = len(sys._current_frames()) > 1 or any(children)
        return self._started > started or (are_there and _waits() > waits)


def calls_of(case: Prepared, runtime: Runtime) -> Calls:
    if case.between:
        return partial(_call_parts, case)
    before, wait = case.before, case.wait or runtime.wait
    waits = runtime.asynchronous or case.wait
    return partial(
        call_between,
        case.call,
        wait if waits else None,
        before and (lambda: runtime.wait(before())),
    )


def _call_parts(
    case: Prepared, loops: int, start: Callable[[], Any], stop: Callable[[], Any]
) -> None:
    """Make calls that know where to start and stop, as a test does inside pytest's work."""
    assert case.before and case.between
    for _ in repeat(None, loops):
        case.before()
        case.between(start, stop)


def _has_extensions() -> bool:
    """Say whether any native module is loaded that is no part of Python."""
    modules = (each for each in list(sys.modules.values()) if isinstance(each, ModuleType))
    files = (str(vars(each).get("__file__")) for each in modules)
    return any(file.endswith(".so") and not is_standard(file) for file in files)


def _waits() -> int:
    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_nvcsw


def _be_watched(calls: Calls, loops: int, until: Path) -> dict[str, Any]:
    """Keep calling for a sampler that the conductor starts, until that file exists."""
    with suppress(ImportError, AttributeError):
        import ctypes

        # Ubuntu lets only a process's ancestors look into it, unless it names another.
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
    deadline = perf_counter() + _LONGEST_WATCH
    while not until.exists() and perf_counter() < deadline:
        calls(loops, int, int)
    return {}
