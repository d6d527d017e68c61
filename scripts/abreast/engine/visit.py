"""One visit to a case: its workers set it up, take turns, and weigh it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from abreast.engine import slow_start
from abreast.engine.calibration import Schedules, calibrate, size_turns, take_turns
from abreast.engine.drift import growth
from abreast.engine.schedule import ENOUGH_PAIRS, LONG_CALL_SECONDS, STRETCH_CALLS, Schedule
from abreast.engine.task import Task
from abreast.engine.turns import Turns
from abreast.engine.ways import Way
from abreast.engine.worker import Worker
from abreast.model.enums import Clock
from abreast.model.findings import FirstCall, Turn
from abreast.model.measures import WEIGHED, Measure
from abreast.system.stopwatch import spent_on

# Turns that are no samples, in which allocators stop asking for pages and interpreters adapt.
_SETTLING_LAPS = 2
_SCREENING_PAIRS = 5  # the fewest whose typical ratio is deaf to one turn that was held up
_EARLY_SECONDS = 0.15  # of one side, in which a slow start is looked for
_LONGEST_STRETCH = 5  # seconds of a slow set, beside one whose calls are short


class WarmUp(Enum):
    NONE = auto()
    WAIT = auto()  # for a slow start to pass
    PROBE = auto()  # wait, and find out whether there was one


@dataclass(frozen=True)
class VisitPlan:
    schedules: Schedules = field(default_factory=dict)  # empty until a visit has found them
    way: Way = Way.IN_TURNS
    measures: Collection[Measure] = (Measure.TIME,)
    warm_up: WarmUp = WarmUp.NONE
    length: float = 1  # against that of a usual visit
    least_pairs: int = 0
    stretch: bool = False  # whether it must last until a periodic stall would have come
    screens: bool = False  # whether it is only to show that there is no large change

    def pairs(self, usual: int) -> int:
        least = min(usual, _SCREENING_PAIRS if self.screens else ENOUGH_PAIRS)
        return max(self.least_pairs, least, 0 if self.screens else round(self.length * usual))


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
    # By set: the measures beside time that it could give.
    values: dict[str, dict[Measure, float]] = field(default_factory=dict)
    weighing_seconds: float = 0


def visit(
    workers: Sequence[Worker], task: Task, plan: VisitPlan, clock: Callable[[], float]
) -> Visit:
    """Measure the case in workers that take turns in the given order."""
    began, tried = clock(), bool(task.schedules)
    firsts = {w.set: w.setup(task.case, task.code.get(w.set), tried=tried) for w in workers}
    setup_seconds = clock() - began
    if Measure.TIME not in plan.measures:
        made = Visit({}, plan.schedules, False, None, 0)
    elif any(worker.launched for worker in workers):
        made = _launch(workers, plan)
    else:
        made = _loop(workers, task, plan)
    throttled, began = any(worker.is_throttled() for worker in workers), clock()
    # Last, since it trims the heap, which the turns would then have to fault in again.
    values = {w.set: _values(w, firsts[w.set], plan.measures, task) for w in workers}
    weighing_seconds, began = clock() - began, clock()
    for worker in workers:
        worker.teardown()
    calls = {name: first and first.as_first_call for name, first in firsts.items()}
    return replace(
        made,
        setup_seconds=setup_seconds + clock() - began,
        first_calls={name: call for name, call in calls.items() if call},
        throttled=throttled,
        values=values,
        weighing_seconds=weighing_seconds,
    )


def joined(parts: Sequence[Visit]) -> Visit:
    """Make one visit of those that the sets have made apart, each with as many turns."""
    turns = {name: own for each in parts for name, own in each.turns.items()}
    shortest = min(map(len, turns.values()), default=0)
    probes = [each.started_slowly for each in parts]
    return Visit(
        turns={name: own.after(len(own) - shortest) for name, own in turns.items()},
        schedules={name: own for each in parts for name, own in each.schedules.items()},
        waited=all(each.waited for each in parts),
        started_slowly=None if None in probes else any(probes),
        setup_seconds=sum(each.setup_seconds for each in parts),
        first_calls={name: own for each in parts for name, own in each.first_calls.items()},
        growth={name: own for each in parts for name, own in each.growth.items()},
        throttled=any(each.throttled for each in parts),
        stretch_laps=max(each.stretch_laps for each in parts),
        values={name: own for each in parts for name, own in each.values.items()},
        weighing_seconds=sum(each.weighing_seconds for each in parts),
    )


def _values(
    worker: Worker, first: Turn | None, measures: Collection[Measure], task: Task
) -> dict[Measure, float]:
    retained = Measure.RETAINED_MEMORY in measures
    weighs = any(each in measures for each in WEIGHED)
    values = worker.weigh(retained=retained, brief=task.stateless) if weighs else {}
    return values | ({Measure.FIRST_CALL: first.overall[Clock.WALL]} if first else {})


@spent_on("timing")
def _launch(workers: Sequence[Worker], plan: VisitPlan) -> Visit:
    """Time fresh processes, which have no slow start and no stalls but those that count."""
    if not (schedules := plan.schedules):  # the first launches may fill caches on the disk
        seconds = max(worker.turn(1, warm=False).elapsed for worker in workers)
        schedules = {worker.set: Schedule(seconds, 1, launched=True) for worker in workers}
    pairs = math.ceil(plan.length * schedules[workers[0].set].pairs)
    return Visit(plan.way.time(workers, schedules, pairs), schedules, False, False, 0)


def _loop(workers: Sequence[Worker], task: Task, plan: VisitPlan) -> Visit:
    schedules, early, late = plan.schedules, dict[str, Turns](), dict[str, Turns]()
    if plan.warm_up is WarmUp.PROBE:
        rough = schedules or size_turns(workers)
        early, late = _probe(workers, rough)
        schedules = schedules if early else rough  # since calls that are so long need no better
    for worker in workers if plan.warm_up is WarmUp.WAIT else ():
        slow_start.wait(worker)
    # Unlike schedules may stem from one stall, and if they were kept they would bias every round.
    if len(set(schedules.values())) != 1:
        schedules = calibrate(workers)
    own = [schedules[worker.set] for worker in workers]
    settling = 0 if all(each.is_long for each in own) else _SETTLING_LAPS
    settling = min(settling, 1) if plan.screens and task.stateless else settling
    pairs = plan.pairs(min(each.pairs for each in own))
    turns = plan.way.time(workers, schedules, pairs, settling)
    if laps := plan.stretch * _laps_to_a_stretch(turns):
        more = Way.IN_TURNS.time(workers, schedules, laps)
        turns = {name: own.followed_by(more[name]) for name, own in turns.items()}
    is_slow = slow_start.differ(early, late, task.threshold)
    return Visit(
        turns=turns,
        schedules=schedules,
        waited=plan.warm_up is not WarmUp.NONE,
        started_slowly=is_slow if plan.warm_up is WarmUp.PROBE else None,
        setup_seconds=0,
        growth=growth(early, late),
        stretch_laps=laps and pairs + laps,
    )


@spent_on("looking for slow starts")
def _probe(
    workers: Sequence[Worker], schedules: Schedules
) -> tuple[dict[str, Turns], dict[str, Turns]]:
    """Return turns from before and after a wait, or none where one call outlasts a slow start."""
    longest = max(schedules[worker.set].call_seconds for worker in workers)
    if longest >= slow_start.WAIT_SECONDS:
        return {}, {}
    laps = min(ENOUGH_PAIRS, math.ceil(_EARLY_SECONDS / longest))
    early = take_turns(workers, schedules, laps)
    for worker in workers:
        slow_start.wait(worker, slow_start.WAIT_SECONDS - early[worker.set].elapsed.sum())
    # Turns of another length would have another time per call, even without a slow start.
    return early, take_turns(workers, schedules, laps)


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
