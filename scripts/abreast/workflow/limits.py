"""The time and memory that a timing job asks of a cluster. docs/clusters.md gives the rules."""

import math
from contextlib import suppress
from typing import Any

from abreast.model.findings import Findings
from abreast.store.run import Run
from abreast.system.errors import UsageError

_START_SECONDS = 600  # for a cold network disk
_MOST_FOR_FEW_CASES = 7200
_SECONDS_A_CASE = 20
_LEAST_MB, _JOB_MB = 8000, 2000
_MB_A_SET = {"quick": 2000, "full": 8000}
_ROOM = 2  # a limit against what the job is likely to take


class Limits:
    """Each method is a Snakemake resource. A retry asks for more, in case it ran out."""

    def __init__(self, run: Run) -> None:
        self._run, self._config = run, run.config

    def measure_minutes(self, wildcards: Any, attempt: int) -> int:
        cases = self._cases(wildcards)
        likely = max(_MOST_FOR_FEW_CASES, cases * _SECONDS_A_CASE + self._config.timeout)
        return _minutes(min(cases * self._config.timeout, likely), attempt)

    def pair_minutes(self, wildcards: Any, attempt: int) -> int:
        from abreast.engine.budget import assured_rounds, default_seconds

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
        """All sets' workers are alive at once."""
        seen = [job.worker_bytes / 1e6 * 1.5 for job in self._alone(wildcards)]
        guess = len(self._config.sets) * _MB_A_SET[self._config.preset]
        return _megabytes(sum(seen) or guess, attempt)

    def _cases(self, wildcards: Any) -> int:
        return len(self._run.suites[wildcards.suite].cases) * len(self._config.threads)

    def _alone(self, wildcards: Any) -> list[Findings]:
        """What the measure jobs found. They have finished by the time that `pair` is submitted."""
        from abreast.store.jobs import read_findings

        with suppress(OSError, UsageError):
            files = (
                self._run.measured(s, wildcards.suite, wildcards.device) for s in self._run.sets
            )
            return list(map(read_findings, files))
        return []


def _minutes(seconds: float, attempt: int) -> int:
    return math.ceil((_START_SECONDS + seconds) * attempt / 60)


def _megabytes(workers: float, attempt: int) -> int:
    return math.ceil(max(_LEAST_MB, _JOB_MB + workers) * (attempt + 1) / 2)
