"""The CuPy adapter on simulated cards, and on a real one with the interpreter that runs pytest.

slow/test_arrays.py has real CuPy without a card.
"""

import importlib
import importlib.util
import re
import sys
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import numpy as np
import pytest

from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.suites import Case
from abreast.suites.loading import load_suites
from abreast.system.machine import present_devices
from abreast.worker import timing
from abreast.worker.case import Prepared
from abreast.worker.runtimes.python import DeviceAbsent
from helpers import measure_alone, outputs_differ, write

ADAPTER = "abreast.worker.runtimes.cupy"


class Host:
    """Three cards, each with a queue of kernels, and the clock that all share."""

    def __init__(self):
        self.now, self.busy_until = 0.0, [0.0] * 3
        self.current, self.touched, self.emptied, self.hooks = 0, set(), set(), {}

    def launch(self, card, seconds):
        self.busy_until[card] = max(self.busy_until[card], self.now) + seconds

    def allocate(self, card, size):
        for hook in self.hooks.values():
            hook.malloc_postprocess(device_id=card, size=size, mem_size=size, mem_ptr=1, pmem_id=1)

    def free(self, card, size):
        for hook in self.hooks.values():
            hook.free_postprocess(device_id=card, mem_size=size, mem_ptr=1, pmem_id=1)


def simulated_cupy(host):
    class Device:
        def __init__(self, index):
            self.id = index

        def use(self):
            host.current = self.id
            host.touched.add(self.id)

        def __enter__(self):
            self.outer = host.current
            self.use()

        def __exit__(self, *_):
            host.current = self.outer

        def synchronize(self):
            with self:
                host.now = max(host.now, host.busy_until[self.id])

    class Event:
        def __init__(self):
            self.card = host.current

        def record(self):
            assert self.card == host.current
            self.at = max(host.now, host.busy_until[self.card])

    def get_elapsed_time(begin, end):
        assert end.at <= host.now
        return (end.at - begin.at) * 1000

    class MemoryHook:
        def __enter__(self):
            assert host.hooks.setdefault(self.name, self) is self

        def __exit__(self, *_):
            del host.hooks[self.name]

    class OnCard(np.ndarray):
        device = Device(0)

        def get(self):
            return np.array(self)

    pool = SimpleNamespace(free_all_blocks=lambda: host.emptied.add(host.current))
    return SimpleNamespace(
        ndarray=OnCard,
        cuda=SimpleNamespace(
            Device=Device,
            Event=Event,
            MemoryHook=MemoryHook,
            get_elapsed_time=get_elapsed_time,
            runtime=SimpleNamespace(getDeviceCount=lambda: 3),
        ),
        random=SimpleNamespace(reset_states=int),
        fft=SimpleNamespace(config=SimpleNamespace(clear_plan_cache=int)),
        get_default_memory_pool=lambda: pool,
        get_default_pinned_memory_pool=lambda: SimpleNamespace(free_all_blocks=int),
    )


@pytest.fixture
def rig(monkeypatch):
    host = Host()
    monkeypatch.setitem(sys.modules, "cupy", simulated_cupy(host))
    monkeypatch.setenv("CUPY_SEED", "0")
    monkeypatch.setattr(timing, "perf_counter", lambda: host.now)
    runtime = importlib.import_module(ADAPTER).RUNTIME("cuda", 1)
    runtime.reset()
    yield host, runtime
    del sys.modules[ADAPTER]


def test_each_card_that_a_case_uses_is_waited_for_timed_and_released(rig):
    host, runtime = rig
    host.allocate(1, 512)
    runtime.settle()
    case = Prepared(lambda: (host.launch(0, 0.002), host.launch(1, 0.005)), None)
    assert timing.time_calls(case, runtime, 10) == pytest.approx(
        {"wall": 0.05, "submit": 0, "device": 0.02, "device:1": 0.05}
    )
    runtime.release()
    assert host.emptied == host.touched == {0, 1}


def test_a_skipped_case_leaves_no_card_and_no_hook_to_the_next(rig):
    host, runtime = rig
    host.allocate(2, 512)
    runtime.reset()
    runtime.settle()
    assert (host.touched, host.hooks) == ({0}, {})


