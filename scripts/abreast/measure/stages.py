"""The two timing jobs of a run, from its files to theirs."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from abreast.environments.activation import variables_for
from abreast.environments.records import Environment, Lock, SetError
from abreast.files import load, slug
from abreast.measure.alone import measure_alone
from abreast.measure.contest import Contest
from abreast.measure.paired import Pairing
from abreast.measure.records import CaseError, Findings, Outcome, Sample
from abreast.measure.store import read_findings, write_job
from abreast.measure.worker import Launch, Worker
from abreast.plan.machine import this_machine
from abreast.plan.run import Run
from abreast.plan.suites import Suite

Report = Callable[[str], None]


def measure(run: Run, set_slug: str, suite_slug: str, device: str, report: Report) -> None:
    config, suite, name = run.plan.config, run.suites[suite_slug], run.sets[set_slug].name
    spawn = _spawner(run, suite, device)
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
        found, taken = measure_alone(partial(spawn, threads), name, cases, threads, report)
        outcomes += found
        samples += taken
    findings = Findings(suite.name, device, this_machine(config.machine), outcomes)
    path = run.measured(set_slug, suite_slug, device)
    write_job(path, run.plan.name, suite, "alone", samples, findings)


def pair(run: Run, suite_slug: str, device: str, report: Report) -> None:
    plan, config, suite = run.plan, run.plan.config, run.suites[suite_slug]
    # What failed alone is not tried again: a case that hangs would cost its time limit twice.
    working = {
        (outcome.set, outcome.case, outcome.threads)
        for set_slug in run.sets
        for outcome in read_findings(run.measured(set_slug, suite_slug, device)).outcomes
        if outcome.status == "ok"
    }
    contests = []
    for threads in config.threads:
        for case in suite.cases:
            targets = [name for name in config.targets if (name, case.name, threads) in working]
            if targets and (config.baseline, case.name, threads) in working:
                benchmark = suite.benchmarks[case.benchmark]
                threshold = benchmark.threshold or config.threshold
                contests.append(Contest(case, threads, targets, threshold, benchmark.clock))
    share = len(suite.cases) / sum(len(each.cases) for each in plan.suites) / len(plan.devices)
    budget = config.budget and config.budget * share
    pairing = Pairing(
        _spawner(run, suite, device), config.baseline, plan.comparisons, budget, report
    )
    comparisons = pairing.run(contests)
    machine = this_machine(config.machine)
    findings = Findings(suite.name, device, machine, pairing.failures, comparisons)
    write_job(run.paired(suite_slug, device), plan.name, suite, "paired", pairing.samples, findings)


def _spawner(run: Run, suite: Suite, device: str) -> Callable[[int, str], Worker]:
    launch = cache(partial(_launch, run, suite, device))
    return lambda threads, name: Worker(launch(threads, name))


def _launch(run: Run, suite: Suite, device: str, threads: int, name: str) -> Launch:
    config = run.plan.config
    lock = load(run.lock(slug(name)), Lock)
    environment = load(run.environment(slug(name)), Environment)
    if environment.interpreter is None or lock.runtime is None:
        raise CaseError(name, "failed", f"the set has no environment: {environment.error}")
    try:
        variables = variables_for(environment.interpreter, run.sets[slug(name)].variables)
    except SetError as error:
        raise CaseError(name, "failed", str(error)) from None
    code = _implementation(run.code(suite), lock.runtime)
    if code is None:
        raise CaseError(name, "skipped", f"the suite has no on_{lock.runtime}.py")
    return Launch(
        set=name,
        interpreter=environment.interpreter,
        variables=variables,
        runtime=lock.runtime,
        code=code,
        device=device,
        threads=threads,
        timeout=config.timeout,
        cwd=run.plan.workdir if run.plan.workdir.is_dir() else run.folder,
        data=config.data,
        if_absent="failed" if device in config.devices else "skipped",
        why_absent=lock.note,
    )


def _implementation(code: Path, runtime: str) -> Path | None:
    candidates = (code, code / f"on_{runtime}.py", code / "on_python.py")
    return next((file for file in candidates if file.is_file()), None)
