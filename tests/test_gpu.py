"""On a real GPU, with the torch of the interpreter that runs pytest."""

import sys
from functools import partial
from pathlib import Path
from statistics import median

import pytest

from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.suites import Case
from abreast.suites.loading import load_suites
from abreast.system.machine import present_devices
from helpers import measure_alone, write

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("device", ["cuda", "xpu"])]


def measure(device, code, cases, *, brief=True):
    if device not in present_devices():
        pytest.skip(f"there is no {device} device")
    python = Path(sys.executable)
    launch = partial(Launch, interpreter=python, variables=variables_for(python, {}))

    def spawn(name):
        return Worker(launch(name, runtime="torch", code=code, device=device))

    return measure_alone(spawn, "here", cases, 1, brief=brief)


def test_a_large_product_is_waited_for(device, tmp_path):
    source = """
    import torch

    def bench_product(device):
        a = torch.randn(4096, 4096, device=device)
        return lambda: a @ a
    """
    code = write(tmp_path / "s.py", source)
    [outcome], samples = measure(device, code, [Case("product", {})], brief=False)
    assert outcome.error is None
    times = {c: median(each.turn.seconds[c] for each in samples) for c in samples[0].turn.seconds}
    assert times["submit"] < times["wall"] / 3
    assert times.get("device") == pytest.approx(times["wall"], rel=0.3)


def test_every_built_in_case_runs(device):
    for suite in load_suites([], "quick"):
        outcomes, _ = measure(device, suite.source / "on_torch.py", suite.cases)
        assert [each for each in outcomes if each.status == "failed"] == []
