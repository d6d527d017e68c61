"""Hard cases for the schedule and the budget, on a simulated clock."""

import math
import re
from itertools import count
from statistics import median

import pytest

from abreast.engine.stopping import Allowance, Forecast, job_share, next_round
from abreast.store.journal import Journal
from simulation import MEASURED, NOISES, Machine, Noise, draw_work, samples_of, work


@pytest.fixture
def machine():
    return Machine(Noise(offset=0.005), 0)


def test_a_call_of_50_ns_is_looped_for_a_fifth_of_a_millisecond_a_turn(machine):
    compared, [found] = machine.pair([work(seconds=50e-9, ratio=1.1)])
    assert found.verdict == "slower"
    assert all(0.1e-3 < sample.turn.elapsed < 0.4e-3 for sample in samples_of(compared))


def test_a_call_of_2_s_is_timed_singly_and_seldom_and_still_decided(machine):
    compared, [found] = machine.pair([work(seconds=2, ratio=1.1)])
    assert found.verdict == "slower"
    assert {(sample.turn.loops, sample.iteration) for sample in samples_of(compared)} == {
        (1, 0),
        (1, 1),
    }
    assert all(sample.turn.elapsed < 2.5 for sample in samples_of(compared))  # no untimed call
    assert machine.now < 120


@pytest.mark.parametrize("seconds", [5e-6, 0.05, 2])
@pytest.mark.parametrize("budget", [20, 120])
def test_a_budget_bounds_the_stage(seconds, budget):
    machine = Machine(Noise(offset=0.08))
    _, found = machine.pair([work(str(n), seconds=seconds) for n in range(5)], budget=budget)
    assert "inconclusive" in [each.verdict for each in found]
    assert machine.now <= budget + 1


def test_a_case_near_its_threshold_gets_the_turns_that_a_round_has_time_for(machine):
    cases = [work(str(n), seconds=1e-4, ratio=1.24, noisiness=4) for n in range(6)]
    compared, _ = machine.pair(cases, threshold=0.25, stateless=True)
    rounds = [next(case.comparisons()).rounds for case in compared.evidence]
    late = [each.pairs for own in rounds for each in own[4:]]
    assert median(late) > 5 * max(each.pairs for own in rounds for each in own[:4])


def test_a_budget_goes_to_the_undecided_case():
    cases = [work("steady"), work("noisy", noisiness=16)]
    _, (steady, noisy) = Machine(Noise(0.002, offset=0.003)).pair(cases, budget=300)
    assert (steady.verdict, noisy.verdict) == ("same", "same")
    assert steady.rounds < 8 < 20 < noisy.rounds


def test_a_case_that_cannot_be_decided_usually_stops_early_and_says_so():
    _, found = Machine(Noise(offset=0.07)).pair([work(str(n)) for n in range(60)])
    found = [each for each in found if each.verdict == "inconclusive"]
    # From round 8 a case is given up if 20 would not do, or 40 if it looks slower.
    assert min(each.rounds for each in found) >= 8
    assert median(each.rounds for each in found) < (8 + 20) / 2
    assert max(each.rounds for each in found) <= 40
    assert all("unlikely to settle soon" in each.note for each in found)


def test_a_case_that_would_fail_the_gate_gets_rounds_until_it_is_bounded_and_at_most_forty():
    _, found = Machine(Noise(offset=0.3)).pair([work(str(n)) for n in range(20)])
    found = [each for each in found if each.verdict == "inconclusive"]
    assert all(each.high <= 1.25 or each.rounds == 40 for each in found)
    assert median(each.rounds for each in found) < 40
    _, [hopeless] = Machine(Noise(offset=2)).pair([work(ratio=1.25, seconds=0.05)])
    assert (hopeless.rounds, hopeless.high > 1.25) == (40, True)


def test_a_given_budget_bounds_a_rough_case_before_it_decides_calm_ones():
    cases = [work("rough", noisiness=12), *(work(str(n), ratio=1.03) for n in range(30))]
    for seed in range(5):
        _, (rough, *calm) = Machine(Noise(offset=0.015), seed).pair(cases, budget=70)
        assert "inconclusive" in [each.verdict for each in calm]
        assert rough.high <= 1.25 or rough.rounds > max(each.rounds for each in calm)


def test_a_slow_machine_decides_as_much_as_a_quick_one_by_default(monkeypatch):
    def decided():
        _, found = Machine(Noise(offset=0.015)).pair([work(str(n)) for n in range(5)])
        return sum(each.verdict == "same" for each in found)

    quick = decided()
    monkeypatch.setattr("simulation.START_SECONDS", 3)
    assert decided() == quick == 5


