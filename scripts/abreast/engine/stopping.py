"""Gives more rounds to the cases that they are likely to decide, in the time left."""

import math
from collections.abc import Callable, Sequence

from abreast.engine.costs import Costs
from abreast.engine.evidence import Evidence
from abreast.engine.visit import VisitPlan
from abreast.model.findings import LEAST_SECONDS
from abreast.stats.verdict import rounds_for_change, rounds_needed, standard_error

# The default budget is for a job, and grows by up to `_SLOW_MACHINE` times where rounds are costly.
_SECONDS_A_JOB, _SECONDS_A_COMPARISON, _SLOW_MACHINE = 20, 3, 3
# By default a case gets at most these. It matters more to know of one that looks slower.
_MOST_ROUNDS, _MOST_IF_ROUGH, _MOST_IF_SLOWER = 20, 24, 32
# One that would fail a gate as unbounded gets these, whatever they cost.
_MOST_IF_UNBOUNDED = 40
_ROUNDS_KEPT_FREE = 2  # of a given budget, for each such case
# Starting workers for this last part of the cases is most of the cost, so they get fewer rounds.
_LAST_PART, _MOST_IF_LAST = 0.1, 12
# Fewer rounds say too little about their own noise to give a case up.
_LEAST_TO_GIVE_UP = 8
_WIDE_SCATTER = 3  # the sd of a case's rounds, in thresholds


def longest_default(comparisons: int) -> float:
    """Return the most seconds that the default budget gives a job, beyond its assured rounds."""
    return _SLOW_MACHINE * (_SECONDS_A_JOB + _SECONDS_A_COMPARISON * comparisons)


def assured_rounds(comparisons: float) -> int:
    """Return the rounds that the default budget gives a case, however long its calls are."""
    return rounds_for_change(comparisons) + 2


def job_share(budget: float, spent: Sequence[float], cases: int, cases_to_come: int) -> float:
    """Return a job's part of what finished jobs have left. `cases_to_come` includes its `cases`."""
    return max(0, budget - sum(spent)) * cases / cases_to_come


def may_be_slower(case: Evidence) -> bool:
    return any(
        (case.judgement(name).high or math.inf) > 1 + case.task.threshold for name in case.open
    )


def _looks_slower(case: Evidence) -> bool:
    return any((case.judgement(name).ratio or 1) > 1 + case.task.threshold for name in case.open)


def _is_owed_more(case: Evidence) -> bool:
    return bool(case.unbounded) and case.rounds - case.earlier_rounds < _MOST_IF_UNBOUNDED


