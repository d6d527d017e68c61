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


class Sizes(NamedTuple):
    baseline_value: float
    target_value: float
    ratio: float | None
    low: float | None
    high: float | None


def sharers(comparisons: float) -> float:
    """Return the number of comparisons of time at which a test is as strict as a measure's."""
    return comparisons * (len(Measure) - 1) * FOR_CALLS / FOR_MEASURES


def judge_measure(
    measure: Measure, readings: Sequence[Reading], threshold: float, comparisons: float
) -> Judgement:
    """Judge the padded values. `threshold` and `comparisons` are those of the case's time."""
    pad = measure.padding(threshold)
    ratios = [math.log((each.target + pad) / (each.baseline + pad)) for each in readings]
    found = judge(ratios, ratios, threshold_of_measures(threshold), sharers(comparisons))
    return replace(found, verdict=_WORDS.get(found.verdict, found.verdict), note=None)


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
