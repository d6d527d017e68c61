"""Whole runs in which `--fail-on` must not pass, and some in which it must."""

import json
import re
import venv

import pytest
import yaml

import helpers
from direct import abreast
from helpers import (
    WORK_SUITE,
    commit,
    git,
    library,
    rows,
    snakemake,
    snapshot,
    write,
    write_config,
)

pytestmark = pytest.mark.slow
RUN = ("run", "--configfile", "config.yaml", "--threshold", "25%")
GATE = ("--fail-on", "slower")
ONE_SIDED = """
import os, unittest
IN_TARGET = os.environ["WORK"] != "1"

def bench_steady():
    return lambda: sum(range(20_000))

def bench_lost():
    if IN_TARGET:
        raise unittest.SkipTest("the fast path is gone")
    return int

def bench_lazy():
    return lambda: (iter if IN_TARGET else list)(sum(range(2000)) for _ in range(10))

def bench_new():
    return int if IN_TARGET else os.a_new_function

def bench_nowhere():
    raise NotImplementedError
"""


def judged(folder):
    found = rows(folder / "results/latest", "comparison")
    return {row["case"]: (row["verdict"], row["doubt"]) for row in found}


def test_a_lost_or_lazy_case_fails_the_gate_until_it_is_accepted_and_a_new_one_never(
    python, tmp_path, open_page
):
    write_config(tmp_path, python, ONE_SIDED)
    done = helpers.abreast(*RUN, *GATE, "--run=mine", cwd=tmp_path)
    assert done.returncode == 3, done.said
    assert judged(tmp_path) == {
        "steady": ("same", None),
        "lost": ("skipped", "lost"),
        "lazy": ("faster", "lazy"),
        "new": ("skipped", None),
        "nowhere": ("skipped", None),
    }
    run = tmp_path / "results/latest"
    page = open_page(run / "report.html")
    for text in (done.stdout, (run / "report.md").read_text(), page.inner_text("body")):
        first = text.splitlines()[0].strip("*")
        assert first.startswith("Not tested: 1 case ran in the baseline but not in the target")
        assert "Not tested: returned work that nobody ran" in text
        assert re.search(r"(?m)^(### )?New$", text)
        assert all(each in text for each in ("the fast path is gone", "a_new_function"))
    page.click(".worst a >> nth=0")
    assert "lost" in page.inner_text("#case .outcome")

    def status(*words):
        return abreast("run", "--run=mine", *words, cwd=tmp_path).returncode

    assert [status(), status(*GATE, "--accept=lost"), status(*GATE, "--accept=^l")] == [0, 3, 0]


def test_a_flush_in_every_fiftieth_call_is_slower(python, tmp_path):
    suite = """
    import itertools, os, time

    def bench_writer():
        calls, flushes = itertools.count(1), os.environ["WORK"] != "1"
        return lambda: time.sleep(0.102 if flushes and next(calls) % 50 == 0 else 0.002)
    """
    write_config(tmp_path, python, suite)
    done = abreast(*RUN, *GATE, cwd=tmp_path)
    assert done.returncode == 1, done.said
    [row] = rows(tmp_path / "results/latest", "comparison")
    assert ("total time" in row["note"], 1.5 < row["ratio"] < 2.5) == (True, True)


def test_sets_that_need_one_lock_run_one_after_the_other_and_get_a_verdict(python, tmp_path):
    lock = "import fcntl\nfcntl.flock(card := open('card', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    write_config(tmp_path, python, WORK_SUITE + lock, works=(1, 5))
    done = abreast(*RUN, *GATE, "--why", cwd=tmp_path)
    assert done.returncode == 1, done.said
    assert all(each in done.stdout for each in ("one after the other", "sum: each call takes"))


def test_a_gate_does_not_pass_a_call_that_times_nothing_or_ignores_a_config(python, tmp_path):
    write_config(tmp_path, python)
    write(tmp_path / "profile/config.yaml", "cores: 1\nconfig: [threshold=1%]")
    for words, status, said in (
        (["--dry-run"], 2, "nothing was timed"),
        (["--until", "measure"], 3, "unfinished"),
        (["--profile", tmp_path / "profile"], 2, "own config would be ignored"),
    ):
        done = abreast(*RUN, *GATE, *words, cwd=tmp_path)
        assert (done.returncode, said in done.stderr) == (status, True), done.said


