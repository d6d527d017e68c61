"""The OpenCL and SYCL runtimes and the `queues` suite, on PoCL and on Intel's CPU runtime."""

import shutil
import textwrap
from functools import cache
from statistics import median

import pytest

from abreast.model.suites import Case
from abreast.system.machine import present_devices
from helpers import write
from sets import built_in, measure

pytestmark = pytest.mark.slow
each_runtime = pytest.mark.parametrize("runtime", ["opencl", "sycl"])
SUITE = built_in("queues")
ELEMENTS = {"small": 256 * 128, "medium": 512 * 256, "large": 4096 * 512}

# `spinner(queue)` gives a function that holds up the queue with one long work item, and an array
# on that queue. `own_queue()` is one that Abreast knows nothing of.
SPIN = """
kernel void spin(global uint *a) {
    uint x = a[0];
    for (int i = 0; i < 20000000; i++) x = x * x + i;
    a[0] = x;
}
"""
HELPERS = {
    "opencl": """
    import pyopencl as cl
    from pyopencl.array import to_device

    def own_queue():
        return cl.CommandQueue(cl.Context(dev_type=cl.device_type.CPU))

    def spinner(queue):
        kernel = cl.Program(queue.context, SPIN).build().spin
        array = to_device(queue, numpy.arange(1, dtype="uint32"))
        return lambda: kernel(queue, (1,), (1,), array.data), array

    def drain(queue):
        queue.finish()

    def is_done(event):
        return event.command_execution_status == cl.command_execution_status.COMPLETE

    def span(event):
        return event.profile.start, event.profile.end

    def values(array):
        return array.get(cl.CommandQueue(array.context))
    """,
    "sycl": """
    import dpctl.memory, dpctl.program

    def own_queue():
        return dpctl.SyclQueue("cpu", property="in_order")

    def spinner(queue):
        kernel = dpctl.program.create_program_from_source(queue, SPIN).get_sycl_kernel("spin")
        array = dpctl.memory.MemoryUSMDevice(4, queue=queue)
        return lambda: queue.submit_async(kernel, [array], [1], [1]), array

    def drain(queue):
        queue.wait()

    def is_done(event):
        return event.execution_status == dpctl.event_status_type.complete

    def span(event):
        return event.profiling_info_start, event.profiling_info_end

    def values(array):
        queue = dpctl.SyclQueue(array.sycl_queue.sycl_context, array.sycl_queue.sycl_device)
        host = numpy.empty(array.memory.nbytes, "uint8")
        queue.memcpy(host, array.memory, host.size)
        return host.view("int32")
    """,
}


def run(runtime, folder, source, names, **more):
    """Measure a file that has the helpers above, and the built-in suite as `suite`."""
    shutil.copytree(SUITE.source, folder / "suite")
    start = f"import numpy, queues_common, on_{runtime} as suite\nSPIN = {SPIN!r}\n"
    code = start + textwrap.dedent(HELPERS[runtime]) + textwrap.dedent(source)
    file = write(folder / "suite" / "mine.py", code)
    cases = [Case(name, {}) for name in names]
    outcomes, samples = measure(runtime, file, cases, brief=False, **more)
    assert [each.error for each in outcomes] == [None] * len(names)
    return medians(samples)


def medians(samples):
    turns = {}
    for sample in samples:
        turns.setdefault(sample.case, []).append(sample.turn.seconds)
    return {
        case: {clock: median(turn[clock] for turn in own) for clock in own[0]}
        for case, own in turns.items()
    }


@cache
def quick(runtime):
    outcomes, samples = measure(runtime, SUITE.source, SUITE.cases, brief=False)
    assert [each.error for each in outcomes] == [None] * 6
    return outcomes, medians(samples)


def test_both_runtimes_give_the_outputs_that_numpy_does(tmp_path):
    source = f"""
    import numpy

    def total(variant, *seeds):
        shape = 3, {ELEMENTS}[variant]
        made = (numpy.random.RandomState(s).randint(-2**28, 2**28, shape, "int32") for s in seeds)
        result = sum(a + b for a, b, _ in made)
        return lambda: result

    bench_pattern = bench_dependent = lambda variant: total(variant, 0, 1)
    bench_single = lambda variant: total(variant, 0)
    bench_event = lambda variant: total(variant, 1)
    """
    expected, _ = measure("opencl", write(tmp_path / "plain.py", source), SUITE.cases)
    for runtime in HELPERS:
        for outcome, reference in zip(quick(runtime)[0], expected, strict=True):
            [part], [wanted] = outcome.output, reference.output
            assert part.shape == wanted.shape
            assert part.numbers == pytest.approx(wanted.numbers, rel=1e-12), outcome.case


@each_runtime
def test_the_device_clock_is_recorded(runtime):
    times = quick(runtime)[1]
    assert [case for case in times if "device" not in times[case]] == []
    large = times["pattern[variant=large]"]
    assert large["device"] == pytest.approx(large["wall"], rel=0.5)


