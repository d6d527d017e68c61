"""The promised rates, by seeded simulation through the real schedule and stopping rule.

`make test-rates ARGS=-s` prints the table in docs/accuracy.md.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean, stdev

import numpy as np
import pandas as pd
import pytest

from abreast.stats.verdict import judge, typical
from helpers import ROOT
from replaying import replay
from simulation import (
    MEASURED,
    NOISES,
    Machine,
    Noise,
    Worker,
    draw_work,
    simulate,
)

pytestmark = pytest.mark.slow

# The noise, the cases in a run and in a job, and the runs of identical and of planted sides.
# One false alarm moves the spread of 100 runs by a tenth, so there are 200.
# CI has time only for the noise that holds all the others.
SCENES = [
    pytest.param(name, 20, 10, 200, 40, marks=() if name == "all" else pytest.mark.lengthy)
    for name in NOISES
]
SCENES.append(pytest.param("all", 1000, 200, 20, 2, marks=pytest.mark.lengthy))


def runs(noise, ratios, count, cases_a_job):
    with ProcessPoolExecutor() as pool:
        return list(
            pool.map(partial(simulate, noise, ratios, cases_a_job=cases_a_job), range(count))
        )


def alarm_rate(identical):
    return fmean(any(j.verdict in ("slower", "faster") for _, j in run) for run in identical)


def gate_failure_rate(identical):
    """The share of runs that `--fail-on slower` would not let pass."""
    return fmean(
        any(j.verdict == "slower" or (j.high or 9) > 1.25 for _, j in run) for run in identical
    )


def coverage(results):
    return fmean(j.low <= truth <= j.high for truth, j in results)


def print_row(name, cases, same, results):
    def share(ratio, verdict):
        return fmean(j.verdict == verdict for truth, j in results if truth == ratio)

    rates = alarm_rate(same), share(1, "same"), share(1.1, "slower"), share(1.05, "slower")
    spread = stdev(j.ratio for truth, j in results if truth == 1)
    figures = (
        f"{each:.1%}"
        for each in (rates[0], gate_failure_rate(same), *rates[1:], coverage(results), spread)
    )
    print(f"\n| {name} | {cases}", *figures, sep=" | ")
    return rates, spread


@pytest.mark.parametrize(("name", "cases", "cases_a_job", "identical", "planted"), SCENES)
def test_changes_are_found_and_alarms_are_rare(name, cases, cases_a_job, identical, planted):
    same = runs(NOISES[name], [1] * cases, identical, cases_a_job)
    changed = runs(NOISES[name], [1, 1, 1.05, 1.1] * (cases // 4), planted, cases_a_job)
    results = [result for run in same + changed for result in run]

    rates, spread = print_row(name, cases, same, results)
    assert rates[0] <= 0.05
    assert gate_failure_rate(same) <= 0.05
    assert rates[1] >= 0.90
    assert rates[2] >= 0.95
    assert rates[3] >= 0.90
    assert coverage(results) >= 0.95
    assert spread <= 0.01


@pytest.mark.parametrize(
    "name", [pytest.param("noisy", marks=pytest.mark.lengthy), "noisy and loaded"]
)
def test_on_a_noisy_machine_alarms_are_rare_and_intervals_cover(name):
    same = runs(MEASURED[name], [1] * 20, 100, 20)
    changed = runs(MEASURED[name], [1, 1, 1.05, 1.1] * 5, 40, 20)
    results = [result for run in same + changed for result in run]
    print_row(name, 20, same, results)
    assert alarm_rate(same) <= 0.05
    assert gate_failure_rate(same) <= 0.05
    assert coverage(results) >= 0.95


def noise_in(rounds):
    """Quartiles over cases, from each one's log times by round, set and turn."""
    found = []
    for case in rounds:
        ratios = [target - baseline for baseline, target in case]
        off = np.concatenate([each - np.median(each) for each in ratios])
        turn = 1.4826 * np.median(abs(off))
        by_round, speeds = [typical(each) for each in ratios], [np.median(each[0]) for each in case]
        found.append([turn, np.mean(abs(off) > 4 * turn), stdev(by_round), stdev(speeds)])
    return np.quantile(found, [0.25, 0.5, 0.75], axis=0)


