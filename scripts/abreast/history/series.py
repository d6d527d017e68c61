"""Sorts the points into series: one measure of a case in a set, on one machine and device."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abreast.history.ledger import Ledger
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure, threshold_of_measures
from abreast.store.samples import Array, split


class SeriesKey(NamedTuple):
    suite: str
    case: str
    device: str
    threads: int
    machine: str
    set: str
    baseline: str | None  # if it is pinned
    measure: Measure = Measure.TIME

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.suite, self.case, self.device, self.threads)

    @property
    def of_all_sets(self) -> tuple[CaseKey, str, Measure]:
        return self.key, self.machine, self.measure


@dataclass(frozen=True)
class Series:
    """Each array has a value for each run that tried the case, or NaN."""

    name: SeriesKey
    rows: Array  # in the ledger's points
    runs: Array  # in the ledger's entries
    seconds: Array
    ratios: Array
    codes: Array  # equal where the benchmark's hash is
    points: pa.Table

    @cached_property
    def paired(self) -> bool:
        """Whether it follows the ratio. The baseline may fail on a day, or skip a case for good."""
        return bool(2 * np.isfinite(self.ratios).sum() >= max(1, np.isfinite(self.seconds).sum()))

    @property
    def baseline(self) -> str | None:
        """What its values are ratios to, if they are."""
        return self.name.baseline if self.paired else None

    @property
    def values(self) -> Array:
        return self.ratios if self.paired else self.seconds

    @cached_property
    def measured(self) -> Array:
        """The places that have a value."""
        return np.flatnonzero(np.isfinite(self.values))

    def floor(self, of_time: float) -> float:
        """Return the least step that counts."""
        return of_time if self.name.measure is Measure.TIME else threshold_of_measures(of_time)

    def cell(self, column: str, place: int) -> str:
        value: str = self.points[column][self.rows[place]].as_py()
        return value

    def place_of(self, run: int) -> int | None:
        place = int(np.searchsorted(self.runs, run))
        return place if place < len(self.runs) and self.runs[place] == run else None


def current(ledger: Ledger, series: Sequence[Series]) -> list[Series]:
    """Return the series that were tried on their machine's last day."""
    by_age = sorted(series, key=lambda each: each.runs[-1])
    newest = {each.name.machine: ledger.entries[each.runs[-1]].day for each in by_age}
    return [s for s in series if ledger.entries[s.runs[-1]].day == newest[s.name.machine]]


def series_of(ledger: Ledger) -> list[Series]:
    points = ledger.points
    if not len(points):
        return []
    runs = pc.index_in(points["run"], pa.array([e.name for e in ledger.entries])).to_numpy()
    hashes = points["benchmark_hash"]
    codes = pc.index_in(hashes, hashes.unique()).to_numpy()
    seconds, ratios = points["seconds"].to_numpy(), points["ratio"].to_numpy()
    names = list(SeriesKey._fields)
    numbered = points.select(names).append_column("row", pa.array(np.arange(len(points))))
    groups = numbered.group_by(names, use_threads=False).aggregate([("row", "list")])
    found = []
    for key, rows in zip(groups.select(names).to_pylist(), split(groups["row_list"]), strict=True):
        rows = rows[np.argsort(runs[rows])]
        name = SeriesKey(**key | {"measure": Measure(key["measure"])})
        found.append(
            Series(name, rows, runs[rows], seconds[rows], ratios[rows], codes[rows], points)
        )
    return sorted(
        found, key=lambda each: (*each.name[:6], each.name.baseline or "", each.name.measure)
    )
