"""Chooses the cases of a run whose cause is to be found."""

from dataclasses import dataclass, replace
from typing import Any

from abreast.engine.task import Task
from abreast.model.causes import MeasureRow
from abreast.model.enums import Verdict
from abreast.model.findings import Judgement
from abreast.model.keys import Pair
from abreast.model.measures import Measure, threshold_of_measures
from abreast.model.rows import ComparisonRow
from abreast.model.suites import Case, Suite
from abreast.store.causes import read_by_pair
from abreast.store.run import Run
from abreast.store.tables import read_comparison
from abreast.suites.selection import matching
from abreast.system.errors import UsageError


@dataclass(frozen=True, eq=False)
class Subject:
    """One measure of one case in one target."""

    row: ComparisonRow
    suite: Suite
    case: Case
    measured: MeasureRow | None = None  # if it is not the time of a call

    @property
    def measure(self) -> Measure:
        return self.measured.measure if self.measured else Measure.TIME

    @property
    def is_memory(self) -> bool:
        return self.measure in (Measure.PEAK_MEMORY, Measure.RETAINED_MEMORY)

    @property
    def is_worse(self) -> bool:
        return bool(self.measured) or self.row.verdict is Verdict.SLOWER

    @property
    def is_faster(self) -> bool:
        return not self.measured and self.row.verdict is Verdict.FASTER

    @property
    def threshold(self) -> float:
        return threshold_of_measures(self.row.threshold) if self.measured else self.row.threshold

    @property
    def values(self) -> tuple[float, float]:
        """What the run has found in the baseline and in the target."""
        if own := self.measured:
            return own.baseline_value or 0, own.target_value or 0
        return self.row.baseline_seconds or 0, self.row.target_seconds or 0

    @property
    def judgement(self) -> Judgement:
        """The run's, on the scale of a trial's, whose ratio of a measure is of padded values."""
        row, pad = self.row, self.measure.padding()
        if self.measured:
            return Judgement(
                Verdict.SLOWER, row.rounds, (self.values[1] + pad) / (self.values[0] + pad)
            )
        return Judgement(row.verdict, row.rounds, row.ratio, row.low, row.high)

    @property
    def pair(self) -> Pair:
        return self.row.pair

    @property
    def columns(self) -> dict[str, Any]:
        """What each row about it starts with."""
        row = self.row
        own = {"baseline": row.baseline, "target": row.target, "measure": self.measure}
        return row.shared_columns() | own

    def task(self, target: str, threshold: float) -> Task:
        row = self.row
        return Task(
            *(row.key, self.case, [target], threshold, row.clock),
            may_start_slowly=False,
            stateless=self.suite.traits.stateless,
            shares=self.suite.benchmarks[self.case.benchmark].shares,
            measures=[self.measure],
        )


def subjects_of(run: Run, pattern: str | None) -> list[Subject]:
    """List the slower cases and the worse measures, or else the cases that match, worst first."""
    if not run.finished:
        raise UsageError(f"run {run.name} is unfinished. Resume it first.")
    if run.request.imported:
        raise UsageError(f"run {run.name} was imported, and has no code or environments to run")
    if not run.config.targets:
        raise UsageError(f"run {run.name} has one set, and so compared nothing")
    rows, measures = read_comparison(run), read_by_pair(run.folder, MeasureRow)
    rows = [row for row in rows if row.ratio or row.pair in measures]
    cases = {(s.name, case.name): (s, case) for s in run.catalog.suites for case in s.cases}
    found = []
    for row in rows if pattern is None else matching(rows, pattern):
        suite, case = cases[row.suite, row.case]
        timed = Subject(row, suite, replace(case, cores=row.cores or 1))
        worse = [
            replace(timed, measured=each)
            for each in measures.get(row.pair, ())
            if each.verdict is Verdict.WORSE and not each.follows_from(row)
        ]
        is_asked = pattern is not None and row.ratio and not worse
        found += [timed] * bool(timed.is_worse or is_asked) + worse
    return sorted(found, key=lambda each: -(each.judgement.ratio or 1))
