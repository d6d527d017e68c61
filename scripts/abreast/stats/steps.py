"""Finds the lasting steps in a series of times or ratios. docs/method.md gives the reasoning."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
LASTING = 3  # runs
_WINDOW = 20  # runs on each side, at most
# The short sides find a level that did not last for a whole window.
_SIDES = np.array([(_WINDOW, _WINDOW), (_WINDOW, 6), (6, _WINDOW), (_WINDOW, 3), (3, _WINDOW)])
_MOST_P, _P_OF_A_SERIES = 0.001, 0.05
_ODD_DEVIATIONS = 3
_MAD_TO_DEVIATION = 1.4826


class Step(NamedTuple):
    before: range  # places in the series: the runs on the old level that it was measured from
    after: range
    ratio: float


def find_steps(values: Array, days: Array, floor: float) -> list[Step]:
    """`days` tells which values are of one day."""
    if len(values) < 2 * LASTING:
        return []
    logs = np.log(values)
    least = (math.log1p(floor), math.log1p(-floor))
    if np.ptp(logs) <= least[0]:
        return []
    kept = np.flatnonzero(~_odd(logs, least[0] / 2))
    cuts = _cuts(logs[kept], least[0])
    # Several runs of one odd day would pass for a level that lasted.
    for first, end in pairwise([0, *cuts, len(kept)]) if cuts else ():
        if np.array_equal(np.flatnonzero(days[kept] == days[kept[first]]), np.arange(first, end)):
            kept = kept[days[kept] != days[kept[first]]]
            return [_within(s, kept) for s in find_steps(values[kept], days[kept], floor)]
    steps = []
    for start, cut, end in sliding_window_view([0, *cuts, len(kept)], 3) if cuts else ():
        before, after = range(max(start, cut - _WINDOW), cut), range(cut, min(end, cut + _WINDOW))
        level = float(np.median(logs[kept[after]]))
        shift = level - float(np.median(logs[kept[before]]))
        if shift > least[0] or shift < least[1]:
            before, after, ratio = _within(Step(before, after, math.exp(shift)), kept)
            # Beside a step a running median is at the edge of its level, and may call too much odd.
            while before.stop < after.start and abs(logs[after.start - 1] - level) < abs(shift) / 4:
                after = range(after.start - 1, after.stop)
            steps.append(Step(before, after, ratio))
    return steps


def _within(step: Step, places: Array) -> Step:
    before, after = (range(places[s[0]], places[s[-1]] + 1) for s in (step.before, step.after))
    return Step(before, after, step.ratio)


def _odd(logs: Array, least: float) -> Array:
    """Hampel's filter. A running median follows a level that lasts, and no shorter one."""
    middle = np.sort(sliding_window_view(logs, 2 * LASTING - 1))[:, LASTING - 1]
    # From each run to the next, so that steps do not count as noise.
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(np.diff(logs))) / math.sqrt(2)
    distance = np.abs(logs - np.pad(middle, LASTING - 1, "edge"))
    odd: Array = distance > max(least, _ODD_DEVIATIONS * deviation)
    return odd


def _cuts(logs: Array, least: float) -> list[int]:
    """Cut where a t test between the two sides is surest, and go on in both parts."""
    critical = _critical(min(_MOST_P, _P_OF_A_SERIES / len(logs)))

    def cut(start: int, end: int) -> Iterator[int]:
        if end - start >= 2 * LASTING and (place := _surest(logs[start:end], least, critical)):
            yield from (*cut(start, start + place), start + place, *cut(start + place, end))

    return list(cut(0, len(logs)))


def _surest(logs: Array, least: float, critical: Array) -> int | None:
    logs = logs - logs[0]
    sums, squares = (np.concatenate([[0], np.cumsum(each)]) for each in (logs, logs**2))
    places = np.arange(LASTING, len(logs) - LASTING + 1)
    left, right = np.minimum(places, _SIDES[:, :1]), np.minimum(len(logs) - places, _SIDES[:, 1:])
    before = (sums[places] - sums[places - left]) / left
    after = (sums[places + right] - sums[places]) / right
    scatter = squares[places + right] - squares[places - left] - left * before**2 - right * after**2
    freedom, shift = left + right - 2, np.abs(after - before)
    error = np.sqrt(np.maximum(scatter, 1e-10) / freedom * (1 / left + 1 / right))
    sureness = np.where(shift > least, shift / error / critical[freedom], 0).max(axis=0)
    return int(places[sureness.argmax()]) if sureness.max() > 1 else None


@cache
def _critical(p: float) -> Array:
    """Student's two-sided critical values, by degrees of freedom."""
    from scipy.special import stdtrit

    return np.array(stdtrit(np.arange(2 * _WINDOW), 1 - p / 2))
