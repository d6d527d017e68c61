"""What else differs between two sides of a case, beside time."""

import math
from collections.abc import Sequence

from abreast.model.findings import Outcome, Part
from abreast.system import formatting

_MORE = 1.5  # times as many allocations, or bytes of them
_LEAST_BYTES = 4_000_000


def outputs_differ(baseline: Sequence[Part], target: Sequence[Part]) -> str | None:
    if not baseline or not target:
        return None
    if [part.shape for part in baseline] != [part.shape for part in target]:
        return "the outputs differ in shape"
    return None if all(map(_agree, baseline, target)) else "the outputs differ"


def _agree(one: Part, other: Part) -> bool:
    finite = [abs(n) for n in (*one.numbers, *other.numbers) if math.isfinite(n)]
    # Relative to the largest, since a mean near zero has no right digits.
    allowed = max(one.tolerance, other.tolerance) * max(finite, default=0)
    return all(
        a == b or abs(a - b) <= allowed or (math.isnan(a) and math.isnan(b))
        for a, b in zip(one.numbers, other.numbers, strict=True)
    )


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
