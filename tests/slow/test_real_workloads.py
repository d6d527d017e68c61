"""Users' own suites in sets that Abreast builds, and the real tools' results."""

import json
import sys
import time

import pytest

from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.suites import Case
from direct import abreast
from helpers import call, commit, rows, verdicts, write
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


PRECISIONS = """
import torch
from operator import attrgetter

OWNERS = ("", "cudnn.", "cudnn.conv.", "cudnn.rnn.", "cuda.matmul.", "mkldnn.", "mkldnn.matmul.")

def bench_set(statement):
    exec(statement)
    new = attrgetter(*(f"{owner}fp32_precision" for owner in OWNERS))(torch.backends)
    old = statement or (torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32)
    return lambda: str((new, old))
"""


def test_no_case_sees_the_precision_that_another_set_in_either_of_torchs_ways(here):
    statements = [
        "torch.backends.fp32_precision = 'tf32'",
        "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
        "torch.backends.cudnn.conv.fp32_precision = 'ieee'",
        "torch.backends.mkldnn.matmul.fp32_precision = 'bf16'",
        "torch.backends.cudnn.fp32_precision = 'ieee'",
        "torch.set_float32_matmul_precision('medium')",
        "torch.backends.cudnn.allow_tf32 = False",
    ]
    cases = [Case("set", {"statement": each}) for own in statements for each in ("", own)]
    outcomes = measure("torch", write(here / "mine.py", PRECISIONS), [*cases, cases[0]])[0]
    assert [each.error for each in outcomes] == [None] * 15
    assert [each.output for each in outcomes[::2]] == [outcomes[0].output] * 8


FROZEN = """
import time
from unittest import mock

import freezegun
import time_machine

def everything_mocked():
    names = ("time", "perf_counter", "process_time", "monotonic")
    return mock.patch.multiple(time, **dict.fromkeys(names, lambda: 1.0))

WAYS = {
    "stopped": lambda: freezegun.freeze_time("2001-01-01"),
    "stepping": lambda: freezegun.freeze_time("2001-01-01", auto_tick_seconds=1000),
    "travelling": lambda: time_machine.travel(0, tick=False),
    "mocked": everything_mocked,
}

def bench_sleep(way):
    with WAYS[way]():
        yield lambda: time.sleep(0.002)
"""


def test_a_benchmark_that_freezes_time_leaves_the_workers_clocks_running(here, tools):
    code, python = write(here / "mine.py", FROZEN), tools / "python"
    launch = Launch("set", python, variables_for(python, {}), "python", code)
    for way in ("stopped", "stepping", "travelling", "mocked"):
        with WorkerPool(lambda _: Worker(launch)) as pool:
            [worker], began = pool.workers(["set"]), time.time()
            worker.watch_children()
            first = worker.setup(Case("sleep", {"way": way}))
            turns = Worker.take_turns([worker], {"set": [1]}, 2)["set"]
            seconds = [first.seconds["wall"], first.elapsed, *turns.elapsed]
            seconds += [*turns.spent["wall"].flat, worker.profile("traced", 1).amount]
            assert all(0.002 <= each < 100 and each != 1 for each in seconds), (way, seconds)
            assert began - 1 < turns.started_at[0] < turns.started_at[1] < time.time() + 1, way


def test_a_data_loaders_workers_run_however_they_start(here):
    cases = [Case("loader", {"start": each}) for each in ("fork", "spawn", "forkserver")]
    for outcome in measure("torch", write(here / "mine.py", TORCH), cases)[0]:
        assert (outcome.error, outcome.children, outcome.output[0].numbers[0]) == (None, True, 6)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """The bin folder of an environment with asv, pytest-benchmark and two clock freezers."""
    folder = tmp_path_factory.mktemp("tools")
    call(sys.executable, "-m", "venv", folder, cwd=folder)
    packages = ("asv==0.6.6", "pytest-benchmark==5.3.1", "freezegun==1.5.5", "time-machine==3.6.0")
    done = call(folder / "bin/pip", "install", *packages, cwd=folder)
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
