"""The torch adapter on a simulated accelerator, since CI has no GPU. See also test_gpu.py."""

import importlib
import sys
from types import SimpleNamespace

import pytest

from abreast.model.findings import Findings, Sample, Turn
from abreast.model.suites import Case, Suite
from abreast.store.jobs import table_of_samples
from abreast.worker import timing
from abreast.worker.case import Prepared
from abreast.worker.runtimes.python import DeviceAbsent

ADAPTER = "abreast.worker.runtimes.torch"
SUBMIT, KERNEL = 0.000_01, 0.005


class Card:
    """A queue of kernels. The first card also keeps the clock that the host and all cards share."""

    def __init__(self, host=None):
        self.host = host or self
        self.now = self.busy_until = 0.0
        self.present = self.timers_work = True

    def launch(self):
        self.host.now += SUBMIT
        self.busy_until = max(self.busy_until, self.host.now) + KERNEL

    def is_available(self):
        return self.present

    def synchronize(self):
        self.host.now = max(self.host.now, self.busy_until)

    def Event(self, enable_timing):
        assert enable_timing
        return Event(self)


class Event:
    def __init__(self, card):
        self.card = card

    def record(self, stream=None):
        self.at = max(self.card.now, (stream or self.card).busy_until)

    def elapsed_time(self, end):
        if end.at > self.card.now or not self.card.timers_work:
            raise RuntimeError("not ready")
        return (end.at - self.at) * 1000


@pytest.fixture(params=["cuda", "xpu"])
def rig(request, monkeypatch):
    card, device = Card(), request.param
    torch = SimpleNamespace(__version__="9.9", ones=lambda size, device: card.launch())
    setattr(torch, device, card)
    torch.backends = SimpleNamespace()
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.delitem(sys.modules, ADAPTER, raising=False)
    monkeypatch.setattr(timing, "perf_counter", lambda: card.now)
    adapter = importlib.import_module(ADAPTER).RUNTIME
    yield card, lambda: adapter(device, 1)
    del sys.modules[ADAPTER]


@pytest.mark.parametrize("untimed_kernel", [False, True])
def test_wall_waits_for_the_device_and_submit_does_not(rig, untimed_kernel):
    card, runtime = rig
    case = Prepared(card.launch, card.launch if untimed_kernel else None)
    assert timing.time_calls(case, runtime(), 10) == pytest.approx(
        {"wall": 10 * (SUBMIT + KERNEL), "submit": 10 * SUBMIT, "device": 10 * (SUBMIT + KERNEL)}
    )


def test_a_busy_call_is_submitted_behind_the_work_before_it(rig):
    card, runtime = rig
    case = Prepared(card.launch, card.launch, busy=True)
    assert timing.time_calls(case, runtime(), 1) == pytest.approx(
        {"wall": 2 * KERNEL, "submit": SUBMIT, "device": KERNEL}
    )


def test_each_card_that_a_case_uses_is_waited_for_and_gets_rows_of_its_own(rig, tmp_path):
    first, runtime = rig
    adapter, second = runtime(), Card(first)
    cards = [first, second, None]  # the third holds no tensor, and must not be touched
    first.device_count, first.current_stream = lambda: 3, cards.__getitem__
    first.memory_allocated = lambda number: number < 2
    first.synchronize = lambda number=0: Card.synchronize(cards[number])
    adapter.settle()

    def call():
        for card in (first, second, second):
            card.launch()

    seconds = timing.time_calls(Prepared(call, None), adapter, 1)
    assert seconds["wall"] == pytest.approx(2 * SUBMIT + 2 * KERNEL)
    suite = Suite("s", "s", tmp_path, (), {}, (Case("a", {}),))
    sample = Sample("set", "a", 1, 1, 0, Turn(0, 1, seconds, seconds, 0))
    rows = table_of_samples(
        "run", suite, "alone", [sample], Findings("s", "cuda", None)
    ).to_pylist()
    found = {r["device_index"]: r["seconds"] for r in rows if r["clock"] == "device"}
    assert found == pytest.approx({0: SUBMIT + KERNEL, 1: 2 * SUBMIT + 2 * KERNEL})


def test_a_device_without_working_timers_keeps_the_other_clocks(rig):
    card, runtime = rig
    card.timers_work = False
    case = Prepared(card.launch, None)
    assert set(timing.time_calls(case, runtime(), 1)) == {"wall", "submit"}


def test_a_device_that_torch_does_not_find_is_absent(rig):
    card, runtime = rig
    card.present = False
    with pytest.raises(DeviceAbsent, match=r"torch 9\.9 finds no (cuda|xpu) device"):
        runtime()
