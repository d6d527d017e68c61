"""Runs rounds of fresh processes, until each case is decided or not worth more."""

import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from abreast.engine.alternating import CaseFailed, alternate
from abreast.engine.blame import Fault, blame
from abreast.engine.costs import Costs
from abreast.engine.evidence import Evidence
from abreast.engine.layout import Layout
from abreast.engine.pool import WorkerPool
from abreast.engine.stopping import Allowance, Plan, alarm_sharers, default_seconds, next_round
from abreast.engine.task import Task
from abreast.engine.visit import Visit, VisitPlan, visit
from abreast.engine.worker import Place, Worker
from abreast.model.findings import CaseError, Judgement, Outcome
from abreast.model.keys import CaseKey
from abreast.system.capacity import cores_to_pin

Spawn = Callable[[int, str, Place], Worker]  # from a thread count, a set and a place

# A throttled card gets this pause for each visit in a row that it has spoilt, up to that many.
_COOLING_SECONDS, _MOST_THROTTLED = 0.25, 8
# A case that others disturb in both sets fails first in either, and seldom so often in one.
_MOST_ONE_OFFS = 6


@dataclass(frozen=True)
class Progress:
    round: int
    decided: int
    cases: int
    seconds_left: float


class Recorded(NamedTuple):
    """One case's visits in one round."""

    key: CaseKey
    round: int
    visits: Sequence[Visit]


@dataclass(frozen=True)
class EngineSettings:
    baseline: str
    comparisons: int = 0  # in the whole run, if there are more than these tasks'
    budget: float | None = None  # in seconds; None for the default
    lanes: Sequence[Sequence[int]] = field(default_factory=lambda: [cores_to_pin()])
    on_round: Callable[[Progress], None] = lambda _: None
    on_change: Callable[[Task, str, Judgement], None] = lambda *_: None
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep
    rng: random.Random = field(default_factory=random.Random)
    one_at_a_time: bool = False  # whether no two workers can be alive at once
    last_round: int = 0  # the highest number that an earlier run has given one
    on_start: Callable[[float], None] = lambda _: None  # gets the seconds that it may take
    start_seconds: float = 0  # what a round's workers are likely to take
    on_record: Callable[[Recorded], None] = lambda _: None
    recorded: Sequence[Recorded] = ()  # by an attempt at the same tasks that was cut short


@dataclass(frozen=True)
class Compared:
    evidence: list[Evidence]  # for each task
    failures: list[tuple[Task, Outcome]]
    lanes_clashed: CaseError | None  # why it went on in one lane


def compare(tasks: Sequence[Task], spawn: Spawn, settings: EngineSettings) -> Compared:
    return _Engine(tasks, spawn, settings).run()


