"""What the suite `operators` asks of Abreast, without torch."""

import math

import pytest

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.report.answer import read_answer
from abreast.stats.verdict import judge
from abreast.suites.loading import suites_of
from abreast.suites.selection import select
from helpers import write
from made_up import made_up_run, write_suite


def config_of(**settings):
    return make_config([Source.of({"sets": [{"packages": ["torch"], "name": "a"}]} | settings, "")])


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({}, 0.25),
        ({"threshold": "5%"}, 0.25),
        ({"threshold": "50%"}, 0.5),
        ({"threshold": "5%", "suites": ["operators"]}, 0.05),
    ],
)
def test_a_given_threshold_narrows_that_of_operators_only_if_it_was_named(settings, threshold):
    config = config_of(**settings)
    [suite] = (each for each in suites_of(config) if each.name == "operators")
    assert (suite.threshold or config.threshold) == threshold


def test_a_benchmarks_own_threshold_wins_over_its_suites(here):
    write_suite(here / "mine", {"a": None, "b": None})
    write(here / "mine/suite.yaml", "threshold: 20%\nbenchmarks: {b: {threshold: 7%}}")
    [suite] = suites_of(config_of(suites=[str(here / "mine")]))
    found = {case.name: suite.threshold_of(case, 0.03) for case in suite.cases}
    assert found == {"a": 0.2, "b": 0.07}


@pytest.mark.parametrize(
    ("settings", "is_asked"),
    [
        ({}, True),
        ({"enable": ["operators(sinh)"]}, True),
        ({"disable": ["operators(sinh)"]}, True),
        ({"tags": ["torch"]}, True),
        ({"enable": ["training(mm)"]}, False),
        ({"disable": ["operators"]}, False),
        ({"tags": ["opencl"]}, False),
    ],
)
def test_the_sets_are_asked_for_their_operators_only_if_any_could_be_chosen(settings, is_asked):
    config = config_of(**settings)
    assert any(s.dynamic for s in select(config, suites_of(config), final=False)) == is_asked


def test_the_cases_of_a_mapped_benchmark_share_a_line_and_same_has_its_thresholds(tmp_path):
    grid = {"params": {"dtype": ["f4", "f8"], "n": [1, 2]}}
    mapped = grid | {"plot": {"kind": "map", "x": "dtype"}, "threshold": 0.25}
    suite = write_suite(tmp_path / "s", {"op": mapped, "plain": grid})
    fates = {("new", "op[dtype=f4,n=1]"): 1.5, ("new", "op[dtype=f8,n=2]"): 4}
    fates |= {("new", f"plain[dtype=f4,n={n}]"): 1 + n for n in (1, 2)}
    answer = read_answer(made_up_run(tmp_path / "results", ["old", "new"], [suite], fates))
    assert [(line.case, line.note) for line in answer.lines["slower"]] == [
        ("op[dtype=f8,n=2]", "also f4 n=1 +50%"),
        ("plain[dtype=f4,n=2]", ""),
        ("plain[dtype=f4,n=1]", ""),
    ]
    assert answer.tally == "4 slower, 0 faster, 4 same (2 within 3%, 2 within 25%)"


@pytest.mark.parametrize(
    ("calm", "wild", "verdict"), [(8, 1, "same"), (7, 1, "inconclusive"), (12, 2, "inconclusive")]
)
def test_one_wild_round_is_left_out_once_eight_others_agree(calm, wild, verdict):
    ratios = [0.02 * (-1) ** n for n in range(calm)] + [math.log(10)] * wild
    found = judge(ratios, ratios, 0.25, 1000)
    assert (found.verdict, found.rounds) == (verdict, calm + wild)
    assert ("the ratio was 10" in (found.note or "")) == (verdict == "same")
