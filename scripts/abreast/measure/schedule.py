"""Calibration: how long a turn is, and how many a case gets in a round."""

from collections.abc import Sequence
from dataclasses import dataclass

from abreast.measure.worker import Worker

# Short enough that both sides meet the machine in one mood, long enough to dwarf the clock.
TURN_SECONDS = 0.001
# Pairs cost little beside starting a round's processes, and each makes the round less noisy.
PAIRS = 40
# A call this long warms its own caches.
LONG_CALL_SECONDS = 0.01
# What one side gets in one round, where PAIRS turns would take longer.
ROUND_SECONDS = 0.2
_MOST_LOOPS = 1_000_000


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


def calibrate(workers: Sequence[Worker]) -> Schedule:
    """One schedule for all sides, so that each bears the same overhead: that of the slowest."""
    return schedule_for(max(map(_call_seconds, workers)))


def _call_seconds(worker: Worker) -> float:
    """The least of a few tries, since noise only adds. Untimed work before a call counts."""
    best = worker.turn(1, warm=False).elapsed
    for _ in range(3):
        if best > ROUND_SECONDS:
            break
        loops = schedule_for(best).loops
        best = min(best, worker.turn(loops, warm=False).elapsed / loops)
    return best
