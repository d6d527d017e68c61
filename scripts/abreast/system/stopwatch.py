"""Adds up where this process's time goes, by part, for `--verbose`."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

_LEAST_SHOWN = 0.05  # seconds
_seconds, _adding, _this_thread = (
    defaultdict[str, float](float),
    threading.Lock(),
    threading.local(),
)


@contextmanager
def spent_on(part: str) -> Iterator[None]:
    """Count a block's wall time for that part, less the time of the parts inside it."""
    inner: list[float] = vars(_this_thread).setdefault("inner", [0.0])
    inner.append(0)
    began = monotonic()
    try:
        yield
    finally:
        elapsed = monotonic() - began
        with _adding:
            _seconds[part] += elapsed - inner.pop()
        inner[-1] += elapsed


def time_by_part() -> str:
    """Word the parts, the longest first. Threads that work at once each add their own time."""
    parts = sorted(_seconds.items(), key=lambda each: -each[1])
    return ", ".join(f"{part} {spent:.1f} s" for part, spent in parts if spent >= _LEAST_SHOWN)
