"""What else differs between two sides of a case, beside time."""

from abreast.model.findings import Outcome
from abreast.system import formatting

_MORE = 1.5  # times as many allocations, or bytes of them
_LEAST_BYTES = 4_000_000


def allocations_moved(baseline: Outcome, target: Outcome) -> str | None:
    """Word a change in what a call allocates. Only Julia counts that, in the place of a peak."""
    if baseline.allocations is None or target.allocations is None:
        return None
    said, sizes = [], [side.peak_bytes or 0 for side in (baseline, target)]
    less, more = sorted((baseline.allocations, target.allocations))
    if more > less * _MORE:
        said.append(f"allocations {baseline.allocations:,} → {target.allocations:,}")
    if max(sizes) > min(sizes) * _MORE + _LEAST_BYTES:
        said.append(f"allocated {' → '.join(map(formatting.size, sizes))}")
    return "; ".join(said) or None
