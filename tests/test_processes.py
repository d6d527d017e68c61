"""What runs beside a timing job."""

import psutil
import pytest

from helpers import BIN, wait_for, write, write_config
from holding import HELD, running, started


@pytest.mark.slow
def test_no_other_job_works_while_one_is_timing_and_another_run_says_that_it_waits(
    python, tmp_path
):
    write_config(tmp_path, python, HELD, works=(1, 1, 1))
    with running(tmp_path, "--cores", "16", "--resources", "gpu=8", "--run", "r") as process:
        [logs] = tmp_path.glob("results/*/r/logs")
        progress = (logs / "events.jsonl").read_text()

        def asleep():
            return [
                child
                for child in psutil.Process(process.pid).children(recursive=True)
                if "abreast.workflow.server" in child.cmdline()
                and child.cmdline() == child.parents()[1].cmdline()  # not the server, nor a guard
                and child.status() == psutil.STATUS_SLEEPING
            ]

        # Snakemake starts a job for each set. The one that is timing sleeps on its worker.
        wait_for(lambda: len(asleep()) == 3)
        assert sum(bool(job.children()) for job in asleep()) == 1
        assert (logs / "events.jsonl").read_text() == progress

        write_config(tmp_path / "other", python, works=(1,))
        command = (BIN / "abreast", "run", "--configfile", "config.yaml")
        with started(tmp_path / "other", *command) as other:
            other.stdout.readline()
            assert "waiting for another run of Abreast" in other.stdout.readline()
            assert not list(tmp_path.glob("other/results/*/*/locks"))
            assert "waiting" not in (logs / "events.jsonl").read_text()
            write(tmp_path / "go", "")
            assert (process.wait(120), other.wait(120)) == (0, 0)
