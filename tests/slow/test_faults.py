"""Signals, kills, full disks and damaged files, all of them real."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from helpers import (
    BIN,
    WORK_SUITE,
    abreast,
    call,
    is_gone,
    rows,
    snapshot,
    verdicts,
    wait_for,
    write,
    write_config,
)
from holding import HELD, held_processes, running, started

pytestmark = pytest.mark.slow
RUN = ("run", "--configfile", "config.yaml", "--run", "r")
# Holds a job at its worst moment: a file is written, and does not have its name yet.
PAUSE = """
import os, sys, time

def pause(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(os.environ["PAUSE_AT"]):
        open(os.environ["PAUSED"], "w").close()
        time.sleep(600)

if "abreast.workflow.server" in sys.orig_argv:
    sys.addaudithook(pause)
"""
STAGES = {
    "resolve": "work/resolved",
    "environment": "environments/new.json",
    "measure": "measure/new/mine/cpu.parquet",
    "pair": "pair/mine/cpu.parquet",
    "merge": "samples.parquet",
    "aggregate": "comparison.parquet",
    "plot": "mine.cpu.1.png",
    "report": "report.html",
}
STOPS = [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGKILL)]


def stop(process, send, number, victim=None):
    """What it said. No process of it may be left."""
    family = psutil.Process(process.pid).children(recursive=True)
    send(victim or process.pid, number)
    said = process.communicate(timeout=60)[0]
    wait_for(lambda: all(is_gone(member.pid) for member in family), 20)
    assert "Traceback" not in said
    return said


@pytest.mark.parametrize("turn", [0, *(pytest.param(n, marks=pytest.mark.lengthy) for n in (1, 2))])
def test_a_run_that_is_stopped_at_every_stage_ends_whole_with_each_job_done_once(
    python, tmp_path, turn
):
    """The three turns give each stage each signal."""
    write_config(tmp_path, python)
    write(tmp_path / "hook/sitecustomize.py", PAUSE)
    kept = {}
    for place, file in enumerate([*STAGES.values(), "history/index.html"]):
        (send, number), paused = STOPS[(place + turn) % 3], tmp_path / f"paused-{place}"
        env = {"PYTHONPATH": str(tmp_path / "hook"), "PAUSE_AT": file, "PAUSED": str(paused)}
        with started(tmp_path, BIN / "abreast", *RUN, env=env) as process:
            wait_for(paused.exists, 300)
            said = stop(process, send, number)
        [run] = tmp_path.glob("results/2*/r")
        assert not [path for path in tmp_path.glob("results/**/*") if str(path).endswith(file)]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert ("To resume it: abreast run --run" in said) == (file in STAGES.values())
        for job in run.glob("work/*/**/cpu.parquet"):
            assert kept.setdefault(job, job.read_bytes()) == job.read_bytes()

    assert len(kept) == 3
    assert abreast(*RUN, cwd=tmp_path).returncode == 0
    assert verdicts(run) == {"work": "slower"}
    keys = [(r["set"], r["stage"], r["round"], r["iteration"]) for r in rows(run, "samples")]
    assert len(set(keys)) == len(keys)
    assert abreast("history", cwd=tmp_path).returncode == 0
    assert len(rows(tmp_path / "results/history", "history")) == 2
    assert not list(tmp_path.rglob("*.partial"))


def test_a_pair_job_that_is_killed_keeps_its_rounds(python, tmp_path):
    source = (
        WORK_SUITE
        + """
import pathlib, time
os.makedirs("started", exist_ok=True)
pathlib.Path("started", str(os.getpid())).touch()
while len(os.listdir("started")) > 6 and not os.path.exists("go"):  # after two rounds
    pathlib.Path("pid").touch()
    time.sleep(0.05)
"""
    )
    write_config(tmp_path, python, source, lanes=1)
    with running(tmp_path, "--run=one") as process:
        os.killpg(process.pid, signal.SIGKILL)
    (tmp_path / "go").touch()
    done = abreast("run", "--run=one", cwd=tmp_path)
    assert (done.returncode, "going on from 2 rounds" in done.said) == (0, True), done.said
    [row] = rows(tmp_path / "results/latest", "comparison")
    workers = len(list((tmp_path / "started").iterdir()))
    assert (row["verdict"], workers <= 2 + 2 * row["rounds"] + 2) == ("slower", True)


def test_whoever_is_killed_no_worker_or_grandchild_is_left(python, tmp_path):
    write_config(tmp_path, python, HELD, works=(1,))
    # The number is that of the steps up from the worker: its job and the job's guard.
    # The last is Snakemake.
    everyone = [(*each, None) for each in STOPS] + [(os.kill, signal.SIGKILL, None)]
    for send, number, above in everyone + [(os.kill, signal.SIGKILL, n) for n in (0, 1, -1)]:
        with running(tmp_path, "--run", "r") as process:
            held = held_processes(tmp_path)
            os.killpg(held[0], signal.SIGSTOP)  # as between its turns
            parents = [each.pid for each in psutil.Process(held[0]).parents()]
            server = parents[parents.index(process.pid) - 1]
            parents = parents[:2] + [
                c.pid for c in psutil.Process(process.pid).children() if c.pid != server
            ]
            scratch = Path(psutil.Process(held[0]).environ()["TMPDIR"])
            stop(process, send, number, None if above is None else parents[above])
        assert all(map(is_gone, held)), (send, number, above)
        assert not scratch.exists()
        (tmp_path / "pid").unlink()


def test_plain_snakemake_does_not_wait_for_its_job_after_sigterm(python, tmp_path):
    write_config(tmp_path, python, HELD, works=(1,))
    words = (
        "-s",
        Path(__file__).parents[2] / "Snakefile",
        "--cores",
        "1",
        "--configfile",
        "config.yaml",
    )
    with started(tmp_path, BIN / "snakemake", *words) as process:
        wait_for((tmp_path / "pid").exists)
        stop(process, os.kill, signal.SIGTERM)
    assert all(map(is_gone, held_processes(tmp_path)))


def test_a_damaged_file_of_a_job_is_made_anew_and_a_job_may_run_twice(python, tmp_path):
    write_config(tmp_path, python)
    assert abreast(*RUN, "--until", "pair", cwd=tmp_path).returncode == 0
    [run] = tmp_path.glob("results/2*/r")
    job = (BIN / "python", "-m", "abreast.workflow.jobs", "measure", run, "new", "mine", "cpu")
    twins = [subprocess.Popen(job) for _ in range(2)]
    assert [twin.wait() for twin in twins] == [0, 0]
    paired = run / "work/pair/mine/cpu.parquet"
    data = bytearray(paired.read_bytes())
    data[30] ^= 1  # in the first page
    paired.write_bytes(data)

    done = abreast(*RUN, cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert f"{paired} cannot be read, as it is damaged" in done.stderr
    keys = [(r["set"], r["stage"], r["round"], r["iteration"]) for r in rows(run, "samples")]
    assert (len(set(keys)), verdicts(run)) == (len(keys), {"work": "slower"})

    os.truncate(run / "comparison.parquet", 500)
    for words in (["report"], ["export", "--table", "comparison"], ["history"]):
        done = abreast(*words, cwd=tmp_path)
        assert f"{run}/comparison.parquet cannot be read, as it is damaged" in done.stderr
        assert (done.returncode, "Traceback" in done.said) in ((2, False), (3, False))


@contextmanager
def small_disk(folder):
    """The words that run a command where `folder` is a disk of 3 MB, and a way to it."""
    folder.mkdir()
    script = 'mount -t tmpfs -o size=3m tmpfs "$0" && echo && exec sleep 600'
    with started(folder.parent, "unshare", "--mount", "sh", "-c", script, folder) as holder:
        assert holder.stdout.readline() == "\n"
        inside = ("nsenter", "--mount", "--target", str(holder.pid), f"--wdns={folder.parent}")
        yield inside, Path(f"/proc/{holder.pid}/root{folder}")


def test_a_full_or_read_only_disk_is_named_and_harms_no_earlier_run(python, tmp_path):
    write_config(tmp_path, python, HELD, works=(1,))
    with small_disk(tmp_path / "results") as (inside, results):
        daily = (*inside, BIN / "abreast", "daily", "--configfile", "config.yaml")
        write(tmp_path / "go", "")
        assert call(*daily, cwd=tmp_path).said == ""
        [earlier] = results.glob("2*/*")
        before = snapshot(earlier)

        (tmp_path / "go").unlink()
        with started(tmp_path, *daily) as process:
            wait_for((tmp_path / "pid").exists, 300)
            with pytest.raises(OSError, match="No space"):
                (results / "filler").write_bytes(bytes(4_000_000))
            write(tmp_path / "go", "")
            said = process.communicate(timeout=120)[0]
        assert (process.returncode, "Traceback" in said) == (3, False), said
        assert "work/measure/old/mine/cpu.parquet: No space left on device" in said
        still_full = call(*daily, cwd=tmp_path)
        assert (still_full.returncode, "Traceback" in still_full.said) == (3, False)
        assert "No space left on device" in still_full.stderr

        (results / "filler").unlink()
        assert call(*daily, cwd=tmp_path).said == ""
        assert len(list(results.glob("2*/*"))) == len(rows(results / "history", "history")) == 2

        assert call(*inside, "mount", "-o", "remount,ro", "results", cwd=tmp_path).returncode == 0
        for words, status in ((RUN, 2), (daily[-3:], 2), (["report"], 2), (["history"], 3)):
            done = call(*inside, BIN / "abreast", *words, cwd=tmp_path)
            assert (done.returncode, "Traceback" in done.said) == (status, False), done.said
            assert f"{tmp_path}/results" in done.stderr.splitlines()[-1]
            assert done.stderr.endswith(": Read-only file system\n")
        assert snapshot(earlier) == before


def test_a_run_outlives_its_job_server(python, tmp_path):
    write_config(tmp_path, python, HELD, works=(1,))
    with running(tmp_path) as process:
        psutil.Process(held_processes(tmp_path)[0]).parents()[2].kill()
        write(tmp_path / "go", "")
        assert process.wait(120) == 0
    assert [row["status"] for row in rows(tmp_path / "results/latest", "summary")] == ["ok"]
