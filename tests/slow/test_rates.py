"""The promised rates, by seeded simulation through the real schedule and stopping rule.

`make test-slow ARGS="-k rates -s"` prints the table in docs/accuracy.md.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean, stdev

import pytest

from simulation import NOISES, Noise, simulate

pytestmark = pytest.mark.slow

# The noise, the cases in a run and in a job, and the runs of identical and of planted sides.
SCENES = [(name, 20, 10, 100, 40) for name in NOISES]
SCENES.append(pytest.param("all", 1000, 200, 20, 2, marks=pytest.mark.lengthy))


def runs(noise, ratios, count, cases_a_job):
    with ProcessPoolExecutor() as pool:
        return list(
            pool.map(partial(simulate, noise, ratios, cases_a_job=cases_a_job), range(count))
        )


def alarm_rate(identical):
    return fmean(any(j.verdict in ("slower", "faster") for _, j in run) for run in identical)


def coverage(results):
    return fmean(j.low <= truth <= j.high for truth, j in results)


@pytest.mark.parametrize(("name", "cases", "cases_a_job", "identical", "planted"), SCENES)
def test_changes_are_found_and_alarms_are_rare(name, cases, cases_a_job, identical, planted):
    same = runs(NOISES[name], [1] * cases, identical, cases_a_job)
    changed = runs(NOISES[name], [1, 1, 1.05, 1.1] * (cases // 4), planted, cases_a_job)
    results = [result for run in same + changed for result in run]

    def share(ratio, verdict):
        return fmean(j.verdict == verdict for truth, j in results if truth == ratio)

    rates = alarm_rate(same), share(1, "same"), share(1.1, "slower"), share(1.05, "slower")
    spread = stdev(j.ratio for truth, j in results if truth == 1)
    figures = (f"{each:.1%}" for each in (*rates, coverage(results), spread))
    print(f"\n| {name} | {cases}", *figures, sep=" | ")
    assert rates[0] <= 0.05
    assert rates[1] >= 0.90
    assert rates[2] >= 0.95
    assert rates[3] >= 0.90
    assert coverage(results) >= 0.95
    assert spread <= 0.01


@pytest.mark.lengthy
@pytest.mark.parametrize("noise", [Noise(offset=0.1), Noise(two_speed=1), Noise(tails=0.3)])
def test_alarms_stay_rare_where_noise_dwarfs_the_threshold(noise):
    rate = alarm_rate(runs(noise, [1] * 20, 100, 10))
    print(f"\n{noise}: {rate:.1%}")
    assert rate <= 0.05


@pytest.mark.lengthy
@pytest.mark.parametrize("offset", [0.005, 0.015, 0.03])
def test_intervals_cover_wherever_the_truth_lies(offset):
    ratios = [0.9, 0.95, 0.97, 0.98, 0.99, 1.01, 1.02, 1.03, 1.04, 1.07] * 2
    rate = coverage([each for run in runs(Noise(offset=offset), ratios, 300, 10) for each in run])
    print(f"\noffset {offset}: {rate:.1%}")
    assert 0.95 <= rate <= 0.99