class StoppingRule:
    def __init__(
        self,
        cases: Sequence[Evidence],
        comparisons: int,
        budget: float | None,
        costs: Costs,
        clock: Callable[[], float],
    ) -> None:
        """`comparisons` is the number in the whole run, and `budget` is None for the default."""
        self._cases, self._costs, self._clock = cases, costs, clock
        self._here = sum(len(case.task.targets) for case in cases)
        self._in_run, self._budget, self._began = max(comparisons, self._here), budget, clock()
        self._default = longest_default(self._here) / _SLOW_MACHINE
        self._undecided, self._kept_free = self._here, 0.0

    def comparisons(self, case: Evidence) -> float:
        """Return the number among which this case now shares the chance of a false alarm.

        A decided case can raise none any more, so its part goes to the others of its job. None goes
        to one whose rounds scatter widely: it often has two speeds, which a t test judges worst.
        """
        if (case.round_noise or 0) > _WIDE_SCATTER * case.task.threshold:
            return self._in_run
        return max(1, self._undecided) * self._in_run / self._here

    @property
    def seconds_left(self) -> float:
        return (self._budget if self._budget is not None else self._default) - (
            self._clock() - self._began
        )

    def before_round(self) -> None:
        """Count what is undecided, and give up what is not worth another round."""
        self._undecided = sum(len(case.undecided) for case in self._cases)
        cases = [case for case in self._cases if case.open]
        wanted = self._costs.of_rounds(dict.fromkeys(cases, _MOST_ROUNDS))
        self._default = max(self._default, min(wanted, longest_default(self._here)))
        if self._budget is not None:
            unbounded = [case for case in cases if case.unbounded and case.schedules]
            self._kept_free = self._costs.of_rounds(dict.fromkeys(unbounded, _ROUNDS_KEPT_FREE))
        usual = _MOST_IF_LAST if len(cases) <= _LAST_PART * len(self._cases) else _MOST_ROUNDS
        # The others leave as they are decided, so a case may in the end have the lanes to itself.
        for case in (c for c in cases if c.rounds - c.earlier_rounds >= _LEAST_TO_GIVE_UP):
            most = 2 * case.earlier_rounds + (_MOST_IF_SLOWER if _looks_slower(case) else usual)
            if self._budget is not None:
                each = max(self._costs.of_rounds({case: 1}), LEAST_SECONDS)
                most = case.rounds + int(self.seconds_left / each)
            spared = case.unbounded if self._budget is not None or _is_owed_more(case) else ()
            for name in (name for name in case.open if name not in spared):
                # Such a ratio tells little, so it is worth more rounds even without a verdict.
                rough = standard_error(case.judgement(name)) > case.task.threshold
                if (rough and case.rounds < _MOST_IF_ROUGH) or (
                    most > case.rounds and self._rounds_needed(case, name) <= most
                ):
                    continue
                if self._budget is None or most > case.rounds:
                    self._stop(
                        case, name, f"more than {case.rounds} rounds were unlikely to settle it"
                    )

    def allows(self, case: Evidence, plan: VisitPlan, *, starting: bool) -> bool:
        """Say whether a visit fits. `starting` if workers would have to be started for it."""
        new_rounds = case.rounds - case.earlier_rounds
        if self._budget is None and (
            new_rounds < assured_rounds(self._in_run) or _is_owed_more(case)
        ):
            return True
        seconds = self._costs.of_visit(case, plan) + starting * self._costs.start_seconds
        seconds += 0 if case.unbounded else self._kept_free
        # Some verdicts are worth more than one round of every case. So beside cases that have
        # begun, another begins only if all of them can get the rounds that they need.
        if not case.schedules:
            needed = rounds_for_change(self._in_run) + 1
            begun = {
                c: needed - c.rounds
                for c in self._cases
                if c.schedules and c.open and c.rounds < needed
            }
            seconds += self._costs.of_rounds(begun | {case: needed}) if begun else 0
        return seconds < self.seconds_left

    def forecast(self) -> float:
        """Estimate the seconds until no case is open."""
        rounds = {
            case: max(
                1,
                min(
                    2 * case.earlier_rounds + _MOST_ROUNDS,
                    max(self._rounds_needed(case, n) for n in case.open),
                )
                - case.rounds,
            )
            for case in self._cases
            if case.open
        }
        seconds = self._costs.of_rounds(rounds)
        if self._budget is not None:
            return max(0, min(seconds, self.seconds_left))
        least = assured_rounds(self._in_run)
        owed = {case: n for case in rounds if (n := least + case.earlier_rounds - case.rounds) > 0}
        left = longest_default(self._here) - (self._clock() - self._began)
        return min(seconds, max(left, self._costs.of_rounds(owed)))

    def finish(self) -> None:
        """Say of each case that is still open that the budget ran out."""
        for case in self._cases:
            for name in case.open:
                if count := case.judgement(name).rounds:
                    self._stop(case, name, f"the budget ran out after round {count}")
                else:
                    self._stop(case, name, "the budget had no room for a round")

    def _rounds_needed(self, case: Evidence, target: str) -> int:
        return rounds_needed(case.judgement(target), case.task.threshold, self.comparisons(case))

    def _stop(self, case: Evidence, target: str, why: str) -> None:
        least = case.judgement(target).detectable
        reach = f"a change of {math.ceil(100 * least)}%" if least else "no change"
        case.stop(target, f"{why}; {reach} could have been detected")
