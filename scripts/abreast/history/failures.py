"""The cases that are failing now. They have no times, and so would never show as a change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abreast.history.ledger import Ledger
from abreast.history.series import Series, current
from abreast.model.measures import Measure


@dataclass(frozen=True)
class Failure:
    series: Series
    place: int  # in the series: the first of the runs that have all failed
    run: str  # that run's name

    @property
    def runs(self) -> int:
        return len(self.series.runs) - self.place

    @property
    def error(self) -> str:
        return self.series.cell("error", -1) or ""


def find_failures(ledger: Ledger, series: Sequence[Series]) -> list[Failure]:
    """List the cases that failed when they were last tried, the newest failure first."""
    failures = []
    for each in current(ledger, series):
        if each.name.measure is Measure.TIME and np.isnan(each.seconds[-1]):
            place = int(np.flatnonzero(np.isfinite(each.seconds)).max(initial=-1)) + 1
            failures.append(Failure(each, place, ledger.entries[each.runs[place]].name))
    return sorted(failures, key=lambda failure: -failure.series.runs[failure.place])