def test_a_change_is_told_when_it_is_found_and_the_time_left_is_roughly_right(machine):
    told, forecasts = [], []
    cases = [work("changed", ratio=1.5), work("noisy", noisiness=4)]
    machine.pair(
        cases,
        on_change=lambda task, _target, found: told.append(
            (task.key.case, found.verdict, machine.now)
        ),
        on_round=lambda now: forecasts.append(machine.now + now.seconds_left),
    )
    [(case, verdict, at)] = told
    assert (case, verdict, at < machine.now) == ("changed", "slower", True)
    assert all(machine.now / 3 < each < machine.now * 3 for each in forecasts)


def test_the_time_left_ends_with_the_default_budget(machine):
    ends = []
    cases = [work(str(n), ratio=1.03, noisiness=2, seconds=0.1) for n in range(20)]
    compared, _ = machine.pair(
        cases, on_round=lambda now: ends.append(machine.now + now.seconds_left)
    )
    notes = [each.judgement.note for case in compared.evidence for each in case.comparisons()]
    assert "the budget ran out" in str(notes)
    assert max(ends) < 1.1 * machine.now


@pytest.mark.parametrize(("seconds", "cold_calls"), [(5e-6, 1), (3e-4, 1), (3e-4, 2), (2e-3, 3)])
def test_data_that_fits_the_cache_only_alone_is_timed_as_in_a_plain_loop(seconds, cold_calls):
    case = work(seconds=seconds, ratio=1.1, refill_seconds=2 * seconds, cold_calls=cold_calls)
    compared, [found] = Machine(Noise(jitter=0.002)).pair([case])
    [comparison] = compared.evidence[0].comparisons()
    assert (found.ratio, found.note) == (pytest.approx(1.1, abs=0.005), None)
    assert comparison.baseline_seconds == pytest.approx(seconds, rel=0.02)


@pytest.mark.parametrize("factor", [4, 1000])
def test_a_stall_in_calibration_biases_no_later_round(machine, factor):
    ever = count()

    def shape(name, _calls, _ran):
        return factor if name == "new" and next(ever) < 8 else 1

    case = work(seconds=1e-4, shape=shape, refill_seconds=2e-5, cold_calls=2)
    compared, [found] = machine.pair([case])
    assert found.verdict == "same"
    assert len({each.turn.loops for each in samples_of(compared) if each.round > 1}) == 1


def test_calls_that_stay_cold_get_a_note_and_warm_ones_no_untimed_call(machine):
    compared, (cold, _) = machine.pair(
        [work("cold", refill_seconds=1e-3, cold_calls=5), work("warm")]
    )
    assert "longer than alone" in cold.note
    assert compared.evidence[1].record.schedules["old"].blocks == (1,)


@pytest.mark.parametrize("seed", range(4))
def test_a_slow_start_of_one_case_among_many_is_no_change(seed):
    def shape(name, _calls, ran):
        return 1.5 if name == "new" and ran < 0.3 else 1

    machine = Machine(Noise(offset=0.005), seed)
    _, found = machine.pair([work(params={"n": n}, shape=None if n else shape) for n in range(20)])
    assert {each.verdict for each in found} == {"same"}
    assert "slow at first" in found[0].note


def test_a_cost_that_each_turn_bears_is_no_slow_start(machine):
    """The first turns are longer than calibration leaves them, since they have an untimed call."""
    case = work(seconds=1e-4, ratio=1.1, refill_seconds=3e-4, cold_calls=3)
    _, [found] = machine.pair([case])
    assert (found.verdict, found.note) == ("slower", None)


@pytest.mark.parametrize("noise", [NOISES["all"], MEASURED["noisy and loaded"]])
def test_screening_takes_few_turns_and_loses_no_change_of_a_half(noise):
    machine = Machine(noise)
    cases = [draw_work(machine, str(n), 1.5 if n % 4 == 0 else 1) for n in range(120)]
    compared, found = machine.pair(cases, threshold=0.25, stateless=True)
    assert {each.verdict for each in found[::4]} == {"slower"}
    assert median(each.ratio for each in found[::4]) == pytest.approx(1.5, rel=0.02)
    unchanged = [each for n, each in enumerate(compared.evidence) if n % 4]
    assert not any(each.judgement("new").verdict.is_change for each in unchanged)
    turns = (sum(sample.round <= 4 for sample in each.samples()) for each in unchanged)
    assert median(turns) == 4 * 2 * 5


