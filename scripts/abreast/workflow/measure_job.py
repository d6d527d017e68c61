"""The `measure` rule's job, from the run's files to its own."""

import resource
from collections.abc import Callable, Iterator
from functools import partial

from abreast.engine.alone import measure_in
from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.environments.cache import Cache
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings, Outcome, Sample
from abreast.model.suites import Case, Suite
from abreast.store.continuing import Earlier, read_earlier
from abreast.store.formats import read_lock
from abreast.store.jobs import table_of_samples, write_job
from abreast.store.run import Run
from abreast.system.machine import this_machine
from abreast.workflow.launching import Launcher


def measure(
    run: Run, set_slug: str, suite_slug: str, device: str, report: Callable[[str], None]
) -> None:
    """Measure one suite in one set."""
    config, suite, name = run.config, run.suites[suite_slug], run.sets[set_slug].name
    watch, earlier = CardWatch(device, [run.sets[set_slug]]), read_earlier(run)
    launcher = Launcher(run, device, watch)
    outcomes, samples, start_seconds = list[Outcome](), list[Sample](), 0.0
    for threads in config.threads:
        cases = []
        for case in _needed(suite, name, device, threads, earlier):
            if (only := suite.benchmarks[case.benchmark].devices) and device not in only:
                reason = f"only for {', '.join(only)}"
                outcomes.append(Outcome(name, case.name, threads, Status.SKIPPED, reason))
            else:
                cases.append(case)
        with WorkerPool(partial(launcher.spawn, suite.name, threads)) as pool:
            found, taken = measure_in(
                pool,
                name,
                cases,
                threads,
                brief=bool(config.targets),
                may_start_slowly=suite.traits.may_start_slowly(device),
            )
        outcomes += found
        samples += () if earlier else taken  # the run has those already
        start_seconds = pool.start_seconds
    if failed := sum(outcome.status == Status.FAILED for outcome in outcomes):
        report(f"{failed} of {len(outcomes)} cases of {suite.name} failed")
        Cache(config.cache).doubt(read_lock(run.lock(set_slug)))
    findings = Findings(
        *(suite.name, device, this_machine(config.machine), outcomes),
        cards=watch.cards,
        warnings=watch.warnings(suite.name),
        worker_bytes=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024,
        start_seconds=start_seconds,
    )
    own = table_of_samples(run.name, suite, Stage.ALONE, samples, findings)
    write_job(run.measured(set_slug, suite_slug, device), [findings], [own])


def _needed(
    suite: Suite, name: str, device: str, threads: int, earlier: Earlier | None
) -> Iterator[Case]:
    """Yield the cases that this set is to run, which in a continuation are few."""
    for key, case in suite.keys(device, [threads]):
        if not earlier or earlier.needs(key, name):
            yield case
