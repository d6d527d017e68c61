"""Tries tests in a set's workers, which a test may cost their lives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.model.enums import Status
from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.suites.discovery import Discovery
from abreast.suites.loading import crossings
from abreast.system.files import validated
from abreast.worker.formats.layout_of_tests import MODULES

_LONGEST_WAIT = 60  # seconds for one test, if tests are cut short


class Trouble(StrEnum):
    """Why a test cannot serve as a benchmark."""

    SKIPPED = "skipped"
    FAILS = "fails"
    UNREPEATABLE = "unrepeatable"
    WAITS = "waits"
    RANDOM = "random"
    LONG = "long"


@dataclass(frozen=True)
class Trial:
    """What trying one test has shown."""

    benchmark: str
    params: dict[str, Any]
    trouble: Trouble | None = None
    cause: str = ""
    seconds: float = 0  # of its body
    shares: dict[str, float] = field(default_factory=dict)  # of those, by worker/reach.py's keys

    @property
    def case(self) -> Case:
        return Case(self.benchmark, self.params)


class Trier:
    """A set's worker for some modules or tests. Its methods raise CaseError if none can start."""

    def __init__(
        self, launch: Launch, names: Sequence[str], paths: Mapping[str, str], limit: float
    ) -> None:
        """`paths` are the project's files by their hashes. A body may take `limit`, if not 0."""
        timeout = min(launch.timeout, _LONGEST_WAIT) if limit else launch.timeout
        launch = replace(launch, benchmarks=names, timeout=timeout)
        self._set, self._pool = launch.set, WorkerPool(lambda _: Worker(launch))
        self._how = {"files": paths, "limit": limit}

    @classmethod
    def modules_in(cls, launch: Launch) -> dict[str, str]:
        """Ask the runner for its modules of tests: each one's dotted name and its path."""
        with cls(launch, [MODULES], {}, 0) as trier:
            found = validated(trier._worker.discover(), Discovery)
        if found.broken and not found.benchmarks:
            raise CaseError(launch.set, Status.FAILED, next(iter(found.broken.values())))
        return {each.name: each.title for each in found.benchmarks} | dict.fromkeys(
            found.broken, ""
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def listed(self) -> tuple[list[Case], dict[str, str]]:
        """Return the tests, and the errors of the modules that cannot be collected."""
        found = validated(self._worker.discover(), Discovery)
        cases = [Case(b.name, params) for b in found.benchmarks for params in crossings(b.params)]
        return cases, found.broken

    def traced(self, tests: Sequence[Case], seconds: float) -> list[Trial]:
        """Run each once, for as long as the time lasts. After a crash, try each half by itself."""
        worker, middle = self._worker, len(tests) // 2
        try:
            return validated(worker.trace(tests, seconds, closely=False, **self._how), list[Trial])
        except CaseError as error:
            self._pool.close()
            if not middle:
                return [Trial(tests[0].benchmark, tests[0].params, Trouble.FAILS, str(error))]
        halves = (tests[:middle], tests[middle:]) if seconds > 0.1 else ()
        return [trial for half in halves for trial in self.traced(half, seconds / 2)]

    def vetted(self, test: Case) -> Trial:
        worker = self._worker
        try:
            return validated(worker.trace([test], 1, closely=True, **self._how)[0], Trial)
        except CaseError as error:
            self._pool.close()
            return Trial(test.benchmark, test.params, Trouble.FAILS, str(error))

    @property
    def _worker(self) -> Worker:
        return self._pool.workers([self._set])[0]
