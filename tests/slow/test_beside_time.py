"""Measures, commands and imports in whole runs: on made-up faults, and on real releases."""

import json

import pytest
from playwright.sync_api import expect

import helpers
from direct import abreast
from helpers import ROOT, commit, library, rows, verdicts, write, write_config

pytestmark = pytest.mark.slow
CONFIG = ("--configfile", "config.yaml")
FIRST = "first_call"
INPUTS = ROOT.parent / "shared/inputs"
SUITE = """
import functools, os, subprocess, sys, time
IS_NEW, kept = os.environ["WORK"] != "1", []

def bench_leak():
    return lambda: kept.append(bytes(100)) if IS_NEW else None

def bench_child_peak():
    size = 40_000_000 if IS_NEW else 1
    return {"command": [sys.executable, "-c", f"a = b'x' * {size}"]}

def bench_first():
    return functools.cache(lambda: time.sleep(0.06 if IS_NEW else 0.02))

def bench_calm():
    return lambda: time.sleep(0.001)
"""


def changed(run):
    found = (row for row in rows(run, "measures") if row["verdict"] in ("worse", "better"))
    return {(row["case"], row["measure"]): row["verdict"] for row in found}


KEPT_PAGES = {
    "polars": (
        "import polars\nROWS = polars.int_range(3_000_000 if IS_NEW else 1, eager=True)\n"
        "def bench_it(): return lambda: (ROWS * 2).sum()",
        ["peak_memory"],
    ),
    "python-freethreading": (
        "def bench_it(): return lambda: len(b'x' * (20_000_000 * IS_NEW))\n"
        "def bench_leak(): return lambda: IS_NEW and kept.append(bytes(100))",
        ["peak_memory", "retained_memory"],
    ),
}


@pytest.mark.parametrize("package", KEPT_PAGES)
def test_memory_shows_under_allocators_that_keep_their_pages(here, package):
    source, expected = KEPT_PAGES[package]
    write(here / "mine.py", f"import os\nIS_NEW, kept = os.environ['WORK'] != '1', []\n{source}")
    sets = [{"name": n, "packages": [package], "variables": {"WORK": n}} for n in "12"]
    write(
        here / "config.yaml", json.dumps({"sets": sets, "suites": ["mine.py"], "threshold": 0.25})
    )
    done = abreast("run", *CONFIG, cwd=here)
    worse = changed(here / "results/latest")
    assert [name for _, name in sorted(worse) if name != FIRST] == expected, done.said


def test_each_measure_gets_its_verdict_in_the_answer_the_page_and_the_history(
    here, python, open_page
):
    write_config(here, python, SUITE, threshold="10%")
    done = helpers.abreast("run", *CONFIG, "--fail-on=worse", cwd=here)
    assert done.returncode == 1, done.said
    run = here / "results/latest"
    assert changed(run) == {
        ("leak", "retained_memory"): "worse",
        ("child_peak", "peak_memory"): "worse",
        ("first", "first_call"): "worse",
    }
    assert {row["measure"] for row in rows(run, "measures") if row["case"] == "child_peak"} == {
        "peak_memory"
    }
    assert ", 3 worse." in done.stdout.splitlines()[1]  # the first line may lack the room
    assert "retained memory 0 B → " in (run / "report.md").read_text()

    page = open_page(run.resolve() / "report.html")
    page.get_by_role("link", name="3 worse").click()
    expect(page.locator("#rows tr")).to_have_count(3)
    page.locator("#rows a", has_text="leak").click()
    expect(page.locator("#case tr", has_text="retained memory")).to_contain_text("worse")
    page = open_page(here / "results/history/index.html")
    expect(page.locator("#changes li", has_text="retained memory")).to_contain_text("worse")
    expect(page.locator("#cards section", has_text="peak memory")).to_contain_text(["MB"] * 2)


def test_a_peakmem_benchmark_meets_the_gate_and_continue_settles_it(here, python):
    source = """
    import os
    def peakmem_it():
        return b"x" * 20_000_000 * int(os.environ["WORK"])
    """
    write(here / "benchmarks/__init__.py", "")
    write(here / "benchmarks/memory.py", source)
    write_config(here, python, suites=["asv:benchmarks"])
    done = abreast("run", *CONFIG, "--fail-on=slower", "--budget=1ms", cwd=here)
    assert (done.returncode, "may be worse" in done.stdout) == (3, True), done.said
    done = abreast("continue", "--fail-on=slower", cwd=here)
    assert done.returncode == 1, done.said
    assert changed(here / "results/latest") == {("memory.peakmem_it", "peak_memory"): "worse"}


