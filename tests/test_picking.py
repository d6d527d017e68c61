"""What the survey picks for timing, from simulated sides."""

from dataclasses import dataclass, field, replace

import pytest

from abreast.model.suites import Case
from abreast.model.survey import Ending, Observation, Work
from abreast.survey.change import Change
from abreast.survey.coverage import Coverage
from abreast.survey.looking import look_again
from abreast.survey.memory import SurveyMemory
from abreast.survey.picking import MOST_PARTS, pick
from abreast.survey.sides import Pass, Surveyed
from abreast.survey.versions import match
from abreast.survey.words import growth_of
from abreast.worker.formats import ways

F, G = "lib.py:f", "lib.py:g"
MOVED = 1.125


def passed(seconds=0.001, calls=100, queries=0, shares=None):
    work = Work(seconds, seconds, calls, queries, shares=shares or {})
    return Observation(Ending.OK, body=work, whole=replace(work, calls=calls + 1000))


@dataclass(eq=False)
class Simulated:
    """Sides on which a test is as in `later` when it is run again."""

    later: dict = field(default_factory=dict)
    suite: str = "tests"

    def load(self, modules):
        pass

    def look(self, test, _seconds, **_):
        return self.later[test.name]


def picked_from(tests, change, later=None, accepted=()):
    sides = Simulated(tests | (later or {}))
    surveyed = [Surveyed(sides, "m", Case(name, {}), *pair) for name, pair in tests.items()]
    candidates = look_again(surveyed, MOVED, 5, may_be_indirect=change.is_beyond_functions)
    return pick(candidates, change, MOVED, lambda each: each.test.case.name in accepted)


def names(candidates):
    return [each.test.case.name for each in candidates]


CALM = {f"calm{n}": (passed(), passed()) for n in range(200)}


def test_a_time_that_moved_without_its_counts_is_timed_only_if_it_does_so_again():
    tests = CALM | {"native": (passed(), passed(0.002)), "noise": (passed(), passed(0.009))}
    picked = picked_from(tests, Change(files=["fast.c"]), {"noise": (passed(), passed())})
    assert (names(picked.moved), picked.others) == (["native"], [])


@pytest.mark.parametrize(("seconds", "timed"), [(0.0013, []), (0.002, ["far"])])
def test_a_test_that_runs_no_changed_function_must_move_by_half(seconds, timed):
    tests = CALM | {"far": (passed(), passed(seconds))}
    assert names(picked_from(tests, Change([F])).moved) == timed
    assert names(picked_from(tests, Change(files=["fast.c"])).moved) == ["far"]


def test_a_noisy_look_does_not_hide_a_wider_fixture_that_grew():
    def seen(seconds, calls=100):
        return replace(passed(1e-5), whole=Work(seconds, calls=calls, shares={F: 0.5}))

    class Noisy(Simulated):
        noise = iter([1.5])

        def look(self, _test, _seconds, *, fixtures, **_):
            if fixtures == ways.ALL_FIXTURES:
                return seen(0.001), seen(0.007)
            return seen(1e-4), seen(1e-4 * (next(self.noise, 1) if fixtures else 1))

        def restart(self):
            pass

    test = Surveyed(Noisy(), "m", Case("it", {}), seen(0.004, 1000), seen(0.01, 1100))
    candidates = look_again([test], MOVED, 5, may_be_indirect=False)
    assert [c.fixtures for c in candidates if c.least and c.ratio > MOVED] == [ways.ALL_FIXTURES]


def test_counts_find_a_test_whose_first_time_hid_its_growth():
    tests = CALM | {"hidden": (passed(0.005), passed(0.002, calls=200))}
    later = {"hidden": (passed(), passed(0.002, calls=200))}
    assert names(picked_from(tests, Change([F]), later).moved) == ["hidden"]


@pytest.mark.parametrize(("calls", "timed"), [(200, ["quick"]), (100, ["quick", "long"])])
def test_a_long_test_is_spared_only_beside_a_quick_one_that_has_plainly_grown(calls, timed):
    tests = {"quick": (passed(), passed(0.002, calls)), "long": (passed(2), passed(3))}
    assert names(picked_from(tests, Change([F])).moved) == timed


def test_more_queries_are_timed_even_if_they_take_no_time():
    tests = CALM | {"listing": (passed(queries=3), passed(queries=41))}
    [picked] = picked_from(tests, Change([F])).moved
    assert growth_of(*picked.work) == "makes 41 queries, where it made 3"


def test_growth_is_told_by_the_callee_that_grew_most():
    before = Work(calls=1000, callees={"len": 990, "compile": 1})
    after = Work(calls=2900, callees={"len": 1990, "compile": 900})
    assert growth_of(before, after) == "calls `compile` 900 times, where it called it once"
    assert not growth_of(before, replace(before, calls=1050))


