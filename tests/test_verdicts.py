import math

import numpy as np
import pytest
from scipy import stats

from abreast.stats.verdict import critical_t, estimate, judge, trimmed_estimate, typical

JITTER = (0.002, -0.001, 0.0, 0.001, -0.002, 0.0015, -0.0015, 0.0)


def rounds(ratio, count=8, spread=1):
    return [math.log(ratio) + spread * jitter for jitter in JITTER[:count]]


def verdict(logs, comparisons=20):
    return judge(logs, logs, 0.03, comparisons).verdict


def test_a_rounds_number_ignores_a_stall_and_stays_between_two_heaps():
    assert typical([0.1] * 18 + [5, 9]) == pytest.approx(0.1)
    # The middle eight are three and five of each. The median would be 0.5.
    assert typical([-0.5] * 9 + [0.5] * 11) == pytest.approx((5 - 3) * 0.5 / 8)


def test_the_interval_is_students_widened_for_stopping():
    logs = [0.10, 0.13, 0.08, 0.11, 0.12]
    expected = stats.ttest_1samp(logs, 0).confidence_interval(0.97)
    assert estimate(logs).interval == pytest.approx(np.exp(expected))


@pytest.mark.parametrize("chance", [0.04, 0.002])
def test_looking_after_every_round_keeps_within_the_chance(chance):
    values = np.random.default_rng(0).standard_normal((50_000, 200), dtype=np.float32)
    counts = np.arange(1, 201)
    means, squares = (each.cumsum(axis=1)[:, 3:] / counts[3:] for each in (values, values**2))
    t = abs(means) / np.sqrt((squares - means**2) / (counts[3:] - 1))
    ever = (t > [critical_t(n, chance) for n in counts[3:]]).any(axis=1).mean()
    assert chance / 2 < ever <= chance


@pytest.mark.parametrize(
    ("ratio", "expected"), [(1.1, "slower"), (0.9, "faster"), (1.0, "same"), (1.02, "same")]
)
def test_steady_rounds_are_judged_against_the_threshold(ratio, expected):
    assert verdict(rounds(ratio)) == expected


@pytest.mark.parametrize("ratio", [1.0, 2.0])
def test_three_rounds_decide_nothing(ratio):
    assert verdict(rounds(ratio, count=3)) == "inconclusive"


def test_three_rounds_show_a_change_that_no_luck_explains():
    assert verdict(rounds(6, count=3)) == "slower"


def test_noise_is_never_a_pass():
    assert verdict(rounds(1.0, spread=50)) == "inconclusive"


def test_a_larger_run_needs_more_evidence_for_a_change():
    logs = rounds(1.1, spread=30)
    assert (verdict(logs, comparisons=1), verdict(logs, comparisons=100)) == (
        "slower",
        "inconclusive",
    )


def test_a_total_too_noisy_to_rule_out_stalls_is_no_pass():
    assert judge(rounds(1.0), rounds(1.0, spread=100), 0.03, 20).verdict == "inconclusive"


def test_stalls_that_a_median_misses_are_found_in_the_total():
    found = judge(rounds(1.0), rounds(1.5), 0.03, 20)
    assert (found.verdict, round(found.ratio, 2)) == ("slower", 1.5)
    assert "total time by +50%" in found.note


def test_stalls_in_a_minority_of_rounds_are_no_change_in_total_time():
    calls = [0.02 * math.sin(n * n) for n in range(17)]
    totals = [each + (0.35 if n % 5 == 0 else 0.01) for n, each in enumerate(calls)]
    assert not judge(calls, totals, 0.03, 1).verdict.is_change


def test_the_processes_luck_does_not_carry_a_verdict_by_total_time():
    """Both ratios share that luck, so here total time is surely above 1, but no stall is sure."""
    excess = [0.07 + 0.12 * math.sin(n * n) for n in range(17)]
    calls = [0.025 - 0.8 * (each - 0.07) for each in excess]
    totals = [call + more for call, more in zip(calls, excess, strict=True)]
    assert stats.ttest_1samp(totals, 0).pvalue < 1e-6
    assert judge(calls, totals, 0.03, 1).verdict == "inconclusive"


@pytest.mark.parametrize("typical_ratio", [1.0, 0.5])
def test_total_time_that_may_be_much_slower_is_within_an_undecided_interval(typical_ratio):
    found = judge(rounds(typical_ratio), rounds(1.3, spread=400), 0.03, 20)
    assert (found.verdict, found.high > 1.3) == ("inconclusive", True)


def test_the_trimmed_estimate_is_tukey_and_mclaughlins():
    logs = [0.10, 0.13, 0.08, 0.11, 0.12, 2.0, 0.09, -1.0, 0.14, 0.07]
    found, clipped = trimmed_estimate(logs), stats.mstats.winsorize(np.array(logs), (0.2, 0.2))
    assert found.mean == pytest.approx(stats.trim_mean(logs, 0.2))
    assert found.error == pytest.approx(math.sqrt(np.var(clipped) * 10 / (6 * 5)))
