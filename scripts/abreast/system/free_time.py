"""A clock that runs more slowly while other programs keep this one from the cores."""

from contextlib import suppress
from time import monotonic

import psutil

from abreast.system.machine import allowed_cores

_SLOWEST = 0.2  # of the wall clock's speed, so that a deadline still comes
_LOOK_SECONDS = 0.2


class FreeTime:
    """Gives the seconds since it was made, in which this process's family could have had a core."""

    def __init__(self) -> None:
        self._seconds, self._looked_at, self._offered = 0.0, monotonic(), _offered()

    def __call__(self) -> float:
        passed = (now := monotonic()) - self._looked_at
        if passed < _LOOK_SECONDS:
            return self._seconds
        before, self._offered, self._looked_at = self._offered, _offered(), now
        self._seconds += min(passed, max(_SLOWEST * passed, self._offered - before))
        return self._seconds


def _offered() -> float:
    """Return the CPU seconds that the family has used, and those for which its cores were idle."""
    cores, own = set(allowed_cores()), psutil.Process()
    idle = (each.idle + each.iowait for n, each in enumerate(psutil.cpu_times(True)) if n in cores)
    seconds: float = sum(idle)
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds
