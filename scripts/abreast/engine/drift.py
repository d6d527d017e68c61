"""Finds out whether a case's time moves with the number of calls, as when its data grows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from abreast.engine.turns import Turns

_LEAST_TURNS, _LEAST_VISITS = 6, 3
# Caches and allocators that settle make many cases a little faster.
_UP, _DOWN = math.log(1.2), math.log(1.5)
_GROWN = 2.5  # more than the machine's own speed moves by


def drift_of(visits: Sequence[Turns]) -> float | None:
    """Return the time of a visit's last turns against its first, if most visits show a drift."""
    thirds = (np.array_split(each.per_call(), 3) for each in visits if len(each) >= _LEAST_TURNS)
    steps = [math.log(np.median(last) / np.median(first)) for first, _, last in thirds]
    if len(steps) < _LEAST_VISITS:
        return None
    low, middle, high = np.quantile(steps, [0.25, 0.5, 0.75])
    drifts = (middle > _UP and low > _UP / 2) or (middle < -_DOWN and high < -_DOWN / 2)
    return math.exp(middle) if drifts else None


def growth(early: Mapping[str, Turns], late: Mapping[str, Turns]) -> dict[str, float]:
    """Return by how much a wait has slowed each set's calls, where that is beyond doubt."""
    factors = {n: float(late[n].per_call().min() / np.median(early[n].per_call())) for n in early}
    return {name: factor for name, factor in factors.items() if factor > _GROWN}
