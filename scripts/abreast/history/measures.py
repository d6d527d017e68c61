"""What the history takes from one run's measures beside time."""

from collections.abc import Iterator
from typing import Any

from abreast.model.causes import MeasureRow
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.store.causes import read_by_pair
from abreast.store.run import Run


class Measures:
    def __init__(self, run: Run) -> None:
        self._rows = read_by_pair(run.folder, MeasureRow)
        self._of_baseline = {key: own for (key, _), own in self._rows.items()}
        self._baseline = run.config.baseline
        self._is_alone = not run.config.targets and run.table("measures").exists()

    def of(self, side: SummaryRow, timed: ComparisonRow | None) -> Iterator[dict[str, Any]]:
        """Yield the columns of each measure beside time that the run has of this side."""
        if self._is_alone:
            once = {
                Measure.PEAK_MEMORY: side.peak_bytes,
                Measure.FIRST_CALL: side.first_call_seconds,
            }
            yield from (_valued(*each) for each in once.items() if each[1] is not None)
        elif side.set == self._baseline:
            rows = self._of_baseline.get(side.key, ())
            yield from (
                _valued(r.measure, r.baseline_value) for r in rows if r.baseline_value is not None
            )
        for row in self._rows.get((side.key, side.set), ()):
            if row.baseline_value is not None and row.target_value is not None:
                pad, before = row.measure.padding(), row.baseline_value
                ratio = (row.target_value + pad) / (before + pad)
                is_news = not (timed and row.follows_from(timed))
                verdict = {"verdict": row.verdict if is_news else None}
                interval = dict.fromkeys(("change", "low", "high"), ratio)
                yield _valued(row.measure, row.target_value) | verdict | interval


def _valued(measure: Measure, value: Any) -> dict[str, Any]:
    return {"measure": measure, "value": value, "seconds": value + measure.padding()}
