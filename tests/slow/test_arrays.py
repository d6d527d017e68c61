"""The arrays suite in real environments, and real CuPy where there is no card."""

import math
import subprocess
from collections import Counter
from contextlib import closing
from functools import cache

import numpy as np
import pytest

from abreast.engine.worker import Worker
from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.worker.outputs import summarise
from abreast.worker.runtimes.python import Runtime
from helpers import outputs_differ, write
from sets import built_in, launch, measure

pytestmark = pytest.mark.slow

FULL = built_in("arrays", "full")
ON_CPU = ["numpy", "torch", "jax"]


def small(case):
    """The case with little data, or None if it only repeats another with more."""
    params = dict(case.params)
    if case.benchmark == "sum":
        return Case("sum", params | {"shape": [4, 5, 6]}) if "cu" not in case.name else None
    if case.benchmark == "raw" or "bfloat16" in case.name:
        return None
    if params.get("dtype") == "float64" and params["function"] not in ("exp", "conj"):
        return None  # JAX compiles each anew, which takes long
    if "shape" in params:
        return case if math.prod(params["shape"]) <= 10_000 else None
    sizes = {each.params["size"] for each in FULL.cases if each.benchmark == case.benchmark}
    if params["size"] == min(sizes - {0}):
        return Case(case.benchmark, params | {"size": 100})
    return case if params["size"] == 0 else None


SMALL = list(filter(None, map(small, FULL.cases)))


def outputs(how, cases):
    """By the case's name, its output or else why it was skipped."""
    found = {}
    with closing(Worker(how)) as worker:
        worker.await_start()
        for case in cases:
            try:
                worker.setup(case)
            except CaseError as error:
                assert error.status == "skipped", f"{case.name}: {error}"
                found[case.name] = str(error)
                continue
            found[case.name] = worker.describe().output
            worker.teardown()
    return found


@cache
def small_outputs(runtime):
    return outputs(launch(runtime, FULL.source), SMALL)


