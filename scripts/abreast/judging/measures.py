"""Chooses the measures beside time that have something to show, and words them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from abreast.judging.gate import Gate
from abreast.model.causes import MeasureRow
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow

POSSIBLY_WORSE = "possibly worse"
OF_MEASURES = (Verdict.WORSE, POSSIBLY_WORSE, Verdict.BETTER)  # their sections


@dataclass(frozen=True)
class Shown:
    timed: ComparisonRow
    row: MeasureRow

    @property
    def section(self) -> str | None:
        if self.row.follows_from(self.timed):
            return None
        if self.row.looks_worse(self.timed.threshold):
            return POSSIBLY_WORSE
        return self.row.verdict if self.row.verdict.is_change else None

    @property
    def values(self) -> str:
        before, after = self.row.baseline_value, self.row.target_value
        return "" if before is None or after is None else self.row.measure.values(before, after)

    @property
    def what(self) -> str:
        return f"{self.row.measure.label} {self.values}".strip()

    @property
    def change(self) -> str:
        return self.row.measure.change(self.row.ratio, self.row.low, self.row.high)

    @property
    def size(self) -> float:
        """How far it has moved, on a scale that all measures share."""
        pad, values = self.row.measure.padding(), (self.row.baseline_value, self.row.target_value)
        return abs(math.log(((values[1] or 0) + pad) / ((values[0] or 0) + pad)))


def measures_to_show(comparison: Sequence[ComparisonRow], gate: Gate) -> dict[str, list[Shown]]:
    """Return them by section, with the largest changes first."""
    found = (Shown(timed, row) for timed in comparison for row in gate.measures.get(timed.pair, ()))
    ranked = sorted((each for each in found if each.section), key=lambda each: -each.size)
    return {word: [each for each in ranked if each.section == word] for word in OF_MEASURES}
