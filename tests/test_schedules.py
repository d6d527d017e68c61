"""Hard cases for the schedule and the budget, on a simulated clock."""

import random
import re

import pytest

from abreast.engine.budget import job_share
from simulation import NOISES, Machine, Noise, work


@pytest.fixture
def machine():
    return Machine(Noise(offset=0.005), random.Random(0))


def test_a_call_of_50_ns_is_looped_for_a_millisecond_a_turn(machine):
    pairing, [found] = machine.pair([work(seconds=50e-9, ratio=1.1)])
    assert found.verdict == "slower"
    assert all(0.5e-3 < sample.turn.elapsed < 2e-3 for sample in pairing.samples)


def test_a_call_of_2_s_is_timed_singly_and_seldom_and_still_decided(machine):
    pairing, [found] = machine.pair([work(seconds=2, ratio=1.1)])
    assert found.verdict == "slower"
    assert {(sample.turn.loops, sample.iteration) for sample in pairing.samples} == {(1, 0), (1, 1)}
    assert all(sample.turn.elapsed < 2.5 for sample in pairing.samples)  # no untimed call
    assert machine.now < 120


@pytest.mark.parametrize("seconds", [5e-6, 0.05, 2])
def test_a_budget_bounds_the_stage(seconds):
    machine = Machine(Noise(offset=0.2), random.Random(0))
    machine.pair([work(str(n), seconds=seconds) for n in range(5)], budget=120)
    assert 90 < machine.now <= 121


def test_a_budget_goes_to_the_undecided_case(machine):
    cases = [work("steady"), work("erratic", two_speed=True)]
    _, (steady, erratic) = machine.pair(cases, budget=120)
    assert (steady.verdict, erratic.verdict) == ("same", "inconclusive")
    assert steady.rounds < 8 < 50 < erratic.rounds


def test_a_tight_budget_decides_some_cases_rather_than_none(machine):
    _, found = machine.pair([work(str(n)) for n in range(200)], budget=120)
    assert sum(each.verdict == "same" for each in found) > 50
    unbegun = [each for each in found if not each.rounds]
    assert unbegun
    assert all("no room for a round" in each.note for each in unbegun)


@pytest.mark.parametrize(
    ("cases", "budget"),
    [([work(str(n), seconds=2) for n in range(3)], 120), ([work(seconds=0.1, setting_up=10)], 150)],
)
def test_a_budget_that_has_room_for_a_verdict_gives_one(cases, budget):
    machine = Machine(Noise(jitter=0.002), random.Random(0))  # so calm that four rounds will do
    assert "same" in [each.verdict for each in machine.pair(cases, budget=budget)[1]]
    assert machine.now <= budget


def test_a_slow_third_set_leaves_the_others_their_schedule(machine):
    case = work(seconds=100e-9, ratio=1.1, third_seconds=0.05)
    pairing, found = machine.pair([case], targets=["new", "third"])
    assert [(each.verdict, each.note) for each in found] == [("slower", None)] * 2
    loops = {
        name: {s.turn.loops for s in pairing.samples if s.set == name}
        for name in ("old", "new", "third")
    }
    assert loops["old"] == loops["new"]
    assert min(loops["old"]) > 5000
    assert loops["third"] == {1}


@pytest.mark.parametrize("seed", range(8))
def test_with_room_for_two_workers_one_of_two_targets_is_still_judged(seed):
    machine = Machine(Noise(), random.Random(seed), room=2)
    pairing, found = machine.pair([work("a"), work("b")], targets=["new", "third"])
    assert pairing.failures == []
    assert sorted(each.verdict for each in found) == ["inconclusive"] * 2 + ["same"] * 2


def test_a_job_gets_its_share_of_what_earlier_jobs_left():
    assert job_share(120, [], cases=10, cases_to_come=30) == 40
    assert job_share(120, [20], cases=10, cases_to_come=20) == 50
    assert job_share(120, [130], cases=10, cases_to_come=10) == 0


def test_what_an_inconclusive_case_could_have_detected_is_usually_found():
    def judged(ratio, seed):
        machine = Machine(Noise(offset=0.08), random.Random(seed))
        return machine.pair([work(ratio=ratio)], budget=25)[1][0]

    found = []
    for seed in range(40):
        if claim := re.search(r"a change of (\d+)% could", judged(1, seed).note or ""):
            found.append(judged(1 + int(claim[1]) / 100, 1000 + seed).verdict == "slower")
    assert len(found) > 30
    assert 0.7 <= sum(found) / len(found) < 1


@pytest.mark.parametrize("seconds", [20e-6, 2e-3, 0.05])
@pytest.mark.parametrize(
    ("slow_in", "factor"),
    [(["new"], 1.15), (["old"], 10), (["old", "new"], 2)],
)
def test_a_slow_start_is_waited_out_and_flagged(machine, seconds, slow_in, factor):
    def shape(name, _calls, ran):
        return factor if name in slow_in and ran < 0.3 else 1

    pairing, [found] = machine.pair([work(seconds=seconds, shape=shape)])
    assert found.verdict == "same"
    over_in_first_call = factor * seconds > 0.3
    assert ("slow at first" in (found.note or "")) != over_in_first_call
    assert max(sample.turn.seconds["wall"] for sample in pairing.samples) < 1.1 * seconds


def test_a_machines_moods_are_seldom_taken_for_a_slow_start():
    _, found = Machine(NOISES["all"], random.Random(0)).pair([work(str(n)) for n in range(100)])
    assert sum("slow at first" in (each.note or "") for each in found) <= 5


@pytest.mark.parametrize("seconds", [20e-6, 1e-3, 0.05, 2])
@pytest.mark.parametrize("phase", [0, 1, 9])
@pytest.mark.parametrize(("factor", "noise"), [(3, NOISES["all"]), (1.7, Noise(offset=0.005))])
def test_one_slow_call_in_ten_is_never_same(seconds, phase, factor, noise):
    """With calls of 1 ms, one phase puts every stall into a turn's untimed call."""

    def shape(name, calls, _ran):
        return factor if name == "new" and calls % 10 == phase and calls else 1

    machine = Machine(noise, random.Random(phase))
    _, [found] = machine.pair([work(seconds=seconds, shape=shape)])
    assert found.verdict in ("slower", "inconclusive")
