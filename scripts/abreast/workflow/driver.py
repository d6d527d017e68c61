"""All that the Snakefile asks of the package."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import psutil
from filelock import BaseFileLock

from abreast.config.sources import Source
from abreast.store.run import Run
from abreast.system.errors import UsageError, explain
from abreast.system.families import end_family
from abreast.system.files import load
from abreast.system.machine import present_devices
from abreast.system.processes import FAMILY_VARIABLE
from abreast.system.text import printable
from abreast.workflow.events import Event, Follower, Kind, Refusal, faults, say, unwritable
from abreast.workflow.resources import Resources
from abreast.workflow.resuming import claim, forget_failures, mend_environments, refuse_if_unlike
from abreast.workflow.server import SERVER_VARIABLE
from abreast.workflow.slurm import guard_executor
from abreast.workflow.stages import salvage

# A cluster job parses the Snakefile again, perhaps on other hardware or on the next day.
# It learns its run from here, and so does the Snakemake that `abreast` starts.
RUN_VARIABLE = "ABREAST_RUN"


class Driver:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._launched = RUN_VARIABLE in os.environ
        self._claim: BaseFileLock | None = None
        self._interrupted_at: float | None = None
        self.job = [sys.executable, "-P", "-m", "abreast.workflow.jobs"]
        # A cluster's job must run where the scheduler has put it, even on this machine.
        if workflow.is_main_process and (server := os.environ.get(SERVER_VARIABLE)):
            self.job = [
                sys.executable,
                "-I",
                "-S",
                str(Path(__file__).with_name("client.py")),
                server,
            ]
        self.job.append(f"--owner={os.getpid()}")
        try:
            self.run = self._find_run()
            os.environ.setdefault(FAMILY_VARIABLE, str(self.run.folder))
            if workflow.is_main_process:
                self._events = Follower(self.run.folder)
                self._refuse_other_config()
                self._take_up_before_executing()
        except (UsageError, OSError) as error:
            sys.exit(f"abreast: {explain(error)}")
        os.environ[RUN_VARIABLE] = str(self.run.folder)
        # Relative, so that odd characters higher up never reach Snakemake's patterns.
        folder = os.path.relpath(self.run.folder)
        if "{" in folder or "}" in folder:
            sys.exit(f"abreast: Snakemake cannot have braces in {folder}. Use `abreast run`.")
        self.files = replace(self.run, folder=Path(folder))
        self.resources = Resources(workflow, self.run)

    def build(self, _wildcards: object) -> str:
        """Choose the builds. CUDA's take gigabytes, so only where they could be of use."""
        elsewhere = self._workflow.non_local_exec or self._only_sets_up
        wanted = "cuda" in self.run.request.devices and (elsewhere or "cuda" in present_devices())
        return "cuda" if wanted else "cpu"

    def check(self, _wildcards: object) -> str:
        """Choose how closely an environment in the cache is checked."""
        return "thorough" if self._only_sets_up else "quick"

    @property
    def _only_sets_up(self) -> bool:
        """Whether it only builds the sets, for a machine that need not be this one."""
        return "setup" in self._workflow.dag_settings.targets

    def on_start(self) -> None:
        from abreast.workflow.planning import start

        try:
            if not self.run.started:
                start(self.run)
            if not self.run.finished:
                self._claim = self._claim or claim(self.run)
        except UsageError as error:
            sys.exit(f"abreast: {error}")
        if "slurm" in type(self._workflow.executor_settings).__module__:
            guard_executor()
        self._watch_signals()
        logging.getLogger("snakemake.logging").addFilter(self._notice_lost_job)

    def on_end(self, *, success: bool) -> None:
        # Snakemake's limit on jobs a second leaves timers behind, and would exit only after them.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        gc.freeze()  # or exiting would take half a second to free what has been imported
        if self._interrupted_at is not None or self._only_sets_up:
            return
        run = Run.open(self.run.folder)
        if not (success or run.finished or run.lacks_cases or run.refusal.exists()):
            salvage(run)
        if self._launched:
            return
        if run.refusal.exists():
            print(printable(f"abreast: {load(run.refusal, Refusal).message}"), file=sys.stderr)
        for fault in faults(self._events.news()) + unwritable(run.folder):
            print(printable(fault), file=sys.stderr)
        if run.report("html").exists():
            from rich.console import Console

            from abreast.report.answer import read_answer
            from abreast.report.screen import show, show_ending

            show(answer := read_answer(run), Console())
            show_ending(run.report("html"), answer, Console())

    def _find_run(self) -> Run:
        if self._launched:
            return Run.open(Path(os.environ[RUN_VARIABLE]))
        from abreast.config.settings import make_config
        from abreast.config.sources import read_sources
        from abreast.workflow.planning import plan_run

        settings = self._workflow.config_settings
        overrides = dict(settings.config)
        # Snakemake reads `run=1.10` as 1.1, so text is taken from the words as they were typed.
        for key, _, typed in (word.partition("=") for word in settings.config_args or ()):
            if key in ("run", "machine", "baseline", "filter", "results", "cache"):
                overrides[key] = typed
        layers = [*read_sources(settings.configfiles), Source.of(overrides, "--config")]
        return plan_run(
            make_config(layers), flags=[f"--configfile={f}" for f in settings.configfiles]
        )

    def _refuse_other_config(self) -> None:
        """Refuse settings that reach Snakemake by a profile, since `abreast` has made the plan."""
        settings = self._workflow.config_settings
        if self._launched and (settings.config or settings.configfiles):
            raise UsageError("Snakemake's own config would be ignored. Use --configfile FILE.")

    def _take_up_before_executing(self) -> None:
        """Have the run taken up only if jobs are to run, and not for `--dag` or the like.

        `onstart` comes too late for that, since Snakemake has chosen its jobs by then.
        """
        execute = self._workflow.execute

        def take_up_and_execute(*, executor_plugin: Any, **settings: Any) -> Any:
            kind = executor_plugin.common_settings
            try:
                self._take_up(pretending=kind.dryrun_exec or kind.touch_exec)
            except (UsageError, OSError) as error:
                sys.exit(f"abreast: {explain(error)}")
            return execute(executor_plugin=executor_plugin, **settings)

        self._workflow.execute = take_up_and_execute

    def _take_up(self, *, pretending: bool) -> None:
        from abreast.workflow.staleness import changes_of_run

        name = self.run.name
        if self.run.finished:
            changes = () if self._launched else changes_of_run(self.run, self.run.config.cache)
            for change in changes:
                raise UsageError(
                    f"run {name} is stale: {change}. `--config run=NAME` starts another."
                )
            self._tell(f"Run {name} is finished. `--config run=NAME` starts another.")
        elif self.run.started and not pretending:
            self._tell(f"Resuming run {name}. `--config run=NAME` starts another.")
            self._claim = claim(self.run)
            refuse_if_unlike(self.run)
            end_family(os.environ[FAMILY_VARIABLE])
            forget_failures(self.run)
            mend_environments(self.run, self.job)

    def _notice_lost_job(self, record: logging.LogRecord) -> bool:
        """Add what a scheduler says of a failed job to its log, since the job itself cannot."""
        fields = vars(record)
        failed = fields.get("event") == "job_error" and self._workflow.non_local_exec
        if failed and fields["rule_msg"]:
            cause = fields["rule_msg"].partition("\n ")[0]  # the whole call follows, indented
            if "external_jobid" not in fields["aux"]:
                say(self.run.folder, cause := f"the scheduler refused a job: {cause}", Kind.FAULT)
            with suppress(OSError), Path(fields["log"][0]).open("a") as log:
                print(Event(Kind.FAULT, cause), file=log)
        return True

    def _tell(self, message: str) -> None:
        if not self._launched:
            print(message, file=sys.stderr)

    def _watch_signals(self) -> None:
        """End the jobs on a signal. Snakemake would wait for them, and then call `onerror`."""

        def interrupt(_number: int, _frame: FrameType | None) -> None:
            last, self._interrupted_at = self._interrupted_at, time.monotonic()
            # One Ctrl-C comes twice, from the terminal and from `abreast`. The echo would
            # cut short the cancelling of cluster jobs.
            if last is None or self._interrupted_at - last > 1:
                threading.Thread(target=_end_jobs, args=[self.job], daemon=True).start()
                raise KeyboardInterrupt

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)


def _end_jobs(command: Sequence[str]) -> None:
    """End jobs for as long as Snakemake lives, since it may be just about to start one."""
    while True:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if process.cmdline()[: len(command)] == command:
                    process.terminate()
        time.sleep(0.2)
