"""What else differs between two sides of a case, beside time."""

import math
from collections.abc import Sequence

from abreast.model.findings import Outcome, Part

# Below these, the resident size of a process moves by itself.
_MEMORY_FACTOR = 1.5
_MEMORY_BYTES = 4_000_000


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


def memory_moved(baseline: Outcome, target: Outcome) -> str | None:
    if baseline.peak_bytes is None or target.peak_bytes is None:
        return None
    less, more = sorted((baseline.peak_bytes, target.peak_bytes))
    if more < less * _MEMORY_FACTOR or more - less < _MEMORY_BYTES:
        return None
    return f"peak memory {_megabytes(baseline, target)}"


def allocations_moved(baseline: Outcome, target: Outcome) -> str | None:
    if baseline.allocations is None or target.allocations is None:
        return None
    less, more = sorted((baseline.allocations, target.allocations))
    if more <= less * _MEMORY_FACTOR:
        return None
    return f"allocations {baseline.allocations:,} → {target.allocations:,}"


def memory_note(baseline: Outcome, target: Outcome) -> str:
    """Word the result of a benchmark whose peak memory is all that it asks for."""
    if baseline.peak_bytes is None or target.peak_bytes is None:
        return "only its peak memory is compared, which cannot be measured here"
    return f"only its peak memory is compared: {_megabytes(baseline, target)}"


def _megabytes(*sides: Outcome) -> str:
    return " → ".join(f"{(side.peak_bytes or 0) / 1e6:.1f}" for side in sides) + " MB"
