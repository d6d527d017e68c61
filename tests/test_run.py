"""`abreast run`, through the real Snakemake."""

import json
import re
import shutil
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq
import pytest
import yaml

import helpers
from direct import abreast
from helpers import WORK_SUITE, call, rows, verdicts, write, write_config

KEY = "run suite benchmark case device threads clock"
COLUMNS = {
    "samples": "set stage round iteration device_index machine params pair started_at loops "
    "seconds at_once",
    "summary": "set machine runtime stage params status error n median trimmed_mean min q1 q3 "
    "first_call_seconds peak_bytes allocations",
    "comparison": "baseline target machine params paired baseline_seconds target_seconds ratio "
    "low high threshold verdict rounds note doubt cores",
    "measures": "baseline target measure baseline_value target_value ratio low high verdict note "
    "machine params",
}
RUN = ("run", "--configfile", "config.yaml")


@pytest.fixture(scope="module")
def slowed(python, tmp_path_factory):
    """A finished run named `first`, whose target does three times the work."""
    folder = tmp_path_factory.mktemp("run") / "naïve $HOME {set} it's"
    write_config(folder, python)
    done = helpers.abreast(*RUN, "--run", "first", "--cores", "--resources", "gpu=1", cwd=folder)
    assert done.returncode == 0, done.said
    return folder, (folder / "results/latest").resolve(), done


def test_the_answer_is_the_counts_the_changes_and_the_reports_path(slowed):
    folder, run, done = slowed
    first, counts, heading, change, report, advice = filter(None, done.stdout.splitlines())
    assert first.startswith("1 case is slower: work, ")
    assert advice.endswith(f": abreast why {run.parent.name}/first")
    assert counts == "new against old: 1 slower, 0 faster, 0 same. Outputs agree"
    assert heading == "Slower"
    assert change.split()[:2] == ["mine", "work"]
    assert report == f"Report: {run.relative_to(folder)}/report.html"


def test_progress_names_stage_round_and_cases_but_not_snakemakes_jobs(slowed):
    _, run, done = slowed
    events = (run / "logs/events.jsonl").read_text()
    assert "comparing mine on cpu: round 1, 0 of 1 cases decided" in events
    clocks = re.findall(r"(?m)^(\d+):(\d\d)  (?!found |note: |waiting )", done.stderr)
    seconds = [0, *(60 * int(minutes) + int(rest) for minutes, rest in clocks)]
    assert all(later - earlier >= 9 for earlier, later in pairwise(seconds)), done.stderr
    assert "jobid" not in done.said


def test_a_finished_run_holds_the_documented_files(slowed):
    _, run, _ = slowed
    assert {path.name for path in run.iterdir()} == {
        *("run.json", "locks", "suites.tar", "logs", "plots", "report.md", "report.html"),
        ".gitignore",
        *("samples.parquet", "summary.parquet", "comparison.parquet", "rounds.parquet"),
        *("measures.parquet", "readings.parquet", "outputs.parquet"),
        *("doubts.parquet", "result-baseline.json", "result-target.json"),
    }
    assert call("tar", "-xOf", "suites.tar", "suites/mine.py", cwd=run).stdout == WORK_SUITE
    assert json.loads((run / "run.json").read_text())["format_version"] == 4
    assert json.loads((run / "result-target.json").read_text()) == [
        row for row in rows(run, "summary") if row["set"] == "new"
    ]


@pytest.mark.parametrize("table", COLUMNS)
def test_a_table_has_the_public_columns(slowed, table):
    _, run, _ = slowed
    assert pq.read_schema(run / f"{table}.parquet").names == f"{KEY} {COLUMNS[table]}".split()


def test_samples_have_a_key_and_the_summary_is_of_the_paired_ones(slowed):
    _, run, _ = slowed
    samples = rows(run, "samples")
    key = f"{KEY} set stage round iteration device_index".split()
    assert len({tuple(row[column] for column in key) for row in samples}) == len(samples)
    assert {row["stage"] for row in samples} == {"alone", "paired"}
    for row in rows(run, "summary"):
        own = [s["seconds"] for s in samples if (s["set"], s["stage"]) == (row["set"], "paired")]
        assert (row["n"], row["min"]) == (len(own), min(own))
        assert row["median"] == pytest.approx(median(own))


