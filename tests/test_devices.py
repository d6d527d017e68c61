"""The torch adapter on a simulated accelerator, since CI has no GPU. See also test_gpu.py."""

import importlib
import sys
from types import SimpleNamespace

import pytest

from abreast.worker import timing
from abreast.worker.loading import Prepared
from abreast.worker.runtimes.python import DeviceAbsent

ADAPTER = "abreast.worker.runtimes.torch"
SUBMIT, KERNEL = 0.000_01, 0.005


class Card:
    """A queue of kernels, and the clock that the host and the card share."""

    def __init__(self):
        self.now = self.busy_until = 0.0
        self.present = self.timers_work = True

    def launch(self):
        self.now += SUBMIT
        self.busy_until = max(self.busy_until, self.now) + KERNEL

    def is_available(self):
        return self.present

    def synchronize(self):
        self.now = max(self.now, self.busy_until)

    def Event(self, enable_timing):
        assert enable_timing
        return Event(self)


class Event:
    def __init__(self, card):
        self.card = card

    def record(self):
        self.at = max(self.card.now, self.card.busy_until)

    def elapsed_time(self, end):
        if end.at > self.card.now or not self.card.timers_work:
            raise RuntimeError("not ready")
        return (end.at - self.at) * 1000


@pytest.fixture(params=["cuda", "xpu", "mps"])
def rig(request, monkeypatch):
    card, device = Card(), request.param
    torch = SimpleNamespace(__version__="9.9", ones=lambda size, device: card.launch())
    setattr(torch, device, card)
    torch.backends = SimpleNamespace(mps=card)
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.delitem(sys.modules, ADAPTER, raising=False)
    monkeypatch.setattr(timing, "perf_counter", lambda: card.now)
    adapter = importlib.import_module(ADAPTER).RUNTIME
    yield card, lambda: adapter(device, 1)
    del sys.modules[ADAPTER]


@pytest.mark.parametrize("untimed_kernel", [False, True])
def test_wall_waits_for_the_device_and_submit_does_not(rig, untimed_kernel):
    card, runtime = rig
    case = Prepared(card.launch, card.launch if untimed_kernel else None, print)
    assert timing.time_calls(case, runtime(), 10) == pytest.approx(
        {"wall": 10 * (SUBMIT + KERNEL), "submit": 10 * SUBMIT, "device": 10 * (SUBMIT + KERNEL)}
    )


def test_a_device_without_working_timers_keeps_the_other_clocks(rig):
    card, runtime = rig
    card.timers_work = False
    case = Prepared(card.launch, None, print)
    assert set(timing.time_calls(case, runtime(), 1)) == {"wall", "submit"}


def test_a_device_that_torch_does_not_find_is_absent(rig):
    card, runtime = rig
    card.present = False
    with pytest.raises(DeviceAbsent, match=r"torch 9\.9 finds no (cuda|xpu|mps) device"):
        runtime()
