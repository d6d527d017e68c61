"""The `queues` suite on torch's streams, with the torch of the interpreter that runs pytest."""

import importlib.util

import pytest

from abreast.system.machine import present_devices
from helpers import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("device", ["cuda", "xpu"])]
FOLDER = ROOT / "suites" / "queues"


@pytest.fixture
def torch(device):
    if device not in present_devices():
        pytest.skip(f"there is no {device} device")
    return importlib.import_module("torch")


@pytest.fixture
def suite(torch, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    spec = importlib.util.spec_from_file_location("queues_on_torch", FOLDER / "on_torch.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def total(suite, variant, lanes):
    return sum(a + b for a, b, _ in (suite.common.buffers(variant, lane) for lane in lanes))


def call(made):
    if isinstance(made, dict):
        made["before"]()
        return made["call"]()
    return made()


@pytest.mark.parametrize("variant", ["small", "medium", "large"])
@pytest.mark.parametrize(
    ("name", "lanes"), [("pattern", [0, 1]), ("dependent", [0, 1]), ("single", [0]), ("event", [1])]
)
def test_values_are_those_of_numpy(torch, suite, device, name, lanes, variant):
    made = getattr(suite, f"bench_{name}")(device, variant)
    for _ in range(2):
        getattr(torch, device).synchronize()
        result = call(made)
    getattr(torch, device).synchronize()
    assert (result.cpu().numpy() == total(suite, variant, lanes)).all()


@pytest.mark.parametrize(("name", "lanes"), [("pattern", [0, 1]), ("event", [1])])
def test_the_first_stream_waits_for_the_second(torch, suite, device, name, lanes):
    backend, common = getattr(torch, device), suite.common
    first, second = (suite.Lane(device, "small", index) for index in range(2))
    made = (
        common.event(first, second) if name == "event" else common.pattern("small", first, second)
    )
    a = torch.randn(4096, 4096, device=device)
    torch.add(first.a, first.b)  # to load a kernel may wait for the whole device
    backend.synchronize()
    with backend.stream(second.stream):
        for _ in range(50):
            a @ a
    held_up = second.stream.record_event()
    result = call(made)
    assert not held_up.query(), "the caller was made to wait"
    first.stream.synchronize()
    assert held_up.query(), "the first stream ran ahead"
    assert (result.cpu().numpy() == total(suite, "small", lanes)).all()
