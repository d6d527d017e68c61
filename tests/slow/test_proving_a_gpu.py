"""What will prove a GPU, on the CPU; and the suites' code for cards, on stand-ins."""

import re
import sys
from dataclasses import replace

import pytest

import sets
from abreast.engine.worker import Worker
from abreast.model.suites import Case
from helpers import ROOT, abreast, call, measure_alone, write

pytestmark = pytest.mark.slow


@pytest.mark.lengthy
def test_the_proof_runs_the_workflow_and_fails_where_there_is_no_such_device(tmp_path):
    prove = sys.executable, ROOT / "benchmarks/gpu/prove.py", sets.environment("torch").interpreter
    done = call(*prove, "--steps=torch", "--device=cpu", "--output=cpu", cwd=tmp_path)
    # How near a clock or a size comes depends on the machine's load.
    for check in ("A planted \\+25% is found \\| .* slower in 5 of 5", "`why` names .* aten::mm"):
        assert re.search(check, done.stdout), done.said
    assert done.returncode == ("**no**" in done.stdout), done.said
    done = call(*prove, "--steps=torch", "--device=xpu", "--output=xpu", cwd=tmp_path)
    assert (done.returncode, "| Its commands run |" in done.stdout) == (1, True), done.said


def test_selftest_plants_slowdowns_in_array_work_and_names_an_absent_device(tmp_path):
    done = abreast("selftest", "--target=python@3.13,numpy@2.5", cwd=tmp_path)
    assert (done.returncode, "numpy on cpu" in done.stderr) == (0, True), done.said
    assert int(re.search(r"Found (\d+) of 15 slowdowns", done.stdout)[1]) >= 13, done.stdout
    done = abreast("selftest", "--device=xpu", cwd=tmp_path)
    assert (done.returncode, "has no xpu device" in done.stderr) == (2, True), done.said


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
