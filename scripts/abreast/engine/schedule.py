"""How long a turn is, and how many a case gets in a round."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

# Short enough that both sides meet the machine in one mood, long enough to dwarf the clock.
TURN_SECONDS = 0.001
# Under load, ten pairs are much noisier. Past twenty, processes differ more than turns do.
PAIRS = 20
# A call this long warms its own caches.
LONG_CALL_SECONDS = 0.01
# What one side gets in one round, where PAIRS turns would take longer.
ROUND_SECONDS = 0.2
_MOST_LOOPS = 1_000_000
_ALIKE = 3


@dataclass(frozen=True)
class Schedule:
    loops: int
    warm: bool  # whether a turn opens with an untimed call
    pairs: int  # even, so that each side goes first as often


def schedule_for(call_seconds: float) -> Schedule:
    call_seconds = max(call_seconds, TURN_SECONDS / _MOST_LOOPS)
    loops = max(1, round(TURN_SECONDS / call_seconds))
    warm = call_seconds < LONG_CALL_SECONDS
    turns = ROUND_SECONDS / (call_seconds * (loops + warm))
    return Schedule(loops, warm, pairs=min(PAIRS, max(2, 2 * round(turns / 2))))


def schedules_for(call_seconds: Mapping[str, float]) -> dict[str, Schedule]:
    """By set. Sets of like speed share the slowest one's, so that each bears the same overhead.

    A much faster set has its own: in a slow set's few loops, it would time only that overhead.
    """
    schedules, previous = {}, math.inf
    for name, seconds in sorted(call_seconds.items(), key=lambda item: -item[1]):
        if previous > _ALIKE * seconds:
            schedule = schedule_for(seconds)
        schedules[name], previous = schedule, seconds
    return schedules
