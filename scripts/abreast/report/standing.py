"""Says what an undecided case does and does not show."""

from abreast.model.doubts import Doubt
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.system import formatting

POSSIBLY_SLOWER, NOT_SLOWER = "possibly slower", "not slower"


def standing(row: ComparisonRow) -> str:
    """Return the verdict, or for an undecided case how much slower it could be."""
    if row.doubt in (Doubt.LOST, Doubt.LAZY):
        return str(row.doubt)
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