@each_runtime
def test_the_dependent_kernel_is_submitted_while_the_queues_are_busy(runtime):
    case = Case("dependent", {"variant": "large"})
    times = medians(measure(runtime, SUITE.source, [case], brief=False)[1])[case.name]
    # With drained queues, only one kernel of the 41 would be left for `wall`.
    assert times["wall"] > quick(runtime)[1]["pattern[variant=large]"]["wall"] / 8


@each_runtime
def test_the_first_queue_waits_for_the_second(runtime, tmp_path):
    source = """
    def check(bench, seeds, new_queue):
        first, second = unused = [new_queue(), new_queue()]
        made = bench(lambda: unused.pop(0), "small")
        steps = made if isinstance(made, dict) else {"call": made, "before": lambda: None}
        spin, _ = spinner(second)
        # A first launch compiles, which would give the second queue time to catch up.
        single = suite.bench_single(lambda: first, "small")
        single()
        drain(first)
        held_up = [spin() for _ in range(4)][-1]
        steps["before"]()
        result = steps["call"]()
        assert not is_done(held_up), "the caller was made to wait"
        drain(first)
        assert is_done(held_up), "the first queue ran ahead"
        inputs = (queues_common.buffers("small", seed) for seed in seeds)
        assert (values(result) == sum(a + b for a, b, _ in inputs)).all()
        return lambda: None

    def bench_pattern(new_queue):
        return check(suite.bench_pattern, [0, 1], new_queue)

    def bench_dependent(new_queue):
        return check(suite.bench_dependent, [0, 1], new_queue)

    def bench_event(new_queue):
        return check(suite.bench_event, [1], new_queue)
    """
    # Two threads, so that the first queue is free to overtake.
    run(runtime, tmp_path, source, ["pattern", "dependent", "event"], threads=2)


@each_runtime
def test_a_long_kernel_is_timed_to_its_end_on_any_queue(runtime, tmp_path):
    source = """
    # So that a time slice, which the kernel may take from its launch, is a small part of it.
    SPIN = SPIN.replace("20000000", "100000000")

    def bench_nothing_returned(new_queue):
        spin, _ = spinner(new_queue())
        return lambda: spin() and None

    def bench_own_event():
        spin, _ = spinner(own_queue())
        return lambda: {"events": [spin()]}

    def bench_own_array():
        spin, array = spinner(own_queue())
        return lambda: (spin(), array)[1]
    """
    times = run(runtime, tmp_path, source, ["nothing_returned", "own_event", "own_array"])
    for case, clocks in times.items():
        assert clocks["submit"] < clocks["wall"] / 10, case
    watched = times["nothing_returned"]
    assert watched["device"] == pytest.approx(watched["wall"], rel=0.5)
    assert "device" not in times["own_event"]  # and not that of the case before


@each_runtime
def test_on_one_thread_two_queues_never_run_at_once(runtime, tmp_path):
    source = """
    def bench_both(new_queue):
        spins = [spinner(new_queue())[0] for _ in range(2)]
        calls = []
        yield lambda: calls.append([spin() for spin in spins])
        for events in calls:
            (_, end), (start, _) = sorted(map(span, events))
            assert end <= start, "two kernels ran at once"
    """
    run(runtime, tmp_path, source, ["both"])


@pytest.mark.parametrize(
    ("runtime", "variable"), [("opencl", "POCL_MAX_PTHREAD_COUNT"), ("sycl", "DPCPP_CPU_NUM_CUS")]
)
def test_a_thread_count_set_behind_its_back_is_refused(runtime, variable, tmp_path):
    code = write(tmp_path / "s.py", "def bench_idle(): return lambda: None")
    [outcome], _ = measure(runtime, code, [Case("idle", {})], variables={variable: "2"})
    assert "the thread count in force is 2, not 1" in outcome.error


@each_runtime
def test_an_absent_device_is_named(runtime):
    if "xpu" in present_devices():
        pytest.skip("there is an xpu device")
    [outcome], _ = measure(
        runtime, SUITE.source, SUITE.cases[:1], device="xpu", if_absent="skipped"
    )
    assert outcome.status == "skipped"
    assert "finds no xpu device" in outcome.error


@each_runtime
def test_the_drivers_that_a_user_chose_are_kept(runtime, tmp_path):
    none = {"OCL_ICD_VENDORS": str(tmp_path)}
    [outcome], _ = measure(runtime, SUITE.source, SUITE.cases[:1], variables=none)
    assert "finds no cpu device (it finds none)" in outcome.error


def test_torch_on_a_cpu_says_why_it_skips():
    outcomes, _ = measure("torch", SUITE.source, SUITE.cases)
    reason = "torch has streams on cuda and xpu, and none on cpu"
    assert {(each.status, each.error) for each in outcomes} == {("skipped", reason)}
