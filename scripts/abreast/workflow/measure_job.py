"""The `measure` rule's job, from the run's files to its own."""

import resource
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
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
from abreast.store.jobs import read_findings, table_of_samples, write_job
from abreast.store.run import Run
from abreast.system.machine import this_machine
from abreast.workflow.events import Kind, say
from abreast.workflow.launching import Launcher

# A slow start belongs to a benchmark's code, so before rounds so many of its cases stand for all.
_WATCHED_STARTS = 3
_LONG = 10  # seconds of a first call
_TOO_LONG = (
    f"left out, since its first call takes over {_LONG} s. To time it, name it with --filter"
)


def measure(
    run: Run, set_slug: str, suite_slug: str, device: str, report: Callable[[str], None]
) -> None:
    """Measure one suite in one set."""
    config, suite, name = run.config, run.suites[suite_slug], run.sets[set_slug].name
    watch, earlier = CardWatch(device, [run.sets[set_slug]]), read_earlier(run)
    launcher = Launcher(run, device, watch)
    outcomes, samples, start_seconds = list[Outcome](), list[Sample](), 0.0
    is_limited = suite.may_be_too_long and name == config.baseline and not earlier
    follows = run.measured_before(set_slug, suite_slug, device)
    before = (each for file in follows for job in read_findings(file) for each in job.outcomes)
    too_long = {(each.case, each.threads) for each in before if each.error == _TOO_LONG}
    for threads in config.threads:
        cases = []
        for case in _needed(suite, name, device, threads, earlier):
            if (only := suite.benchmarks[case.benchmark].devices) and device not in only:
                reason = f"only for {', '.join(only)}"
                outcomes.append(Outcome(name, case.name, threads, Status.SKIPPED, reason))
            elif (case.name, threads) in too_long:
                outcomes.append(Outcome(name, case.name, threads, Status.SKIPPED, _TOO_LONG))
            else:
                cases.append(case)
        with WorkerPool(partial(launcher.spawn, suite.name, threads)) as pool:
            seen = Counter[str]()
            for case in cases:
                seen[case.benchmark] += 1
                is_watched = not config.targets or seen[case.benchmark] <= _WATCHED_STARTS
                limited = replace(case, timeout=min(case.timeout or _LONG, _LONG))
                with _naming_if_long(run, suite, case, name):
                    found, taken = measure_in(
                        *(pool, name, limited if is_limited else case, threads),
                        brief=bool(config.targets),
                        may_start_slowly=is_watched and suite.traits.may_start_slowly(device),
                        finds_cores=suite.format in config.auto_threads,
                        thorough=config.tolerance is not None or not suite.traits.stateless,
                    )
                if is_limited and found.error == f"timed out after {_LONG} s":
                    found = Outcome(name, case.name, threads, Status.SKIPPED, _TOO_LONG)
                    say(run.folder, f"{suite.name} {case.name} is {_TOO_LONG}", Kind.NOTE)
                outcomes.append(found)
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


@contextmanager
def _naming_if_long(run: Run, suite: Suite, case: Case, name: str) -> Iterator[None]:
    """Name a case as soon as it has taken long, so that the user can stop the run."""
    text = f"{suite.name} {case.name} has been running for over {_LONG} s in {name}"
    timer = threading.Timer(_LONG + 1, say, [run.folder, text, Kind.NOTE])
    if not suite.built_in:  # whose thousands of calls are known to be short
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _needed(
    suite: Suite, name: str, device: str, threads: int, earlier: Earlier | None
) -> Iterator[Case]:
    """Yield the cases that this set is to run, which in a continuation are few."""
    for key, case in suite.keys(device, [threads]):
        if not earlier or earlier.needs(key, name):
            yield case
