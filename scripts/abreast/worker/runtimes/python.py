"""Plain Python, and the base of every other runtime."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from typing import Any, Protocol

from .. import memory
from ..outputs import Array, stride
from ..state import Switch

# Makes that many calls of a case, between calls of a `start` and a `stop`.
Calls = Callable[[int, Callable[[], Any], Callable[[], Any]], None]


class DeviceAbsent(Exception):
    pass


class Events(Protocol):
    """The devices' own clocks."""

    def begin(self) -> None: ...
    def end(self) -> None: ...
    def seconds(self) -> list[float]:
        """From `begin` to `end` on each device that the case uses, once its work has finished."""


class Runtime:
    asynchronous = False  # whether a call can return before its work is done
    events: Events | None = None

    def __init__(self, device: str, threads: int) -> None:
        if device != "cpu":
            raise DeviceAbsent(f"plain Python cannot use {device}")
        self.threads = threads

    def reset(self) -> None:
        """Give the next case the same start, whichever ran before it."""
        random.seed(0)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(0)

    def switches(self) -> list[Switch]:
        """Return the library's global settings, which are put back before each case."""
        return []

    def threads_in_force(self) -> int:
        return self.threads

    def supplied(self) -> dict[str, Any]:
        """Arguments for the benchmarks that ask for them, beside `device` and `data`."""
        return {}

    def settle(self) -> None:
        """A case has been set up: finish that work, and see which devices or queues it uses."""
        self.wait(None)

    def wait(self, output: Any) -> None:
        """Return when all work that was submitted has finished. The call gave `output`."""

    def release(self) -> None:
        """Give back memory that another worker may need."""

    def operators(self, calls: Calls, loops: int) -> list[dict[str, Any]]:
        """Return what the library's own profiler sees in one call, if it has one."""
        return []

    def watch_memory(self) -> Callable[[], int | None]:
        """A function that gives the most bytes in use since now, beyond those in use now."""
        return memory.watch_peak()

    def watch_growth(self) -> Callable[[], int] | None:
        """A function that gives the bytes in use beyond those in use now, if that can be told."""
        return memory.watch_growth()

    def as_array(self, output: Any) -> Array | None:
        """None if the output is none of the arrays that this runtime knows."""
        numpy = sys.modules.get("numpy")
        if not (numpy and isinstance(output, (numpy.ndarray, numpy.generic))):
            return None
        if output.dtype.kind not in "biufc":
            return None
        values = numpy.asarray(output).flat[:: stride(output.size)]
        epsilon = float(numpy.finfo(output.dtype).eps) if output.dtype.kind in "fc" else 0
        return Array(output.shape, values.tolist(), epsilon, output.dtype)


def growth_of(in_use: Callable[[], int]) -> Callable[[], int]:
    """Return a `watch_growth` for an allocator that counts its bytes."""
    held = in_use()
    return lambda: int(in_use() - held)


RUNTIME = Runtime
