"""The stopping rule: which cases get another round. docs/method.md gives the reasoning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from abreast.model.findings import LEAST_SECONDS
from abreast.stats.verdict import rounds_for_change

K = TypeVar("K")
_SECONDS_A_JOB, _SECONDS_A_COMPARISON = 60, 9  # by default
# What a case is worth by default. One that could fail a gate is worth twice that.
_ROUNDS = 20
_ROUNDS_IF_ROUGH = 24  # after which two speeds a quarter apart leave a standard error of about 3%
_KEPT_FREE = 2  # further rounds of a case that is unbounded or may become so, kept from others
# Fewer rounds say too little about their own noise to give a case up.
_LEAST_TO_GIVE_UP = 8
_WIDE_SCATTER = 3


@dataclass(frozen=True)
class Forecast:
    """What the evidence says of an undecided case, and what more of it would cost."""

    unbounded: bool
    looks_slower: bool
    rough: bool  # whether its ratio tells so little that rounds are worth having without a verdict
    rounds: int
    earlier: int  # of those rounds, the ones of an earlier run
    needed: int  # the rounds in all that are likely to decide it
    seconds: float  # of its visits in one round
    visit_seconds: float  # of its next visit alone, which may have to probe for a slow start

    def seconds_for(self, rounds: int) -> float:
        """Return the time of that many rounds. Before the first it is a guess, and gets room."""
        seconds = max(self.visit_seconds, self.seconds) + (rounds - 1) * self.seconds
        return seconds * (1 if self.rounds else 2) if rounds else 0


@dataclass(frozen=True)
class Allowance:
    """What a job has left to spend, and what a round costs beside its visits."""

    seconds: float
    is_given: bool  # by the user, and so never to be exceeded
    comparisons: int  # in the whole run
    start_seconds: float
    lanes: int


@dataclass(frozen=True)
class NextRound(Generic[K]):
    visits: dict[K, bool]  # in order, each with whether it is made even if the time has run out
    hopeless: list[K]
    seconds: float  # until no case is open, roughly


def default_seconds(comparisons: int) -> float:
    """Return the default budget of a job, beyond its assured rounds."""
    return _SECONDS_A_JOB + _SECONDS_A_COMPARISON * comparisons


def assured_rounds(comparisons: float) -> int:
    """Return the rounds that the default budget gives a case, however long its calls are."""
    return rounds_for_change(comparisons) + 2


def alarm_sharers(comparisons: int, undecided: float, scatter: float) -> float:
    """Return the number among which a case now shares the chance of a false alarm.

    A decided case can raise none any more, so its part goes to the `undecided` share of its job.
    None goes to one whose rounds' sd, the `scatter`, is many thresholds: it often has two speeds,
    which a t test judges worst.
    """
    return comparisons if scatter > _WIDE_SCATTER else comparisons * undecided


def job_share(budget: float, spent: Sequence[float], cases: int, cases_to_come: int) -> float:
    """Return a job's part of what finished jobs have left. `cases_to_come` includes its `cases`."""
    return max(0, budget - sum(spent)) * cases / cases_to_come


def next_round(cases: Mapping[K, Forecast], left: Allowance) -> NextRound[K]:
    """Choose the next round's cases: the most urgent ones, as many as can be seen through.

    Some verdicts are worth more than one round of every case. So a case is visited only if there
    is time for the rounds that it lacks, beside those that the more urgent ones lack.
    """
    visits, hopeless = dict[K, bool](), list[K]()
    promised, owed, likely = _Work(left), _Work(left), _Work(left)
    least = rounds_for_change(left.comparisons) + 1
    for key, case in sorted(cases.items(), key=lambda item: _urgency(item[1])):
        assured = _assured(case, left)
        if not assured and _is_hopeless(case, left):
            hopeless.append(key)
            continue
        lacking = max(1 + _KEPT_FREE * (case.unbounded or case.rough), least - case.rounds)
        is_first = not visits and left.start_seconds + case.visit_seconds < left.seconds
        if assured or is_first or promised.seconds_with(case, lacking) < left.seconds:
            visits[key] = assured > 0
            promised.add(case, lacking)
            owed.add(case, assured)
        likely.add(case, max(1, min(case.needed, _horizon(case)) - case.rounds))
    seconds = min(likely.seconds, max(left.seconds, owed.seconds)) if visits else 0
    return NextRound(visits, hopeless, seconds)


def _urgency(case: Forecast) -> tuple[bool, bool, bool]:
    return not case.rounds, not case.unbounded, not (case.looks_slower or case.rough)


def _horizon(case: Forecast) -> int:
    """Return the rounds in all that the case is worth by default."""
    return _ROUNDS * (2 if case.unbounded or case.looks_slower else 1) + 2 * case.earlier


def _assured(case: Forecast, left: Allowance) -> int:
    """Return the rounds that the default budget still owes the case, or 1 while it is unbounded."""
    new = case.rounds - case.earlier
    owed = max(assured_rounds(left.comparisons) - new, case.unbounded and new < 2 * _ROUNDS)
    return 0 if left.is_given else int(owed)


def _is_hopeless(case: Forecast, left: Allowance) -> bool:
    """Say whether the case is unlikely to be decided in the rounds that it could get."""
    if case.rounds - case.earlier < _LEAST_TO_GIVE_UP:
        return False
    if case.rough and case.rounds < _ROUNDS_IF_ROUGH:
        return False
    if not left.is_given:
        return case.needed > _horizon(case)
    # The others leave as they are decided, so a case may in the end have the lanes to itself.
    each = max((case.seconds + left.start_seconds) / left.lanes, LEAST_SECONDS)
    return not case.unbounded and 1 <= left.seconds / each < case.needed - case.rounds


class _Work:
    """The time that further rounds of some cases take, which share their workers' starts."""

    def __init__(self, left: Allowance) -> None:
        self._left, self._visits, self._rounds = left, 0.0, 0
        self.seconds = 0.0

    def seconds_with(self, case: Forecast, rounds: int) -> float:
        starts = max(self._rounds, rounds) * self._left.start_seconds
        return (self._visits + case.seconds_for(rounds) + starts) / self._left.lanes

    def add(self, case: Forecast, rounds: int) -> None:
        self.seconds = self.seconds_with(case, rounds)
        self._visits += case.seconds_for(rounds)
        self._rounds = max(self._rounds, rounds)
