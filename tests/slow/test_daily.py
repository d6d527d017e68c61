"""`abreast daily` as cron runs it, and `abreast rerun`."""

import json
import os
import shutil
import signal
import subprocess
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import yaml

import helpers
from abreast.store.results import Results
from direct import abreast
from helpers import (
    WORK_SUITE,
    call,
    commit,
    edit_kept,
    git,
    is_gone,
    library,
    rows,
    snapshot,
    verdicts,
    write,
    write_config,
)
from holding import HELD, held_processes, running
from made_up import made_up_run, write_suite
from made_up_days import made_up_day

pytestmark = pytest.mark.slow
DAILY = ("daily", "--configfile", "config.yaml")
SUITE = "import lib\ndef bench_work():\n    return lib.work\n"


def as_cron(line):
    """From the root folder, with nothing in the environment but the way to the packages."""
    *when, command = line.split(maxsplit=5)
    assert when == ["30", "2", "*", "*", "*"]
    assert "%" not in command.replace(r"\%", "")
    kept = {
        n: v for n, v in os.environ.items() if n.startswith("PIP_") or n.lower().endswith("_proxy")
    }
    return subprocess.run(
        ["/bin/sh", "-c", command.replace(r"\%", "%")],
        cwd="/",
        env={"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"], **kept},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_a_slow_commit_is_told_once_pushed_and_reproduced_after_it_is_mended(tmp_path, own_cache):
    folder = tmp_path / "100% naïve"
    first = commit(folder / "lib", library(1))
    git(folder, "init", "--bare", "remote.git")
    write(folder / "mine.py", SUITE)
    sets = {"pinned": first, "newest": "main"}
    config = {
        "sets": [{"name": n, "packages": ["python@3.13", f"./lib#{r}"]} for n, r in sets.items()],
        "suites": "mine.py",
        "threshold": "20%",
        "history": {"on_change": 'cat >>told; cp "$ABREAST_REPORT" copy.html # s3cret'},
    }
    write(folder / "config/daily.yaml", yaml.safe_dump(config))
    words = ("daily", "--crontab", "2:30", "--push-result", "--remote", "./remote.git")
    line = abreast(*words, cwd=folder, env=own_cache).stdout

    def night():
        done = as_cron(line)
        assert (done.returncode, done.stdout) == (0, "")
        return (folder / "results/latest").resolve()

    assert verdicts(night()) == {"work": "same"}
    assert not (folder / "told").exists()
    slow = commit(folder / "lib", library(3))
    run = night()
    told = (folder / "told").read_text()
    assert f"Cause: packages: lib 1.0 {first[:10]} → 1.0 {slow[:10]}" in told
    assert "slower" in told
    assert (folder / "copy.html").read_bytes() == (run / "report.html").read_bytes()
    assert "s3cret" not in (run / "run.json").read_text()
    night()
    assert (folder / "told").read_text() == told
    assert git(folder / "remote.git", "ls-tree", "-r", "abreast-results").count("run.json") == 3

    commit(folder / "lib", library(1))
    write(folder / "mine.py", "raise SystemExit('other code')")
    empty = {"XDG_CACHE_HOME": str(tmp_path / "empty")}
    done = abreast("rerun", run, "--results", folder / "results", cwd=tmp_path, env=empty)
    assert done.returncode == 0, done.said
    assert "1 of its 1 verdict reproduced." in done.stdout
    assert "reproduced: it was slower" in done.stdout
    assert "Not restored" not in done.said
    assert list((tmp_path / "empty").glob("abreast/wheels/*/*.whl"))
    assert len(rows(folder / "results/history", "history")) == 3 * 2