def test_accepted_slowdowns_do_not_take_the_place_of_another():
    known = {f"known{n}": (passed(), passed(0.05)) for n in range(8)}
    picked = picked_from(known | {"other": (passed(), passed(0.002))}, Change([F]), None, known)
    assert "other" in names(picked.moved)


def in_share(**shares):
    seen = passed(shares={f"lib.py:{name}": share for name, share in shares.items()})
    return seen, seen


@pytest.mark.parametrize(
    ("tests", "best", "inside"),
    [
        ({"a": in_share(f=0.3), "b": in_share(f=0.9)}, ["b"], []),
        ({"a": in_share(f=0.02), "b": in_share(f=0.01)}, ["a"], ["a"]),
        ({"a": in_share(f=0.001)}, [], []),
        ({"a": in_share(f=0.02, g=0.9), "b": in_share(f=0.01)}, ["a"], ["b"]),
    ],
)
def test_a_small_part_of_its_best_test_is_timed_alone_if_no_work_can_have_moved_into_it(
    tests, best, inside
):
    picked = picked_from(CALM | tests, Change([F, G]))
    assert (names(picked.others), names(picked.inside.values())) == (best, inside)


def test_in_a_large_change_the_function_that_grew_is_timed_wherever_it_stands():
    tests = {f"t{n}": in_share(**{f"f{n}": 0.01}) for n in range(500)}
    tests["t499"] = tests["t499"][0], passed(0.00104, shares={"lib.py:f499": 0.05})
    picked = picked_from(tests, Change([f"lib.py:f{n}" for n in range(500)]))
    assert "lib.py:f499" in picked.inside
    assert picked.passed_over == 500 - MOST_PARTS


OK, FAILS, SKIPS = passed(), Observation(Ending.FAILED), Observation(Ending.SKIPPED)


@pytest.mark.parametrize(
    ("old", "new", "errors", "expected"),
    [
        ((OK, OK), (OK, OK), {}, {"compared": "tests"}),
        ((OK, OK), None, {}, {"compared": "tests"}),
        ((OK, FAILS), (OK, OK), {}, {"compared": "tests-new"}),
        (None, (OK, OK), {}, {"compared": "tests-new"}),
        ((OK, FAILS), (FAILS, OK), {}, {"compared": "tests-own"}),
        ((OK, FAILS), (OK, FAILS), {}, {"broken": "tests"}),
        ((OK, FAILS), None, {"m": "SyntaxError"}, {"broken": "tests"}),
        ((OK, FAILS), None, {}, {}),
        (None, (FAILS, OK), {}, {}),
        ((FAILS, FAILS), (FAILS, OK), {}, {"left_out": "tests"}),
        ((OK, SKIPS), (OK, SKIPS), {}, {"left_out": "tests"}),
    ],
)
def test_an_edited_test_is_compared_in_the_first_version_that_works(old, new, errors, expected):
    def surveyed(suite, pair):
        return [Surveyed(Simulated(suite=suite), "m", Case("m.t", {}), *pair)] if pair else []

    passes = Pass(surveyed("tests", old)), Pass(surveyed("tests-new", new), ({}, errors))
    matched = match(*passes, Simulated(suite="tests-own"), {"m"})
    found = [(kind, test.sides.suite) for kind, own in vars(matched).items() for test in own]
    assert found == list(expected.items())


def test_a_long_suite_is_surveyed_where_it_runs_the_change_or_has_changed_itself(tmp_path):
    files = {"near": {"lib.py"}, "far": {"other.py"}, "stale": {"third.py"}}
    hashes = {"lib.py": "1", "other.py": "2", "third.py": "3"}
    tests = [Surveyed(None, name, Case(name, {}), passed(20), passed(20)) for name in files]
    SurveyMemory(tmp_path / "kept", Change(hashes=hashes)).keep(Pass(tests, files=files))
    modules = {name: tmp_path / name for name in ("unknown", *files)}
    change = Change([F], hashes={"other.py": "2", "third.py": "4"})
    assert SurveyMemory(tmp_path / "kept", change).due(modules) == ["near", "unknown", "stale"]
    of_a_constant = replace(change, modules=["lib.py"])
    assert set(SurveyMemory(tmp_path / "kept", of_a_constant).due(modules)) == set(modules)


def test_a_survey_that_ends_early_has_compared_nothing_for_sure():
    coverage = Coverage(Change([F, G, "lib.py:h"], files=["fast.c"], new={"lib.py:h"}))
    coverage.add([{F}, {F, "lib.py:h"}, set()])

    def rows():
        return [(row.status, row.tests) for row in coverage.rows("run")]

    assert rows() == [("compared", 2), ("unreached", 0), ("new", 1), ("compared", 3)]
    coverage.is_partial = True
    assert [status for status, _ in rows()] == ["untimed", "untimed", "new", "untimed"]
