"""The `models` suite does the same work on torch, JAX and Julia."""

from functools import cache

import pytest

from abreast.engine.worker import Worker
from helpers import ROOT, outputs_differ
from sets import built_in, launch

pytestmark = pytest.mark.slow


@cache
def outputs(runtime):
    worker, found = Worker(launch(runtime, ROOT / "suites/models")), {}
    try:
        worker.await_start()
        for case in built_in("models").cases:
            worker.setup(case)
            found[case.name] = worker.describe().output
            worker.teardown()
    finally:
        worker.close()
    return found


def test_the_outputs_are_scores_a_loss_and_a_gradient_for_each_weight_and_bias():
    shapes = {case: [part.shape for part in parts] for case, parts in outputs("torch").items()}
    layers = [(300, 784), (200, 300), (100, 200), (50, 100), (10, 50)]
    assert shapes == {
        "mlp[dtype=float32]": [(5, 10)],
        "predict[batch=10]": [(10, 10)],
        "predict[batch=100]": [(100, 10)],
        "loss[batch=100]": [()],
        "gradient[batch=100]": [shape for layer in layers for shape in (layer, layer[:1])],
    }
    for parts in outputs("torch").values():  # or agreeing would be easy
        assert all(1e-3 < part.numbers[1] < 10 for part in parts)


@pytest.mark.parametrize("runtime", ["jax", "julia"])
def test_every_benchmark_gives_what_it_gives_on_torch(runtime):
    for case, expected in outputs("torch").items():
        assert outputs(runtime)[case], case
        assert outputs_differ(expected, outputs(runtime)[case]) is None, case
