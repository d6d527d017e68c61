"""Finds out whether a case is slow at first, as while something compiles, and waits that out."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from abreast.engine.calibration import size_turns
from abreast.engine.turns import Floats, Turns, log_ratios
from abreast.engine.worker import Worker
from abreast.model.findings import LEAST_SECONDS
from abreast.system.stopwatch import spent_on

# Of each side's own running. It outlasts a slow start of 300 ms.
WAIT_SECONDS = 0.33
_GLANCE_SECONDS = 0.02
# The machine's own speed often moves by less than this.
_SLOW = 1.25


@spent_on("looking for slow starts")
def wait(worker: Worker, seconds: float = WAIT_SECONDS) -> None:
    """Run the case until it has run for that long."""
    loops = 1
    while seconds > 0:
        elapsed = max(worker.turn(loops, warm=False).elapsed, LEAST_SECONDS)
        seconds -= elapsed
        loops = max(1, min(10 * loops, math.ceil(seconds / elapsed * loops)))


@spent_on("looking for slow starts")
def moves_at_first(worker: Worker) -> bool:
    """Say whether a short run changes the time of a call, either way. That earns a longer look."""
    before = size_turns([worker])[worker.set].call_seconds
    if before >= _GLANCE_SECONDS:  # the rounds' own turns will show it
        return False
    wait(worker, _GLANCE_SECONDS)
    after = size_turns([worker])[worker.set].call_seconds
    return max(before / after, after / before) > _SLOW


def differ(early: Mapping[str, Turns], late: Mapping[str, Turns], threshold: float) -> bool:
    """Say whether timing the early turns would have given another time or another ratio."""
    first = next(iter(late), "")
    for name in late:
        if np.median(early[name].per_call()) > _SLOW * np.median(late[name].per_call()):
            return True
        # Where the sides differ in how they start, pairs show far smaller steps.
        before, after = (log_ratios(turns[first], turns[name]) for turns in (early, late))
        noise = math.hypot(_error_of_median(before), _error_of_median(after))
        if abs(np.median(before) - np.median(after)) > max(threshold, 3 * noise):
            return True
    return False


def drifts(turns: Iterable[Turns]) -> bool:
    """Say whether any side sped up in the course of its turns, which hints at a slow start."""
    halves = (np.array_split(each.per_call(), 2) for each in turns)
    return any(np.min(first) > _SLOW * np.median(second) for first, second in halves)


def _error_of_median(values: Floats) -> float:
    # For normal values, sd is 1.48 median deviations, and a median is 1.25 times a mean's error.
    # Neighbouring pairs share a turn, so they count as half as many.
    return 1.86 * float(np.median(abs(values - np.median(values)))) / math.sqrt(len(values) / 2)
