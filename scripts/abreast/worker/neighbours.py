"""How much of a stretch of time other processes took from this one, and whether it mattered."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from pathlib import Path

from .clocks import process_time


class Neighbours:
    def __init__(self) -> None:
        self._schedstat: int | None
        try:
            self._schedstat = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        except OSError:
            self._schedstat = None

    def watch(self) -> None:
        self._queued, self._worked = self._seconds_queued(), process_time()

    def share_of(self, elapsed: float) -> float:
        """Time in which this thread was ready to run, and none of this process's threads ran.

        Sleeping, garbage collection and a benchmark's own threads are thus no part of it.
        """
        idle = elapsed - (process_time() - self._worked)
        taken = min(idle, self._seconds_queued() - self._queued)
        return taken / elapsed if 0 < taken < elapsed else 0

    def waits_and_writes(self) -> tuple[int, bytes] | None:
        """Return counts that stand still while this process only computes, if Linux keeps them."""
        if self._schedstat is not None:
            with suppress(OSError):
                written = Path("/proc/self/io").read_bytes().split()[3]
                return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw, written
        return None

    def _seconds_queued(self) -> float:
        if self._schedstat is None:
            return 0
        return int(os.pread(self._schedstat, 128, 0).split()[1]) / 1e9
