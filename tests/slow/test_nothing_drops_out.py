"""Every case of an asv or pytest suite is timed, and no file that git ignores is pushed."""

import fcntl
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from abreast.suites.discovery import Discovery
from abreast.system.files import validated
from direct import abreast
from helpers import commit, git, verdicts, wait_for, write, write_config
from serving import Served, results_of

pytestmark = pytest.mark.slow
TEST = "def test_it(benchmark):\n    benchmark(int)\n"


def write_all(folder, files):
    for name, text in files.items():
        write(folder / name, text)


def test_what_a_project_keeps_out_of_its_ordinary_test_run_is_timed(here):
    settings = """
    [pytest]
    addopts = -m "not slow" -k "not keyword" --deselect tests/test_a.py::test_deselected
        --ignore tests/test_ignored.py --ignore-glob *_globbed.py
    norecursedirs = apart
    """
    conftest = """
    import pytest

    collect_ignore = ["test_listed.py", "test_optional.py"]

    def pytest_collection_modifyitems(config, items):
        items[:] = [item for item in items if "removed" not in item.name]
        for item in () if config.pluginmanager.hasplugin("benchmark") else items:
            item.add_marker(pytest.mark.skip)
    """
    module = """
    import pytest

    pytest.importorskip("pytest_benchmark")

    @pytest.mark.slow
    def test_slow(benchmark): benchmark(int)
    def test_keyword(benchmark): benchmark(int)
    def test_deselected(benchmark): benchmark(int)
    def test_removed(benchmark): benchmark(int)

    @pytest.mark.xfail
    def test_wrong(benchmark): assert benchmark(int) == 1
    """
    others = ["test_ignored", "test_globbed", "test_listed", "bench_named", "apart.test_deep"]
    files = {f"tests/{name.replace('.', '/')}.py": TEST for name in others}
    files |= {"pytest.ini": settings, "tests/conftest.py": conftest, "tests/test_a.py": module}
    write_all(here, files | {"tests/test_optional.py": f"import absent\n{TEST}"})
    found = results_of(Served("tests", here).outcomes())
    assert found.pop("test_optional").startswith("skipped: the project ignores it, and it fails")
    names = [
        f"test_a.test_{each}" for each in ("slow", "keyword", "deselected", "removed", "wrong")
    ]
    assert found == dict.fromkeys([*names, *(f"{name}.test_it" for name in others)], "ok")


def test_cases_that_the_sides_spell_or_import_differently_are_all_accounted_for(here):
    shared = """
    import os

    NEW = os.environ["WORK"] != "1"

    class Scalar:
        def __repr__(self): return "new(1)" if NEW else "old(1)"
    """
    files = {
        "perf/__init__.py": shared,
        "perf/a.py": "from . import *\ndef time_it(x): ...\ntime_it.params = [2, Scalar()]",
        "perf/test_b.py": "import pytest\nfrom . import *\n"
        "@pytest.mark.parametrize('x', [Scalar()], ids=repr)\n"
        "def test_it(benchmark, x): benchmark(int)",
        "perf/test_c.py": f"from . import *\nassert not NEW\n{TEST}",
        "perf/d.py": "import absent\ndef time_it(): ...",
        "perf/e.py": "import absent\ndef time_other(): ...",
    }
    write_all(here, files)
    write_config(here, sys.executable, suites=["perf"], filter="_it")
    done = abreast("check", "--configfile", "config.yaml", cwd=here)
    failed = [line.split(" on cpu")[0] for line in done.stdout.splitlines() if "failed:" in line]
    assert sorted(failed) == [
        "failed: perf d in new",
        "failed: perf d in old",
        "failed: perf-pytest test_c.test_it in new",
    ], done.said
    assert done.stdout.endswith("7 calls worked, 3 failed.\n")


def test_asv_benchmarks_that_share_a_name_are_each_timed(here):
    named = "def time_x(): return {}\ntime_x.benchmark_name = 'time_named'"
    made = """
    def made(n):
        def time_made(): return n
        return time_made
    time_a, time_b = made(1), made(2)
    time_alias = time_a
    """
    files = {"__init__.py": "", "a.py": made, "b.py": named.format(3), "c.py": named.format(4)}
    write_all(here / "perf", files)
    found = {name: o.output[0].numbers[0] for name, o in Served("perf", here).outcomes().items()}
    assert found == {"a.time_made": 1, "a.time_made (2)": 2, "time_named": 3, "c.time_named": 4}


