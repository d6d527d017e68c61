"""Finds the lines that hold a call's memory at its peak, or whose memory it leaves in use."""

from __future__ import annotations

import gc
import signal
import sys
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from .profiling import WHOLE_CALL
from .runtimes.python import Calls
from .sampling import Frame, Held, as_profile, frame_at

_DEPTH = 25
_MOST_EVENTS, _PAUSE = 50_000, 0.001  # and the seconds between looks after those
_GROWTH, _LEAST_BYTES = 1.1, 100_000  # beyond the highest so far, for another look
_WORKER = str(Path(__file__).parent)


def at_the_peak(calls: Calls) -> dict[str, Any]:
    """Look whenever a function starts or ends, since nothing tells of the peak itself.

    Each look is slow, so in a long call the later ones are taken by the clock.
    """
    highest, found, events = 0.0, Held(), count()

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
    if tensors := _tensors():
        calls(1, tensors.__enter__, partial(tensors.__exit__, None, None, None))
        found += tensors.at_the_peak
    return profile_of(found)


def retained(calls: Calls, loops: int) -> dict[str, Any]:
    """Compare what is held after two batches of calls, so that a last result does not count."""

    def growth(held: Callable[[], Held]) -> Held:
        batches = []
        for _ in range(2):
            calls(loops, int, int)
            gc.collect()
            batches.append(held())
        return batches[1] - batches[0]

    tracemalloc.start(_DEPTH)
    try:
        found = growth(_held)
    finally:
        tracemalloc.stop()
    if tensors := _tensors():
        with tensors:
            found += growth(tensors.held.copy)
    return profile_of({stack: size / loops for stack, size in found.items()})


def _tensors() -> Any:
    """Return what follows torch's tensors, if the case may have any."""
    if "torch" not in sys.modules:
        return None
    from .tensors import Tensors

    return Tensors()


def profile_of(held: Mapping[tuple[Frame, ...], float]) -> dict[str, Any]:
    """Return the profile. An operator at a stack's end is listed beside the lines."""
    lines, operators = (
        defaultdict[tuple[Frame, ...], float](float),
        defaultdict[Frame, float](float),
    )
    for stack, size in held.items():
        is_tensor = stack[-1].kind == "operator"
        lines[(stack[:-1] if is_tensor else stack) or (Frame(WHOLE_CALL),)] += size
        operators[stack[-1] if is_tensor else Frame("")] += size
    entries = [{**frame._asdict(), "seconds": size} for frame, size in operators.items()]
    return as_profile(sum(held.values()), lines) | {"operators": entries}


def _held() -> Held:
    """Return the bytes by stack."""
    found = Held()
    for each in tracemalloc.take_snapshot().statistics("traceback"):
        frames = list(each.traceback)
        ours = [n for n, frame in enumerate(frames) if frame.filename.startswith(_WORKER)]
        if not (ours and frames[ours[-1]].filename == __file__):
            inside = frames[ours[-1] + 1 :] if ours else frames
            found[
                tuple(frame_at(f.filename, f.lineno) for f in inside) or (Frame(WHOLE_CALL),)
            ] += each.size
    return found
