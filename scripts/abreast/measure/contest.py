"""One case in the paired stage: the turns that it has had, and what they add up to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median

from abreast.measure.records import Comparison, Judgement, Turn
from abreast.measure.schedule import Schedule
from abreast.measure.verdict import judge
from abreast.plan.suites import Case

_LEAST_SECONDS = 1e-10  # a device's clock can read zero


@dataclass
class _Rounds:
    typical: list[float] = field(default_factory=list)
    total: list[float] = field(default_factory=list)
    baseline: list[Turn] = field(default_factory=list)
    judgement: Judgement = field(default_factory=lambda: Judgement("inconclusive", 0))


class Contest:
    def __init__(
        self, case: Case, threads: int, targets: Sequence[str], threshold: float, clock: str
    ) -> None:
        self.case = case
        self.threads = threads
        self.schedule: Schedule | None = None
        self._threshold = threshold
        self._clock = clock
        self._targets = {target: _Rounds() for target in targets}

    @property
    def undecided(self) -> list[str]:
        return [name for name, r in self._targets.items() if r.judgement.verdict == "inconclusive"]

    def withdraw(self, targets: Sequence[str]) -> None:
        for target in targets:
            del self._targets[target]

    def add_round(
        self, baseline: Sequence[Turn], targets: Mapping[str, Sequence[Turn]], comparisons: int
    ) -> None:
        if any(self._clock not in turns[0].seconds for turns in (baseline, *targets.values())):
            self._clock = "wall"
        clock = self._clock
        for target, turns in targets.items():
            rounds = self._targets[target]
            pairs = zip(baseline, turns, strict=True)
            rounds.typical.append(
                median(_log(b.seconds[clock], t.seconds[clock]) for b, t in pairs)
            )
            rounds.total.append(_log(_overall(baseline, clock), _overall(turns, clock)))
            rounds.baseline += baseline
            rounds.judgement = judge(rounds.typical, rounds.total, self._threshold, comparisons)

    def comparisons(self, why_stopped: str) -> list[Comparison]:
        found = []
        for target, rounds in self._targets.items():
            judgement, seconds = rounds.judgement, None
            if judgement.by_total:
                seconds = _overall(rounds.baseline, self._clock)
            elif rounds.baseline:
                seconds = median(turn.seconds[self._clock] for turn in rounds.baseline)
            if judgement.verdict == "inconclusive":
                when = f"after round {judgement.rounds}" if judgement.rounds else "before any round"
                notes = (f"{why_stopped} {when}", judgement.note)
                judgement = replace(judgement, note="; ".join(filter(None, notes)))
            found.append(
                Comparison(target, self.case.name, self.threads, self._clock, seconds, judgement)
            )
        return found


def _log(baseline: float, target: float) -> float:
    return math.log(max(target, _LEAST_SECONDS) / max(baseline, _LEAST_SECONDS))


def _overall(turns: Sequence[Turn], clock: str) -> float:
    return fmean(turn.overall[clock] for turn in turns)
