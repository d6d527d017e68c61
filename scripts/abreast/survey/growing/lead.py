"""One way to grow one call, which is tried at ever larger sizes while the sides draw apart."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from abreast.model.enums import Verdict
from abreast.model.growth import Trial
from abreast.survey.growing.site import Pair, Site
from abreast.worker.growing.recipe import MOST_BYTES, Recipe

# What a case must show, in times and in seconds or bytes more. The search asks for a little more.
TWICE, FLOOR, _FLOOR_BYTES, _MARGIN = 2, 0.005, 4_000_000, 1.12
_NOISE_SECONDS, _NOISE_BYTES = 0.001, 1_000_000
_APART, _FURTHER, _FAR_APART = 1.25, 1.08, 10
_ENOUGH_SECONDS, _MOST_SECONDS = 0.04, 0.7  # of a trial: for a case that is far apart, and for any
_STOP_AT, _LARGEST_STEP, _FINEST_STEP = 4, 32, 1.15


@dataclass(eq=False)
class Lead:
    site: Site
    recipe: Recipe
    first_times: int
    loops: bool  # whether it makes the changed lines run more often
    steps: float  # by how much more than in the plain test the target's exceed the baseline's
    glimpse: Pair = (Trial(), Trial())  # from the screening, where others may have disturbed it
    share: float = 0  # of its time, in the changed code
    ended: dict[int, Pair] = field(default_factory=dict)  # by size
    stopped: dict[int, Pair] = field(default_factory=dict)  # where a side ran out of time or memory
    ceiling: float = math.inf  # the least size that cannot be used

    def begin_at(self, times: int, glimpse: Pair, parts: Collection[str]) -> None:
        is_stopped = any(each.is_stopped for each in glimpse)
        self.first_times, self.glimpse = max(2, times // 8) if is_stopped else 2 * times, glimpse
        shares = (share for each in glimpse for key, share in each.shares.items() if key in parts)
        self.share = max(shares, default=0.5 * is_stopped)

    @property
    def last(self) -> Pair:
        return self.ended[max(self.ended)] if self.ended else self.glimpse

    def gap(self, *, either_way: bool) -> float:
        """Return how many times more time or memory the target takes, or less if `either_way`."""
        return max(_gap_of(pair, either_way) for pair in (self.last, *self._beyond.values()))

    @property
    def _beyond(self) -> dict[int, Pair]:
        return {n: pair for n, pair in self.stopped.items() if n > max(self.ended, default=0)}

    def follow(
        self, goal: float, known_gap: float, has_time: Callable[[], bool], *, either_way: bool
    ) -> None:
        """Grow it to trials of `goal` seconds, and on for as long as the sides draw apart.

        `known_gap` is how far apart other leads have left them, as one slower step would.
        """
        least = max(_APART, _FURTHER * known_gap)
        while has_time():
            self._grow_to(goal, has_time)
            gap = self.gap(either_way=either_way) if self.ended or self.stopped else 1
            is_enough = goal >= _ENOUGH_SECONDS and gap > _FAR_APART and self.best_size()
            if is_enough or goal >= _MOST_SECONDS or gap < least:
                return
            goal = min(4 * goal, _MOST_SECONDS)
            least = min(_FURTHER * gap, TWICE) if goal < 2 * _ENOUGH_SECONDS else _FURTHER * gap

    def best_size(self) -> int | None:
        """Return the size for a case: the largest that shows a change, or else one that stops."""
        sizes = (*sorted(self.ended)[-1:], *sorted(self._beyond))
        return next((n for n in sizes if verdict_of((self.stopped | self.ended)[n])), None)

    def _grow_to(self, goal: float, has_time: Callable[[], bool]) -> None:
        limit = _STOP_AT * goal + 2 * self.site.plain_seconds
        ceiling = self.ceiling
        while has_time() and (times := self._next_size(goal, ceiling)):
            old, new = pair = self.site.run(self.recipe, times, limit)
            raised = {old.raised, new.raised}
            if (old.died or new.died) not in ("", "too large", "stopped"):
                ceiling = self.ceiling = 0
            elif old.died or new.died or "RecursionError" in raised:
                ceiling = self.ceiling = times
            elif old.is_stopped or new.is_stopped or "MemoryError" in raised:
                ceiling, self.stopped[times] = times, pair
            elif len(raised) > 1:
                ceiling = self.ceiling = times
            else:
                self.ended[times] = pair

    def _next_size(self, goal: float, ceiling: float) -> int | None:
        if not self.ended:
            first = self.first_times if self.first_times < ceiling else max(2, int(ceiling) // 4)
            return first if first < ceiling else None
        times, pair = max(self.ended.items())
        more = (
            own.seconds - plain.seconds for own, plain in zip(pair, self.site.plain, strict=True)
        )
        cost = max(*more, pair[0].making_seconds / 2, 1e-6)
        room = 0.95 * MOST_BYTES / pair[0].input_bytes
        if cost > goal / 2 or min(room, ceiling / times) < _FINEST_STEP or ceiling <= times + 1:
            return None
        power = 2 if _gap_of(pair, either_way=True) > _APART else 1
        step = min(2 ** max(1, round(math.log2(goal / cost) / power)), _LARGEST_STEP, room)
        larger = max(times + 1, int(times * step))
        return larger if larger < ceiling else max(times + 1, int(math.sqrt(times * ceiling)))


def _gap_of(pair: Pair, either_way: bool) -> float:
    old, new = pair
    in_time = (new.seconds + _NOISE_SECONDS) / (old.seconds + _NOISE_SECONDS)
    return max(in_time, either_way / in_time, _in_memory(old, new, _NOISE_BYTES))


def _in_memory(old: Trial, new: Trial, padding: float) -> float:
    if old.peak_bytes is None or new.peak_bytes is None:
        return 1
    return (new.peak_bytes + padding) / (old.peak_bytes + padding)


def verdict_of(pair: Pair) -> Verdict | None:
    """Return the verdict that a case would probably get."""
    old, new = pair

    def is_past(less: Trial, more: Trial) -> bool:
        least = _MARGIN * max(TWICE * less.seconds, less.seconds + 2 * FLOOR)
        return more.seconds > least and not (less.is_stopped or less.raised == "MemoryError")

    if is_past(old, new):
        return Verdict.SLOWER
    if _in_memory(old, new, _FLOOR_BYTES) > TWICE * math.sqrt(_MARGIN):
        return Verdict.WORSE
    return Verdict.FASTER if is_past(new, old) else None
