"""Plain Python, and the base of every other runtime."""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

FLOAT64_TOLERANCE = 1e-7


class DeviceAbsent(Exception):
    pass


class Events(Protocol):
    """The device's own clock."""

    def begin(self) -> None: ...
    def end(self) -> None: ...
    def seconds(self) -> float: ...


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

    def threads_in_force(self) -> int:
        return self.threads

    def wait(self) -> None:
        """Return when all work that was submitted has finished."""

    def release(self) -> None:
        """Give back memory that another worker may need."""

    def watch_memory(self) -> Callable[[], int | None]:
        """A function that gives the most bytes in use since now, beyond those in use now."""
        with suppress(ImportError, AttributeError):  # glibc alone has it
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse pages that already count
        try:
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
            held = _resident_peak()
        except OSError:
            return lambda: None
        return lambda: max(0, _resident_peak() - held)

    def summarise(self, output: Any) -> dict[str, Any] | None:
        """The output's shape, a few numbers, and how far those may differ between right answers."""
        if isinstance(output, (int, float)) and abs(output) < 1e300:
            tolerance = FLOAT64_TOLERANCE if isinstance(output, float) else 0
            return {"shape": [], "numbers": [float(output)], "tolerance": tolerance}
        if isinstance(output, (list, tuple)):
            parts = [part for part in map(self.summarise, output[:4]) if part]
            return {
                "shape": [len(output), *(size for part in parts for size in part["shape"])],
                "numbers": [number for part in parts for number in part["numbers"]],
                "tolerance": max((part["tolerance"] for part in parts), default=0),
            }
        return None


def _resident_peak() -> int:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(match[1]) * 1024 if match else 0


RUNTIME = Runtime
