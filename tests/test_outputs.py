"""Outputs are compared by value, by dtype, inside objects and in later calls."""

import math
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from abreast.model.findings import Part
from abreast.tables.outputs import compare_outputs
from abreast.worker.outputs import later_outputs, summarise
from abreast.worker.runtimes.python import Runtime

AS_ARRAY = Runtime("cpu", 1).as_array
VALUES = np.random.default_rng(0).normal(size=(64, 64)).astype("float32")


def compared(old, new, tolerance=None):
    sides = ([Part(**part) for part in summarise(each, AS_ARRAY)] for each in (old, new))
    return compare_outputs(*sides, tolerance)


def test_equal_outputs_agree_without_a_note():
    found = compared(VALUES, VALUES.copy())
    assert (found.agree, found.largest_error, found.note) == (True, 0, None)


@pytest.mark.parametrize(("tolerance", "agree"), [(None, True), (1e-3, True), (1e-5, False)])
def test_a_small_error_is_told_and_judged_by_the_tolerance(tolerance, agree):
    found = compared(VALUES, VALUES * np.float32(1.0001), tolerance)
    assert found.agree == agree and found.largest_error == pytest.approx(1e-4, rel=0.01)
    assert found.note.endswith("0.0001") and ("agree" in found.note) == agree


def test_the_error_of_a_narrower_dtype_is_near_the_true_one():
    narrow = VALUES.astype("float16")
    true = abs(narrow.astype("float32") - VALUES).max() / abs(VALUES).max()
    found = compared(VALUES, narrow)
    assert found.dtypes_differ and "float32 → float16" in found.note
    assert true / 3 < found.largest_error < 3 * true


@pytest.mark.parametrize("kind", [make_dataclass("Out", ["logits"]), SimpleNamespace, dict])
def test_an_output_inside_an_object_is_compared(kind):
    found = compared(kind(logits=VALUES), kind(logits=2 * VALUES))
    assert not found.agree and found.largest_error == pytest.approx(0.5)


def test_no_tolerance_excuses_other_text_other_whole_numbers_or_another_shape():
    assert not compared("yes", "not", 1).agree
    assert not compared([1000], [1001], 0.5).agree
    assert compared(VALUES, VALUES[1:], 1).note == "the outputs differ in shape"


def test_nan_in_a_later_call_is_found_and_unequal_numbers_of_calls_are_not():
    def calls(*values):
        parts = later_outputs(iter([*values, *[values[-1]] * 9]).__next__, AS_ARRAY)
        return [Part(**part) for part in [*summarise(1.0, AS_ARRAY), *parts]]

    found = compare_outputs(calls(1.0, 2.0), calls(1.0, 2.0, math.nan))
    assert found.new_nans and not found.agree and "NaN in later calls" in found.note
    assert compare_outputs(calls(1.0, 2.0), calls(1.0, 2.0)[:2]).agree
    assert compare_outputs(calls(math.nan), calls(math.nan)).agree


def test_nothing_is_said_of_a_case_that_returns_nothing():
    assert compared(None, None) is None
