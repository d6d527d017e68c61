"""The search for a slowdown along a line, on made-up numbers."""

import math
import random
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from abreast.causes.bisect import Bisection
from abreast.model.enums import Verdict
from abreast.model.findings import Judgement
from abreast.stats.search import find_slowdowns
from abreast.stats.verdict import judge

COLUMNS = dict.fromkeys(("run", "suite", "benchmark", "case", "device", "params"), "")
COLUMNS |= {"threads": 1, "baseline": "old", "target": "new"}


class History:
    """Points that are slower by a factor from each of the `steps` on."""

    def __init__(self, steps, broken=(), noise=0.002, lies=(), seed=0):
        self.steps, self.broken, self.noise, self.lies = steps, set(broken), noise, lies
        self.rng, self.trials = random.Random(seed), 0

    def size(self, low, high):
        return sum(math.log(factor) for at, factor in self.steps.items() if low < at <= high)

    def trial(self, low, high, least, _steps_left):
        self.trials += 1
        if self.broken & {low, high}:
            return Judgement(Verdict.FAILED, 0)
        size, rounds = self.size(low, high), []
        if self.trials in self.lies:
            size = self.size(0, math.inf) - size
        while len(rounds) < 20:
            rounds.append(self.rng.gauss(size, self.noise))
            if (found := judge(rounds, rounds, math.expm1(least), 1)).verdict.is_decided:
                break
        return found

    def search(self, last=100, size=None):
        found = find_slowdowns(last, size or self.size(0, last), self.trial)
        return [(step.before, step.after) for step in found]


@pytest.mark.parametrize("at", [1, 37, 50, 51, 100])
def test_one_step_takes_a_binary_search_and_one_trial_more(at):
    history = History({at: 1.2})
    assert history.search() == [(at - 1, at)]
    assert history.trials <= 8


@pytest.mark.parametrize("steps", [{20: 1.2, 80: 1.2}, {41: 1.1, 42: 1.3}, {5: 2, 9: 1.5, 90: 1.5}])
def test_each_of_several_steps_is_found(steps):
    assert History(steps).search() == [(at - 1, at) for at in steps]


@pytest.mark.parametrize("lie", range(1, 9))
def test_a_trial_that_is_quite_wrong_is_undone(lie):
    assert History({37: 1.2}, lies=[lie]).search() == [(36, 37)]


def test_broken_points_are_stepped_over_or_leave_a_range():
    assert History({37: 2}, broken=range(40, 70)).search() == [(36, 37)]
    assert History({37: 2}, broken=range(35, 40)).search() == [(34, 40)]


def test_a_slow_creep_names_no_point():
    assert History(dict.fromkeys(range(1, 101), 1.005)).search() == []


def test_in_heavy_noise_the_right_point_is_named_and_none_where_nothing_changed():
    planted = [
        History({at: 1.2}, noise=0.05, seed=at).search() == [(at - 1, at)] for at in range(1, 101)
    ]
    named = [bool(History({}, noise=0.05, seed=n).search(size=math.log(1.2))) for n in range(100)]
    assert sum(planted) >= 95
    assert sum(named) <= 1


@pytest.mark.parametrize(
    ("ratio", "highs", "status"),
    [
        (1.2, [1.05], "not reproduced"),
        (1.2, [1.3, 1.05], "not reproduced"),
        (1.2, [1.3] * 3, "range"),
        (1.001, [1.05], "not reproduced"),
    ],
)
def test_an_interval_that_holds_the_runs_slowdown_is_tried_again(ratio, highs, status):
    subject = Mock(judgement=Judgement(Verdict.SLOWER, 5, ratio), row=Mock(threshold=0.03))
    again = [Judgement(Verdict.INCONCLUSIVE, 5, 1.02, 0.9, high) for high in highs]

    def run(_level, _old, _new, least):
        return {each: again.pop(0) for each in least}

    bisection = Bisection(SimpleNamespace(run=run, builder=Mock(), hold=nullcontext), {})
    bisection._write = Mock()
    bisection.run([subject])
    assert ([cause.status for cause in bisection._write.call_args.args[1]], again) == ([status], [])
