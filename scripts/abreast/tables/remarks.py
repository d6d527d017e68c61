"""What else differs between two sides of a case, beside time."""

import math

from abreast.measure.records import Outcome, Output

# Below these, the resident size of a process moves by itself.
_MEMORY_FACTOR = 1.5
_MEMORY_BYTES = 4_000_000


def outputs_differ(baseline: Output | None, target: Output | None) -> str | None:
    if baseline is None or target is None:
        return None
    if baseline.shape != target.shape or len(baseline.numbers) != len(target.numbers):
        return "the outputs differ in shape"
    finite = [abs(n) for n in (*baseline.numbers, *target.numbers) if math.isfinite(n)]
    # Relative to the largest, since a mean near zero has no right digits.
    allowed = max(baseline.tolerance, target.tolerance) * max(finite, default=0)
    for a, b in zip(baseline.numbers, target.numbers, strict=True):
        if not (a == b or abs(a - b) <= allowed or (math.isnan(a) and math.isnan(b))):
            return "the outputs differ"
    return None


def memory_moved(baseline: Outcome, target: Outcome) -> str | None:
    if baseline.peak_bytes is None or target.peak_bytes is None:
        return None
    less, more = sorted((baseline.peak_bytes, target.peak_bytes))
    if more < less * _MEMORY_FACTOR or more - less < _MEMORY_BYTES:
        return None
    return f"peak memory {baseline.peak_bytes / 1e6:.1f} → {target.peak_bytes / 1e6:.1f} MB"