def test_a_rerun_names_what_it_cannot_restore_and_what_came_out_otherwise(tmp_path):
    call("python3", "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    file = write_config(tmp_path, tmp_path / "env", data={"images": "env"}, threshold="20%")
    write(file, file.read_text().replace("WORK: 3", "WORK: null"))
    assert abreast("run", "--configfile", file, cwd=tmp_path, env={"WORK": "3"}).returncode == 0
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    write(packages / "late-2.0.dist-info/METADATA", "Name: late\nVersion: 2.0\n")
    original = tmp_path / "results/latest"
    edit_kept(original, "mine.py", WORK_SUITE + "# edited")
    plan = json.loads((original / "run.json").read_text())
    plan["timed_on"][0]["cpus"] = 128
    write(original / "run.json", json.dumps(plan))

    done = abreast("rerun", "latest", cwd=tmp_path, env={"WORK": "1"})
    assert done.returncode == 0, done.said
    for said in (
        "0 of its 1 verdict reproduced, 1 contradicted.",
        "contradicted: it was slower",
        "Not restored: WORK in new",
        "Not restored: old, an existing environment that has changed since (late absent → 2.0)",
        "Not restored: the data images",
        "Not restored: the code of mine",
        "Not restored: the machine (CPU 128 × ",
    ):
        assert said in done.stdout
        assert said in (tmp_path / "results/latest/report.md").read_text()


def test_one_call_at_a_time_and_the_next_takes_over_from_a_killed_one(python, tmp_path):
    write_config(tmp_path, python, HELD, works=(1,))
    with running(tmp_path, command="daily") as process:
        second = helpers.abreast(*DAILY, cwd=tmp_path)
        assert (second.returncode, "still running" in second.stderr) == (2, True)
        worker, *strays = held_processes(tmp_path)
        # All of Abreast's own at once, so that none is left to clean up.
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for member in (each for each in family if each.pid not in (worker, *strays)):
                member.send_signal(number)
    assert not any(map(is_gone, strays))

    # As if it had begun an hour ago, and midnight had passed since.
    [run] = tmp_path.glob("results/2*/daily-*")
    plan, now = json.loads((run / "run.json").read_text()), datetime.now(UTC)
    name = f"{now - timedelta(1):%F}/{run.name}"
    plan |= {"name": name, "started_at": (now - timedelta(hours=1)).isoformat()}
    write(run / "run.json", json.dumps(plan))
    run.parent.rename(tmp_path / "results" / name[:10])
    write(tmp_path / "go", "")
    done = helpers.abreast(*DAILY, cwd=tmp_path)
    assert (done.returncode, done.said) == (0, "")
    assert all(map(is_gone, strays))
    assert list(tmp_path.glob("results/2*/*")) == [tmp_path / "results" / name]
    assert [row["run"] for row in rows(tmp_path / "results/history", "history")] == [name]


def test_a_lost_job_is_told_and_the_rest_of_the_day_counts(python, tmp_path):
    killer = "if os.environ['WORK'] == '3':\n    os.kill(os.getppid(), 9)\n"
    write_config(tmp_path, python, WORK_SUITE + killer)
    done = abreast(*DAILY, cwd=tmp_path)
    assert done.returncode == 3
    assert "the job measure new mine cpu was killed by SIGKILL" in done.stderr
    found = {row["set"]: row["seconds"] for row in rows(tmp_path / "results/history", "history")}
    assert (found["old"] > 0, found["new"]) == (True, None)


def test_news_that_the_command_cannot_take_is_printed(python, tmp_path):
    write_config(tmp_path, python, history={"on_change": ["sh", "-c", "exit 7"]})
    done = abreast(*DAILY, cwd=tmp_path)
    assert done.returncode == 3
    assert "history.on_change ended with status 7" in done.stderr
    assert "new verdicts against old" in done.stdout


def test_old_environments_go_and_old_samples_only_if_asked(python, tmp_path):
    template = made_up_run(
        tmp_path / "t", ["a", "b"], [write_suite(tmp_path / "s", {"x": None})], {}
    )
    old = made_up_day(template, 0)
    shutil.copy(template.table("samples"), old.folder)
    for name, days in (("stale", 40), ("recent", 20)):
        marker = write(tmp_path / f"cache/environments/{name}/.abreast-complete", name)
        os.utime(marker, (marker.stat().st_mtime - days * 86_400,) * 2)
    settings = {"works": (1,), "results": "days", "cache": "cache"}
    write_config(tmp_path, python, **settings)
    Results.holding(old).hide_runs()
    before = snapshot(old.folder)
    assert abreast(*DAILY, cwd=tmp_path).said == ""
    assert [folder.name for folder in tmp_path.glob("cache/environments/*")] == ["recent"]
    assert snapshot(old.folder) == before

    write_config(tmp_path, python, history={"keep_samples": "7d"}, **settings)
    assert abreast(*DAILY, cwd=tmp_path).said == ""
    assert before.keys() - snapshot(old.folder).keys() == {old.table("samples")}
    assert len(list(tmp_path.glob("days/2*/*/samples.parquet"))) == 2
    assert abreast("report", old.folder, cwd=tmp_path).returncode == 0
    refused = abreast("export", old.folder, "--table", "samples", cwd=tmp_path)
    assert (refused.returncode, "keep_samples" in refused.stderr) == (2, True)
