"""Judges the measures beside time, with the statistics of a call's time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import geometric_mean
from typing import NamedTuple

from abreast.model.enums import Verdict
from abreast.model.findings import Judgement
from abreast.model.measures import Measure, Reading, threshold_of_measures
from abreast.stats.verdict import FOR_CALLS, FOR_MEASURES, judge

_WORDS = {Verdict.SLOWER: Verdict.WORSE, Verdict.FASTER: Verdict.BETTER}
_TO_SETTLE, _SETTLED = 2, 0.05  # readings, and how far the log ratio of each may lie from nothing
_IF_RANDOM = 7  # readings of counts that vary, beyond which their order is no chance
_TESTED = 3  # of the measures. Queries are counted, and have no noise to test against.


class Sizes(NamedTuple):
    baseline_value: float
    target_value: float
    ratio: float | None
    low: float | None
    high: float | None


def sharers(comparisons: float) -> float:
    """Return the number of comparisons of time at which a test is as strict as a measure's."""
    return comparisons * _TESTED * FOR_CALLS / FOR_MEASURES


def judge_measure(
    measure: Measure, readings: Sequence[Reading], threshold: float, comparisons: float
) -> Judgement:
    """Judge the padded values. `threshold` and `comparisons` are those of the case's time."""
    pad = measure.padding(threshold)
    ratios = [math.log((each.target + pad) / (each.baseline + pad)) for each in readings]
    found = judge(ratios, ratios, threshold_of_measures(threshold), sharers(comparisons))
    if measure is Measure.QUERIES:
        return replace(found, verdict=_verdict_on_counts(readings, threshold), note=None)
    if _has_settled(measure, ratios):
        return replace(found, verdict=Verdict.SAME, note=None)
    return replace(found, verdict=_WORDS.get(found.verdict, found.verdict), note=None)


def _verdict_on_counts(readings: Sequence[Reading], threshold: float) -> Verdict:
    """Call the queries changed if every count of one side is far above every one of the other."""
    if len(readings) < _TO_SETTLE:
        return Verdict.INCONCLUSIVE
    before, after = zip(*readings, strict=True)
    for verdict, fewer, more in ((Verdict.WORSE, before, after), (Verdict.BETTER, after, before)):
        if Measure.QUERIES.is_past(max(fewer), min(more), threshold):
            is_exact = len(set(readings)) == 1
            return verdict if is_exact or readings[_IF_RANDOM:] else Verdict.INCONCLUSIVE
    return Verdict.SAME


def _has_settled(measure: Measure, ratios: Sequence[float]) -> bool:
    """Say whether memory is plainly the same. Unlike time, it hardly varies between processes."""
    # What calls retain is already a mean of many, and takes a second to read if it is not nothing.
    least = {Measure.RETAINED_MEMORY: 1, Measure.PEAK_MEMORY: _TO_SETTLE}.get(measure, math.inf)
    return len(ratios) >= least and max(map(abs, ratios)) < _SETTLED


def sizes_of(
    measure: Measure, readings: Sequence[Reading], found: Judgement, threshold: float
) -> Sizes:
    """Take the padding out of a judgement."""
    pad = measure.padding(threshold)
    padded = geometric_mean(each.baseline + pad for each in readings)

    def unpadded(ratio: float) -> float:
        value = max(0, padded * ratio - pad)
        return value if measure is Measure.FIRST_CALL else round(value)

    baseline = unpadded(1)
    ratio, low, high = (
        unpadded(each) / baseline if each and baseline else None
        for each in (found.ratio, found.low, found.high)
    )
    return Sizes(baseline, unpadded(found.ratio or 1), ratio, low, high)