def test_a_finished_run_is_not_measured_again_and_fail_on_reads_it(slowed):
    folder, run, _ = slowed
    before = (run / "samples.parquet").read_bytes()
    done = abreast(*RUN, "--run", "first", "--fail-on", "slower", "--forceall", cwd=folder)
    assert done.returncode == 1
    assert "was not measured again" in done.stderr
    assert (run / "samples.parquet").read_bytes() == before


def test_report_redraws_a_copy_of_a_run_and_leaves_its_tables(slowed, tmp_path):
    _, run, _ = slowed
    copy = shutil.copytree(
        run, tmp_path / "copy", ignore=shutil.ignore_patterns("report.*", "plots")
    )
    done = abreast("report", "copy", cwd=tmp_path)
    assert (done.returncode, "1 slower" in done.stdout) == (0, True), done.said
    for name in ("report.md", "report.html", "samples.parquet", "run.json"):
        assert (copy / name).read_bytes() == (run / name).read_bytes()
    assert 'there is no run "other"' in abreast("report", "other", cwd=tmp_path).stderr


def test_a_name_is_not_reused_for_other_settings(slowed):
    folder, *_ = slowed
    done = abreast(*RUN, "--run", "first", "--threshold", "10%", cwd=folder)
    assert done.returncode == 2
    assert "was started with other settings" in done.stderr