@pytest.mark.parametrize(
    ("name", "file"), [("noisy", "alone"), ("noisy and loaded", "beside-light-load")]
)
def test_the_simulation_is_as_noisy_as_the_real_samples(name, file):
    if not (path := ROOT.parent / f"shared/data/noisy/{file}.parquet").exists():
        pytest.skip("the shared data is absent")
    rows = pd.read_parquet(path).query("stage == 'paired' and clock == 'wall' and pair < 20")
    logs = np.log(
        rows.pivot(index=["suite", "case", "round", "pair"], columns="set", values="seconds")
    )
    real = [
        [r.to_numpy().T for _, r in c.groupby("round")] for _, c in logs.groupby(["suite", "case"])
    ]

    def one_round(case):
        workers = [Worker(machine, name) for name in ("old", "new")]
        for worker in workers:
            worker.await_start()
            worker.setup(case)
        turns = Worker.take_turns(workers, {"old": [1], "new": [1]}, 20)
        return np.log([each.per_call() for each in turns.values()])

    machine = Machine(MEASURED[name])
    cases = [draw_work(machine, str(number), 1) for number in range(400)]
    made_up, real = noise_in([[one_round(c) for _ in range(8)] for c in cases]), noise_in(real)
    assert made_up[1] == pytest.approx(real[1], rel=0.25)
    assert made_up[:, [0, 2]] == pytest.approx(real[:, [0, 2]], rel=0.4)


@pytest.mark.parametrize("times", [1, 3, 10])
def test_the_stalls_of_a_real_machine_seldom_give_a_verdict_by_total_time(times):
    """Replays real rounds' excess of total over typical time, also with the tails stretched."""
    if not (files := sorted((ROOT.parent / "shared/data/noisy").glob("*.parquet"))):
        pytest.skip("the shared data is absent")
    excess = []
    for file in files:
        rows = pd.read_parquet(file).query("stage == 'paired' and clock == 'wall'")
        turns = rows.pivot(
            index=["suite", "case", "round", "pair"], columns="set", values="seconds"
        )
        for _, own in turns.groupby(["suite", "case", "round"]):
            old, new = own.to_numpy().T
            excess.append(np.log(new.mean() / old.mean()) - typical(np.log(new / old)))
    rng = np.random.default_rng(0)

    def ends_by_total():
        calls, stalls = rng.normal(0, 0.03, 32), times * rng.choice(excess, 32)
        for n in range(4, 33):
            found = judge(
                calls[:n].tolist(), (calls + stalls)[:n].tolist(), 0.03, 1, np.median(stalls[:n])
            )
            if found.verdict.is_decided:
                return found.by_total
        return False

    assert fmean(ends_by_total() for _ in range(1000)) <= 0.01  # its part of the 5%


@pytest.mark.parametrize(
    "noise",
    [
        Noise(offset=0.03),
        Noise(offset=0.05),
        Noise(offset=0.1),
        Noise(two_speed=1),
        Noise(tails=0.3),
    ],
)
def test_alarms_stay_rare_where_noise_dwarfs_the_threshold(noise):
    rate = alarm_rate([replay(noise, [1] * 20, seed)[0] for seed in range(100)])
    print(f"\n{noise}: {rate:.1%}")
    assert rate <= 0.05


@pytest.mark.parametrize("offset", [0.005, 0.015, 0.03])
def test_intervals_cover_wherever_the_truth_lies(offset):
    ratios = [0.9, 0.95, 0.97, 0.98, 0.99, 1.01, 1.02, 1.03, 1.04, 1.07] * 2
    rate = coverage(
        [each for n in range(300) for each in replay(Noise(offset=offset), ratios, n)[0]]
    )
    print(f"\noffset {offset}: {rate:.1%}")
    assert 0.95 <= rate <= 0.99


@pytest.mark.parametrize("noise", [Noise(offset=0.06), MEASURED["noisy and loaded"]])
def test_continuing_again_and_again_decides_more_and_keeps_alarms_rare(noise):
    found = [replay(noise, [1] * 5, seed, first_rounds=4, continuations=10) for seed in range(200)]
    decided = [fmean(j.verdict.is_decided for run in found for _, j in run[n]) for n in (0, 1, 10)]
    alarms = alarm_rate([run[-1] for run in found])
    print(
        "\nDecided after 0, 1 and 10 calls, and runs with an alarm:",
        *(f"{n:.1%}" for n in (*decided, alarms)),
    )
    assert alarms <= 0.05
    assert decided[0] < decided[1] <= decided[2] > 0.95


def test_sets_that_run_one_after_the_other_raise_few_alarms_and_their_intervals_cover():
    def run(seed):
        machine = Machine(MEASURED["noisy and loaded"], seed, room=1)
        return machine.pair([draw_work(machine, str(n), 1) for n in range(4)], one_at_a_time=True)[
            1
        ]

    found = [[(1, judgement) for judgement in run(seed)] for seed in range(60)]
    assert alarm_rate(found) <= 0.05
    assert coverage([result for each in found for result in each]) >= 0.95
