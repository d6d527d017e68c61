"""The time and memory that a timing job asks of a cluster."""

import math
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any

from abreast.model.findings import Findings
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.system.errors import UsageError
from abreast.system.files import slug

_START_SECONDS = 600  # for a cold network disk
_MOST_FOR_FEW_CASES = 7200
_SECONDS_A_CASE = 20
_LEAST_MB, _JOB_MB = 8000, 2000
_MB_A_SET = {"quick": 2000, "sweep": 2000, "full": 8000}
_ROOM = 2  # a limit against what the job is likely to take


class Limits:
    """Each method is a Snakemake resource. A retry asks for more, in case it ran out."""

    def __init__(self, run: Run) -> None:
        self._planned, self._config = run, run.config
        self._reopened = cache(lambda: Run.open(run.folder))

    @property
    def _run(self) -> Run:
        """The run, with the cases that have been discovered since the Snakefile was read."""
        return self._reopened() if self._planned.discovered.exists() else self._planned

    def measure_minutes(self, wildcards: Any, attempt: int) -> int:
        cases = self._cases(wildcards)
        likely = max(_MOST_FOR_FEW_CASES, cases * _SECONDS_A_CASE + self._config.timeout)
        return _minutes(min(cases * self._config.timeout, likely), attempt)

    def pair_minutes(self, wildcards: Any, attempt: int) -> int:
        from abreast.engine.stopping import assured_rounds, default_seconds

        config, comparisons = self._config, self._cases(wildcards) * len(self._config.targets)
        seconds = config.budget
        if seconds is None:
            visits = sum(o.visit_seconds for job in self._alone(wildcards) for o in job.outcomes)
            rounds = assured_rounds(self._run.catalog.comparisons)
            seconds = default_seconds(comparisons) + rounds * visits
        # A case that hangs does so in its round, and again when its set is tried alone.
        return _minutes(_ROOM * (seconds + config.timeout), attempt)

    def measure_megabytes(self, wildcards: Any, attempt: int) -> int:
        return _megabytes(_MB_A_SET[self._config.preset], attempt)

    def pair_megabytes(self, wildcards: Any, attempt: int) -> int:
        """Ask for all sets' workers, which are alive at once."""
        most = max((job.worker_bytes for job in self._alone(wildcards)), default=0)
        seen = most / 1e6 * 1.5 * len(self._config.sets) * (self._config.lanes or 1)
        guess = len(self._config.sets) * _MB_A_SET[self._config.preset]
        return _megabytes(seen or guess, attempt)

    def _cases(self, wildcards: Any) -> int:
        return sum(len(suite.cases) for suite in self._suites(wildcards)) * len(
            self._config.threads
        )

    def _suites(self, wildcards: Any) -> list[Suite]:
        if hasattr(wildcards, "group"):
            return self._run.groups[wildcards.group]
        return [self._run.suites[wildcards.suite]]

    def _alone(self, wildcards: Any) -> list[Findings]:
        """Read what the measure jobs found. They have finished before `pair` is submitted."""
        from abreast.store.jobs import read_findings

        with suppress(OSError, UsageError):
            jobs = product(self._run.sets, (slug(s.name) for s in self._suites(wildcards)))
            files = (self._run.measured(*job, wildcards.device) for job in jobs)
            return [job for file in files for job in read_findings(file)]
        return []


def _minutes(seconds: float, attempt: int) -> int:
    return math.ceil((_START_SECONDS + seconds) * attempt / 60)


def _megabytes(workers: float, attempt: int) -> int:
    return math.ceil(max(_LEAST_MB, _JOB_MB + workers) * (attempt + 1) / 2)