def test_a_flag_that_snakemake_refuses_is_bad_usage(python, tmp_path):
    write_config(tmp_path, python)
    done = abreast(*RUN, "--treshold", "5%", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.endswith('"--treshold" is no flag. Did you mean "--threshold"?\n')
    assert not (tmp_path / "results").exists()


def test_a_dry_run_shows_sets_by_suites_by_devices_and_leaves_nothing(python, tmp_path):
    write_config(tmp_path, python, works=(1, 2, 3), suites=["mine.py", "models"])
    done = abreast(*RUN, "--device", "cpu,cuda", "--dry-run", cwd=tmp_path)
    assert done.returncode == 0, done.said
    jobs = done.stdout.split("\nrule ")
    timing = [job for job in jobs if job.startswith(("measure:", "pair:"))]
    assert len(timing) == 3 * 2 * 2 + 2 * 2
    assert all(("gpu=1" in job) == ("device=cuda" in job) for job in timing)
    assert not (tmp_path / "results").exists()


def test_one_set_is_measured_and_not_compared(python, tmp_path):
    write(tmp_path / "mine.py", "def bench_a():\n    return int")
    done = abreast("run", "--deps-list", python, "--suite", "mine.py", cwd=tmp_path)
    run = tmp_path / "results/latest"
    assert done.returncode == 0, done.said
    assert "1 measured" in done.stdout
    assert rows(run, "comparison") == []
    assert json.loads((run / "result-1.json").read_text())[0]["stage"] == "alone"


def test_notes_say_what_else_differed_for_each_target_and_thread_count(python, tmp_path):
    write(tmp_path / "s/suite.yaml", "benchmarks: {unchecked: {check: false}}")
    source = """
    import os
    WORK = int(os.environ["WORK"])

    def bench_wrong():
        return lambda: [WORK, 0.5]

    def bench_unchecked():
        return lambda: WORK
    """
    write(tmp_path / "s/on_python.py", source)
    write_config(tmp_path, python, works=(1, 1, 3), suites=["s"], threads=[1, 2], budget=1e-9)
    done = abreast(*RUN, "--fail-on", "slower", cwd=tmp_path)
    assert done.returncode == 3, done.said
    run = tmp_path / "results/latest"
    found = rows(run, "comparison")
    assert {(row["doubt"], row["paired"], row["low"]) for row in found} == {
        ("unbounded", False, None)
    }
    medians = {
        (row["case"], row["set"], row["threads"]): row["median"] for row in rows(run, "summary")
    }
    assert [row["target_seconds"] for row in found] == pytest.approx(
        [medians[row["case"], row["target"], row["threads"]] for row in found]
    )
    assert len({(row["case"], row["target"], row["threads"]) for row in found}) == 2 * 2 * 2
    for row in found:
        changed = (row["case"], row["target"]) == ("wrong", "third")
        assert ("the outputs differ" in row["note"]) == changed
    assert "the outputs differ" in (run / "report.md").read_text()


def test_a_run_that_measures_nothing_fails(python, tmp_path):
    write_config(tmp_path, python, "def bench_a():\n    raise NotImplementedError('no')", [1])
    done = abreast(*RUN, cwd=tmp_path)
    assert done.returncode == 3
    assert "Nothing was measured" in done.stdout


@pytest.mark.slow
def test_failures_cost_only_their_own_rows_and_win_over_fail_on(python, tmp_path):
    crash = "def bench_crash():\n    import ctypes\n    return lambda: ctypes.string_at(0)\n"
    file = write_config(tmp_path, python, WORK_SUITE + crash, devices=["cpu", "cuda"])
    config = yaml.safe_load(file.read_text())
    odd = "../$(touch gotcha) {set} <b>"
    config["sets"].append({"name": odd, "packages": ["python@0.0.1"]})
    write(file, yaml.safe_dump(config))

    done = abreast(*RUN, "--fail-on", "slower", cwd=tmp_path)
    assert done.returncode == 3, done.said
    assert "Traceback" not in done.said
    run = tmp_path / "results/latest"
    found = {(r["target"], r["case"], r["device"]): r for r in rows(run, "comparison")}
    assert found.pop(("new", "work", "cpu"))["verdict"] == "slower"
    assert [row["verdict"] for row in found.values()] == ["failed"] * 7
    assert "SIGSEGV" in found["new", "crash", "cpu"]["note"]
    assert "cannot use cuda" in found["new", "work", "cuda"]["note"]
    assert "python =0.0.1" in found[odd, "work", "cpu"]["note"]
    assert odd in done.stdout
    assert not list(tmp_path.rglob("gotcha"))


@pytest.mark.slow
def test_a_lost_job_still_gives_a_report_and_resuming_retries_only_it(python, tmp_path):
    killer = (
        "if os.environ['WORK'] == '3' and os.path.exists('armed'):\n    os.kill(os.getppid(), 9)\n"
    )
    write_config(tmp_path, python, WORK_SUITE + killer)
    armed = write(tmp_path / "armed/x", "").parent
    done = abreast(*RUN, "--run", "lost", cwd=tmp_path)
    [run] = tmp_path.glob("results/*/lost")
    assert done.returncode == 3, done.said
    assert "its job was killed" in (run / "report.md").read_text()
    assert "To resume it: abreast run --run" in done.stderr
    assert not (tmp_path / "results/latest").exists()
    kept = rows(run, "samples")

    shutil.rmtree(armed)
    done = abreast("run", "--run", "lost", cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert verdicts(run) == {"work": "slower"}
    assert [r for r in rows(run, "samples") if (r["set"], r["stage"]) == ("old", "alone")] == kept


@pytest.mark.slow
def test_setup_builds_what_it_can_and_starts_no_run(python, tmp_path):
    done = abreast("setup", "--deps-list", f"{python};python@0.0.1", cwd=tmp_path)
    assert done.returncode == 3
    assert done.stdout.startswith(f"{python}: {python}\npython@0.0.1: failed:")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["--dry-run", "--treshold=5%"])
def test_a_run_that_never_starts_removes_only_the_folders_that_it_made(python, tmp_path, flag):
    (empty := tmp_path / "outer/empty").mkdir(parents=True)
    file = write_config(tmp_path, python, suites=[str(tmp_path / "mine.py")])
    abreast("run", "--configfile", file, "--results", "made/results", flag, cwd=empty)
    assert list(empty.iterdir()) == []


@pytest.mark.parametrize(
    "harm", [lambda file: write(file, "{"), Path.unlink], ids=["damaged", "gone"]
)
@pytest.mark.slow
def test_a_bad_lock_is_made_anew_on_resuming_and_its_set_measured_again(python, tmp_path, harm):
    write_config(tmp_path, python)
    assert abreast(*RUN, "--run", "r", "--until", "measure", cwd=tmp_path).returncode == 0
    [run] = tmp_path.glob("results/2*/r")
    whole, harmed_at = (run / "locks/new.json").read_text(), datetime.now(UTC)
    harm(run / "locks/new.json")
    done = abreast("run", "--run", "r", cwd=tmp_path)
    assert (done.returncode, verdicts(run)) == (0, {"work": "slower"}), done.said
    assert (run / "locks/new.json").read_text() == whole
    assert all(row["started_at"] > harmed_at for row in rows(run, "samples") if row["set"] == "new")
