import asyncio
import json
import os
import re
import tempfile
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import snakemake_executor_plugin_slurm as plugin

from abreast.workflow.slurm import guard_executor
from helpers import BIN, ROOT, WORK_SUITE, call, rows, write, write_config
from holding import HELD

pytestmark = pytest.mark.slow
OFTEN = ("--seconds-between-status-checks=2", "--slurm-init-seconds-before-status-checks=2")


def on_slurm(*command, cwd):
    """The finished command, and what SLURM knows of each job that it ran."""
    # A short path, since it holds a socket.
    with tempfile.TemporaryDirectory() as state:
        done = call("bash", Path(__file__).with_name("with_slurm.sh"), state, *command, cwd=cwd)
        listing = Path(state, "jobs.txt")
        assert listing.exists(), done.said
        lines = listing.read_text().splitlines()
    return done, [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]


def test_timing_jobs_get_a_node_alone_and_a_gpu_if_they_need_one(python, tmp_path):
    folder = tmp_path / "a $HOME {b}"
    write_config(folder, python, devices=["cpu", "cuda"], budget="1m")
    command = [BIN / "abreast", "run", "--configfile", "config.yaml", "--profile", "slurm", *OFTEN]
    done, jobs = on_slurm(*command, "--latency-wait", "5", cwd=folder)

    # The cards are fake and the sets plain Python, so that cuda fails, and nothing else does.
    assert done.returncode == 3, done.said
    found = {row["device"]: row for row in rows(folder / "results/latest", "comparison")}
    assert found["cpu"]["verdict"] == "slower"
    assert "python cannot use cuda" in found["cuda"]["note"]
    assert len(jobs) == 6  # measure in two sets and pair, on two devices
    for job in jobs:
        assert job["JobState"] == "COMPLETED"
        assert (job["OverSubscribe"], job["ReqB:S:C:T"]) == ("NO", "0:0:*:1")
        # Ten minutes to start; and one timeout of 5, or twice that and a budget of 1.
        assert job["TimeLimit"] == ("00:22:00" if "pair" in job["Comment"] else "00:15:00")
        assert job["MinMemoryNode"] == "8000M"
        assert ("gpu" in job.get("TresPerJob", "")) == job["Comment"].endswith("cuda")


@pytest.mark.lengthy
def test_a_command_is_launched_on_the_node_in_its_sides_own_tree(python, tmp_path):
    write_config(tmp_path, python)
    command = [BIN / "abreast", "run", "--configfile", "config.yaml", "--profile", "slurm", *OFTEN]
    text = "sleep 0.0$WORK; rm mine.py; echo >config.yaml"
    done, jobs = on_slurm(*command, "--fail-on=worse", "--command", text, cwd=tmp_path)
    assert (done.returncode, len(jobs)) == (1, 3), done.said
    assert (tmp_path / "mine.py").exists()
    assert "sets" in (tmp_path / "config.yaml").read_text()


def test_a_job_that_is_cancelled_or_times_out_is_retried_and_then_a_failure(python, tmp_path):
    write_config(tmp_path, python, works=(1,), suites=["mine.py", "held.py"])
    write(tmp_path / "held.py", HELD)
    script = """
    "$@" &
    for blow in "scancel JOB" "scontrol update JobId=JOB EndTime=now+2" "scancel JOB"; do
        until [ -e pid ]; do sleep 0.1; done
        rm pid
        eval "${blow/JOB/$(squeue --noheader --states=running --format=%i)}"
    done
    wait $!
    """
    command = [BIN / "abreast", "run", "--configfile", "config.yaml", "--profile", "slurm", *OFTEN]
    done, jobs = on_slurm("bash", "-c", script, "blows", *command, cwd=tmp_path)
    assert done.returncode == 3, done.said
    held = [(job["JobState"], job["MinMemoryNode"]) for job in jobs if "held" in job["Comment"]]
    assert held == [("CANCELLED", "8000M"), ("TIMEOUT", "12000M"), ("CANCELLED", "16000M")]
    [run] = tmp_path.glob("results/2*/*")
    assert {r["suite"]: r["status"] for r in rows(run, "summary")} == {
        "mine": "ok",
        "held": "failed",
    }
    assert "its job was killed" in (run / "report.md").read_text()
    assert (run / "report.html").exists()


