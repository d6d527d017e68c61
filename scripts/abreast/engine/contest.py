"""One case in the paired stage: the turns that it has had, and what they add up to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median

from abreast.engine.schedule import Schedule
from abreast.engine.warm_up import WAIT_SECONDS
from abreast.model.enums import Clock, Verdict
from abreast.model.findings import Comparison, Judgement, Turn, log_ratio, log_ratios
from abreast.model.suites import Case
from abreast.stats.verdict import MIN_ROUNDS, judge, typical

# A round with fewer calls could not meet a stall that comes once in ten.
_PAIRS_FOR_SAME = 10


@dataclass
class _Rounds:
    typical: list[float] = field(default_factory=list)
    total: list[float] = field(default_factory=list)
    stalls: list[float] = field(default_factory=list)  # total less typical, in the longer rounds
    baseline: list[Turn] = field(default_factory=list)
    judgement: Judgement = field(default_factory=lambda: Judgement(Verdict.INCONCLUSIVE, 0))
    obstacle: str | None = None  # why it can have no more rounds


class Contest:
    def __init__(
        self,
        case: Case,
        threads: int,
        targets: Sequence[str],
        threshold: float,
        clock: Clock = Clock.WALL,
        cost: float = 0,
    ) -> None:
        self.case = case
        self.threads = threads
        self.threshold = threshold
        self.schedules: dict[str, Schedule] = {}  # by set
        self.rounds = 0
        self._clock = clock
        self._fixed_cost, self._pair_cost = cost, 0.0
        self._targets = {target: _Rounds() for target in targets}
        self._slow_starts: list[bool] = []

    @property
    def undecided(self) -> list[str]:
        return [
            name
            for name, rounds in self._targets.items()
            if rounds.judgement.verdict == Verdict.INCONCLUSIVE and not rounds.obstacle
        ]

    @property
    def waits(self) -> bool:
        """Waiting is costly, so it goes on only while most rounds show a slow start."""
        return not self._slow_starts or fmean(self._slow_starts) > 0.5

    @property
    def pairs(self) -> int:
        """Of its next visit. Long calls get few, until a round could end in `same`."""
        decided = self._targets.keys() - self.undecided
        pairs = min(
            (s.pairs for name, s in self.schedules.items() if name not in decided), default=0
        )
        if pairs >= _PAIRS_FOR_SAME or self.rounds < MIN_ROUNDS - 1:
            return pairs
        return _PAIRS_FOR_SAME if self._looks_same else pairs

    @property
    def _looks_same(self) -> bool:
        ratios = (self._targets[name].judgement.ratio or 1 for name in self.undecided)
        return any(abs(ratio - 1) <= self.threshold for ratio in ratios)

    @property
    def cost(self) -> float:
        """The seconds that its next visit is expected to take."""
        return self._fixed_cost + self._pair_cost * self.pairs

    def cost_until(self, rounds: int) -> float:
        """The same for all its visits up to that round, with the longer one that `same` needs."""
        more_pairs = max(0, _PAIRS_FOR_SAME - self.pairs) * self._looks_same
        return self.cost * (rounds - self.rounds) + self._pair_cost * more_pairs

    def took(self, seconds: float, in_turns: float) -> None:
        self._fixed_cost, self._pair_cost = seconds - in_turns, in_turns / self.pairs

    def saw_start(self, *, slow: bool) -> None:
        self._slow_starts.append(slow)

    def withdraw(self, targets: Sequence[str]) -> None:
        for target in targets:
            del self._targets[target]
            self.schedules.pop(target, None)

    def give_up(self, target: str, obstacle: str) -> None:
        self._targets[target].obstacle = obstacle

    def add_round(
        self, baseline: Sequence[Turn], targets: Mapping[str, Sequence[Turn]], comparisons: int
    ) -> None:
        if any(self._clock not in turns[0].seconds for turns in (baseline, *targets.values())):
            self._clock = Clock.WALL
        clock = self._clock
        long_enough = self.pairs >= _PAIRS_FOR_SAME
        self.rounds += 1
        for target, turns in targets.items():
            rounds = self._targets[target]
            rounds.typical.append(typical(log_ratios(baseline, turns, clock)))
            rounds.total.append(log_ratio(_overall(baseline, clock), _overall(turns, clock)))
            rounds.baseline += baseline
            if long_enough:
                rounds.stalls.append(rounds.total[-1] - rounds.typical[-1])
            rounds.judgement = judge(
                rounds.typical,
                rounds.total,
                self.threshold,
                comparisons,
                median(rounds.stalls or [0]),
            )

    def comparisons(self) -> list[Comparison]:
        found = []
        waited = self.waits and len(self._slow_starts) >= MIN_ROUNDS
        for target, rounds in self._targets.items():
            judgement, seconds = rounds.judgement, None
            if judgement.by_total:
                seconds = _overall(rounds.baseline, self._clock)
            elif rounds.baseline:
                seconds = median(turn.seconds[self._clock] for turn in rounds.baseline)
            notes = (
                judgement.verdict == Verdict.INCONCLUSIVE and _why_undecided(rounds),
                judgement.note,
                waited and f"slow at first, so each round waited {WAIT_SECONDS} s before timing",
            )
            judgement = replace(judgement, note="; ".join(n for n in notes if n) or None)
            found.append(
                Comparison(target, self.case.name, self.threads, self._clock, seconds, judgement)
            )
        return found


def _why_undecided(rounds: _Rounds) -> str:
    count, least = rounds.judgement.rounds, rounds.judgement.detectable
    if rounds.obstacle:
        return rounds.obstacle
    if not count:
        return "the budget had no room for a round, so no change could have been detected"
    reach = f"a change of {math.ceil(100 * least)}%" if least else "no change"
    return f"the budget ran out after round {count}; {reach} could have been detected"


def _overall(turns: Sequence[Turn], clock: str) -> float:
    return fmean([turn.overall[clock] for turn in turns])
