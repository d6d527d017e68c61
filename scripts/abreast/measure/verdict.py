"""From one number a round to a verdict. docs/method.md gives the reasoning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtr, stdtrit

from abreast.measure.records import Judgement

MIN_ROUNDS = 4
MAX_ROUNDS = 20
# The chance that a run of identical sets holds any `slower` or `faster`.
FALSE_ALARMS = 0.05
# Each comparison has this many chances to raise one: two statistics, after each round.
_LOOKS = 2 * (MAX_ROUNDS - MIN_ROUNDS + 1)
# Evidence this weak proves nothing, but is enough to withhold a verdict.
_DOUBT = 0.1


@dataclass(frozen=True)
class Estimate:
    ratio: float
    low: float
    high: float
    p: float  # of a t test against a ratio of 1

    def direction(self, threshold: float) -> str:
        if abs(self.ratio - 1) <= threshold:
            return "same"
        return "slower" if self.ratio > 1 else "faster"


def estimate(log_ratios: Sequence[float]) -> Estimate:
    """The geometric mean of two or more rounds, with its 95% interval."""
    mean, freedom = fmean(log_ratios), len(log_ratios) - 1
    error = max(stdev(log_ratios) / math.sqrt(len(log_ratios)), 1e-12)
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin), p)


def rounds_for_change(comparisons: int) -> int:
    """The fewest rounds that can show a change.

    Some work runs at one of two speeds for a process's whole life. Then the target alone is in
    the slow one in up to a quarter of all rounds, and a streak of those fools a t test.
    """
    return max(MIN_ROUNDS, math.ceil(math.log(4 * comparisons / FALSE_ALARMS, 4)))


def judge(
    typical: Sequence[float], total: Sequence[float], threshold: float, comparisons: int
) -> Judgement:
    """Each round gives the median log ratio of its pairs, and the log ratio of all time spent.

    `comparisons` is the number in the whole run. Inconclusive means that more rounds could help.
    """
    rounds = len(typical)
    if rounds < 2:
        return Judgement("inconclusive", rounds, math.exp(typical[0]) if rounds else None)
    calls, overall = estimate(typical), estimate(total)
    disagree = (
        overall.p < _DOUBT
        and overall.direction(threshold) not in ("same", calls.direction(threshold))
        and abs(overall.ratio - calls.ratio) > threshold / 2
    )
    note = None
    if disagree:
        note = (
            f"a typical call moved by {calls.ratio - 1:+.0%} but total time by "
            f"{overall.ratio - 1:+.0%}: some calls stall, as in garbage collection"
        )
    shown = overall if disagree else calls
    verdict = shown.direction(threshold)
    if verdict == "same":
        sure = rounds >= MIN_ROUNDS and 1 - threshold <= shown.low and shown.high <= 1 + threshold
    else:
        strict = FALSE_ALARMS / (comparisons * _LOOKS)
        sure = rounds >= rounds_for_change(comparisons) and shown.p < strict
    if not sure:
        return Judgement("inconclusive", rounds, calls.ratio, calls.low, calls.high, note=note)
    return Judgement(verdict, rounds, shown.ratio, shown.low, shown.high, disagree, note)
