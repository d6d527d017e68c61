"""The `pair` rule's job, from the run's files to its own."""

import time
from collections.abc import Callable, Iterator
from itertools import product

from abreast.engine.budget import job_share
from abreast.engine.card import CardWatch
from abreast.engine.contest import Contest
from abreast.engine.paired import Pairing
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings
from abreast.store.jobs import read_findings, write_job
from abreast.store.run import Run
from abreast.system.machine import this_machine
from abreast.workflow.launching import spawner


def pair(run: Run, suite_slug: str, device: str, report: Callable[[str], None]) -> None:
    suite, began = run.suites[suite_slug], time.monotonic()
    budget = _budget(run, suite_slug, device)
    watch = CardWatch(device, run.config.sets)

    def after_round(news: str) -> None:
        watch.look_for_others()
        report(news)

    spawn = spawner(run, suite, device, watch)
    pairing = Pairing(spawn, run.config.baseline, run.catalog.comparisons, budget, after_round)
    comparisons = pairing.run(list(_contests(run, suite_slug, device)))
    spent, machine = time.monotonic() - began, this_machine(run.config.machine)
    found = (pairing.failures, comparisons, spent, watch.cards, watch.warnings(suite.name))
    findings = Findings(suite.name, device, machine, *found)
    write_job(
        run.paired(suite_slug, device), run.name, suite, Stage.PAIRED, pairing.samples, findings
    )


def _contests(run: Run, suite_slug: str, device: str) -> Iterator[Contest]:
    """What failed alone is not tried again: a case that hangs would cost its time limit twice."""
    config, suite = run.config, run.suites[suite_slug]
    costs = {
        (outcome.set, outcome.case, outcome.threads): outcome.visit_seconds
        for set_slug in run.sets
        for outcome in read_findings(run.measured(set_slug, suite_slug, device)).outcomes
        if outcome.status == Status.OK and not outcome.stored
    }
    for threads, case in product(config.threads, suite.cases):
        working = [s.name for s in config.sets if (s.name, case.name, threads) in costs]
        targets = [name for name in working if name != config.baseline]
        if targets and config.baseline in working:
            benchmark = suite.benchmarks[case.benchmark]
            threshold = suite.threshold_of(case, config.threshold)
            cost = sum(costs[name, case.name, threads] for name in working)
            yield Contest(case, threads, targets, threshold, benchmark.clock, cost)


def _budget(run: Run, suite_slug: str, device: str) -> float | None:
    if run.config.budget is None:
        return None
    spent, to_come = [], 0
    for job in product(run.suites, run.request.devices):
        if job != (suite_slug, device) and run.paired(*job).exists():
            spent.append(read_findings(run.paired(*job)).seconds)
        else:
            to_come += len(run.suites[job[0]].cases)
    return job_share(run.config.budget, spent, len(run.suites[suite_slug].cases), to_come)
