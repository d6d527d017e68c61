"""Chooses the cases of a run whose cause is to be found."""

from dataclasses import dataclass
from typing import Any

from abreast.engine.task import Task
from abreast.model.enums import Verdict
from abreast.model.keys import Pair
from abreast.model.rows import ComparisonRow
from abreast.model.suites import Case, Suite
from abreast.store.run import Run
from abreast.store.tables import read_comparison
from abreast.suites.selection import matching
from abreast.system.errors import UsageError


@dataclass(frozen=True, eq=False)
class Subject:
    """One case in one target."""

    row: ComparisonRow
    suite: Suite
    case: Case

    @property
    def pair(self) -> Pair:
        return self.row.pair

    @property
    def columns(self) -> dict[str, Any]:
        """What each row about it starts with."""
        row = self.row
        return row.shared_columns() | {"baseline": row.baseline, "target": row.target}

    def task(self, target: str, threshold: float) -> Task:
        row = self.row
        return Task(
            *(row.key, self.case, [target], threshold, row.clock),
            may_start_slowly=False,
            stateless=self.suite.traits.stateless,
            shares=self.suite.benchmarks[self.case.benchmark].shares,
        )


def subjects_of(run: Run, pattern: str | None) -> list[Subject]:
    """List the slower cases, or else the timed ones that match, with the largest ratio first."""
    if not run.finished:
        raise UsageError(f"run {run.name} is unfinished. Resume it first.")
    if run.request.imported:
        raise UsageError(f"run {run.name} was imported, and has no code or environments to run")
    if not run.config.targets:
        raise UsageError(f"run {run.name} has one set, and so compared nothing")
    rows = [row for row in read_comparison(run) if row.ratio]
    if pattern is None:
        rows = [row for row in rows if row.verdict is Verdict.SLOWER]
    else:
        rows = matching(rows, pattern)
    cases = {(s.name, case.name): (s, case) for s in run.catalog.suites for case in s.cases}
    rows.sort(key=lambda row: -(row.ratio or 1))
    return [Subject(row, *cases[row.suite, row.case]) for row in rows]
