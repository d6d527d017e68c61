"""One visit to a case: its workers set it up, and take turns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from abreast.engine import slow_start
from abreast.engine.calibration import Schedules, calibrate, size_turns, take_turns
from abreast.engine.drift import growth
from abreast.engine.schedule import ENOUGH_PAIRS, LONG_CALL_SECONDS, STRETCH_CALLS
from abreast.engine.task import Task
from abreast.engine.turns import Turns
from abreast.engine.worker import Worker
from abreast.model.findings import FirstCall

# Turns that are no samples, in which allocators stop asking for pages and interpreters adapt.
_SETTLING_LAPS = 2
_EARLY_SECONDS = 0.15  # of one side, in which a slow start is looked for
_LONGEST_STRETCH = 5  # seconds of a slow set, beside one whose calls are short


@dataclass(frozen=True)
class VisitPlan:
    schedules: Schedules = field(default_factory=dict)  # empty until a visit has found them
    least_pairs: int = 0
    wait: bool = False  # for a slow start to pass
    probe: bool = False  # whether there was one
    length: float = 1  # against that of a usual visit
    stretch: bool = False  # whether it must last until a periodic stall would have come

    def pairs(self, usual: int) -> int:
        return max(self.least_pairs, round(self.length * usual))


@dataclass(frozen=True)
class Visit:
    turns: dict[str, Turns]  # by set
    schedules: Schedules
    waited: bool
    started_slowly: bool | None  # None if that was not looked for
    setup_seconds: float
    first_calls: dict[str, FirstCall] = field(default_factory=dict)  # by set
    growth: dict[str, float] = field(default_factory=dict)  # by set, where a probe saw any
    throttled: bool = False  # whether the card had lowered its clock
    stretch_laps: int = 0  # its length, if it went on for the sake of a stretch


def visit(
    workers: Sequence[Worker],
    task: Task,
    baseline: str,
    plan: VisitPlan,
    clock: Callable[[], float],
) -> Visit:
    """Time the case in workers that take turns in the given order."""
    began = clock()
    firsts = {w.set: w.setup(task.case, task.code.get(w.set)).as_first_call for w in workers}
    setup_seconds, schedules, early = clock() - began, plan.schedules, None
    if plan.probe:
        rough = schedules or size_turns(workers)
        longest = max(rough[worker.set].call_seconds for worker in workers)
        if longest >= slow_start.WAIT_SECONDS:  # any slow start is over after the first call
            schedules = rough
        else:
            laps = min(ENOUGH_PAIRS, math.ceil(_EARLY_SECONDS / longest))
            early = take_turns(workers, rough, laps)
    if plan.wait and (early or not plan.probe):
        for worker in workers:
            slow_start.wait(
                worker, slow_start.WAIT_SECONDS - (early[worker.set].elapsed.sum() if early else 0)
            )
    # Unlike schedules may stem from one stall, and if they were kept they would bias every round.
    if len(set(schedules.values())) != 1:
        schedules = calibrate(workers)
    own = [schedules[worker.set] for worker in workers]
    settling = 0 if all(each.is_long for each in own) else _SETTLING_LAPS
    pairs = plan.pairs(min(each.pairs for each in own))
    turns = {
        name: t.after(settling)
        for name, t in take_turns(workers, schedules, settling + pairs).items()
    }
    if laps := plan.stretch * _laps_to_a_stretch(turns):
        more = take_turns(workers, schedules, laps)
        turns = {name: own.followed_by(more[name]) for name, own in turns.items()}
    throttled = any(worker.is_throttled() for worker in workers)
    began = clock()
    for worker in workers:
        worker.teardown()
    slow = bool(early and slow_start.differ(early, turns, baseline, task.threshold))
    return Visit(
        turns,
        schedules,
        plan.wait,
        slow if plan.probe else None,
        setup_seconds + clock() - began,
        {name: first for name, first in firsts.items() if first},
        growth(early or {}, turns),
        throttled,
        laps and pairs + laps,
    )


def _laps_to_a_stretch(turns: Mapping[str, Turns]) -> int:
    """Return the laps that each set with short calls lacks for an unbroken stretch of them.

    Flushes, resizes and collections come only after many calls on one set-up. The turns themselves
    say whether calls are short, since calibration may have met such a stall.
    """
    lap_seconds = {name: float((own.elapsed * own.own).min()) for name, own in turns.items()}
    laps = 0
    for name, own in turns.items():
        if lap_seconds[name] / sum(own.blocks) < LONG_CALL_SECONDS:
            # Sets that run one after the other keep only as many turns as the one with fewest.
            calls_a_lap = sum(own.blocks) if len(turns) > 1 else 1
            laps = max(laps, math.ceil(STRETCH_CALLS / calls_a_lap) - len(own))
    return laps if laps * max(lap_seconds.values()) <= _LONGEST_STRETCH else 0
