"""Runs one version of the tests on both sides: each test once and counted, or again and briefly."""

import time
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.model.survey import Ending, Observation
from abreast.survey.runner import LONGEST_TEST, Runner

T = TypeVar("T")
_FIRST_BATCH, _LARGEST_BATCH = 60, 240  # of the modules that one process collects
_MOST_LOSSES = 4  # of the target's worker, since each costs a test's limit or a new start


@dataclass(eq=False, slots=True)
class Surveyed:
    """One test on both sides."""

    sides: "Sides"
    module: str
    case: Case
    baseline: Observation
    target: Observation
    is_longer: bool = False  # whether the target runs a version of it that has more code
    runs_apart: bool = False  # whether it fails while the other side's worker is alive

    @property
    def is_comparable(self) -> bool:
        return self.baseline.has_passed and self.target.status in (Ending.OK, Ending.STOPPED)

    @property
    def reach(self) -> set[str]:
        """The parts of the change that it runs on either side."""
        return self.baseline.whole.shares.keys() | self.target.whole.shares.keys()


@dataclass
class Pass:
    """What one version of the tests has shown."""

    tests: list[Surveyed] = field(default_factory=list)
    errors: tuple[dict[str, str], dict[str, str]] = field(default_factory=lambda: ({}, {}))
    loaded: dict[str, str] = field(default_factory=dict)  # the changed modules, by their paths
    files: dict[str, set[str]] = field(default_factory=dict)  # whose code each module's tests ran
    missed: list[str] = field(default_factory=list)  # the modules that were not seen to their end


def limit_after(seconds: float) -> float:
    """Return when a test is stopped in the target, from its time in the baseline."""
    return 10 * seconds + 1


class Sides:
    def __init__(self, suite: str, baseline: Runner, target: Runner) -> None:
        self.suite, self.baseline, self.target = suite, baseline, target
        self._dearest_fixtures = 0.0  # seconds, which a new worker may have to spend again
        self._losses = 0  # of the target's worker, to tests that pass in the baseline
        # It lasts as long as the workers, since each dies with the thread that started it.
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.restart()
        self._thread.shutdown()

    def at_once(self, work: Callable[[Runner], T]) -> tuple[T, T]:
        """Do the same with both sides."""
        before, after = self._thread.submit(work, self.baseline), work(self.target)
        return before.result(), after

    def load(self, modules: Collection[str]) -> None:
        self.baseline.load(modules)
        self.target.load(modules)

    def restart(self) -> None:
        self.baseline.restart()
        self.target.restart()

    def look(self, test: Case, surveyed: float, **how: Any) -> tuple[Observation, Observation]:
        """Run a test on one side after the other. `surveyed` is its first time in the baseline."""
        began, limit = time.monotonic(), limit_after(surveyed + self._dearest_fixtures)
        # Other tests may have left a state in which it never ends.
        before = self.baseline.run(test, limit=limit, **how)
        if not before.has_passed:
            return before, before
        limit = limit_after(time.monotonic() - began + self._dearest_fixtures)
        return before, self.target.run(test, limit=limit, **how)

    def survey_apart(self, tests: Sequence[Surveyed]) -> list[Surveyed]:
        """Survey them again with one worker at a time, as tests that hold a port need."""
        self.restart()
        self.load({test.module for test in tests})
        with self.baseline:
            befores = [self.baseline.run(test.case, counted=True) for test in tests]
        with self.target:
            return [
                replace(
                    test,
                    baseline=before,
                    target=self.target.run(
                        test.case, counted=True, limit=limit_after(before.whole.seconds)
                    ),
                    runs_apart=True,
                )
                for test, before in zip(tests, befores, strict=True)
                if before.has_passed
            ]

    def survey(
        self,
        modules: Sequence[str],
        is_enough: Callable[[Surveyed], bool],
        wanted: Callable[[Case], bool],
    ) -> Pass:
        """Survey the modules in order, until `is_enough` says so of the latest test."""
        done, waiting, size = Pass(), list(modules), _FIRST_BATCH
        while waiting and not done.missed:
            batch, waiting, size = waiting[:size], waiting[size:], min(2 * size, _LARGEST_BATCH)
            self.load(batch)
            listings = self.at_once(_listing)
            for errors, (_, more) in zip(done.errors, listings, strict=True):
                errors |= more
            cases = {case.name: case for tests, _ in listings for case in tests if wanted(case)}
            queue = _by_module(cases.values(), batch)
            with closing(self._one_behind_the_other(queue, done)) as tests:
                for seen, test in enumerate(tests, 1):
                    done.tests.append(test)
                    if is_enough(test) or self._losses >= _MOST_LOSSES:
                        done.missed = [*dict.fromkeys(name for name, _ in queue[seen:]), *waiting]
                        break
            done.loaded |= self.target.loaded_modules()
        return done

    def _one_behind_the_other(
        self, queue: Sequence[tuple[str, Case]], done: Pass
    ) -> Generator[Surveyed, None, None]:
        """Run the sides at once, with the baseline ahead, since its times limit the target's."""
        ahead, is_over = SimpleQueue[Observation | None](), False

        def run_baseline() -> None:
            try:
                for _, case in queue:
                    if not is_over:
                        ahead.put(self.baseline.run(case, counted=True))
            finally:
                ahead.put(None)

        running = self._thread.submit(run_baseline)
        try:
            for (module, case), before in zip(queue, iter(ahead.get, None), strict=False):
                fixtures = before.whole.seconds - before.body.seconds if before.has_passed else 0
                self._dearest_fixtures = max(self._dearest_fixtures, fixtures)
                expected = before.whole.seconds + self._dearest_fixtures * bool(self.target.losses)
                limit = limit_after(expected) if before.has_passed else LONGEST_TEST
                after, losses = before, self.target.losses
                if before.status is not Ending.STOPPED:
                    after = self.target.run(case, counted=True, limit=limit)
                self._losses += before.has_passed and self.target.losses > losses
                done.files.setdefault(module, set()).update(before.files, after.files)
                before.files.clear()
                after.files.clear()
                yield Surveyed(self, module, case, before, after)
        finally:
            is_over = True
            running.result()


def _listing(runner: Runner) -> tuple[list[Case], dict[str, str]]:
    """List a side's tests. If it cannot start, that is the error of all its modules."""
    try:
        return runner.tests()
    except CaseError as error:
        return [], {"": str(error)}


def _by_module(cases: Collection[Case], modules: Sequence[str]) -> list[tuple[str, Case]]:
    """Give each test its module, and sort them as the modules are."""
    places, found = {name: place for place, name in enumerate(modules)}, []
    for case in cases:
        name = case.benchmark
        while name and name not in places:
            name = name.rpartition(".")[0]
        found.append((name, case))
    return sorted(found, key=lambda each: places.get(each[0], 0))
