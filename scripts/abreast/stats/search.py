"""Finds where a slowdown came, along a line of points that can be compared in pairs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from abreast.model.enums import Verdict
from abreast.model.findings import Judgement

# Compares two points in fresh rounds, given the log ratio that matters and the steps left.
# Its answer has no ratio if a point cannot be used.
Trial = Callable[[int, int, float, int], Judgement]
# A step counts if it is this part of the whole log ratio, and at least that.
_LEAST_PART, _LEAST_SIZE = 1 / 6, 0.015
_MOST_BROKEN = 24  # points that are tried in one gap, before it is given as a range
_ATTEMPTS = 2


@dataclass(frozen=True)
class Step:
    """Two points with none between them that can be used, and their fresh comparison."""

    before: int
    after: int
    found: Judgement


def size_of(found: Judgement) -> float:
    return math.log(found.ratio or 1)


def least_step(size: float) -> float:
    return max(_LEAST_PART * size, _LEAST_SIZE)


def find_slowdowns(last: int, size: float, trial: Trial) -> list[Step]:
    """Return the steps between the points 0 and `last`, whose log ratio is `size`.

    The half with the larger share is searched first. If what is found there leaves much
    unexplained, the other half is measured too. That finds a second step, and undoes a wrong turn.
    """
    least, broken = least_step(size), set[int]()

    def within(low: int, high: int, size: float) -> list[Step]:
        steps_left = math.ceil(math.log2(high - low))
        for middle in (each for each in _middles(low, high) if each not in broken):
            if (first_half := trial(low, middle, max(least, size / 3), steps_left)).ratio:
                break
            broken.add(middle)
        else:
            found = trial(low, high, least, 0)
            return [Step(low, high, found)] if found.verdict is Verdict.SLOWER else []
        share, larger, smaller = size_of(first_half), (low, middle), (middle, high)
        if share < size / 2:
            share, larger, smaller = size - share, smaller, larger
        share = size if size - share < least else share  # the rest is noise
        steps = within(*larger, share) if share > least else []
        if (rest := size - sum(size_of(step.found) for step in steps)) > least:
            found = trial(*smaller, max(least, rest / 2), steps_left)
            if found.verdict is not Verdict.SAME and size_of(found) > least:
                steps += within(*smaller, size_of(found))
        return sorted(steps, key=lambda step: step.before)

    return next(filter(None, (within(0, last, size) for _ in range(_ATTEMPTS))), [])


def _middles(low: int, high: int) -> Iterator[int]:
    """Yield the points between, from the middle out, and in strides, since broken ones cluster."""
    middle = (low + high) // 2
    strides = (middle + side * 2**n for n in range((high - low).bit_length()) for side in (1, -1))
    nearest = sorted(range(low + 1, high), key=lambda point: abs(point - middle))
    points = [each for each in dict.fromkeys([middle, *strides, *nearest]) if low < each < high]
    yield from points[:_MOST_BROKEN]
