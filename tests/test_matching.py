"""How the cases that each set finds become one catalog."""

from pathlib import Path

import pytest

from abreast.model.enums import Format
from abreast.model.suites import Suite
from abreast.suites.discovery import Discovery, Found, with_cases
from abreast.suites.needs import packages_for
from helpers import write


def names(form, *answers):
    suite = Suite("s", "s", Path("s"), (), {}, (), format=form)
    return [case.name for case in with_cases(suite, Path(), "quick", {Path(): answers}).cases]


@pytest.mark.parametrize(
    ("old", "new", "asv", "tests"),
    [
        (["a", 1.0], ["a", "f(1.0)"], ["a", "1.0 or f(1.0) (#2)"], ["a", "1.0 or f(1.0) (#2)"]),
        (["a", "b"], ["b", "a"], ["a", "b"], ["a", "b"]),
        (["a", "b"], ["b", "c"], ["a", "b", "c"], ["a", "b", "c"]),
        (["a", "b"], ["c"], ["a", "b", "c"], ["a", "b", "c"]),
        ([1000], [10], ["1000", "10"], ["1000", "10"]),
    ],
)
def test_only_values_that_may_be_respelt_are_matched_by_position(old, new, asv, tests):
    by_axis = [Discovery([Found("b", params=[{"id": own}])]) for own in (old, new)]
    by_case = [Discovery([Found("b", params=[{"id": [v]} for v in own])]) for own in (old, new)]
    assert names(Format.ASV, *by_axis) == [f"b[id={each}]" for each in asv]
    assert names(Format.PYTEST, *by_case) == [f"b[id={each}]" for each in tests]


def test_a_module_is_a_case_if_one_set_fails_in_it_and_the_other_in_its_package():
    answers = [Discovery([Found("fine")], {name: "error"}) for name in ("deep", "deep.module")]
    assert names(Format.PYTEST, *answers) == ["fine", "deep.module"]


def test_a_plugin_that_the_tests_ask_for_in_any_way_is_installed(tmp_path):
    code = "pytest.importorskip('pytest_benchmark', '4')\ndef pytest_codspeed_hook(): ..."
    files = [write(tmp_path / "test_it.py", code)]
    suite = Suite("s", "s", tmp_path, (), {}, (), format=Format.PYTEST)
    assert packages_for(suite, files) == ["pip:pytest", "pip:pytest-benchmark"]
