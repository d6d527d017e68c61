"""Watches the processes below one, for their memory and for how long they waited for a core.

The kernel's own count, ru_maxrss, is that of the largest alone, and starts at its parent's size.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from .clocks import thread_time

_FORKED = 0x40  # the flag of a process that has not called exec
_GONE = (OSError, IndexError, ValueError)
_SHORTEST_PAUSE = 0.001


def memory_of(pid: int | str, field: str = "VmHWM") -> int:
    """Return a size from a process's status, by default its peak; or 0 if it has none."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+) kB", _read(f"/proc/{pid}/status")):
            return int(found[1]) * 1024
    return 0


def reset_peak(pid: int | str) -> int:
    """Make a process's present size its peak, and return that. It may raise OSError."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return memory_of(pid)


@contextmanager
def meanwhile(watch: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run a function in a thread. On leaving, set its event and wait for it to end."""
    done = threading.Event()
    (thread := threading.Thread(target=watch, args=[done])).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class Descendants:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self.peak = 0  # the most bytes that they had together, beyond what they had at first
        self.times: dict[int, tuple[float, float]] = {}  # the seconds on and waiting for a core
        self.own_seconds = 0.0  # the CPU time that watching took
        self.earlier: dict[int, int] = {}  # the sizes of those that were there at first
        self._inherited: dict[int, int] = {}
        for child, _ in below(pid):
            with suppress(OSError):
                self.earlier[child] = reset_peak(child)

    def watched(self, longest_pause: float = _SHORTEST_PAUSE) -> AbstractContextManager[None]:
        """Look again and again from a thread, at first most often."""

        def watch(done: threading.Event) -> None:
            pause = _SHORTEST_PAUSE
            while not done.wait(pause):
                self.look()
                pause = min(1.1 * pause, longest_pause)
            self.own_seconds = thread_time()

        return meanwhile(watch)

    def look(self) -> None:
        total = 0
        for pid, parent in below(self._pid):
            with suppress(*_GONE):
                self.times[pid] = _times_of(f"/proc/{pid}")
            with suppress(*_GONE):
                total += max(0, self._added_by(pid, parent))
        self.peak = max(self.peak, total)

    def _added_by(self, pid: int, parent: int) -> int:
        if pid in self.earlier:
            return memory_of(pid) - self.earlier[pid]
        if not int(_read(f"/proc/{pid}/stat").rpartition(")")[2].split()[6]) & _FORKED:
            return memory_of(pid)
        # A fork shares its parent's pages.
        if pid not in self._inherited:
            self._inherited[pid] = memory_of(parent, "RssAnon")
        return memory_of(pid, "RssAnon") - self._inherited[pid]


def thread_times(pid: int) -> dict[int, tuple[float, float]]:
    """Return the seconds on and waiting for a core of each thread below a process."""
    times = {}
    for child, _ in below(pid):
        with suppress(*_GONE):
            for thread in os.listdir(f"/proc/{child}/task"):  # noqa: PTH208
                times[int(thread)] = _times_of(f"/proc/{child}/task/{thread}")
    return times


def taken_by_others(times: Iterable[tuple[float, float]], worked: float) -> float:
    """Return the longest wait for a core that the case's own `worked` seconds cannot explain."""
    return max([0, *(queued - (worked - own) for own, queued in times)])


def _times_of(folder: str) -> tuple[float, float]:
    worked, queued = _read(f"{folder}/schedstat").split()[:2]
    return int(worked) / 1e9, int(queued) / 1e9


def below(pid: int) -> Iterator[tuple[int, int]]:
    """Yield each descendant with its parent."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with suppress(OSError):
                for child in map(int, _read(f"/proc/{pid}/task/{thread}/children").split()):
                    yield child, pid
                    yield from below(child)


def _read(file: str) -> str:
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123  (a Path would double the time)
        return stream.read().decode(errors="replace")