def run_python(how, source):
    done = subprocess.run(
        [how.interpreter, "-c", source],
        env=how.variables,
        cwd=FULL.source,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_full_has_every_case_of_the_original():
    assert Counter(case.benchmark for case in FULL.cases) == {
        "creation": 4 * 5,
        "stack": 3 * 5,
        "square": 2 * 5,
        "transfer": 5,
        "triangular": 3 * 4,
        "temporaries": 2 * 5,
        "ufunc": 70 * 2 * 7,
        "convolve": 2 * 5,
        "sum": 7 * 3 + 2 * 3,
        "raw": 5,
        "order": 3 * 2,
        "random": 2 * 2,
    }


def test_quick_has_17_cases_and_every_benchmark_that_runs_on_a_cpu():
    cases = built_in("arrays").cases
    assert len(cases) == 16
    assert {case.benchmark for case in cases} == set(FULL.benchmarks) - {"raw"}


@pytest.mark.parametrize("runtime", ["torch", "jax"])
def test_every_benchmark_gives_what_numpy_gives(runtime):
    expected, found = small_outputs("numpy"), small_outputs(runtime)
    assert {case.benchmark for case in SMALL} == set(FULL.benchmarks) - {"raw"}
    for case in SMALL:
        ours, theirs = found[case.name], expected[case.name]
        assert ours and isinstance(ours, tuple), case.name
        # The tolerance follows from the dtype.
        forms = [[(part.shape, part.tolerance) for part in each] for each in (ours, theirs)]
        assert forms[0] == forms[1], case.name
        # jaxlib 0.10.2 gets half of the arctangents of a long array wrong on some CPUs.
        if case.benchmark != "random" and not (runtime == "jax" and "=arctan," in case.name):
            assert not outputs_differ(theirs, ours), case.name


def test_ufuncs_stay_finite_and_only_the_tests_for_that_are_constant():
    constant = set()
    for case in (case for case in SMALL if case.benchmark == "ufunc"):
        for part in small_outputs("numpy")[case.name]:
            assert all(map(math.isfinite, part.numbers)), case.name
            if part.numbers[2] == 0:
                constant.add(case.params["function"])
    assert constant == {"isfinite", "isinf", "isnan"}


def test_both_methods_give_the_same_convolution():
    direct, fft = (
        small_outputs("numpy")[f"convolve[method={m},size=100]"] for m in ("direct", "fft")
    )
    assert direct[0].shape == (199,)
    assert not outputs_differ(direct, fft)


def test_sums_are_over_the_named_axes_after_reversing():
    found = small_outputs("numpy")
    assert found["sum[axes=0x1,method=plain,shape=4x5x6]"][0].shape == (6,)
    assert found["sum[axes=0x1,dtype=float64,reverse=true,shape=4x5x6]"][0].shape == (4,)


def test_touching_numpys_pages_makes_them_real_and_changes_no_value():
    size = 2500
    cases = [Case("creation", {"function": "zeros", "size": size**2})]
    cases.append(Case("square", {"function": "eye", "size": size}))
    variables = {"NUMPY_MADVISE_HUGEPAGE": "0"}  # or the diagonal alone would reach every page
    outcomes, _ = measure("numpy", FULL.source, cases, variables=variables)
    for outcome, values in zip(outcomes, (np.zeros(size**2), np.eye(size)), strict=True):
        [expected] = summarise(values, Runtime("cpu", 1).as_array, thorough=False)
        assert list(outcome.output[0].numbers) == pytest.approx(expected["numbers"])
        assert outcome.peak_bytes > 0.9 * values.nbytes


@pytest.mark.parametrize("runtime", ON_CPU)
def test_a_transfer_on_the_cpu_copies_once(runtime):
    [outcome], _ = measure(runtime, FULL.source, [Case("transfer", {"shape": [2500, 2500]})])
    assert outcome.peak_bytes == pytest.approx(50e6, rel=0.3)


def test_what_cannot_run_here_is_skipped_with_the_reason():
    reasons = {
        "for a GPU": Case("ufunc", {"function": "add", "dtype": "float32", "size": 5000}),
        "only CuPy can be told": Case("sum", {"shape": [2], "axes": [0], "method": "cub"}),
        "only CuPy runs": Case("raw", {"size": 10}),
        "no bfloat16": Case("random", {"function": "randn", "dtype": "bfloat16", "size": 10}),
        "need 800000.0 GB of host memory": Case("square", {"function": "eye", "size": 10**7}),
    }
    found = outputs(launch("numpy", FULL.source), reasons.values())
    for reason, case in reasons.items():
        assert reason in found[case.name]


def test_order_and_random_need_no_numpy_beside_torch(tmp_path):
    write(tmp_path / "numpy.py", "raise ModuleNotFoundError('No module named numpy')")
    cases = [case for case in SMALL if case.benchmark in ("order", "random", "temporaries")]
    found = outputs(launch("torch", FULL.source, {"PYTHONPATH": str(tmp_path)}), cases)
    for case in cases:
        if case.benchmark == "temporaries":
            assert "NumPy, which this set lacks" in found[case.name]
        else:
            assert found[case.name] == small_outputs("torch")[case.name]


@pytest.fixture
def cupy():
    """Real CuPy, which sees no card."""
    return launch("cupy", FULL.source, {"CUDA_VISIBLE_DEVICES": ""}, device="cuda")


def test_cupy_without_a_card_is_absent_with_the_reason(cupy):
    with closing(Worker(cupy)) as worker, pytest.raises(CaseError) as raised:
        worker.await_start()
    assert str(raised.value).startswith("cupy 14.0.1 finds no cuda device: cudaError")


def test_the_raw_kernel_compiles_and_cupy_has_every_ufunc(cupy):
    names = {case.params["function"] for case in FULL.cases if case.benchmark == "ufunc"}
    source = f"""if True:
    import cupy, numpy, on_cupy
    assert all(getattr(cupy, name).nin == getattr(numpy, name).nin for name in {names})
    nvrtc = cupy.cuda.nvrtc  # RawKernel would ask the card for its architecture
    program = nvrtc.createProgram(on_cupy.ADD_KERNEL, "add.cu", (), ())
    nvrtc.compileProgram(program, ())
    assert b".entry add(" in nvrtc.getPTX(program)
    """
    run_python(cupy, source)


def test_cupy_sums_by_the_chosen_method_and_then_as_before(cupy):
    source = """if True:
    import cupy, on_cupy
    on_cupy.Cupy.inputs = lambda *_: [None]  # which alone needs a card

    def chosen():
        return cupy._core.get_routine_accelerators(), cupy._core.get_reduction_accelerators()

    for method in ("plain", "cub", "cutensor"):
        try:
            for _ in on_cupy.bench_sum(device="cuda", shape=[2], axes=[0], method=method):
                print(*map(len, chosen()), end=" ")
            print(*map(len, chosen()))
        except NotImplementedError as error:
            print(error)
    """
    plain, cub, cutensor = run_python(cupy, source).splitlines()
    assert (plain, cub) == ("0 0 1 1", "1 1 1 1")
    assert cutensor.startswith("the set needs the package cutensor")
