"""The nn suite on real torch, against formulas in NumPy and SciPy."""

import json
import pickle
import subprocess
from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special

from abreast.model.suites import Case
from sets import SMALL, built_in, launch, measure, small_nn_cases

pytestmark = pytest.mark.slow

# Keeps what each case draws in set-up, and what its third call returns.
RECORDER = """
import json, pickle, sys, torch
from unittest import mock
import on_torch

def draw(*args, random=on_torch._random):
    x = random(*args)
    drawn.append(x.tolist())
    return x

records = []
for benchmark, params in json.load(sys.stdin):
    torch.manual_seed(0)
    drawn = []
    with mock.patch("on_torch._random", draw):
        made = getattr(on_torch, f"bench_{benchmark}")(device="cpu", **params)
    steps = made if isinstance(made, dict) else {"call": made}
    for _ in range(3):
        steps.get("before", int)()
        output = steps["call"]()
    records.append((drawn, output.tolist()))
pickle.dump(records, sys.stdout.buffer)
"""
close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4, strict=True)


@pytest.fixture(scope="module")
def records():
    """By benchmark: the parameters, inputs and output of each float32 case of `full`, shrunk."""
    suite, cases = built_in("nn"), [(each.benchmark, each.params) for each in small_nn_cases()]
    how = launch("torch", suite.source)
    printed = subprocess.check_output(
        [how.interpreter, "-c", RECORDER],
        input=json.dumps(cases).encode(),
        cwd=suite.source,
        env=how.variables,
    )
    found = defaultdict(list)
    for (name, params), (drawn, output) in zip(cases, pickle.loads(printed), strict=True):
        found[name].append((params, list(map(np.array, drawn)), np.array(output)))
    return dict(found)


def check_gradient(output, formula, x, dy):
    """Against a central difference, in a random direction."""
    assert output.shape == x.shape
    way = np.random.default_rng(0).normal(size=x.shape)
    slope = (formula(x + 1e-7 * way) - formula(x - 1e-7 * way)) / 2e-7
    assert dy.shape == slope.shape
    assert np.vdot(output, way) == pytest.approx(np.vdot(dy, slope), rel=1e-4, abs=1e-4)


def check_passes(records, formula):
    for params, drawn, output in records:
        if params["part"] == "forward":
            close(output, formula(*drawn, **params))
        else:
            check_gradient(output, partial(formula, **params), *drawn)


def test_full_has_every_case_of_the_original():
    assert Counter(case.benchmark for case in built_in("nnlib", "full").cases) == {
        "activations": 19 * 3,
        "softmax": 2 * 2 * 2 * 8,
        "conv": (5 + 1) * 2 * 3 * 2,
        "pooling": 3 * 2 * (2 + 4 + 3 + 2 * 3),
        "dropout": 3 * 3 * 2 * 2,
        "upsample": 2 * 2 * 5 + 6,
        "gemm": 3 * 2,
        "attention": 2 * 3 * 3,
    }


def test_nine_quick_cases_run_and_touch_every_benchmark():
    suite = built_in("nn")
    outcomes, _ = measure("torch", suite.source, suite.cases)
    assert [(each.status, len(each.output)) for each in outcomes] == [("ok", 1)] * 9
    assert {case.benchmark for case in suite.cases} == set(SMALL)


def test_activations_follow_their_definitions(records):
    def softplus(x):
        return np.logaddexp(0, x)

    def elu(x, alpha=1):
        return np.where(x > 0, x, alpha * np.expm1(x))

    formulas = {
        "sigmoid": special.expit,
        "hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
        "logsigmoid": special.log_expit,
        "hardtanh": lambda x: np.clip(x, -1, 1),
        "relu": lambda x: np.maximum(x, 0),
        "leaky_relu": lambda x: np.maximum(x, x / 100),
        "relu6": lambda x: np.clip(x, 0, 6),
        "elu": elu,
        "gelu": lambda x: x * special.ndtr(x),
        "silu": lambda x: x * special.expit(x),
        "selu": lambda x: 1.050701 * elu(x, 1.673263),
        "celu": elu,
        "softplus": softplus,
        "softsign": lambda x: x / (1 + abs(x)),
        "mish": lambda x: x * np.tanh(softplus(x)),
        "tanhshrink": lambda x: x - np.tanh(x),
        "softshrink": lambda x: x - np.clip(x, -0.5, 0.5),
        "tanh": np.tanh,
    }
    for params, [x], output in records["activations"]:
        if params["function"] == "rrelu":
            slopes = (output / x)[x < 0]
            assert [slopes.min(), slopes.max()] == pytest.approx([1 / 8, 1 / 3], abs=0.02)
        else:
            close(output, formulas.pop(params["function"])(x))
    assert not formulas


