"""How the paired stage's time is shared: between its jobs, and between a job's cases."""

import math
from collections.abc import Callable, Sequence

from abreast.engine.contest import Contest
from abreast.stats.verdict import rounds_for_change

# The default budget of a job. The fixed part pays for starting processes.
_SECONDS_A_JOB = 20
_SECONDS_A_COMPARISON = 3
_MOST_VISITS = 4  # of one case in one round


def default_seconds(comparisons: int) -> float:
    """Of one job, with that many comparisons."""
    return _SECONDS_A_JOB + _SECONDS_A_COMPARISON * comparisons


def assured_rounds(comparisons: int) -> int:
    """However long the calls are, the default leaves room for the rounds that a verdict needs."""
    return rounds_for_change(comparisons) + 2


def job_share(budget: float, spent: Sequence[float], cases: int, cases_to_come: int) -> float:
    """A job's part of what finished jobs have left. `cases_to_come` includes its own `cases`."""
    return max(0, budget - sum(spent)) * cases / cases_to_come


class Budget:
    def __init__(
        self,
        seconds: float | None,
        contests: Sequence[Contest],
        comparisons: int,
        clock: Callable[[], float],
    ) -> None:
        """`comparisons` is the number in the whole run."""
        self._needed = rounds_for_change(comparisons)
        self._assured = assured_rounds(comparisons) if seconds is None else 0
        if seconds is None:
            seconds = default_seconds(sum(len(contest.undecided) for contest in contests))
        self._clock = clock
        self._deadline = clock() + seconds
        self.start_seconds = 0.0  # what starting a round's workers last took

    def allows(self, contest: Contest, everyone: Sequence[Contest], *, starting: bool) -> bool:
        """Whether a visit fits. `starting` if workers would have to be started for it."""
        if contest.rounds < self._assured:
            return True
        cost = contest.cost + starting * self.start_seconds
        # Some verdicts are worth more than one round of every case. So beside cases that have
        # begun, another begins only if all of them can get the rounds that they need.
        begun = (c for c in everyone if 0 < c.rounds < self._needed and c.undecided)
        if not contest.rounds and (short := list(begun)):
            cost = sum(each.cost_until(self._needed) for each in (contest, *short))
            cost += self.start_seconds * self._needed
        return self._clock() + cost < self._deadline

    def visits(self, pending: Sequence[Contest]) -> int:
        """How often a round visits each case: more than once where starting is most of its cost.

        A visit's own luck, with its turns and its memory, adds about twice the variance that a
        process's does. This number then gives the least variance for the time.
        """
        if not all(contest.rounds for contest in pending):
            return 1
        once = sum(contest.cost for contest in pending)
        return min(_MOST_VISITS, max(1, round(math.sqrt(2 * self.start_seconds / once))))
