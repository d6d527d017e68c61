"""Whole commands on suites whose cases only the sets know."""

import json
import sys

import pytest

from abreast.cli.main import main
from direct import abreast
from helpers import rows, verdicts, write, write_config

GENERATED = """
import functools, os

WORK = int(os.environ["WORK"])

def bench_plain(size=100):
    return lambda: sum(range(size))

bench_assigned = functools.partial(bench_plain, 200)

if WORK > 1:
    def bench_only_new():
        return int

for size in (3, 4):
    globals()[f"bench_made_{size}"] = functools.partial(bench_plain, size)
"""
ASV = """
import os

WORK = int(os.environ["WORK"])

class Sums:
    params = [20_000]
    def time_work(self, count):
        sum(range(count * WORK))
    def peakmem_list(self, count):
        bytearray(b"x") * (10_000_000 * WORK)
    def track_count(self, count):
        return count

if WORK > 1:
    def time_added(): ...
"""
RUN = ("--configfile", "config.yaml")


def test_list_reads_what_it_can_and_says_that_there_may_be_more(here, capsys):
    write(here / "mine.py", GENERATED)
    assert main(["list", "--suite", "mine.py", "--deps-list", "python@3.0"]) == 0
    said = capsys.readouterr()
    assert said.out.split() == ["mine", "plain"]
    assert "only an environment shows" in said.err


def test_list_shards_and_selects_among_discovered_cases(here, python):
    write_config(here, python, GENERATED)
    done = abreast("list", *RUN, "--disable", "mine(made_3)", "--shard", "2/2", cwd=here)
    assert done.stdout.split()[1::2] == ["made_4", "plain"], done.said
    assert not (here / "results").exists()


@pytest.mark.parametrize(
    ("suite", "flags", "status", "said"),
    [
        (GENERATED, ["--enable", "mine(asigned)"], 2, 'Did you mean "assigned"?'),
        (GENERATED, ["--shard", "6/6"], 0, "too few cases"),
        ("def bench_a(:", [], 2, "mine.py: line 1:"),
    ],
    ids=["selection", "shard", "syntax"],
)
@pytest.mark.slow
def test_what_discovery_refuses_leaves_no_run(here, python, suite, flags, status, said):
    write_config(here, python, suite)
    done = abreast("run", *RUN, *flags, cwd=here)
    assert (done.returncode, said in done.said) == (status, True), done.said
    assert not (here / "results").exists()


@pytest.mark.slow
def test_an_asv_suite_gets_verdicts_a_history_and_a_rerun(here, python):
    write_config(here, python, suites=["perf"], threshold=0.25)
    write(here / "perf/__init__.py", "")
    write(here / "perf/sums.py", ASV)
    done = abreast("run", *RUN, "--fail-on", "slower", cwd=here)
    assert done.returncode == 1, done.said
    run = (here / "results/latest").resolve()
    found = {row["benchmark"]: (row["verdict"], row["note"]) for row in rows(run, "comparison")}
    assert found.pop("sums.Sums.time_work")[0] == "slower"
    assert found.pop("sums.time_added") == (
        "skipped",
        "old: the suite has no such case in this set",
    )
    assert "a number of its own" in found.pop("sums.Sums.track_count")[1]
    assert list(found.values()) == [("skipped", "only its peak memory is compared")]
    [peak] = [row for row in rows(run, "measures") if "peakmem" in row["case"]]
    assert (peak["verdict"], peak["baseline_value"], peak["target_value"]) == (
        "worse",
        pytest.approx(10e6, abs=1e6),
        pytest.approx(30e6, abs=1e6),
    )
    assert "is worse" in done.stdout.splitlines()[0]
    assert "peakmem_list[param1=20000]" in done.stdout.partition("\nWorse\n")[2]
    assert "a round takes about" in (run / "logs/events.jsonl").read_text()
    assert json.loads((run / "run.json").read_text())["comparisons"] == 4
    assert "def time_work" in (run / "report.html").read_text()
    history = rows(here / "results/history", "history")
    assert all(row["benchmark_hash"] for row in history) and history

    (here / "perf/sums.py").unlink()
    again = abreast("rerun", cwd=here)
    assert verdicts(here / "results/latest") == verdicts(run), again.said
    assert "Not restored" not in again.said


def test_check_prints_each_error_and_keeps_no_run(here):
    code = """
    import os

    def test_fine(benchmark):
        benchmark(open(os.environ["NOTES"], "a", buffering=1).write, os.environ["SHARED"] + "\\n")

    def test_fails_in_new(benchmark):
        benchmark(lambda: 1 / (3 - int(os.environ["WORK"])))
    """
    write_config(here, sys.executable, code, variables={"NOTES": str(here / "notes"), "WORK": 0})
    shell = {"SHARED": "from the shell"}
    done = abreast("check", *RUN, "--env", "SHARED", cwd=here, env=shell)
    assert done.returncode == 3, done.said
    assert "failed: mine mine.test_fails_in_new in new on cpu: ZeroDivisionError" in done.stdout
    assert done.stdout.endswith("3 calls worked, 1 failed.\n")
    assert set((here / "notes").read_text().splitlines()) == {"from the shell"}
    assert not (here / "results").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ABSENT_FROM_THE_SHELL", "the shell has no variable"),
        ("A B=1", "is not the name of an environment variable"),
        ("HF_TOKEN=hf_0123456789", "`--env HF_TOKEN`"),
    ],
)
def test_a_wrong_variable_is_refused(here, capsys, text, said):
    assert main(["list", "--env", text]) == 2
    error = capsys.readouterr().err
    assert said in error and "hf_0123456789" not in error
