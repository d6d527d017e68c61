"""The `measure` rule's job, from the run's files to its own."""

from collections.abc import Callable
from functools import partial

from abreast.measure.alone import measure_alone
from abreast.measure.launching import spawner
from abreast.measure.records import Findings, Outcome, Sample
from abreast.measure.store import write_job
from abreast.plan.machine import this_machine
from abreast.plan.run import Run


def measure(
    run: Run, set_slug: str, suite_slug: str, device: str, report: Callable[[str], None]
) -> None:
    config, suite, name = run.plan.config, run.suites[suite_slug], run.sets[set_slug].name
    spawn = spawner(run, suite, device)
    outcomes: list[Outcome] = []
    samples: list[Sample] = []
    for threads in config.threads:
        cases = []
        for case in suite.cases:
            only = suite.benchmarks[case.benchmark].devices
            if only and device not in only:
                reason = f"only for {', '.join(only)}"
                outcomes.append(Outcome(name, case.name, threads, "skipped", reason))
            else:
                cases.append(case)
        found, taken = measure_alone(
            partial(spawn, threads), name, cases, threads, brief=bool(config.targets)
        )
        outcomes += found
        samples += taken
    if failed := sum(outcome.status == "failed" for outcome in outcomes):
        report(f"{failed} of {len(outcomes)} cases failed")
    findings = Findings(suite.name, device, this_machine(config.machine), outcomes)
    path = run.measured(set_slug, suite_slug, device)
    write_job(path, run.plan.name, suite, "alone", samples, findings)
