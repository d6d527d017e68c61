"""A case's first turns in a process: they calibrate it, and show whether it starts slowly."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from abreast.engine.schedule import PAIRS, Schedule, schedules_for
from abreast.engine.worker import Worker
from abreast.model.findings import Turn, Turns, log_ratios

# Of each side's own running. It outlasts a slow start of 300 ms, and leaves some to calibrate on.
WAIT_SECONDS = 0.33
# Enough to calibrate on, and no more.
BRIEF_SECONDS = 0.01
_GROWTH = 10  # one quick call is no proof that a thousand will be
# A machine's own moods often move a time by less than this.
_SLOW_START = 1.25


def warm_up(workers: Sequence[Worker], seconds: float) -> tuple[Turns, dict[str, Schedule]]:
    """Turns until each worker has run for `seconds`, and then the schedule of each."""
    turns: Turns = {worker.set: [] for worker in workers}
    spent = dict.fromkeys(turns, 0.0)
    call_seconds: dict[str, list[float]] = {name: [] for name in turns}
    schedules = dict.fromkeys(turns, Schedule(loops=1, warm=False, pairs=0))
    while workers := [worker for worker in workers if spent[worker.set] < seconds]:
        for worker in workers:
            name, own = worker.set, turns[worker.set]
            # Only the first turns need be like timed ones. Longer ones waste less on the pipe.
            loops, warm = schedules[name].loops, schedules[name].warm
            loops *= 5 if len(own) >= PAIRS and loops > 1 else 1
            own.append(worker.turn(min(loops, _GROWTH * own[-1].loops) if own else 1, warm=warm))
            spent[name] += own[-1].elapsed
            call_seconds[name].append(own[-1].elapsed / (own[-1].loops + warm))  # `before` counts
        schedules = schedules_for({name: each[-1] for name, each in call_seconds.items()})
    # The least of the last few, since noise only adds.
    return turns, schedules_for({name: min(each[-5:]) for name, each in call_seconds.items()})


def started_slowly(
    warming: Turns, timed: Mapping[str, Sequence[Turn]], baseline: str, threshold: float
) -> bool:
    """Whether timing the first turns, and not waiting, would have given another answer."""
    early = {name: turns[: min(PAIRS, len(timed[name]))] for name, turns in warming.items()}
    for name in timed:
        if _typical(early[name]) > _SLOW_START * _typical(timed[name]):
            return True
        # Where the sides differ in how they start, pairs show far smaller steps.
        before, after = (log_ratios(t[baseline], t[name], "wall") for t in (early, timed))
        noise = math.hypot(_error_of_median(before), _error_of_median(after))
        if abs(median(before) - median(after)) > max(threshold, 3 * noise):
            return True
    return False


def _typical(turns: Sequence[Turn]) -> float:
    return median(turn.seconds["wall"] for turn in turns)


def _error_of_median(values: Sequence[float]) -> float:
    middle = median(values)
    # For normal values, sd is 1.48 median deviations, and a median is 1.25 times a mean's error.
    return 1.86 * median(abs(value - middle) for value in values) / math.sqrt(len(values))