def test_softmax_and_its_gradient_run_along_the_last_axis(records):
    def formula(x, log, **_):
        return (special.log_softmax if log else special.softmax)(x, axis=-1)

    check_passes(records["softmax"], formula)


def test_convolution_and_its_gradients_match_scipy(records):
    def formula(x, w, rank, padding, kind, **_):
        assert w.shape == (3, 1 if kind == "depthwise" else 3, *[3] * rank)
        padded = np.pad(x[0], [(0, 0)] + [(padding, padding)] * rank)
        seen = padded[:, None] if kind == "depthwise" else [padded] * len(w)
        return np.stack([signal.correlate(*two, "valid") for two in zip(seen, w, strict=True)], 1)

    for params, (x, w, *dy), output in records["conv"]:
        if params["part"] == "forward":
            close(output, formula(x, w, **params))
        elif params["part"] == "input_grad":
            check_gradient(output, partial(formula, w=w, **params), x, *dy)
        else:
            check_gradient(output, partial(formula, x, **params), w, *dy)


def test_pooling_and_its_gradient_reduce_each_window(records):
    def formula(x, rank, kernel, stride, kind, **_):
        windows = sliding_window_view(x[0, 0], [kernel] * rank)[(np.s_[::stride],) * rank]
        reduce = {"max": np.max, "mean": np.mean, "l2": np.linalg.norm}[kind]
        return reduce(windows.reshape(1, 1, *windows.shape[:rank], -1), axis=-1)

    check_passes(records["pooling"], formula)


def test_upsampling_and_its_gradient_match_scipy(records):
    def formula(x, scale, mode, align=False, **_):
        order = {"nearest": 0, "linear": 1}[mode]
        zoomed = ndimage.zoom(x[0, 0], scale, order=order, mode="nearest", grid_mode=not align)
        return zoomed[None, None]

    check_passes(records["upsample"], formula)


def test_dropout_drops_a_fifth_however_often_it_is_called(records):
    draws = []
    for params, [x], output in records["dropout"]:
        if params["mask"] == "axis":
            output = output.swapaxes(1, 2).reshape(x.shape)
        kept = output != 0
        close(output, x * kept / 0.8)
        rows = np.unique(kept.reshape(-1, 32), axis=0)
        assert (len(rows) == 1) == (params["mask"] == "axis" or params["rank"] == 1)
        draws += list(rows.flat)
    assert np.mean(draws) == pytest.approx(0.8, abs=0.02)


def test_gemm_starts_from_the_same_matrix_in_every_call(records):
    for params, (a, b, c), output in records["gemm"]:
        assert output.shape == (1, 5, 3)
        close(output, params["alpha"] * a @ b + params["beta"] * c)


def test_attention_and_its_scores_are_computed_head_by_head(records):
    for params, (q, k, v, *bias), output in records["attention"]:
        assert bool(bias) == bool(params["bias"])
        q, k, v = (np.array(np.split(each, params["heads"], axis=2)) for each in (q, k, v))
        logits = np.einsum("hbqf,hbkf->bhqk", q, k) / np.sqrt(q.shape[-1]) + sum(bias)
        scores = special.softmax(logits, axis=-1)
        whole = np.einsum("bhqk,hbkf->bqhf", scores, v).reshape(2, 3, 12)
        close(output, {"whole": whole, "scores": scores}[params["part"]])


def test_only_a_missing_kernel_or_lack_of_memory_is_a_skip():
    softmax = {"log": False, "part": "forward", "dtype": "float32"}
    pooling = {"rank": 2, "side": 2, "kernel": 4, "stride": 1, "kind": "max", "part": "forward"}
    cases = [
        Case("activations", {"function": "rrelu", "dtype": "float16", "side": 4}),
        Case("softmax", softmax | {"shape": [2**25, 2**25]}),
        Case("activations", {"function": "relu", "dtype": "float32", "side": 2**28}),
        Case("pooling", pooling),
    ]
    outcomes, _ = measure("torch", built_in("nn").source, cases)
    assert [each.status for each in outcomes] == ["skipped"] * 3 + ["failed"]
    reasons = ("not implemented for 'Half'", "GB of memory", "can't allocate", "too small")
    for outcome, reason in zip(outcomes, reasons, strict=True):
        assert reason in outcome.error
