"""Finds out how many of a worker's threads and processes are ready to run at once.

It counts those that wait for a core too, so a small or busy machine gives the same answer.
"""

import threading
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from abreast.model.findings import Parallelism
from abreast.worker.descendants import below, meanwhile

_PAUSE = 0.002  # seconds between two looks
_AT_ONCE = 1.15  # on average, from which more cores would shorten its work


class ParallelismWatch:
    def __init__(self, pid: int, *, launches: bool) -> None:
        """The threads of a worker that `launches` only watch, and so do not count."""
        self._pid, self._launches = pid, launches
        self._seconds: dict[Path, float] = {}  # of the CPU, by thread
        self._work = self._busy = self._asleep = 0.0
        self._most = 1

    def watching(self) -> AbstractContextManager[None]:
        def watch(done: threading.Event) -> None:
            last = time.monotonic()
            while not done.wait(_PAUSE):
                (ready, work), now = self._look(), time.monotonic()
                self._work += work
                self._busy += work / max(1, ready)
                self._asleep += 0 if ready else max(0, now - last - work)
                self._most, last = max(self._most, ready), now

        self._look()
        return meanwhile(watch)

    @property
    def has_seen_several(self) -> bool:
        return len(self._seconds) > 1

    def found(self, calls: int) -> Parallelism:
        width = self._work / self._busy if self._busy else 1
        cores = self._most if width > _AT_ONCE else 1
        return Parallelism(cores, width, (self._busy + self._asleep) / calls)

    def _look(self) -> tuple[int, float]:
        """Return the threads that are ready, and the CPU time of all since the last look."""
        ready, work = 0, 0.0
        for pid in (*[self._pid] * (not self._launches), *(child for child, _ in below(self._pid))):
            with suppress(OSError, IndexError):  # it has ended
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    ready += (thread / "stat").read_bytes().rpartition(b")")[2].split()[0] == b"R"
                    seconds = int((thread / "schedstat").read_bytes().split()[0]) / 1e9
                    work += max(0, seconds - self._seconds.get(thread, 0))
                    self._seconds[thread] = seconds
        return ready, work
