"""Abreast's commands with the real workflow, but in forks and with a simulated clock for `work`.

Importing Snakemake and Abreast is most of a short run's time. So a test takes `abreast` from here,
unless it is about signals or streams, or is a capability's one whole test.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
import traceback
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import simulation
from abreast.cli.main import main
from abreast.engine.worker import Worker
from abreast.workflow import launching, server, snakemake
from helpers import WORK_SUITE

_FORKS = multiprocessing.get_context("forkserver")
_MORE = ("report.plots", "cli.arguments", "cli.dispatch", "commands.causes", "report.screen")
_FORKS.set_forkserver_preload(
    [
        *(f"abreast.{name}" for name in (*server.STAGES, *_MORE)),
        *("snakemake.cli", "snakemake.workflow", "snakemake.report.html_reporter", "pytest"),
    ]
)
_MACHINE = simulation.Machine(simulation.Noise(offset=0.002))
_SECONDS_OF_WORK = 2e-4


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
    _set_variables(variables)
    for number, file in enumerate(streams, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    gc.freeze()
    forking = SimpleNamespace(**vars(subprocess) | {"Popen": _forked_python})
    snakemake.subprocess = server.subprocess = forking
    launching.Worker, sys.argv = _SimulatedWork, ["abreast", *words]
    sys.exit(main())


def _set_variables(variables):
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in variables.items()})


def _forked_python(command, *, env, preexec_fn, pass_fds=(), **streams):
    """Start `python -P -c CODE` or `python -P -m MODULE` as a fork that never calls exec."""
    _, _, flag, code, *words = map(str, command)
    module = partial(runpy.run_module, code, run_name="__main__")
    run = module if flag == "-m" else partial(exec, code, {})

    def in_the_fork():
        preexec_fn()
        _set_variables(env)
        kept = sorted([2, *pass_fds, os.sysconf("SC_OPEN_MAX")])
        for below, above in pairwise(kept):  # which lets Popen return
            os.closerange(below + 1, above)
        sys.argv, sys.stdout, sys.stderr, status = [flag, *words], sys.__stdout__, sys.__stderr__, 0
        try:
            run()
        except SystemExit as ending:
            if isinstance(status := ending.code or 0, str):
                print(status, file=sys.stderr)
        except BaseException:
            status = traceback.print_exc() or 1
        sys.stdout.flush()
        os._exit(status if isinstance(status, int) else 1)

    return subprocess.Popen(command, preexec_fn=in_the_fork, restore_signals=False, **streams)


class _SimulatedWork(Worker):
    """A real worker, in which the case `work` of WORK_SUITE takes simulated time, by $WORK."""

    _twin = None

    def prepare(self, case, code=None):
        super().prepare(case, code)
        file, self._twin = code or self._launch.code, None
        if case.name == "work" and file.is_file() and WORK_SUITE in file.read_text():
            seconds = _SECONDS_OF_WORK * int(self._launch.variables["WORK"])
            self._twin, _MACHINE.now = simulation.Worker(_MACHINE, self.set), time.time()
            self._twin.setup(simulation.work(seconds=seconds, third_seconds=seconds))

    def turn(self, loops, *, warm):
        return (self._twin or super()).turn(loops, warm=warm)

    def take_turns(self, workers, blocks, laps):
        if self._twin:
            return self._twin.take_turns([each._twin for each in workers], blocks, laps)
        return super().take_turns(workers, blocks, laps)
