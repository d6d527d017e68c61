"""Finds the lines that hold a call's memory at its peak, or whose memory it leaves in use."""

from __future__ import annotations

import gc
import linecache
import signal
import sys
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

from .runtimes.python import Calls
from .sampler import is_standard, place_of
from .sampling import Frame, as_profile

_DEPTH = 25
_MOST_EVENTS, _PAUSE = 50_000, 0.001  # and the seconds between looks after those
_GROWTH, _LEAST_BYTES = 1.1, 100_000  # beyond the highest so far, for another look
_WORKER = str(Path(__file__).parent)


def at_the_peak(calls: Calls) -> dict[str, Any]:
    """Look whenever a function starts or ends, since nothing tells of the peak itself.

    Each look is slow, so in a long call the later ones are taken by the clock.
    """
    highest, found, events = 0.0, Counter[tuple[Frame, ...]](), count()

    def look() -> None:
        nonlocal highest, found
        if (held := tracemalloc.get_traced_memory()[0]) > highest + _LEAST_BYTES:
            highest, found = _GROWTH * held, _held()

    def on_event(*_: object) -> None:
        look()
        if next(events) == _MOST_EVENTS:
            sys.setprofile(None)
            on_alarm()

    def on_alarm(*_: object) -> None:
        look()
        signal.setitimer(signal.ITIMER_REAL, _PAUSE)

    def start() -> None:
        tracemalloc.start(_DEPTH)
        sys.setprofile(on_event)

    def stop() -> None:
        sys.setprofile(None)
        signal.setitimer(signal.ITIMER_REAL, 0)

    before = signal.signal(signal.SIGALRM, on_alarm)
    try:
        calls(1, start, stop)
    finally:
        stop()
        signal.signal(signal.SIGALRM, before)
        tracemalloc.stop()
    return as_profile(sum(found.values()), found)


def retained(calls: Calls, loops: int) -> dict[str, Any]:
    """Compare what is held after two batches of calls, so that a last result does not count."""
    tracemalloc.start(_DEPTH)
    try:
        held = []
        for _ in range(2):
            calls(loops, int, int)
            gc.collect()
            held.append(_held())
    finally:
        tracemalloc.stop()
    found = {stack: size / loops for stack, size in (held[1] - held[0]).items()}
    return as_profile(sum(found.values()), found)


def _held() -> Counter[tuple[Frame, ...]]:
    """Return the bytes by stack. A line is named by its text, which stays when the line moves."""
    found = Counter[tuple[Frame, ...]]()
    for each in tracemalloc.take_snapshot().statistics("traceback"):
        frames = list(each.traceback)
        ours = [n for n, frame in enumerate(frames) if frame.filename.startswith(_WORKER)]
        if not (ours and frames[ours[-1]].filename == __file__):
            inside = frames[ours[-1] + 1 :] if ours else frames
            found[
                tuple(_frame(f.filename, f.lineno) for f in inside) or (Frame("the timed call"),)
            ] += each.size
    return found


def _frame(path: str, line: int) -> Frame:
    text = linecache.getline(path, line).strip()[:120] or f"line {line}"
    return Frame(text, "function", place_of(path), line, path, is_standard(path))
