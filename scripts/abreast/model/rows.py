"""The rows of the summary and the comparison. docs/results.md explains each column."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

from abreast.model.doubts import Doubt, is_unbounded
from abreast.model.enums import Clock, Stage, Status, Verdict
from abreast.model.keys import CaseKey, Pair, SampleKey
from abreast.model.suites import Case


@dataclass(frozen=True, kw_only=True)
class Row:
    """The columns that every table of a run has."""

    run: str
    suite: str
    benchmark: str
    case: str
    device: str
    threads: int
    params: str
    machine: str | None = None
    clock: Clock = Clock.WALL

    @classmethod
    def of(cls, run: str, key: CaseKey, case: Case, **columns: Any) -> Self:
        params = json.dumps(case.params, sort_keys=True)
        return cls(run=run, benchmark=case.benchmark, params=params, **key._asdict(), **columns)

    def shared_columns(self) -> dict[str, Any]:
        """Return what a row of another table about the same case starts with."""
        return {each.name: getattr(self, each.name) for each in fields(Row)}

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.suite, self.case, self.device, self.threads)


@dataclass(frozen=True, kw_only=True)
class SummaryRow(Row):
    set: str
    status: Status
    stage: Stage = Stage.ALONE
    runtime: str | None = None
    error: str | None = None
    n: int = 0
    median: float | None = None
    trimmed_mean: float | None = None
    min: float | None = None
    q1: float | None = None
    q3: float | None = None
    first_call_seconds: float | None = None
    peak_bytes: int | None = None
    allocations: int | None = None

    @property
    def samples(self) -> SampleKey:
        return SampleKey(self.key, self.set, self.stage, self.clock)


@dataclass(frozen=True, kw_only=True)
class ComparisonRow(Row):
    baseline: str
    target: str
    threshold: float
    verdict: Verdict
    paired: bool = False
    baseline_seconds: float | None = None
    target_seconds: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    rounds: int = 0
    note: str | None = None
    doubt: Doubt | None = None  # one that fails the gate
    cores: int | None = None  # that each side got, if `threads: auto` gave it several

    def __post_init__(self) -> None:
        """Derive `unbounded` from the interval, so that no maker of a row can leave it out."""
        if self.doubt in (None, Doubt.UNBOUNDED):
            unbounded = is_unbounded(self.verdict, self.ratio, self.high, self.threshold)
            object.__setattr__(self, "doubt", Doubt.UNBOUNDED if unbounded else None)

    @property
    def pair(self) -> Pair:
        return self.key, self.target

    @property
    def possibly_slower(self) -> bool:
        """Whether it is inconclusive, with no interval or one that reaches above the threshold."""
        return self.verdict is Verdict.INCONCLUSIVE and (self.high or math.inf) > 1 + self.threshold


def leading(summary: Iterable[SummaryRow]) -> list[SummaryRow]:
    """Return one row for each case in each set: that on `wall`, unless an import lacks it."""
    first: dict[tuple[CaseKey, str], SummaryRow] = {}
    for row in summary:
        first.setdefault((row.key, row.set), row)
    return list(first.values())