def test_peak_memory_counts_temporaries_and_not_inputs(rig):
    host, runtime = rig
    host.allocate(0, 9000)
    runtime.settle()
    peak = runtime.watch_memory()
    host.allocate(0, 1000)
    host.allocate(0, 200)
    host.free(0, 1000)
    host.allocate(0, 30)
    assert (peak(), host.hooks) == (1200, {})


def test_an_output_on_a_card_reads_as_it_would_on_the_host(rig):
    _, runtime = rig
    values = np.random.default_rng(0).random((300, 200), "float32").T
    assert runtime.as_array(values.view(sys.modules["cupy"].ndarray)) == runtime.as_array(values)


def test_cupy_has_no_cpu_device(rig):
    with pytest.raises(DeviceAbsent, match="cupy cannot use cpu"):
        type(rig[1])("cpu", 1)


def measure(runtime, code, cases, *, brief=True):
    if "cuda" not in present_devices() or not importlib.util.find_spec("cupy"):
        pytest.skip("there is no cuda device, or no CuPy")
    python, device = Path(sys.executable), "cuda" if runtime == "cupy" else "cpu"
    launch = Launch(runtime, python, variables_for(python, {}), runtime, code, device)
    return measure_alone(lambda _: Worker(launch), runtime, cases, 1, brief=brief)


@pytest.mark.gpu
def test_real_work_is_waited_for_on_any_stream_and_its_memory_counted(tmp_path):
    source = """
    import cupy

    def bench_product(aside):
        a = cupy.random.rand(4096, 4096, dtype="float32")
        stream = cupy.cuda.Stream(non_blocking=True) if aside else cupy.cuda.Stream.null

        def call():
            with stream:
                return a @ a

        return call
    """
    cases = [Case("product", {"aside": aside}) for aside in (False, True)]
    outcomes, samples = measure("cupy", write(tmp_path / "s.py", source), cases, brief=False)
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert not outputs_differ(*(outcome.output for outcome in outcomes))  # so both were seeded

    def seconds(case, clock):
        return median(each.turn.seconds[clock] for each in samples if each.case == case.name)

    for case, outcome in zip(cases, outcomes, strict=True):
        assert seconds(case, "submit") < seconds(case, "wall") / 3
        assert outcome.peak_bytes >= 4 * 4096**2
    assert seconds(cases[0], "device") == pytest.approx(seconds(cases[0], "wall"), rel=0.3)


@pytest.mark.gpu
def test_cupy_gives_what_numpy_gives():
    [full], [quick] = (load_suites(["arrays"], preset) for preset in ("full", "quick"))
    cases = [case for case in quick.cases if case.benchmark != "random"]
    cases += [c for c in full.cases if c.params.get("size") in (0, 100) and c.benchmark != "raw"]
    cases += [c for c in full.cases if c.benchmark == "triangular" and c not in cases]
    cases += [
        Case("sum", case.params | {"shape": [40, 50, 60]})
        for case in full.cases
        if case.benchmark == "sum"
    ]
    found, _ = measure("cupy", full.source / "on_cupy.py", cases)
    plain = [
        Case("sum", c.params | {"method": "plain"}) if "axes" in c.params else c for c in cases
    ]
    expected, _ = measure("numpy", full.source / "on_numpy.py", plain)
    for ours, theirs in zip(found, expected, strict=True):
        if not re.search("needs the package cutensor|CUB only", ours.error or ""):
            assert ours.output and theirs.output, (ours.error, theirs.error)
            assert not outputs_differ(theirs.output, ours.output), ours.case


@pytest.mark.gpu
def test_the_raw_kernel_adds_and_random_numbers_are_normal(tmp_path):
    [suite] = load_suites(["arrays"], "full")
    source = """
    import numpy

    def bench_raw():
        return numpy.random.default_rng(0).random((2, 1000), "float32").sum(0).copy
    """
    [expected], _ = measure("numpy", write(tmp_path / "s.py", source), [Case("raw", {})])
    normal = {"dtype": "float32", "function": "randn", "size": 10_000}
    cases = [Case("raw", {"size": 1000}), Case("random", normal)]
    [added, drawn], _ = measure("cupy", suite.source / "on_cupy.py", cases)
    assert added.output and not outputs_differ(expected.output, added.output)
    mean, largest, _ = drawn.output[0].numbers
    assert abs(mean) < 0.05 and 3 < largest < 6