def test_a_named_run_gives_no_old_verdict_after_its_environment_is_edited(python, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    write(packages / "amount.py", "WORK = 1")
    suite = WORK_SUITE.replace('int(os.environ["WORK"])', "WORK")
    suite += "try:\n    from amount import WORK\nexcept ImportError:\n    WORK = 1\n"
    write(tmp_path / "mine.py", suite)
    words = ("run", "--suite=mine.py", f"--baseline={python}", "--target=./env", "--threshold=25%")
    assert abreast(*words, "--run=part", "--until", "pair", cwd=tmp_path).returncode == 0
    assert abreast(*words, "--run=whole", *GATE, cwd=tmp_path).returncode == 0

    write(packages / "amount.py", "WORK = 5")
    for call in ((*words, "--run=whole"), ("run", "--run=whole", *GATE)):
        done = abreast(*call, cwd=tmp_path)
        assert (done.returncode, "amount.py has been edited" in done.stderr) == (2, True), done.said
    done = abreast("run", "--run=part", *GATE, cwd=tmp_path)
    assert (done.returncode, judged(tmp_path)) == (1, {"work": ("slower", None)}), done.said


def test_a_resumed_run_keeps_no_time_of_code_that_no_lock_lists(python, tmp_path):
    suite = WORK_SUITE.replace('int(os.environ["WORK"])', "WORK") + "from amount import WORK\n"
    config = yaml.safe_load(write_config(tmp_path, python, suite, run="mine").read_text())
    for each in config["sets"]:
        each["variables"] = {"PYTHONPATH": str(tmp_path / each["name"])}
        write(tmp_path / each["name"] / "amount.py", "WORK = 1")
    write(tmp_path / "config.yaml", yaml.safe_dump(config))
    assert abreast(*RUN, "--until", "pair", cwd=tmp_path).returncode == 0
    write(tmp_path / "new/amount.py", "WORK = 5")
    done = abreast(*RUN, *GATE, cwd=tmp_path)
    assert (done.returncode, "new is measured anew" in done.stderr) == (1, True), done.said


def test_in_a_project_a_new_import_hides_no_old_benchmark_and_an_edit_outdates_a_run(tmp_path):
    old = "import lib\ndef bench_work(): return lib.work\n"
    commit(tmp_path, library(1) | {"bench_lib.py": old, ".gitignore": "results/"})
    git(tmp_path, "switch", "--create", "feature")
    write(tmp_path / "lib.py", library(5)["lib.py"] + "def fresh(): pass\n")
    write(tmp_path / "bench_lib.py", old + "from lib import fresh\ndef bench_new(): return fresh")
    write(tmp_path / "bench_other.py", "def bench_other(): return int")
    words = ("run", "--against=main", "--threshold=25%", *GATE)
    done = abreast(*words, cwd=tmp_path)
    assert (done.returncode, "is not new" in done.stdout) == (3, True), done.said

    write(tmp_path / "bench_lib.py", old + "def bench_new(): return lib.fresh")
    git(tmp_path, "commit", "--all", "--message", "Check more\n\nAbreast-Accept: ^work$")
    done = abreast(*words, "--run=mine", cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert done.stdout.startswith("1 case is slower, and accepted: work")
    assert judged(tmp_path)["new"] == ("skipped", None)

    write(tmp_path / "lib.py", library(50)["lib.py"])
    done = abreast(*words, "--run=mine", cwd=tmp_path)
    assert (done.returncode, "has been edited" in done.stderr) == (2, True), done.said


def test_a_secret_that_a_benchmark_prints_or_raises_is_neither_stored_nor_pushed(python, tmp_path):
    secret = "made-up-" + "value-7305918264"
    suite = """
    import os
    LOGIN = os.environ["LOGIN"]
    os.write(2, LOGIN.encode())

    def bench_prints():
        return lambda: print(LOGIN)

    def bench_raises():
        raise OSError(f"denied for {LOGIN!r}")

    def bench_skips():
        raise NotImplementedError(LOGIN)

    def bench_dies():
        print(LOGIN, flush=True)
        os._exit(1)
    """
    write_config(tmp_path, python, suite)
    git(tmp_path, "init", "--bare", "remote.git")
    pushing = ("--push-result", "--remote=remote.git", "--env=LOGIN")
    env = {"LOGIN": secret, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = abreast(*RUN, *pushing, cwd=tmp_path, env=env)
    assert (done.returncode, "denied for '***'" in done.stdout) == (3, True), done.said
    git(tmp_path, "clone", "--branch=abreast-results", "remote.git", "pushed")
    [run] = tmp_path.glob("pushed/2*/*")
    texts = [done.said, *(str(rows(run, table)) for table in ("summary", "comparison"))]
    texts += [file.read_text("latin-1") for file in run.rglob("*") if file.is_file()]
    assert [text for text in texts if secret[-10:] in text] == []


def test_asking_snakemake_about_an_unfinished_run_changes_none_of_its_results(python, tmp_path):
    dies = "if os.environ['WORK'] != '1': os.kill(os.getppid(), 9)\n"
    write_config(tmp_path, python, WORK_SUITE + dies, run="mine")
    assert abreast(*RUN[:3], cwd=tmp_path).returncode == 3
    [run] = tmp_path.glob("results/2*/mine")

    def results():
        kept = ("parquet", "md", "html", "png", "json")
        files = {f: facts for f, facts in snapshot(run).items() if f.name.endswith(kept)}
        return {file: facts for file, facts in files.items() if ".snakemake" not in file.parts}

    before = results()
    assert {run / "report.html", run / "comparison.parquet"} <= before.keys()
    assert "digraph" in abreast("run", "--run=mine", "--dag", cwd=tmp_path).stdout
    for flag in ("--dag", "--summary"):
        done = snakemake(flag, "--configfile", "config.yaml", cwd=tmp_path)
        assert done.returncode == 0, done.said
    assert results() == before

    record = run / "run.json"
    write(record, json.dumps(json.loads(record.read_text()) | {"format_version": 1}))
    before, done = results(), abreast("run", "--run=mine", cwd=tmp_path)
    assert (done.returncode, "earlier release" in done.stderr, results()) == (2, True, before)
