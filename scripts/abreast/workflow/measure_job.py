"""The `measure` rule's job, from the run's files to its own."""

import resource
import sys
from collections.abc import Callable
from functools import partial

from abreast.engine.alone import measure_alone
from abreast.engine.card import CardWatch
from abreast.environments.cache import Cache
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings, Outcome, Sample
from abreast.model.keys import CaseKey
from abreast.store.formats import read_lock
from abreast.store.jobs import write_job
from abreast.store.run import Run
from abreast.system.machine import this_machine
from abreast.workflow.launching import spawner

_RUSAGE_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(
    run: Run, set_slug: str, suite_slug: str, device: str, report: Callable[[str], None]
) -> None:
    config, suite, name = run.config, run.suites[suite_slug], run.sets[set_slug].name
    watch = CardWatch(device, [run.sets[set_slug]])
    spawn = spawner(run, suite, device, watch)
    machine, stored = this_machine(config.machine), {}
    if config.fetch_result and config.targets and name == config.baseline:
        from abreast.workflow.stored_baseline import stored_baseline

        stored = stored_baseline(run, suite, device, machine.name)
        report(
            f"{len(stored)} of {len(suite.cases) * len(config.threads)} cases match a stored run"
        )
    outcomes = [outcome for outcome, _ in stored.values()]
    # Against a stored baseline, a target's own times are the ones that count.
    brief = bool(config.targets) and (name == config.baseline or not config.fetch_result)
    samples: list[Sample] = []
    for threads in config.threads:
        cases = []
        for case in suite.cases:
            only = suite.benchmarks[case.benchmark].devices
            if only and device not in only:
                reason = f"only for {', '.join(only)}"
                outcomes.append(Outcome(name, case.name, threads, Status.SKIPPED, reason))
            elif CaseKey(suite.name, case.name, device, threads) not in stored:
                cases.append(case)
        found, taken = measure_alone(partial(spawn, threads), name, cases, threads, brief=brief)
        outcomes += found
        samples += taken
    if failed := sum(outcome.status == Status.FAILED for outcome in outcomes):
        report(f"{failed} of {len(outcomes)} cases failed")
        Cache(config.cache).doubt(read_lock(run.lock(set_slug)))
    findings = Findings(
        suite.name,
        device,
        machine,
        outcomes,
        cards=watch.cards,
        warnings=watch.warnings(suite.name),
        worker_bytes=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * _RUSAGE_UNIT,
    )
    path = run.measured(set_slug, suite_slug, device)
    write_job(
        path,
        run.name,
        suite,
        Stage.ALONE,
        samples,
        findings,
        [rows for _, rows in stored.values()],
    )
