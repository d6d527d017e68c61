"""A run's life after it has started: claimed, resumed, salvaged, sealed."""

import shutil
from dataclasses import replace
from itertools import product

from filelock import BaseFileLock, FileLock, Timeout

from abreast import timing_lock
from abreast.environments.records import Environment, Lock
from abreast.errors import UsageError
from abreast.files import load, replacing
from abreast.plan.planner import now
from abreast.plan.run import Run
from abreast.workflow.stages import run_stage


def claim(run: Run) -> BaseFileLock:
    """Unlike Snakemake's lock, this one is for one run, and ends with its process."""
    lock = FileLock(run.claim)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"run {run.plan.name} is being worked on by another process") from None
    except OSError as error:
        raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
    return lock


def forget_failures(run: Run) -> None:
    """Remove each job's file that records a failure, so that Snakemake runs the job again."""
    from abreast.measure.store import read_findings

    for slug in run.sets:
        lock, environment = run.lock(slug), run.environment(slug)
        if lock.exists() and load(lock, Lock).error:
            lock.unlink()
            run.resolved.unlink(missing_ok=True)
        if environment.exists():
            built = load(environment, Environment)
            if built.error or (built.interpreter and not built.interpreter.exists()):
                environment.unlink()
    for suite, device in product(run.suites, run.plan.devices):
        for job in (*(run.measured(s, suite, device) for s in run.sets), run.paired(suite, device)):
            if job.exists() and any(o.status == "failed" for o in read_findings(job).outcomes):
                job.unlink()
    # Snakemake would not miss a job's file while what was made from it stands.
    tables = map(run.table, ("samples", "summary", "comparison"))
    for salvaged in (run.merged, *tables, run.report("md"), run.report("html")):
        salvaged.unlink(missing_ok=True)


def salvage(run: Run) -> None:
    """Report on a run in which a job was lost. It stays unfinished, and so can be resumed."""
    with timing_lock.hold(timing=False):
        for stage in ("merge", "aggregate", "plot", "report"):
            run_stage(Run.open(run.folder), stage)


def mark_latest(run: Run) -> None:
    with replacing(run.folder.parents[1] / "latest") as link:
        link.symlink_to(run.folder.relative_to(run.folder.parents[1]))


def seal(run: Run) -> Run:
    mark_latest(run)
    sealed = Run(run.folder, replace(run.plan, finished_at=now()))
    sealed.save()
    shutil.rmtree(run.work, ignore_errors=True)
    return sealed


def finish(run: Run) -> int:
    """Seal the run. The status says whether anything in it failed."""
    from abreast.report.answer import read_answer

    if not run.finished:
        seal(run)
    if read_answer(run).went_wrong:
        print(f"The run is finished, but not all was measured: see {run.report('md')}")
        return 1
    run.passed.touch()
    return 0
