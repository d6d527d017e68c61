"""Makes the table of the measures beside time, and keeps the readings of the undecided ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from abreast.model.causes import MeasureRow, ReadingRow
from abreast.model.enums import Clock, Verdict
from abreast.model.findings import Comparison, Judgement, Measured
from abreast.model.keys import Pair
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow
from abreast.stats.measures import sizes_of
from abreast.store.causes import replace_rows
from abreast.store.continuing import Earlier
from abreast.store.run import Run

_UNREAD = "it could not be read here"


def write_measures(
    run: Run,
    comparison: Sequence[ComparisonRow],
    found: Mapping[Pair, Comparison],
    earlier: Earlier | None,
) -> None:
    rows, readings = list[MeasureRow](), list[ReadingRow]()
    for timed in (row for row in comparison if row.verdict is not Verdict.FAILED):
        columns = timed.shared_columns() | {"baseline": timed.baseline, "target": timed.target}
        columns |= {"clock": Clock.WALL}
        new = found[timed.pair].measures if timed.pair in found else ()
        if not run.catalog.benchmark(timed).memory_only:
            new = tuple(filter(_has_values, new))
        elif timed.pair in found and not new:
            new = (Measured(Measure.PEAK_MEMORY, (), Judgement(Verdict.INCONCLUSIVE, 0)),)
        threshold = run.catalog.threshold_without_floor(timed)
        own = {each.measure: _row(each, threshold, columns) for each in new}
        readings += (row for each in new for row in _readings(each, columns))
        if earlier:
            kept = earlier.readings.get(timed.pair, ())
            readings += (replace(row, run=run.name) for row in kept if row.measure not in own)
            before = earlier.measures.get(timed.pair, ())
            own = {row.measure: replace(row, run=run.name) for row in before} | own
        rows += own.values()
    pairs = {row.pair for row in comparison}
    replace_rows(run.folder, MeasureRow, pairs, rows)
    replace_rows(run.folder, ReadingRow, pairs, readings)


def _has_values(measured: Measured) -> bool:
    is_idle = measured.measure is Measure.QUERIES and not any(map(any, measured.readings))
    return bool(measured.readings) and not is_idle


def _row(measured: Measured, threshold: float, columns: dict[str, Any]) -> MeasureRow:
    measure, readings, found = measured.measure, measured.readings, measured.judgement
    row = MeasureRow(**columns, measure=measure, verdict=found.verdict, note=found.note)
    if not readings:
        return replace(row, note=found.note or _UNREAD)
    return replace(row, **sizes_of(measure, readings, found, threshold)._asdict())


def _readings(measured: Measured, columns: dict[str, Any]) -> Iterator[ReadingRow]:
    for before, after in () if measured.judgement.verdict.is_decided else measured.readings:
        yield ReadingRow(
            **columns, measure=measured.measure, baseline_value=before, target_value=after
        )