def test_a_job_that_was_cut_short_goes_on_from_its_rounds(machine, tmp_path):
    def attempt(stamp, **how):
        journal = Journal(tmp_path / "journal", stamp)
        cases = [work("calm"), work("changed", ratio=1.1)]
        how |= {"past": journal.entries, "on_entry": journal.add}
        return len(journal.entries), machine.pair(cases, **how)

    def kill(now):
        if now.round == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attempt("a", on_round=kill)
    (file := tmp_path / "journal").write_bytes(file.read_bytes()[:-1])
    cut, (kept, (compared, found)) = machine.now, attempt("a")
    assert (kept, [each.verdict for each in found]) == (5, ["same", "slower"])
    assert {s.round for s in samples_of(compared) if s.turn.started_at < cut} == {1, 2, 3}
    assert attempt("another lock")[0] == 0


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
    machine = Machine(Noise(jitter=0.002), 0)  # so calm that four rounds will do
    assert "same" in [each.verdict for each in machine.pair(cases, budget=budget)[1]]
    assert machine.now <= budget


def test_a_slow_third_set_leaves_the_others_their_schedule(machine):
    case = work(seconds=100e-9, ratio=1.1, third_seconds=0.05)
    compared, found = machine.pair([case], targets=["new", "third"])
    assert [(each.verdict, each.note) for each in found] == [("slower", None)] * 2
    loops = {
        name: {s.turn.loops for s in samples_of(compared) if s.set == name}
        for name in ("old", "new", "third")
    }
    assert loops["old"] == loops["new"]
    assert min(loops["old"]) > 1000
    assert loops["third"] == {1}


@pytest.mark.parametrize("seed", range(4))
def test_sets_that_have_no_room_side_by_side_run_one_after_the_other(seed):
    machine = Machine(Noise(), seed, room=2)
    compared, found = machine.pair([work("a", ratio=2), work("b")], targets=["new", "third"])
    assert compared.failures == []
    assert [each.verdict for each in found] == ["slower", "same", "same", "same"]
    assert all(
        "one after the other" in each.note and "out of memory" in each.note for each in found
    )


def test_visits_on_a_throttled_card_are_dropped_and_made_again_after_a_pause():
    def shape(name, _calls, _ran):
        return 2 if name == "new" and machine.now < 4 else 1

    machine = Machine(Noise(), hot_until=4)
    compared, [found] = machine.pair([work(shape=shape)])
    assert found.verdict == "same"
    assert max(sample.turn.seconds["wall"] for sample in samples_of(compared)) < 1.1e-3


def test_a_card_that_stays_throttled_bounds_nothing():
    compared, [found] = Machine(Noise(), hot_until=math.inf).pair([work()])
    assert (found.verdict, found.high, samples_of(compared)) == ("inconclusive", None, [])
    assert "throttled" in found.note


def test_a_job_gets_its_share_of_what_earlier_jobs_left():
    assert job_share(120, [], cases=10, cases_to_come=30) == 40
    assert job_share(120, [20], cases=10, cases_to_come=20) == 50
    assert job_share(120, [130], cases=10, cases_to_come=10) == 0


def test_an_inconclusive_cases_note_gives_no_second_bound_beside_its_interval():
    [found] = Machine(Noise(offset=0.08), 0).pair([work()], budget=25)[1]
    assert (found.verdict, found.low < found.high) == ("inconclusive", True)
    assert re.fullmatch(r"it was given up after \d+ rounds, [a-z ]+", found.note)


@pytest.mark.parametrize("seconds", [20e-6, 2e-3, 0.05])
@pytest.mark.parametrize(
    ("slow_in", "factor"),
    [(["new"], 1.15), (["old"], 10), (["old", "new"], 2)],
)
def test_a_slow_start_is_waited_out_and_flagged(machine, seconds, slow_in, factor):
    def shape(name, _calls, ran):
        return factor if name in slow_in and ran < 0.3 else 1

    compared, [found] = machine.pair([work(seconds=seconds, shape=shape)])
    assert found.verdict == "same"
    over_in_first_call = factor * seconds > 0.3
    assert ("slow at first" in (found.note or "")) != over_in_first_call
    assert max(sample.turn.seconds["wall"] for sample in samples_of(compared)) < 1.1 * seconds


def test_a_machines_slow_spells_are_seldom_taken_for_a_slow_start():
    _, found = Machine(NOISES["all"], 0).pair([work(str(n)) for n in range(100)])
    assert sum("slow at first" in (each.note or "") for each in found) <= 5


@pytest.mark.parametrize("seconds", [20e-6, 1e-3, 0.05, 2])
@pytest.mark.parametrize("phase", [0, 1, 9])
@pytest.mark.parametrize(("factor", "noise"), [(3, NOISES["all"]), (1.7, Noise(offset=0.005))])
def test_one_slow_call_in_ten_is_never_same(seconds, phase, factor, noise):
    """With calls of 1 ms, one phase puts every stall into a turn's untimed call."""

    def shape(name, calls, _ran):
        return factor if name == "new" and calls % 10 == phase and calls else 1

    machine = Machine(noise, phase)
    _, [found] = machine.pair([work(seconds=seconds, shape=shape)])
    assert found.verdict in ("slower", "inconclusive")


