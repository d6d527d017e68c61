"""Answers "is it safe?" in one line, and says what an undecided case does and does not show."""

import math
from collections.abc import Sequence
from statistics import geometric_mean

from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.system import formatting

POSSIBLY_SLOWER, NOT_SLOWER = "possibly slower", "not slower"
_LEAST_FOR_A_MEAN = 3


def worst_case(row: ComparisonRow) -> float:
    return row.high or math.inf


def standing(row: ComparisonRow) -> str:
    """Return the verdict, or for an undecided case how much slower it could be."""
    if row.verdict is not Verdict.INCONCLUSIVE:
        return str(row.verdict)
    if not row.possibly_slower:
        return NOT_SLOWER
    return f"up to {formatting.change(row.high)}" if row.high else "unknown"


def leaning(row: ComparisonRow) -> str | None:
    """Explain an undecided case whose own interval looks like a verdict."""
    if row.verdict is not Verdict.INCONCLUSIVE or not (row.ratio and row.low and row.high):
        return None
    if abs(row.ratio - 1) <= row.threshold or row.low <= 1 <= row.high:
        return None
    return f"probably {'slower' if row.ratio > 1 else 'faster'}, but a verdict needs more rounds"


def headline(rows: Sequence[ComparisonRow]) -> tuple[str, ComparisonRow | None]:
    """Say what is slower, or else how much slower anything could be. `{}` is the row's name."""
    if not (timed := [row for row in rows if row.ratio]):
        return "Nothing was compared.", None
    failed = sum(row.verdict is Verdict.FAILED for row in rows)
    safety, worst = _safety(timed)
    sentences = (safety, failed and f"{formatting.count(failed, 'case')} failed.", _means(timed))
    return " ".join(each for each in sentences if each), worst


def _safety(timed: Sequence[ComparisonRow]) -> tuple[str, ComparisonRow | None]:
    if slower := [row for row in timed if row.verdict is Verdict.SLOWER]:
        worst = max(slower, key=lambda row: row.ratio or 1)
        size = formatting.change(worst.ratio or 1) + ("" if worst.paired else ", unpaired")
        said = (
            f"{len(slower):,} cases are slower. The worst is" if slower[1:] else "1 case is slower:"
        )
        return f"{said} {{}}, {size}.", worst
    unsure = [row for row in timed if row.possibly_slower]
    said = (
        f"No case is known to be slower, but {len(unsure):,} may be."
        if unsure
        else "No case is slower."
    )
    if blind := sum(not row.high for row in unsure):
        said += f" Nothing bounds {formatting.count(blind, 'case')} without an interval."
    if not (above := [row for row in timed if row.high and row.high > 1]):
        return said, None
    worst, among = max(above, key=worst_case), "Of the others, at" if blind else "At"
    return f"{said} {among} worst {{}} is {formatting.change(worst_case(worst))}.", worst


def _means(timed: Sequence[ComparisonRow]) -> str:
    """Give the geometric mean of one target's ratios, if there are several, all with intervals."""
    if len({row.target for row in timed}) > 1 or len(timed) < _LEAST_FOR_A_MEAN:
        return ""
    ratios = [row.ratio for row in timed if row.ratio and row.high]
    whole = len(ratios) == len(timed)
    return f"The geometric mean is {formatting.change(geometric_mean(ratios))}." if whole else ""
