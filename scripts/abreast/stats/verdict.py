"""From two numbers a round to a verdict. docs/method.md gives the reasoning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from abreast.model.doubts import highest_pass
from abreast.model.enums import Verdict
from abreast.model.findings import Judgement

MIN_ROUNDS = 4
# No process's luck explains a change of this many times, so fewer rounds can show it.
_HUGE, _ROUNDS_IF_HUGE = 4, 3
# The chance that a run of identical sets holds any `slower`, `faster`, `worse` or `better`.
FALSE_ALARMS = 0.05
# The parts of that which go to the typical call, to total time, and to the other measures.
FOR_CALLS, _FOR_TOTAL, FOR_MEASURES = 0.7, 0.2, 0.1
_LOOKS, _LATE_ROUND = 8, 12
# `same` needs total time, which is noisier than a median, within this many thresholds.
_TOTAL_LEEWAY = 3
_TRIMMED_PART = 5  # of a case's totals, one in this many is left out at each end
_WILD = 4  # times as far from the others as the next round is
_NEVER = 100_000  # rounds


@dataclass(frozen=True)
class Estimate:
    """A mean of log ratios."""

    mean: float
    error: float  # standard
    rounds: int

    @property
    def ratio(self) -> float:
        return math.exp(self.mean)

    @property
    def sd(self) -> float:
        return self.error * math.sqrt(self.rounds)

    @property
    def interval(self) -> tuple[float, float]:
        margin = _interval_t(self.rounds) * self.error
        return math.exp(self.mean - margin), math.exp(self.mean + margin)

    def within(self, threshold: float) -> bool:
        low, high = self.interval
        return 1 - threshold <= low and high <= 1 + threshold

    def direction(self, threshold: float) -> Verdict:
        if abs(self.ratio - 1) <= threshold:
            return Verdict.SAME
        return Verdict.SLOWER if self.mean > 0 else Verdict.FASTER


def typical(log_ratios: ArrayLike) -> float:
    """Return the mean of the middle third.

    A median is as deaf to a few stalls, but jumps about when the values fall in two heaps.
    """
    ordered = np.sort(log_ratios)
    cut = len(ordered) // 3
    return float(ordered[cut : len(ordered) - cut].mean())


def estimate(log_ratios: Sequence[float]) -> Estimate:
    rounds, mean = len(log_ratios), fmean(log_ratios)
    variance = sum((each - mean) ** 2 for each in log_ratios) / (rounds - 1)
    return Estimate(mean, max(math.sqrt(variance / rounds), 1e-12), rounds)


def trimmed_estimate(log_ratios: Sequence[float]) -> Estimate:
    """Return the trimmed mean, with Tukey and McLaughlin's error, and the rounds that it keeps.

    A case's own stalls come round after round. Those of the machine hit a few rounds, and hard.
    """
    ordered, cut = sorted(log_ratios), len(log_ratios) // _TRIMMED_PART
    kept = ordered[cut : len(ordered) - cut]
    clipped = estimate([*[kept[0]] * cut, *kept, *[kept[-1]] * cut])
    squares = clipped.sd**2 * (clipped.rounds - 1)
    return Estimate(fmean(kept), math.sqrt(squares / len(kept) / (len(kept) - 1)), len(kept))


@cache
def _interval_t(rounds: int) -> float:
    """Return the interval's width in standard errors.

    A case tends to stop when its rounds agree by luck, and Student's 95% interval then holds
    the truth too seldom. The 97% one, after stopping, holds it 95 times in 100."""
    return float(stdtrit(rounds - 1, 1 - 0.03 / 2))


@lru_cache(10_000)
def critical_t(rounds: int, chance: float) -> float:
    """Return what t must exceed, so that with no change it ever does with at most this chance.

    Looks at a growing sample overlap, so that all of them cost less than `_LOOKS` separate ones,
    provided that late ones get ever less. tests/test_verdicts.py checks that by simulation.
    """
    level = chance / _LOOKS * min(1, (_LATE_ROUND / rounds) ** 2)
    return -float(stdtrit(rounds - 1, level / 2))


def rounds_for_change(comparisons: float) -> int:
    """Return the fewest rounds that can show a change.

    Some work runs at one of two speeds for a process's whole life. Then the target alone is in
    the slow one in up to a quarter of all rounds, and a streak of those fools a t test.
    """
    return max(MIN_ROUNDS, math.ceil(math.log(4 * comparisons / FALSE_ALARMS, 4)))


def judge(
    medians: Sequence[float],
    totals: Sequence[float],
    threshold: float,
    comparisons: float,
    stalls: float | None = 0,
) -> Judgement:
    """Judge by each round's `typical` log ratio, and its log ratio of all time spent.

    The chance of a false alarm is shared among `comparisons`. `stalls` is how far the second
    usually lies from the first in rounds long enough to meet a stall, or None without such rounds.
    """
    found = _judge(medians, totals, threshold, comparisons, stalls)
    if found.verdict.is_decided or (wild := _wild_round(medians)) is None:
        return found
    calls, overall = ([*each[:wild], *each[wild + 1 :]] for each in (medians, totals))
    without = _judge(calls, overall, threshold, comparisons, stalls)
    if without.verdict is not Verdict.SAME:
        return found
    note = f"one round is left out, in which the ratio was {math.exp(medians[wild]):.2g}"
    return replace(without, rounds=found.rounds, note=note)


def _wild_round(medians: Sequence[float]) -> int | None:
    """Return the place of a round that lies far from all others, if those are enough to tell.

    A stall of the machine can last a whole visit. Forty more rounds would not outweigh that one.
    """
    if len(medians) <= 2 * MIN_ROUNDS:
        return None
    distances = abs(np.array(medians) - np.median(medians))
    second, first = np.sort(distances)[-2:]
    return int(distances.argmax()) if first > max(math.log(2), _WILD * second) else None


def _judge(
    medians: Sequence[float],
    totals: Sequence[float],
    threshold: float,
    comparisons: float,
    stalls: float | None,
) -> Judgement:
    rounds = len(medians)
    if rounds < 2:
        return Judgement(Verdict.INCONCLUSIVE, rounds, math.exp(medians[0]) if rounds else None)
    calls, overall, plain_total = estimate(medians), trimmed_estimate(totals), estimate(totals)
    total_high = min(overall.interval[1], plain_total.interval[1])
    # Only stalls can part total time from the typical call, so they must show by themselves.
    excess = trimmed_estimate([total - call for call, total in zip(medians, totals, strict=True)])
    disagree = (
        abs(overall.mean) > 2 * overall.error  # no proof, but enough to withhold a verdict
        and overall.direction(threshold) not in (Verdict.SAME, calls.direction(threshold))
        and abs(excess.mean) > max(threshold / 2, 2 * excess.error)
    )
    note = None
    if disagree:
        note = (
            f"a typical call moved by {calls.ratio - 1:+z.0%} but total time by "
            f"{overall.ratio - 1:+.0%}: some calls stall, as in garbage collection"
        )
    shown = overall if disagree else calls
    verdict = shown.direction(threshold)
    critical = math.inf
    huge = min(map(abs, medians)) > math.log(_HUGE) and abs(calls.mean) > math.log(_HUGE)
    if rounds >= (_ROUNDS_IF_HUGE if huge else rounds_for_change(comparisons)):
        share = _FOR_TOTAL if disagree else FOR_CALLS
        critical = critical_t(rounds, share * FALSE_ALARMS / comparisons)
    may_stall = verdict is not Verdict.SLOWER and total_high > highest_pass(threshold)
    if verdict != Verdict.SAME:
        # Total time has heavy tails, so neither a few rounds nor the processes' luck may carry it.
        tests = (plain_total, overall, excess) if disagree else (calls,)
        sure = all(abs(each.mean) > critical * each.error for each in tests) and not may_stall
    elif sure := rounds >= MIN_ROUNDS and calls.within(threshold):
        sure = any(each.within(_TOTAL_LEEWAY * threshold) for each in (overall, plain_total))
        sure = sure and not may_stall and stalls is not None and abs(stalls) <= threshold
        note = None if sure else "typical calls agree, but total time may not: some calls stall"
    if sure:
        return Judgement(verdict, rounds, shown.ratio, *shown.interval, disagree, note)
    # The gate reads this interval, so it must not end below a slowdown in total time.
    shown = overall if disagree and overall.mean > calls.mean else calls
    low, high = shown.interval
    high = max(high, total_high) if total_high > highest_pass(threshold) else high
    return Judgement(Verdict.INCONCLUSIVE, rounds, shown.ratio, low, high, shown is overall, note)


def standard_error(found: Judgement) -> float:
    """Return that of the log ratio, which is infinite where there is no interval."""
    if not (found.ratio and found.low):
        return math.inf
    return math.log(found.ratio / found.low) / _interval_t(found.rounds)


def rounds_needed(found: Judgement, threshold: float, comparisons: float) -> int:
    """Estimate how many rounds in all would decide a case, if the next ones are a little kinder."""
    if found.rounds < MIN_ROUNDS or not (found.ratio and found.high):
        return MIN_ROUNDS + 1
    size, error = abs(math.log(found.ratio)), standard_error(found)
    limit, chance = math.log1p(threshold), FOR_CALLS * FALSE_ALARMS / comparisons
    # The truth may lie a standard error to either side.
    rounds = max(found.rounds + 1, MIN_ROUNDS)
    while rounds < _NEVER:
        later = error * math.sqrt(found.rounds / rounds)
        if max(0, size - error) + _interval_t(rounds) * later <= limit:
            break
        if size + error > max(limit, critical_t(rounds, chance) * later):
            break
        rounds += 1 + rounds // 10
    return rounds
