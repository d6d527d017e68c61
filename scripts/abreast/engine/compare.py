"""Runs rounds of fresh processes, until each case is decided or not worth more."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from abreast.engine.blame import Fault, blame
from abreast.engine.evidence import Evidence
from abreast.engine.job import Job
from abreast.engine.layout import Layout
from abreast.engine.pool import WorkerPool
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.visit import Visit, VisitPlan, joined, visit
from abreast.engine.ways import Way
from abreast.engine.worker import Place, Worker
from abreast.model.findings import CaseError, Outcome

Spawn = Callable[[int, str, Place], Worker]  # from a thread count, a set and a place

# A case that others disturb in both sets fails first in either, and seldom so often in one.
_MOST_ONE_OFFS = 6


@dataclass
class Compared:
    evidence: list[Evidence]  # for each task
    failures: list[tuple[Task, Outcome]] = field(default_factory=list)
    lanes_clashed: CaseError | None = None  # why it went on in one lane


def compare(tasks: Sequence[Task], spawn: Spawn, settings: EngineSettings) -> Compared:
    return _Engine(tasks, spawn, settings).run()


@dataclass
class _Begun:
    """A visit to a case, of which each shift makes the part of its own sets."""

    plan: VisitPlan
    sets_left: list[str]
    parts: list[Visit] = field(default_factory=list)


@dataclass
class _Round:
    cases: Mapping[Evidence, bool]  # each with whether it is visited even if the time runs out
    shifts: int
    number: int = 0  # until its first workers have started
    begun: dict[Evidence, _Begun] = field(default_factory=dict)
    visits: dict[Evidence, list[Visit]] = field(default_factory=dict)
    is_recorded: bool = False


class _Engine:
    """Each lane is a thread, which holds `_lock` except while it waits for its workers."""

    def __init__(self, tasks: Sequence[Task], spawn: Spawn, settings: EngineSettings) -> None:
        self._spawn, self._settings, self._job = spawn, settings, Job(tasks, settings)
        self._compared, self._lock = Compared(self._job.cases), threading.Condition()
        self._in_use: set[object] = set()  # the `_files_of` what some lane is visiting now
        self._failed: tuple[Evidence, CaseError] | None = None
        self._is_interrupted = False
        self._one_offs = Counter[Evidence]()

    def run(self) -> Compared:
        self._run_lanes()
        # Only the first error, since it may be the cause of the others. Those will come again.
        while failed := self._failed:
            self._failed = None
            self._recover(*failed)
            self._run_lanes()
        self._job.end()
        return self._compared

    def _recover(self, case: Evidence, error: CaseError) -> None:
        """Find out whose fault an error was, and go on in a way that avoids it."""
        job, task, is_baseline = self._job, case.task, error.set == self._settings.baseline
        fault, shown = Fault.OF_THE_CASE, error
        if case.way is not Way.APART:
            spawn, overlaps = self._spawner(case, job.lanes[0]), case.way is Way.AT_ONCE
            fault, shown = blame(spawn, task, case.sets, error, len(job.lanes), overlaps)
        if fault is Fault.ONE_OFF and task.may_be_disturbed and not is_baseline:
            self._one_offs[case] += 1
            if self._one_offs[case] < _MOST_ONE_OFFS:
                return
        match fault:
            case Fault.OF_THE_CASE | Fault.ONE_OFF:
                outcome = error.outcome(task.key.case, task.key.threads)
                self._compared.failures.append((task, outcome))
                lost = case.standing.undecided if is_baseline else [error.set]
                case.standing = case.standing.without(lost)
            case Fault.CALLS_CLASH:
                case.way = Way.IN_TURNS
            case Fault.LANES_CLASH:
                job.lanes, self._compared.lanes_clashed = job.lanes[:1], shown
            case Fault.SETS_CLASH:
                job.lanes = job.lanes[:1]
                for each in job.cases if shown.at_start else [case]:
                    if each.standing.open:
                        each.way, each.clash = Way.APART, f"{shown.set} failed: {shown}"

    @property
    def _is_ending(self) -> bool:
        return bool(self._failed) or self._is_interrupted

    def _run_lanes(self) -> None:
        """Run rounds until none is needed or a case fails."""
        if len(lanes := self._job.lanes) == 1:
            return self._run_lane(lanes[0])
        with ThreadPoolExecutor(len(lanes)) as threads:
            try:
                list(threads.map(self._run_lane, lanes))
            except BaseException:
                self._is_interrupted = True
                raise
        return None

    def _run_lane(self, cores: Sequence[int]) -> None:
        if len(self._job.lanes) > 1:
            os.sched_setaffinity(0, cores)  # so that its workers' imports stay out of other lanes
        with self._lock:
            while not self._is_ending:
                groups: dict[tuple[bool, int], dict[Evidence, bool]] = {}  # that share workers
                for case, is_assured in self._job.next_round().items():
                    key = case.way is Way.APART, case.task.key.threads
                    groups.setdefault(key, {})[case] = is_assured
                if not sum(self._run_round(cores, cases) for cases in groups.values()):
                    return

    def _run_round(self, cores: Sequence[int], cases: Mapping[Evidence, bool]) -> bool:
        """Visit the cases that are assured or fit, and say whether there were any."""
        first, sets = next(iter(cases)), list(dict.fromkeys(n for c in cases for n in c.sets))
        spawn = self._spawner(first, cores)
        self._settings.rng.shuffle(sets)
        this = _Round(cases, len(shifts := first.way.shifts(sets)))
        for shift in shifts:
            with WorkerPool(spawn) as pool:
                self._run_shift(this, pool, shift)
                with self._unlocked():
                    pool.close()
        self._job.rounds_done += this.is_recorded
        return bool(this.number)

    def _run_shift(self, this: _Round, pool: WorkerPool, shift: Sequence[str]) -> None:
        queue = [case for case in this.cases if not {*case.sets}.isdisjoint(shift)]
        while queue and not self._is_ending:
            free = (case for case in queue if not pool or _files_of(case) not in self._in_use)
            if (case := next(free, None)) is None:
                self._lock.wait()
                continue
            queue.remove(case)
            begun = this.begun.pop(case, None) or self._begin(this, case, starting=not pool)
            try:
                if begun and not pool:
                    self._start(this, pool, [name for name in case.sets if name in shift])
                    this.begun |= {case: begun} if begun.parts else {}  # or else it may be stale
                    queue.insert(0, case)
                    continue
                if begun and self._visit(this, case, begun, pool, shift):
                    queue.append(case)
                    continue
            except CaseError as error:
                self._failed = self._failed or (case, error)
                return
            if visits := this.visits.pop(case, None):
                self._job.add_round(case, this.number, visits)
                this.is_recorded = True

    def _begin(self, this: _Round, case: Evidence, *, starting: bool) -> _Begun | None:
        """Plan a visit, unless the case needs none or the visit would not end in time."""
        if not case.standing.open:
            return None
        plan = self._job.plan(case, len(this.cases))
        planned, seconds = plan.opening, plan.opening_seconds
        if this.visits.get(case):
            planned, seconds = plan.further, plan.further_seconds
        fits = self._job.has_time_for(seconds + starting * self._job.start_seconds)
        return _Begun(planned, case.sets) if this.cases[case] or fits else None

    def _start(self, this: _Round, pool: WorkerPool, sets: Sequence[str]) -> None:
        began, job = self._settings.clock(), self._job
        with self._unlocked():
            pool.workers(sets)
        job.start_seconds = this.shifts * (self._settings.clock() - began)
        if not this.number:
            this.number = job.last_round = job.last_round + 1

    def _visit(
        self, this: _Round, case: Evidence, begun: _Begun, pool: WorkerPool, shift: Sequence[str]
    ) -> bool:
        """Make this shift's part of a visit, and say whether the case is due another in it."""
        sets = [name for name in begun.sets_left if name in shift]
        self._settings.rng.shuffle(sets)
        self._in_use.add(files := _files_of(case))
        try:
            with self._unlocked():
                part = visit(pool.workers(sets), case.task, begun.plan, self._settings.clock)
        finally:
            self._in_use.remove(files)
            self._lock.notify_all()
        begun.parts.append(part)
        begun.sets_left = [name for name in begun.sets_left if name not in shift]
        if begun.sets_left:
            this.begun[case] = begun
            return False
        made, visits = joined(begun.parts), this.visits.setdefault(case, [])
        self._job.add_visit(case, made, visits[-1] if visits else None)
        visits += [] if made.throttled else [made]
        return this.shifts == 1 and len(visits) < self._job.plan(case, len(this.cases)).visits

    def _spawner(self, case: Evidence, cores: Sequence[int]) -> Callable[[str], Worker]:
        """Return what starts a set's worker for this case, with a layout that is drawn anew."""
        place = Place(cores, Layout.drawn(self._settings.rng))
        return lambda name: self._spawn(case.task.key.threads, name, place)

    @contextmanager
    def _unlocked(self) -> Iterator[None]:
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()


def _files_of(case: Evidence) -> object:
    """Name what no two lanes may use at once. Any case may have a file or a port of its own."""
    return object() if case.task.shares_nothing else case.task.shares or case
