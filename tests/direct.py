"""Abreast's commands with real jobs and workers, but with a loop in the place of Snakemake.

Starting Snakemake and importing Abreast are most of a short run's time. So a test takes `abreast`
from here, unless it is about the workflow itself, about signals, or a capability's one whole test.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
from itertools import product
from pathlib import Path
from types import SimpleNamespace

from abreast.cli.main import main
from abreast.store.run import Run
from abreast.system.credentials import without_password
from abreast.system.machine import present_devices
from abreast.workflow import snakemake
from abreast.workflow.events import Follower, Kind, faults
from abreast.workflow.jobs import run_job
from abreast.workflow.server import STAGES

_FORKS = multiprocessing.get_context("forkserver")
_MORE = ("report.plots", "cli.arguments", "cli.dispatch", "commands.causes", "report.screen")
_FORKS.set_forkserver_preload([f"abreast.{name}" for name in (*STAGES, *_MORE)])


def abreast(*words, cwd, env=None, timeout=600):
    """Takes and returns what `helpers.abreast` does."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdout", "stderr")]
        given = list(map(str, words)), cwd, {**os.environ, **(env or {})}, streams
        process = _FORKS.Process(target=_command, args=given)
        process.start()
        process.join(timeout)
        status = process.exitcode
        process.kill()
        stdout, stderr = (each.read_text() for each in streams)
    assert status is not None, stderr
    return SimpleNamespace(returncode=status, stdout=stdout, stderr=stderr, said=stderr + stdout)


def _command(words, cwd, variables, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in variables.items()})
    _write_to(*streams)
    gc.freeze()
    snakemake.launch, sys.argv = _launch, ["abreast", *words]
    sys.exit(main())


def _write_to(*files):
    for number, file in enumerate(files, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)


def _jobs(run, targets):
    """Yields the stage, the arguments and the log's names of each job, in the rules' order."""
    sets, devices, sets_up = list(run.sets), run.request.devices, targets == ["setup"]
    cuda = "cuda" in devices and (sets_up or "cuda" in present_devices())
    yield "resolve", ["cuda" if cuda else "cpu"], ()
    for name in sets:
        yield "environment", [name, "thorough" if sets_up else "quick"], [name]
    if not sets_up and (run.catalog.dynamic or targets == ["discover"]):
        yield "discover", [], ()
    if targets in (["setup"], ["discover"]):
        return
    for place in product(sets, run.suites, devices):
        yield "measure", place, place
    for place in product(run.groups if sets[1:] else (), devices):
        yield "pair", [*place, str(len(os.sched_getaffinity(0)))], place
    for stage in ("merge", "aggregate", "plot", "report", *(() if targets else ["finish"])):
        yield stage, [], ()


def _launch(run, options, variables, *, targets=(), on_tables=None, quiet=False):
    assert not options.words, "only Snakemake can take its own flags"
    assert not run.resolved.exists(), "only Snakemake can resume a run"
    Run.open(run.folder)  # which builds the validators for all jobs
    events, said, status, owner = Follower(run.folder), [], 0, os.getpid()
    for stage, arguments, names in _jobs(run, list(targets)):
        if (job := os.fork()) == 0:
            os.chdir(run.folder)
            inherited = without_password() | variables
            os.environ.clear()
            os.environ.update(inherited)
            _write_to(*[run.log(stage, *names)] * 2)
            run_job([f"--owner={owner}", stage, ".", *arguments])
        status = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
        for event in events.news():
            said.append(event)
            if not quiet and event.kind not in (Kind.FAULT, Kind.TIME):
                print(event, file=sys.stderr)
        if status:
            break
    return snakemake.Ending(status, "", True, None, faults(said))
