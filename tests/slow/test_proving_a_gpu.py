"""What will prove a GPU, on the CPU; and the suites' code for cards, on stand-ins."""

import json
import re
from dataclasses import replace

import pytest
import student
from scipy.special import stdtrit

import sets
from abreast.engine.alone import measure_alone
from abreast.engine.worker import Worker
from abreast.model.suites import Case
from abreast.suites.loading import load_suites
from helpers import ROOT, abreast, call, write

pytestmark = pytest.mark.slow


def test_the_script_needs_nothing_but_torch_and_numpy(tmp_path):
    python = sets.environment("torch").interpreter
    for absent in ("scipy", "snakemake", "pydantic"):
        assert call(python, "-c", f"import {absent}", cwd=tmp_path).returncode == 1
    done = call(
        python, ROOT / "benchmarks/gpu/prove.py", "--device=cpu", "--budget=80", cwd=tmp_path
    )
    assert done.returncode == 0, done.said
    assert "8 of 8 checks passed" in done.stdout
    done = call(
        python, ROOT / "benchmarks/gpu/prove.py", "--device=mps", "--budget=1", cwd=tmp_path
    )
    assert (done.returncode, "finds no mps device | **no**" in done.stdout) == (1, True), done.said


def test_its_list_of_cases_is_that_of_the_quick_preset():
    """Reading a suite.yaml takes libraries that it does without."""
    suites = (each for each in load_suites([], "quick") if not each.dynamic)
    cases = {s.name: [[c.benchmark, c.params] for c in s.cases] for s in suites}
    assert json.loads((ROOT / "benchmarks/gpu/quick_cases.json").read_text()) == cases, json.dumps(
        cases
    )


@pytest.mark.parametrize("freedom", [1, 2, 3, 8, 31])
def test_its_quantiles_are_scipys(freedom):
    for chance in (1e-7, 0.001, 0.985):
        assert student.stdtrit(freedom, chance) == pytest.approx(stdtrit(freedom, chance), rel=1e-5)


def test_selftest_plants_slowdowns_in_array_work_and_names_an_absent_device(tmp_path):
    done = abreast("selftest", "--target=python@3.13,numpy@2.5", cwd=tmp_path)
    assert (done.returncode, "numpy on cpu" in done.stderr) == (0, True), done.said
    assert int(re.search(r"Found (\d+) of 15 slowdowns", done.stdout)[1]) >= 13, done.stdout
    done = abreast("selftest", "--device=mps", cwd=tmp_path)
    assert (done.returncode, "has no mps device" in done.stderr) == (2, True), done.said


def test_a_card_that_cannot_say_how_much_memory_is_free_still_runs_its_cases(tmp_path):
    source = f"""
    import sys, torch
    sys.path.insert(0, {str(ROOT / "suites/arrays")!r})
    import on_torch

    def refuse():
        raise RuntimeError("The device doesn't support querying the available free memory.")

    def bench_free():
        torch.xpu.mem_get_info = refuse
        card = object.__new__(on_torch.Torch)
        card.device = "xpu"
        assert card.free_on_card() is None
        return int
    """
    [outcome], _ = sets.measure("torch", write(tmp_path / "s.py", source), [Case("free", {})])
    assert outcome.error is None


def test_cub_is_asked_only_for_the_axes_that_it_can_sum(tmp_path):
    """NumPy stands in for CuPy."""
    stand_in = """
    import sys, numpy
    from unittest.mock import MagicMock
    cuda, _core = MagicMock(), MagicMock()
    cuda.Device().mem_info = (1e9, 1e9)
    __getattr__ = numpy.__getattribute__
    """
    write(tmp_path / "cupy.py", stand_in)
    suite = sets.built_in("arrays", "sweep")
    cases = [case for case in suite.cases if case.params.get("method") == "cub"]
    launch = sets.launch("numpy", suite.source, {"PYTHONPATH": str(tmp_path)})
    launch = replace(launch, code=suite.source / "on_cupy.py")
    outcomes, _ = measure_alone(lambda _: Worker(launch), launch.set, cases, 1)
    ran = [
        case.params["axes"] for case, each in zip(cases, outcomes, strict=True) if not each.error
    ]
    assert ran == [[2], [1, 2], [0, 1, 2]], outcomes
    assert [each.status for each in outcomes].count("skipped") == 4