def flushing(every, *, typical=1):
    """In the target, one call in so many makes the total time twice the baseline's."""

    def shape(name, calls, _ran):
        return (
            1 if name == "old" else typical + (2 - typical) * every * (calls % every == every - 1)
        )

    return shape


@pytest.mark.parametrize("seconds", [1e-3, 5e-3])
@pytest.mark.parametrize("every", [16, 50])
@pytest.mark.parametrize("typical", [1, 0.5])
def test_a_stall_in_one_call_of_fifty_is_found_at_its_size(seconds, every, typical):
    case = work(seconds=seconds, shape=flushing(every, typical=typical))
    _, [found] = Machine(MEASURED["noisy and loaded"], every).pair([case])
    assert (found.verdict, found.ratio) == ("slower", pytest.approx(2, rel=0.2))


def test_a_stall_is_found_where_the_sets_run_one_after_the_other():
    case = work(seconds=1e-3, shape=flushing(50))
    _, [found] = Machine(Noise(), room=1).pair([case], one_at_a_time=True)
    assert (found.verdict, found.ratio) == ("slower", pytest.approx(2, rel=0.2))


def test_a_stall_that_the_budget_leaves_undecided_is_within_the_interval(machine):
    _, [found] = machine.pair([work(seconds=2e-3, shape=flushing(50))], budget=7)
    assert (found.verdict, found.rounds >= 2, found.high >= 1.9) == ("inconclusive", True, True)


def test_a_stall_on_both_sides_is_no_change(machine):
    case = work(seconds=2e-3, shape=lambda _name, calls, _ran: 1 + 50 * (calls % 50 == 49))
    assert machine.pair([case])[1][0].verdict == "same"


@pytest.mark.parametrize("seconds", [6e-5, 1e-4, 2e-4, 4e-4])
def test_a_stall_is_found_though_a_visit_holds_no_whole_number_of_its_periods(seconds):
    case = work(seconds=seconds, shape=flushing(50))
    _, [found] = Machine(MEASURED["noisy and loaded"]).pair([case])
    assert (found.verdict, 1.5 <= found.ratio <= 2.5) == ("slower", True)


def test_a_stall_that_many_turns_of_short_calls_hold_is_found(machine):
    assert machine.pair([work(seconds=1e-5, shape=flushing(50))])[1][0].verdict == "slower"


def prospect(rounds, **facts):
    usual = {"unbounded": rounds < 2, "looks_slower": False, "rough": False, "earlier": 0}
    costs = {"needed": rounds + 1, "seconds": 1, "visit_seconds": 1}
    return Forecast(rounds=rounds, **usual | costs | facts)


def test_a_short_budget_goes_to_the_cases_that_have_begun_and_first_to_those_that_could_fail():
    cases = {
        "new": prospect(0),
        "calm": prospect(6),
        "slower": prospect(6, looks_slower=True),
        "unbounded": prospect(6, unbounded=True),
    }
    visited = [list(next_round(cases, Allowance(s, True, 1, 0, 1)).visits) for s in (3.5, 5.5, 20)]
    order = ["unbounded", "slower", "calm", "new"]
    assert visited == [order[:1], order[:3], order]


def test_a_case_is_given_up_at_its_horizon_which_is_further_if_it_looks_slower():
    cases = {slower: prospect(10, needed=30, looks_slower=slower) for slower in (False, True)}
    plan = next_round(cases, Allowance(1000, False, 1, 0, 1))
    assert (plan.hopeless, list(plan.visits)) == ([False], [True])


def test_a_slow_start_that_is_yet_to_be_confirmed_costs_one_visit_a_round():
    def shape(_name, _calls, ran):
        return 2 if ran < 0.3 else 1

    rounds = []
    Machine(Noise(setup=0.03)).pair([work(shape=shape)], on_entry=rounds.append)
    assert [len(each.visits) for each in rounds[:3]] == [1, 1, 1]
    assert max(len(each.visits) for each in rounds) > 1


@pytest.mark.parametrize(("seconds", "verdict"), [(0.5e-6, "same"), (5e-6, "slower")])
def test_a_change_must_also_be_above_a_cases_floor(machine, seconds, verdict):
    _, [found] = machine.pair([work(seconds=seconds, ratio=1.6, floor=1e-6)], threshold=0.25)
    assert (found.verdict, found.ratio) == (verdict, pytest.approx(1.6, rel=0.03))
