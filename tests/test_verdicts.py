import math

import pytest
from scipy import stats

from abreast.measure.verdict import estimate, judge

JITTER = (0.002, -0.001, 0.0, 0.001, -0.002, 0.0015, -0.0015, 0.0)


def rounds(ratio, count=8, spread=1):
    return [math.log(ratio) + spread * jitter for jitter in JITTER[:count]]


def verdict(logs, comparisons=20):
    return judge(logs, logs, 0.03, comparisons).verdict


def test_the_interval_and_the_test_are_students():
    logs = [0.10, 0.13, 0.08, 0.11, 0.12]
    expected, found = stats.ttest_1samp(logs, 0), estimate(logs)
    assert found.p == pytest.approx(expected.pvalue)
    assert [found.low, found.high] == pytest.approx(
        [math.exp(end) for end in expected.confidence_interval()]
    )


@pytest.mark.parametrize(
    ("ratio", "expected"), [(1.1, "slower"), (0.9, "faster"), (1.0, "same"), (1.02, "same")]
)
def test_steady_rounds_are_judged_against_the_threshold(ratio, expected):
    assert verdict(rounds(ratio)) == expected


@pytest.mark.parametrize("ratio", [1.0, 2.0])
def test_three_rounds_decide_nothing(ratio):
    assert verdict(rounds(ratio, count=3)) == "inconclusive"


def test_noise_is_never_a_pass():
    assert verdict(rounds(1.0, spread=50)) == "inconclusive"


def test_a_larger_run_needs_more_evidence_for_a_change():
    logs = rounds(1.1, spread=20)
    assert (verdict(logs, comparisons=1), verdict(logs, comparisons=100)) == (
        "slower",
        "inconclusive",
    )


def test_stalls_that_a_median_misses_are_found_in_the_total():
    found = judge(rounds(1.0), rounds(1.5), 0.03, 20)
    assert (found.verdict, round(found.ratio, 2)) == ("slower", 1.5)
    assert "total time by +50%" in found.note
