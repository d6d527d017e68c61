"""Users' own suites in sets that Abreast builds, and the real tools' results."""

import json
import sys

import pytest

from abreast.model.suites import Case
from helpers import abreast, call, commit, rows, verdicts, write
from sets import measure

pytestmark = pytest.mark.slow


def test_a_set_with_a_newer_python_shows_cases_that_abreast_cannot_parse(here):
    code = "type Size = int\ndef bench_plain():\n    return int\nbench_too = bench_plain\n"
    write(here / "mine.py", code)
    done = abreast("list", "--suite", "mine.py", "--deps-list", "python@3.13", cwd=here)
    assert done.stdout.split() == ["mine", "plain", "mine", "too"], done.said


def test_built_sets_get_one_pytest_and_each_its_own_library(here):
    write(here / "pyproject.toml", '[project]\nname = "six"\n[tool.pytest.ini_options]')
    write(here / "six.py", "raise SystemExit('this is the checkout')")
    code = """
    import six
    from pytest_benchmark.fixture import BenchmarkFixture

    def test_version(benchmark: BenchmarkFixture):
        count = {"1.16.0": 10_000, "1.17.0": 40_000}[six.__version__]
        assert benchmark(lambda: sum(range(count)) > 0)
    """
    write(here / "test_speed.py", code)
    sets = "python@3.13,pip:six==1.16.0;python@3.13,pip:six==1.17.0"
    done = abreast("run", "--suite", ".", "--deps-list", sets, "--device", "cpu", cwd=here)
    run = here / "results/latest"
    assert verdicts(run) == {"test_speed.test_version": "slower"}, done.said
    locks = [json.loads(file.read_text())["packages"] for file in run.glob("locks/*")]
    one, other = ([pin for pin in lock if pin["name"].startswith("pytest")] for lock in locks)
    assert one == other
    assert [pin["name"] for pin in one] == ["pytest", "pytest-benchmark"]


TORCH = """
import torch
from torch.utils.data import DataLoader, Dataset

def look():
    tiny = torch.tensor([70_000], dtype=torch.int32).view(torch.float32)
    made = torch.ones(1, requires_grad=True) * 2
    switches = torch.backends.mkldnn.enabled, torch.are_deterministic_algorithms_enabled()
    return [str(each) for each in ((tiny * 0.75).item(), made.dtype, made.requires_grad, *switches)]

def bench_spoils():
    torch.set_flush_denormal(True)
    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    torch.backends.mkldnn.enabled = False
    torch.use_deterministic_algorithms(True)
    return look

def bench_looks():
    return look

class Numbers(Dataset):
    def __len__(self): return 4
    def __getitem__(self, index): return index

def bench_loader(start):
    how = {"multiprocessing_context": start, "persistent_workers": True}
    loader = DataLoader(Numbers(), num_workers=1, **how)
    return lambda: sum(int(batch) for batch in loader)
"""


def test_no_case_sees_the_switches_that_another_left_in_torch(here):
    cases = [Case(name, {}) for name in ("looks", "spoils", "looks")]
    clean, spoiled, later = measure("torch", write(here / "mine.py", TORCH), cases)[0]
    assert later.output == clean.output
    assert all(a != b for a, b in zip(spoiled.output, clean.output, strict=True))


def test_a_data_loaders_workers_run_however_they_start(here):
    cases = [Case("loader", {"start": each}) for each in ("fork", "spawn", "forkserver")]
    for outcome in measure("torch", write(here / "mine.py", TORCH), cases)[0]:
        assert (outcome.error, outcome.children, outcome.output[0].numbers[0]) == (None, True, 6)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """The bin folder of an environment with asv and pytest-benchmark."""
    folder = tmp_path_factory.mktemp("tools")
    call(sys.executable, "-m", "venv", folder, cwd=folder)
    done = call(folder / "bin/pip", "install", "asv==0.6.6", "pytest-benchmark==5.3.1", cwd=folder)
    assert done.returncode == 0, done.said
    return folder / "bin"


def imported_and_listed(here, tools, results, suite):
    done = abreast("import", results, "--results", "kept", cwd=here)
    assert (done.returncode, done.stderr) == (0, ""), done.said
    listed = abreast("list", "--suite", suite, "--deps-list", tools / "python", cwd=here)
    summary = {(row["suite"], row["case"]): row for row in rows(here / "kept/latest", "summary")}
    return summary, {tuple(line.split(maxsplit=1)) for line in listed.stdout.splitlines()}


def test_asvs_results_are_imported_under_the_names_that_a_run_gives(here, tools):
    code = """
    import time

    class Naps:
        params = [[0.01, 0.03], [int, None]]
        param_names = ["seconds", "kind"]
        def setup(self, seconds, kind):
            if kind is None and seconds > 0.02:
                raise NotImplementedError
        def time_nap(self, seconds, kind):
            time.sleep(seconds)

    def time_fails(): 1 / 0
    def track_other(): return 1
    """
    config = {"version": 1, "project": "p", "repo": ".", "branches": ["main"]}
    config |= {"benchmark_dir": "perf", "environment_type": "virtualenv"}
    head = commit(
        here, {"asv.conf.json": json.dumps(config), "perf/__init__.py": "", "perf/a.py": code}
    )
    home = {"HOME": str(here)}
    call(tools / "asv", "machine", "--yes", "--machine", "box", cwd=here, env=home)
    words = ("--machine", "box", "--python=same", "--set-commit-hash", head, "--record-samples")
    call(tools / "asv", "run", *words, cwd=here, env=home)
    summary, listed = imported_and_listed(here, tools, "results", ".")
    left_out = {"a.track_other", "a.Naps.time_nap[kind=null,seconds=0.03]"}
    assert set(summary) == listed - {("perf", case) for case in left_out}
    assert summary.pop(("perf", "a.time_fails"))["status"] == "failed"
    for row in summary.values():
        assert row["min"] >= json.loads(row["params"])["seconds"]
        assert (row["machine"], row["n"] > 1) == ("box", True)
    assert head in next((here / "kept/latest/locks").iterdir()).read_text()


def test_pytest_benchmarks_json_is_imported_under_the_names_that_a_run_gives(here, tools):
    code = """
    import time, pytest

    @pytest.mark.parametrize("seconds", [0.001, 0.002])
    def test_nap(benchmark, seconds):
        benchmark(time.sleep, seconds)

    class TestKinds:
        @pytest.mark.parametrize("kind", [list, set])
        def test_make(self, benchmark, kind):
            benchmark(kind)
    """
    commit(here, {"pytest.ini": "", "tests/speed/test_a.py": code})
    words = (tools / "pytest", "--benchmark-json=out.json", "--benchmark-max-time=0.05")
    done = call("env", "-i", *words, cwd=here)  # under xdist's variables it would time nothing
    assert done.returncode == 0, done.said
    summary, listed = imported_and_listed(here, tools, "out.json", "tests/speed")
    assert set(summary) == listed and len(listed) == 4
    theirs = json.loads((here / "out.json").read_text())["benchmarks"][1]["stats"]["median"]
    assert summary["speed", "test_a.test_nap[seconds=0.002]"]["median"] == pytest.approx(theirs)