def test_a_setup_cache_that_another_worker_filled_meanwhile_is_not_filled_again(here):
    code = """
    class Cached:
        def setup_cache(self): return 1
        def time_a(self, cache): return cache
        def time_b(self, cache): ...
    def time_plain(): ...
    """
    write_all(here / "perf", {"__init__.py": code})
    suite = Served("perf", here)
    with suite.worker() as worker:
        a, b, plain = (each.shares for each in validated(worker.discover(), Discovery).benchmarks)
    assert (a == b, plain) == (True, None)
    file = write(suite.launch.cache / a / "cache.lock", "")
    with ThreadPoolExecutor() as threads, file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        outcomes = threads.submit(suite.outcomes, "Cached.time_a")
        waiting = f":{file.stat().st_ino} "
        wait_for(lambda: Path("/proc/locks").read_text().count(waiting) > 1)
        file.with_name("cache.pickle").write_bytes(pickle.dumps(2))
    assert outcomes.result()["Cached.time_a"].output[0].numbers[0] == 2


def test_a_generator_that_an_asv_or_pytest_benchmark_drops_is_lazy(here):
    tests = """
    import pytest
    from . import work

    @pytest.mark.benchmark
    def test_marked():
        work()

    def test_pedantic(benchmark):
        def call():
            work()
        benchmark.pedantic(call, setup=lambda: None)

    def test_used(benchmark):
        assert benchmark(lambda: list(work())) == [1]
    """
    code = "def work(): yield 1\ndef time_it(n): work()\ntime_it.params = [1]"
    write_all(here / "perf", {"__init__.py": code, "test_a.py": tests})
    outcomes = Served("asv:perf", here).outcomes() | Served("pytest:perf", here / "b").outcomes()
    lazy = [name for name, each in outcomes.items() if each.lazy == "generator"]
    assert lazy == ["time_it[param1=1]", "test_a.test_marked", "test_a.test_pedantic"]


def test_ignored_files_are_used_here_and_reach_the_branch_by_no_run(here, python):
    work, remote = here / "work", here / "remote.git"
    git(here, "init", "--bare", remote)
    code = """
    from pathlib import Path
    def time_read(): Path(__file__).with_name("private.json").read_text()
    """
    files = {"perf/__init__.py": code, "perf/later.txt": "hush", "perf/public.txt": ""}
    commit(work, {".gitignore": "results/\nprivate*\nmine.py", "perf/__init__.py": code})
    write_all(work, files | {"perf/private.json": "hush"})
    git(work, "remote", "add", "origin", remote)
    suite = "def bench_it():\n    return int  # hush"
    write_config(work, python, suite, suites=["perf", "mine.py"], threshold=0.5)
    done = abreast("run", "--configfile", "config.yaml", cwd=work)
    assert set(verdicts(work / "results/latest").values()) <= {"same", "inconclusive"}, done.said
    assert abreast("rerun", cwd=work).returncode == 0
    write(work / ".git/info/exclude", "later.txt")
    assert "2 new runs" in abreast("push", cwd=work).said
    pushed = git(remote, "ls-tree", "-r", "--name-only", "abreast-results").split()
    kept = [name.partition("/suites/")[2] for name in pushed if "/suites/" in name]
    assert kept == [".ignored.json", "perf/__init__.py", "perf/public.txt"] * 2
    assert "hush" not in git(remote, "log", "--patch", "abreast-results")


def test_a_filter_does_not_hide_why_no_set_could_list_the_cases(here):
    write(here / "test_it.py", TEST)
    write(python := here / "env/bin/python", "#!/bin/sh\necho it is broken >&2").chmod(0o755)
    write_config(here, python, suites=["test_it.py"], filter="size=1")
    done = abreast("check", "--configfile", "config.yaml", cwd=here)
    assert (done.returncode, "it is broken" in done.said) == (3, True), done.said