def test_continuing_a_measure_keeps_its_readings_and_the_time_that_was_decided(here, python):
    source = """
    import os, time
    WORK, ROUND = int(os.environ["WORK"]), len(os.listdir("rounds"))
    if WORK > 1:
        open(f"rounds/{ROUND}", "w").close()

    def bench_swinging():
        first = iter([0.02 * 10 ** (ROUND % 2 * 2 - 1) if WORK > 1 else 0.02])
        return lambda: time.sleep(next(first, 0.001 * WORK))

    def bench_larger():
        return lambda: time.sleep(0.01 * WORK) or len(b"x" * 10_000_000 * (2 + WORK))
    """

    def after(*words):
        done = abreast(*words, cwd=here)
        assert done.returncode == 0, done.said
        times = [(row["ratio"], row["rounds"]) for row in rows(run, "comparison")]
        return times, len(rows(run, "readings")), changed(run).get(("larger", "peak_memory"))

    write_config(here, python, source, threshold="90%")
    (here / "rounds").mkdir()
    run = here / "results/latest"
    times, readings, verdict = after("run", *CONFIG)
    assert (readings > 0, verdict) == (True, None)
    later, more, verdict = after("continue", "--threshold=30%", "--budget=8s")
    assert (later, more > readings, verdict) == (times, True, "worse")


def test_a_projects_script_command_and_import_need_nothing_written(here):
    def project(work):
        files = library(work)
        files["pyproject.toml"] += '[project.scripts]\n    mytool = "lib:main"\n'
        files["lib.py"] += "import time\ntime.sleep(0.03 * WORK)\nmain = int\n"
        return files | {"train.py": f"import sys, time\ntime.sleep({work} * 0.03)\nsys.argv[2]\n"}

    def slower(*words):
        done = abreast("run", "--against=main", "--device=cpu", "--fail-on=worse", *words, cwd=here)
        assert done.returncode == 1, done.said
        found = verdicts(here / "results/latest")
        assert set(found.values()) == {"slower"}
        return list(found)

    commit(here, project(1) | {".gitignore": "results"})
    for name, text in project(3).items():
        write(here / name, text)
    assert slower("--", "python", "train.py", "--steps", "20") == ["python train.py --steps 20"]
    assert slower("--command", "mytool --help", "--import", "lib") == ["mytool --help", "lib"]
    done = abreast("bisect", "--filter=mytool", cwd=here)
    assert done.returncode == 0, done.said
    assert "lib" in {row["package"] for row in rows(here / "results/latest", "causes")}


def test_a_crash_is_no_gain_as_a_command_or_as_a_calls_child(here, python):
    source = """
    import subprocess
    def bench_child():
        text = 'test $WORK = 1 || { echo ImportError >&2; exit 1; }; sleep 0.01'
        return lambda: subprocess.run(text, shell=True, capture_output=True)
    """
    commands = ["test $WORK = 1 || ls /no/such/file", "test $WORK = 3"]
    write_config(here, python, source, commands=commands)
    done = abreast("run", *CONFIG, cwd=here)
    assert done.returncode == 3, done.said
    assert list(verdicts(here / "results/latest").values()) == ["failed"] * 3
    assert all(part in done.stdout for part in ("ImportError", "No such file"))
    assert "faster:" not in done.stderr


@pytest.mark.lengthy
@pytest.mark.skipif(not INPUTS.exists(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("name", "shared", "old", "new", "found"),
    [
        (
            "unique_leak",
            "3.12",
            "numpy==2.3.5",
            "numpy==2.4.1",
            ("unique_floats", "retained_memory"),
        ),
        ("album_peak", "3.10", "pillow==9.0.1", "pillow==9.1.0", ("save_album", "peak_memory")),
        (
            "slow_import",
            "3.12",
            "inflect==7.0.0",
            "inflect==7.2.0",
            ("import_in_process", "first_call"),
        ),
    ],
)
def test_real_releases_are_worse(here, name, shared, old, new, found):
    sets = [
        f"--{side}=python@{shared},pip:{each}"
        for side, each in (("baseline", old), ("target", new))
    ]
    done = abreast("run", *sets, "--suite", INPUTS / f"{name}.py", "--fail-on=worse", cwd=here)
    assert done.returncode == 1, done.said
    assert changed(here / "results/latest")[found] == "worse"


@pytest.mark.lengthy
def test_a_command_runs_in_a_set_of_another_language(here):
    sets = [
        {"name": name, "packages": ["r-base@4.5"], "variables": {"WORK": work}}
        for name, work in (("old", 1), ("new", 3))
    ]
    words = ["Rscript", "-e", "Sys.sleep(as.numeric(Sys.getenv('WORK')) / 10)"]
    write(here / "config.yaml", json.dumps({"sets": sets, "commands": [words]}))
    done = abreast("run", *CONFIG, "--fail-on=worse", cwd=here)
    assert done.returncode == 1, done.said