def test_plain_snakemake_submits_and_the_machine_is_the_node_that_timed(python, tmp_path):
    write_config(tmp_path, python, works=(1,))
    card = write(tmp_path / "bin/nvidia-smi", '#!/bin/sh\n[ "$SLURM_JOB_ID" ] && echo On the node')
    card.chmod(0o755)
    command = ["sh", "-c", 'PATH="$PWD/bin:$PATH" "$@"', "sh", BIN / "snakemake"]
    command += ["-s", ROOT / "Snakefile", "--configfile", "config.yaml"]
    site = ("--default-resources", "runtime=77", "mem_mb=3000")
    done, [job] = on_slurm(
        *command, *site, "--profile", ROOT / "profiles/slurm", *OFTEN, cwd=tmp_path
    )
    assert done.returncode == 0, done.said
    assert (job["TimeLimit"], job["MinMemoryNode"], job["OverSubscribe"]) == (
        "01:17:00",
        "3000M",
        "NO",
    )
    plan = json.loads((tmp_path / "results/latest/run.json").read_text())
    [node], [row] = plan["timed_on"], rows(tmp_path / "results/latest", "summary")
    assert (plan["machine"]["gpus"], node["gpus"]) == ([], ["On the node"])
    assert (row["status"], row["machine"]) == ("ok", node["name"])


def test_the_generic_profile_submits_and_retries(python, tmp_path):
    once = "if not os.path.exists('hit'):\n    open('hit', 'w')\n    os.kill(os.getppid(), 9)\n"
    write_config(tmp_path / "a b", python, WORK_SUITE + once, works=(1,), devices=["cpu", "cuda"])
    command = [
        BIN / "abreast",
        "run",
        "--configfile",
        "config.yaml",
        "--profile",
        "cluster-generic",
        OFTEN[0],
    ]
    done, jobs = on_slurm(*command, cwd=tmp_path / "a b")
    found = {row["device"]: row for row in rows(tmp_path / "a b/results/latest", "summary")}
    assert (found["cpu"]["status"], "cannot use cuda" in found["cuda"]["error"]) == ("ok", True)
    assert sorted(
        (j["JobState"], j["OverSubscribe"], "gpu:1" in j.get("TresPerNode", "")) for j in jobs
    ) == [
        ("COMPLETED", "NO", False),
        ("COMPLETED", "NO", True),
        ("FAILED", "NO", False),
    ], done.said


def test_a_job_that_the_scheduler_refuses_is_told_with_the_cause(python, tmp_path):
    write_config(tmp_path, python, works=(1,))
    command = [BIN / "abreast", "run", "--configfile", "config.yaml", "--profile", "slurm", *OFTEN]
    done, _ = on_slurm(*command, "--default-resources", "mem_mb=99000000", cwd=tmp_path)
    assert done.returncode == 3, done.said
    assert re.search("refused a job: .*sbatch: error: Memory", done.stderr)


@pytest.mark.parametrize("listed", ["", "PREEMPTED", "CANCELLED by 1000"])
def test_a_job_that_slurm_has_forgotten_preempted_or_cancelled_is_not_waited_for(
    listed, tmp_path, monkeypatch
):
    """The real executor, with stand-ins for `squeue` and for `sacct`, which may not answer."""
    cancelled = listed.startswith("CANCELLED")
    tools = {
        "sacct": f"echo '1|{listed}'" if cancelled else "exit 1",
        "scontrol": "exit 1",
        "squeue": f"echo '3|RUNNING'; echo '{listed and '1|' + listed}'",
    }
    for name, script in tools.items():
        write(tmp_path / name, f"#!/bin/sh\n{script}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(plugin, "query_job_status", plugin.query_job_status)
    monkeypatch.setattr(plugin.Executor, "check_active_jobs", plugin.Executor.check_active_jobs)
    guard_executor()
    executor = MagicMock(
        run_uuid="run",
        _status_query_calls=0,
        _status_query_total_seconds=0,
        _status_query_min_seconds=None,
        _status_query_max_seconds=0,
        next_seconds_between_status_checks=0,
    )
    executor.get_status_command.return_value = "sacct"
    executor.workflow.executor_settings = MagicMock(
        status_attempts=1, init_seconds_before_status_checks=40
    )
    outputs = {"1": tmp_path / "absent", "2": tmp_path, "3": tmp_path}
    jobs = [
        MagicMock(external_jobid=n, job=MagicMock(output=[file])) for n, file in outputs.items()
    ]

    async def still_active():
        return [job async for job in plugin.Executor.check_active_jobs(executor, jobs)]

    assert [asyncio.run(still_active()) for _ in range(3)] == [jobs[cancelled:]] * 2 + [jobs[2:]]
    assert executor.report_job_error.call_args.args == (jobs[0],)
    assert executor.report_job_success.call_args.args == (jobs[1],)
