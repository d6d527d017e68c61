import re
import tempfile
from pathlib import Path

import pytest

from helpers import BIN, ROOT, call, rows, write_config

pytestmark = pytest.mark.slow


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
    write_config(folder, python, devices=["cpu", "cuda"])
    command = [BIN / "abreast", "run", "--configfile", "config.yaml", "--profile", "slurm"]
    done, jobs = on_slurm(*command, "--latency-wait", "5", cwd=folder)

    # The cards are fake and the sets plain Python, so that cuda fails, and nothing else does.
    assert done.returncode == 3, done.said
    found = {row["device"]: row for row in rows(folder / "results/latest", "comparison")}
    assert found["cpu"]["verdict"] == "slower"
    assert "python cannot use cuda" in found["cuda"]["note"]
    assert len(jobs) == 6  # measure in two sets and pair, on two devices
    for job in jobs:
        assert job["JobState"] == "COMPLETED"
        assert job["OverSubscribe"] == "NO"
        assert ("gpu" in job.get("TresPerJob", "")) == job["Comment"].endswith("cuda")


def test_plain_snakemake_submits_through_the_profile(python, tmp_path):
    write_config(tmp_path, python, works=(1,))
    command = [BIN / "snakemake", "-s", ROOT / "Snakefile", "--configfile", "config.yaml"]
    done, jobs = on_slurm(*command, "--profile", ROOT / "profiles/slurm", cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert [job["JobState"] for job in jobs] == ["COMPLETED"]
    assert [row["status"] for row in rows(tmp_path / "results/latest", "summary")] == ["ok"]
