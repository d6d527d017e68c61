"""The turns that one worker has taken in a ring, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abreast.model.enums import Clock
from abreast.model.findings import LEAST_SECONDS, Turn

Floats = NDArray[np.float64]
_WEIGHTS = 10  # the copies of the ratio of a step of average length
_COLUMNS = ("started_at", "elapsed", "own")


@dataclass(frozen=True)
class Turns:
    """A turn is made of blocks of calls. The last block is its sample, and the others warm up."""

    blocks: tuple[int, ...]
    started_at: Floats
    elapsed: Floats  # untimed work and all
    own: Floats  # the part of that which no other process took
    spent: dict[str, Floats]  # by clock: a row for each turn, and a column for each block
    overlapped: bool = False  # whether each ran at once with the other sets', and not between them
    in_step: bool = False  # whether turns are a script's steps, each alike only to the other sets'

    def __len__(self) -> int:
        return len(self.elapsed)

    def after(self, count: int) -> "Turns":
        spent = {clock: each[count:] for clock, each in self.spent.items()}
        columns = {name: getattr(self, name)[count:] for name in _COLUMNS}
        return replace(self, spent=spent, **columns)

    def followed_by(self, later: "Turns") -> "Turns":
        columns: dict[str, Any] = {
            n: np.concatenate([getattr(self, n), getattr(later, n)]) for n in _COLUMNS
        }
        spent = {c: np.concatenate([each, later.spent[c]]) for c, each in self.spent.items()}
        return replace(self, spent=spent, **columns)

    @property
    def calls(self) -> int:
        return len(self) * sum(self.blocks)

    def per_call(self, clock: str = Clock.WALL, block: int = -1) -> Floats:
        return np.maximum(self.spent[clock][:, block] / self.blocks[block], LEAST_SECONDS)

    def overall(self, clock: str) -> Floats:
        """Return the time per call with the warming calls, so that a stall cannot hide in them."""
        seconds: Floats = self.spent[clock].sum(axis=1) * self.own / sum(self.blocks)
        return seconds

    def one_by_one(self) -> Iterator[Turn]:
        clocks = list(self.spent)
        timed, overall = (
            np.transpose(list(map(f, clocks))).tolist() for f in (self.per_call, self.overall)
        )
        for at, elapsed, *times in zip(
            self.started_at.tolist(), self.elapsed.tolist(), timed, overall, strict=True
        ):
            seconds, totals = (dict(zip(clocks, each, strict=True)) for each in times)
            yield Turn(at, self.blocks[-1], seconds, totals, elapsed, at_once=self.overlapped)


def log_ratios(baseline: Turns, target: Turns, clock: str = Clock.WALL) -> Floats:
    """Return the log ratio of every two turns that were neighbours, whichever came first.

    Each turn is in two pairs, one on each side, so a steady drift costs both sets the same.
    """
    one, other = np.log(baseline.per_call(clock)), np.log(target.per_call(clock))
    if baseline.overlapped:
        return other - one
    if baseline.in_step:  # where a long step counts for more than a short one
        seconds = np.exp(np.minimum(one, other))
        return np.repeat(other - one, np.ceil(_WEIGHTS * seconds / seconds.mean()).astype(int))
    target_first = target.started_at[0] < baseline.started_at[0]
    across = other[1:] - one[:-1] if target_first else other[:-1] - one[1:]
    return np.concatenate([other - one, across])