class _Engine:
    """Each lane is a thread, which holds `_lock` except while it waits for its workers."""

    def __init__(self, tasks: Sequence[Task], spawn: Spawn, settings: EngineSettings) -> None:
        self._spawn, self._settings, self._lanes = spawn, settings, settings.lanes
        self._cases = [Evidence(task, settings.baseline) for task in tasks]
        self._costs = Costs(settings.start_seconds)
        self._here = self._undecided = sum(len(task.targets) for task in tasks)
        self._in_run = max(settings.comparisons, self._here, 1)
        budget = default_seconds(self._here) if settings.budget is None else settings.budget
        self._deadline = settings.clock() + budget
        self._lock = threading.Condition()
        self._round, self._rounds_done, self._ending = settings.last_round, 0, False
        self._rounds_told = 0
        self._in_use: set[object] = set()  # the `_files_of` what some lane is visiting now
        self._errors: dict[Evidence, CaseError] = {}
        self._benchmarks: dict[tuple[str, str], list[Evidence]] = {}
        for case in self._cases:
            self._benchmarks.setdefault(_benchmark(case), []).append(case)
        # A slow start belongs to a benchmark's code, so one of its cases stands for the others.
        for cases in self._benchmarks.values():
            if suspects := [each for each in cases if each.task.may_start_slowly]:
                settings.rng.choice(suspects).slow_start.suspected = True

    def run(self) -> Compared:
        failures: list[tuple[Task, Outcome]] = []
        clash, one_offs = None, Counter[Evidence]()
        for case in (case for case in self._cases if case.task.earlier or case.task.readings):
            case.judge(self._comparisons(case), self._in_run)
        self._replay()
        self._settings.on_start(self._plan().seconds)
        while self._run_lanes():
            # One at a time, since one error may be the cause of the others. Those will come again.
            case, error = next(iter(self._errors.items()))
            self._errors.clear()
            task, sets = case.task, [self._settings.baseline, *case.open]
            spawn = partial(self._start_worker, task.key.threads, self._place(self._lanes[0]))
            fault, shown = Fault.OF_THE_CASE, error
            if not self._runs_apart(case):
                fault, shown = blame(spawn, task, sets, error, len(self._lanes), case.may_overlap)
            if fault is Fault.ONE_OFF and task.may_be_disturbed and error.set != sets[0]:
                one_offs[case] += 1
                if one_offs[case] < _MOST_ONE_OFFS:
                    continue
            if fault in (Fault.OF_THE_CASE, Fault.ONE_OFF):
                failures.append((task, error.outcome(task.key.case, task.key.threads)))
                case.withdraw(
                    case.undecided if error.set == sets[0] else {error.set} & {*task.targets}
                )
                continue
            if fault is Fault.CALLS_CLASH:
                case.may_overlap = False
                continue
            self._lanes = self._lanes[:1]
            if fault is Fault.LANES_CLASH:
                clash = shown
            else:
                for each in self._cases if shown.at_start else [case]:
                    each.clash = f"{shown.set} failed: {shown}" if each.open else each.clash
        for case in self._cases:
            ran_out = f"ran out after round {case.rounds}"
            case.stop(f"the budget {ran_out if case.rounds else 'had no room for a round'}")
        return Compared(self._cases, failures, clash)

    def _replay(self) -> None:
        cases = {case.task.key: case for case in self._cases}
        for key, number, visits in self._settings.recorded:
            self._round = max(self._round, number)
            for previous, made in zip([None, *visits], visits, strict=False):
                self._keep(cases[key], made, previous)
            self._judge(cases[key], number, visits)

    def _comparisons(self, case: Evidence) -> float:
        undecided = max(1, self._undecided) / self._here
        return alarm_sharers(self._in_run, undecided, (case.round_noise or 0) / case.threshold)

    def _plan(self) -> Plan[Evidence]:
        """Ask the stopping rule about the open cases, in an order that is drawn anew."""
        cases, costs = [case for case in self._cases if case.open], self._costs
        self._settings.rng.shuffle(cases)
        prospects = {
            case: case.prospect(self._comparisons(case), *costs.of_round(case, len(cases)))
            for case in cases
        }
        seconds, is_given = (
            self._deadline - self._settings.clock(),
            self._settings.budget is not None,
        )
        left = Allowance(seconds, is_given, self._in_run, costs.start_seconds, len(self._lanes))
        return next_round(prospects, left)

    def _fits(self, case: Evidence, plan: VisitPlan, *, starting: bool) -> bool:
        """Say whether a visit would end in time. `starting` if its workers are yet to start."""
        seconds = self._costs.of_visit(case, plan) + starting * self._costs.start_seconds
        return self._settings.clock() + seconds < self._deadline

    def _runs_apart(self, case: Evidence) -> bool:
        return self._settings.one_at_a_time or bool(case.clash)

    def _run_lanes(self) -> bool:
        """Run rounds until none is needed or a case fails, and say whether one did."""
        if len(self._lanes) == 1:
            self._run_lane(self._lanes[0])
        else:
            with ThreadPoolExecutor(len(self._lanes)) as threads:
                try:
                    list(threads.map(self._run_lane, self._lanes))
                except BaseException:
                    self._ending = True
                    raise
        return bool(self._errors)

    def _run_lane(self, cores: Sequence[int]) -> None:
        if len(self._lanes) > 1:
            os.sched_setaffinity(0, cores)  # so that its workers' imports stay out of other lanes
        with self._lock:
            while not self._errors and not self._ending:
                self._undecided = sum(case.alarms_left for case in self._cases)
                for case in (plan := self._plan()).hopeless:
                    case.stop(
                        f"it was given up after {case.rounds} rounds, as too noisy to settle soon"
                    )
                self._tell_of_rounds(plan)
                groups: dict[tuple[bool, int], dict[Evidence, bool]] = {}
                for case, assured in plan.visits.items():
                    key = self._runs_apart(case), case.task.key.threads
                    groups.setdefault(key, {})[case] = assured
                ran = [
                    (self._alternate if apart else self._run_round)(cores, own)
                    for (apart, _), own in groups.items()
                ]
                if not any(ran):
                    return

    def _run_round(self, cores: Sequence[int], cases: Mapping[Evidence, bool]) -> bool:
        """Visit the cases that are assured or fit, and say whether there were any."""
        number, queue, visits = 0, list(cases), dict[Evidence, list[Visit]]()
        recorded = False
        spawn = partial(self._start_worker, queue[0].task.key.threads, self._place(cores))
        with WorkerPool(spawn) as pool:
            while queue and not self._errors and not self._ending:
                free = (c for c in queue if not pool or _files_of(c) not in self._in_use)
                if (case := next(free, None)) is None:
                    self._lock.wait()
                    continue
                queue.remove(case)
                plan = self._costs.plan_visit(
                    case, len(cases), first_in_process=not visits.get(case)
                )
                if case.open and (cases[case] or self._fits(case, plan, starting=not pool)):
                    try:
                        if not pool:
                            self._start(pool, case)
                            number = self._round = self._round + 1
                            queue.insert(0, case)
                            continue
                        self._visit(pool, case, plan, visits.setdefault(case, []))
                    except CaseError as error:
                        self._errors.setdefault(case, error)
                        break
                    if len(visits[case]) < self._costs.visits(case, len(cases)):
                        queue.append(case)
                        continue
                if made := visits.pop(case, None):
                    self._record(case, number, made)
                    recorded = True
            with self._unlocked():
                pool.close()
        self._rounds_done += recorded
        return bool(number)

    def _alternate(self, cores: Sequence[int], cases: Mapping[Evidence, bool]) -> bool:
        """Run a round as `_run_round` does, but with one worker at a time."""
        settings = self._settings
        plans = {c: self._costs.plan_visit(c, len(cases), first_in_process=True) for c in cases}
        plans = {c: p for c, p in plans.items() if cases[c] or self._fits(c, p, starting=True)}
        if not plans:
            return False
        order = list(dict.fromkeys(name for c in plans for name in (settings.baseline, *c.open)))
        settings.rng.shuffle(order)
        spawn = partial(self._start_worker, next(iter(plans)).task.key.threads, self._place(cores))
        try:
            visits = alternate(plans, order, settings.baseline, spawn, settings.clock)
        except CaseFailed as failed:
            self._errors.setdefault(failed.case, failed.error)
            return True
        self._round += 1
        for case, made in visits.items():
            if self._keep(case, made, None):
                self._record(case, self._round, [made])
        self._rounds_done += 1
        return True

    def _tell_of_rounds(self, plan: Plan[Evidence]) -> None:
        """Tell of the rounds since the last time, beside the plan that follows from them."""
        decided = sum(not case.undecided for case in self._cases)
        while self._rounds_told < self._rounds_done:
            self._rounds_told += 1
            progress = Progress(self._rounds_told, decided, len(self._cases), plan.seconds)
            self._settings.on_round(progress)

    def _start(self, pool: WorkerPool, case: Evidence) -> None:
        sets, began = [self._settings.baseline, *case.open], self._settings.clock()
        with self._unlocked():
            pool.workers(sets)
        self._costs.start_seconds = self._settings.clock() - began

    def _visit(
        self, pool: WorkerPool, case: Evidence, plan: VisitPlan, visits: list[Visit]
    ) -> None:
        """Add one more to the case's visits in this round."""
        sets = [self._settings.baseline, *case.open]
        self._settings.rng.shuffle(sets)
        self._in_use.add(_files_of(case))
        try:
            with self._unlocked():
                made = visit(
                    pool.workers(sets),
                    case.task,
                    self._settings.baseline,
                    plan,
                    self._settings.clock,
                )
        finally:
            self._in_use.remove(_files_of(case))
            self._lock.notify_all()
        if self._keep(case, made, visits[-1] if visits else None):
            visits.append(made)

    def _keep(self, case: Evidence, made: Visit, previous: Visit | None) -> bool:
        """Learn from a visit, and say whether it counts. One on a throttled card does not."""
        self._costs.learn_from(case.task, made)
        case.throttled_visits = case.throttled_visits + 1 if made.throttled else 0
        if not made.throttled:
            case.learn_from(made, previous)
        elif case.throttled_visits < _MOST_THROTTLED:
            self._settings.sleep(_COOLING_SECONDS * case.throttled_visits)
        else:
            case.stop(f"the card was throttled in {_MOST_THROTTLED} visits in a row")
        return not made.throttled

    def _record(self, case: Evidence, number: int, visits: Sequence[Visit]) -> None:
        self._settings.on_record(Recorded(case.task.key, number, visits))
        self._judge(case, number, visits)

    def _judge(self, case: Evidence, number: int, visits: Sequence[Visit]) -> None:
        were_timed = case.timed
        case.add_round(number, visits)
        case.judge(self._comparisons(case), self._in_run)
        if case.slow_start.found and case.rounds >= 2:
            for sibling in self._benchmarks.pop(_benchmark(case), ()):
                sibling.slow_start.suspected = True
        for target in were_timed:
            if (found := case.judgement(target)).verdict.is_change:
                self._settings.on_change(case.task, target, found)

    def _place(self, cores: Sequence[int]) -> Place:
        return Place(cores, Layout.drawn(self._settings.rng))

    def _start_worker(self, threads: int, place: Place, name: str) -> Worker:
        return self._spawn(threads, name, place)

    @contextmanager
    def _unlocked(self) -> Iterator[None]:
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()


def _benchmark(case: Evidence) -> tuple[str, str]:
    return case.task.key.suite, case.task.case.benchmark


def _files_of(case: Evidence) -> object:
    """Name what no two lanes may use at once. Any case may have a file or a port of its own."""
    return case.task.shares or case
