"""Turns a profiler's times into shares of a call, and says which of their differences are real."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtrit

from abreast.model.profiles import Entry
from abreast.stats.verdict import estimate

# The overhead was measured on a tiny function, and may really be this many times that.
_FACTORS = np.linspace(0.5, 2.5, 81)
_LEAST_SHARE, _DEEPEST = 0.0005, 40  # of a stack that is followed
_WRONG = 0.02  # the chance, at one look, that anything unchanged is taken to have grown


def interval_of(steps: Sequence[float]) -> tuple[float | None, float | None]:
    """Return the 95% interval of the mean of the rounds' differences."""
    if len(steps) < 2:
        return None, None
    found = estimate(steps)
    margin = float(stdtrit(len(steps) - 1, 0.975)) * found.error
    return found.mean - margin, found.mean + margin


def is_clear(steps: Sequence[float], tests: int) -> bool:
    """Say whether the rounds' differences lie above nothing, as one of that many tests."""
    found = estimate(steps)
    return found.mean > float(stdtrit(len(steps) - 1, 1 - _WRONG / tests)) * found.error


def shares_without_overhead(entries: Sequence[Entry], seconds: float) -> list[float]:
    """Return each entry's share of a call that takes that long without a profiler.

    Overhead grows with the number of calls, so it would make a busy little function look guilty.
    """
    own, overhead = (
        np.array([getattr(e, name) for e in entries]) for name in ("seconds", "overhead")
    )
    left = np.maximum(own - _FACTORS[:, None] * overhead, 0)
    best = left[np.argmin(abs(left.sum(axis=1) - seconds))]
    shares: list[float] = (best / (best.sum() or 1)).tolist()
    return shares


def stacks_of(
    entries: Sequence[Entry], shares: Sequence[float]
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Yield each chain of calls, with the share that its last function spends by itself there.

    cProfile knows only who called whom. So a function's time is divided among its callers in
    proportion, as gprof does, and recursion is folded into the outermost call. Its chains add up to
    its share, or a new wrapper in a recursion would seem to change all the functions below it.
    """
    whole = sum(each.seconds for each in entries)

    def below(stack: tuple[int, ...], part: float) -> Iterator[tuple[tuple[int, ...], float]]:
        yield stack, part
        for place, seconds in entries[stack[-1]].callees:
            if (
                place not in stack
                and part * seconds > _LEAST_SHARE * whole
                and len(stack) < _DEEPEST
            ):
                yield from below(
                    (*stack, place), part * seconds / max(seconds, entries[place].total)
                )

    called = {place for each in entries for place, _ in each.callees}
    roots = (place for place in range(len(entries)) if place not in called)
    chains = [each for root in roots for each in below((root,), 1)]
    parts = np.bincount([s[-1] for s, _ in chains], [part for _, part in chains], len(entries))
    yield from ((stack, shares[stack[-1]] * part / parts[stack[-1]]) for stack, part in chains)
    yield from (((place,), share) for place, share in enumerate(shares) if not parts[place])
