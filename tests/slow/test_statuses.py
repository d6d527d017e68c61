"""Accidents end with a message and a true status: never a traceback, and never 1."""

import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from helpers import (
    BIN,
    WORK_SUITE,
    abreast,
    call,
    interruptible,
    rows,
    verdicts,
    write,
    write_config,
)

pytestmark = pytest.mark.slow
RUN = "abreast run --configfile config.yaml"


def shell(line, cwd, **env):
    env["PATH"] = f"{BIN}:{os.environ['PATH']}"
    done = call("bash", "-o", "pipefail", "-c", line, cwd=cwd, env=env)
    assert "Traceback" not in done.said
    return done


@pytest.fixture(scope="module")
def piped(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("piped")
    write_config(folder, python)
    return folder, shell(f"{RUN} 2>&1 | head -1", folder)


def test_a_run_goes_on_when_nobody_reads_it_and_gives_its_own_status(piped):
    folder, done = piped
    assert (done.returncode, verdicts(folder / "results/latest")) == (0, {"work": "slower"})
    assert shell("abreast report >&- 2>&-", folder).returncode == 0


def test_an_export_whose_output_is_gone_says_so_or_ends_quietly(piped):
    closed, full, cut = (
        shell(f"abreast export {way}", piped[0]) for way in (">&-", ">/dev/full", "| true")
    )
    assert (closed.returncode, full.returncode, cut.returncode, cut.said) == (3, 3, 141, "")
    assert "No space left" in full.stderr


def test_an_export_writes_through_a_link(piped, tmp_path):
    (tmp_path / "link.csv").symlink_to(write(tmp_path / "real.csv", "stale"))
    assert abreast("export", "--output", tmp_path / "link.csv", cwd=piped[0]).returncode == 0
    assert (
        (tmp_path / "link.csv").is_symlink(),
        "work" in (tmp_path / "real.csv").read_text(),
    ) == (True, True)


@pytest.mark.parametrize("seconds", [0.25, 0.5, 0.9])
def test_ctrl_c_in_the_first_moments_is_quiet(here, python, seconds):
    write_config(here, python)
    with interruptible(*RUN.split()[1:]) as child:
        time.sleep(seconds)
        child.send_signal(signal.SIGINT)
        said = child.stderr.read()
    assert (child.returncode, "Traceback" in said) == (130, False), said


def test_a_folder_whose_name_is_not_utf_8_is_named(here):
    done = shell("mkdir $'caf\\xe9' && cd caf* && abreast run", here)
    assert (done.returncode, "caf\\xe9" in done.stderr) == (2, True), done.said


@pytest.mark.parametrize(
    ("home", "status", "said"),
    [
        ("-u HOME", 2, "has no home"),
        ("HOME=/", 2, "may not write to '/.cache'"),
        ("HOME=$PWD", 3, "Permission denied"),
    ],
)
def test_a_user_without_a_cache_of_their_own_is_told(tmp_path, home, status, said):
    """The user has no entry in /etc/passwd, and may read anything but write only here."""
    write(tmp_path / "mine.py", "def bench_a():\n    return int")
    (tmp_path / ".cache/abreast").mkdir(parents=True)  # as after a call with sudo
    for folder in (tmp_path, tmp_path / ".cache"):
        folder.chmod(0o777)
    user = "setpriv --reuid=54321 --regid=54321 --clear-groups"
    user += " --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
    line = (
        f"{user} env -u XDG_CACHE_HOME {home} abreast run --suite mine.py --deps-list python@3.13"
    )
    done = shell(line, tmp_path, ABREAST_TEST_LOCKS=str(tmp_path))
    assert (done.returncode, said in done.said) == (status, True), done.said


def test_a_mistyped_flag_is_named_with_verbose_too(here, python):
    write_config(here, python)
    done = shell(f"{RUN} --verbose --treshold 5%", here)
    assert (done.returncode, 'Did you mean "--threshold"' in done.stderr) == (2, True), done.said


def test_of_two_calls_with_one_name_one_runs_and_the_other_says_why_not(here, python):
    write_config(here, python)
    words = [BIN / "abreast", *shlex.split(RUN)[1:], "--run=same"]
    calls = [
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for _ in range(2)
    ]
    said = [each.communicate()[0] for each in calls]
    assert sorted(each.returncode for each in calls) == [0, 2], said
    assert sum("another" in text for text in said) == 1, said


def test_a_fault_of_abreasts_own_is_no_met_gate(here):
    write(here / "rich/__init__.py", "raise RuntimeError('broken')")
    done = abreast("list", cwd=here, env={"PYTHONPATH": str(here)})
    assert (done.returncode, "a fault in Abreast itself" in done.stderr) == (3, True)


def test_verbose_says_where_each_jobs_time_went(here, python):
    write_config(here, python, "import time\ntime.sleep(0.4)\n" + WORK_SUITE)
    done = shell(f"{RUN} --verbose --lanes 1", here)
    times = done.stderr.partition("Where the time went:")[2]
    job = re.search(r"([\d.]+) s  comparing mine on cpu: .*starting workers ([\d.]+) s", times)
    [row] = rows(here / "results/latest", "comparison")
    assert float(job[1]) > float(job[2]) >= 0.4 * row["rounds"], done.said
