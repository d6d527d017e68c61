"""The `measure` rule's job, from the run's files to its own."""

import os
import resource
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from abreast.engine.alone import measure_in
from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.environments.cache import Cache
from abreast.model.enums import Stage, Status
from abreast.model.findings import CaseError, Findings, Outcome, Sample
from abreast.model.suites import Case, Suite
from abreast.store.continuing import read_earlier
from abreast.store.formats import read_lock
from abreast.store.jobs import table_of_samples, write_job
from abreast.store.run import Run
from abreast.system.files import slug
from abreast.system.machine import this_machine
from abreast.system.processes import peak_bytes
from abreast.workflow.launching import Launcher
from abreast.workflow.progress import CORES_VARIABLE

_RUSAGE_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(
    run: Run, set_slug: str, suite_slug: str, device: str, report: Callable[[str], None]
) -> None:
    """Measure one suite in one set.

    Where jobs run one after another anyway, the first of a group measures for the others too, so
    that they need not import the set's libraries again.
    """
    own, file = run.suites[suite_slug], run.measured(set_slug, suite_slug, device)
    if (ahead := file.with_suffix(".ahead")).exists():
        ahead.touch()  # Snakemake goes by its time
        ahead.replace(file)
        return
    in_a_row = device == "cpu" and CORES_VARIABLE in os.environ
    job = _Job(run, set_slug, device, report)
    with job.pools:
        for suite in run.groups[run.group_of(own.name)] if in_a_row else ():
            other = run.measured(set_slug, slug(suite.name), device)
            if suite is not own and not (other.exists() or other.with_suffix(".ahead").exists()):
                job.measure(suite, other.with_suffix(".ahead"))
        job.measure(own, file)


class _Job:
    def __init__(self, run: Run, set_slug: str, device: str, report: Callable[[str], None]) -> None:
        self._run, self._slug, self._device, self._report = run, set_slug, device, report
        self._name, self._machine = run.sets[set_slug].name, this_machine(run.config.machine)
        self._watch = CardWatch(device, [run.sets[set_slug]])
        self._launcher = Launcher(run, device, self._watch)
        self.pools = ExitStack()
        self._pools: dict[int, WorkerPool] = {}  # by thread count
        self._start_seconds, self._earlier = 0.0, read_earlier(run)

    def measure(self, suite: Suite, file: Path) -> None:
        run, config, name, device = self._run, self._run.config, self._name, self._device
        outcomes, samples = list[Outcome](), list[Sample]()
        for threads in config.threads:
            cases = []
            for key, case in suite.keys(device, [threads]):
                if self._earlier and not self._earlier.needs(key, name):
                    continue
                if (only := suite.benchmarks[case.benchmark].devices) and device not in only:
                    outcomes.append(
                        Outcome(
                            name, case.name, threads, Status.SKIPPED, f"only for {', '.join(only)}"
                        )
                    )
                else:
                    cases.append(case)
            found, taken = self._time(suite, cases, threads)
            outcomes += found
            samples += () if self._earlier else taken  # the run has those already
        if failed := sum(outcome.status == Status.FAILED for outcome in outcomes):
            self._report(f"{failed} of {len(outcomes)} cases of {suite.name} failed")
            Cache(config.cache).doubt(read_lock(run.lock(self._slug)))
        findings = Findings(
            *(suite.name, device, self._machine, outcomes),
            cards=self._watch.cards,
            warnings=self._watch.warnings(suite.name),
            worker_bytes=self._worker_bytes(),
            start_seconds=self._start_seconds,
        )
        own = table_of_samples(run.name, suite, Stage.ALONE, samples, findings)
        write_job(file, [findings], [own])

    def _time(
        self, suite: Suite, cases: Sequence[Case], threads: int
    ) -> tuple[list[Outcome], list[Sample]]:
        config, name = self._run.config, self._name
        try:
            code = self._launcher.code(suite.name, name)
        except CaseError as error:
            return [error.outcome(case.name, threads) for case in cases], []
        brief = bool(config.targets)
        if threads not in self._pools:
            pool = WorkerPool(partial(self._launcher.spawn, suite.name, threads))
            self._pools[threads] = self.pools.enter_context(pool)
        try:
            return measure_in(self._pools[threads], name, cases, threads, code, brief=brief)
        finally:
            self._start_seconds = self._pools[threads].start_seconds
            # On a GPU or with several thread counts, two workers may not fit at once.
            if self._device != "cpu" or len(config.threads) > 1 or not self._pools[threads]:
                self._pools.pop(threads).close()

    def _worker_bytes(self) -> int:
        """Return the most memory that a worker has had, be it alive or not."""
        ended = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * _RUSAGE_UNIT
        return max([ended, *(peak_bytes(child.pid) for child in psutil.Process().children())])
