"""A run's life after it has started: claimed, resumed, salvaged, sealed."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from abreast.model.locks import Environment, Lock
from abreast.store.run import Run
from abreast.system import timing_lock
from abreast.system.errors import Damaged, UsageError, explain
from abreast.system.files import load, remove_scraps, replacing
from abreast.workflow.planning import now
from abreast.workflow.progress import WAITING, complain, say
from abreast.workflow.stages import run_stage

_CLAIM_SECONDS = 3  # a Snakemake whose launcher was killed takes a moment to end


def claim(run: Run) -> BaseFileLock:
    """Unlike Snakemake's lock, this one is for one run, and ends with its process."""
    lock = FileLock(run.claim)
    try:
        lock.acquire(_CLAIM_SECONDS)
    except Timeout:
        raise UsageError(f"run {run.plan.name} is being worked on by another process") from None
    except OSError as error:
        raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
    return lock


def forget_failures(run: Run) -> None:
    """Remove each job's file that records a failure, so that Snakemake runs the job again."""
    remove_scraps(run.folder)
    for slug in run.sets:
        if _forget(run, run.lock(slug), lambda file: load(file, Lock).error):
            run.resolved.unlink(missing_ok=True)
        _forget(run, run.environment(slug), lambda file: load(file, Environment).error)
    for suite, device in product(run.suites, run.plan.devices):
        for job in (*(run.measured(s, suite, device) for s in run.sets), run.paired(suite, device)):
            _forget(run, job, _failed)
    # Snakemake would not miss a job's file while what was made from it stands.
    tables = map(run.table, ("samples", "summary", "comparison"))
    for salvaged in (run.merged, *tables, run.report("md"), run.report("html")):
        salvaged.unlink(missing_ok=True)
    shutil.rmtree(run.plots, ignore_errors=True)


def mend_environments(run: Run, job: Sequence[str]) -> None:
    """The cache may have been pruned or damaged since they were built.

    Not through Snakemake, which would then repeat every job that has used them.
    """
    for slug, each in run.sets.items():
        if not each.interpreter and run.environment(slug).exists():
            with run.log("environment", slug).open("ab") as log:
                subprocess.run([*job, "environment", run.folder, slug], stdout=log, stderr=log)


def _forget(run: Run, file: Path, is_bad: Callable[[Path], object]) -> bool:
    try:
        if not file.exists() or not is_bad(file):
            return False
    except Damaged as error:
        complain(run.folder, f"{error}. It is made anew.")
    file.unlink()
    return True


def _failed(job: Path) -> bool:
    from abreast.store.jobs import read_findings
    from abreast.system.parquet import read_table

    read_table(job)  # for its checksums
    return any(outcome.status == "failed" for outcome in read_findings(job).outcomes)


def salvage(run: Run) -> None:
    """Report on a run in which a job was lost. It stays unfinished, and so can be resumed."""
    try:
        with timing_lock.hold(timing=False, on_wait=partial(say, run.folder, WAITING)):
            for stage in ("merge", "aggregate", "plot", "report"):
                run_stage(Run.open(run.folder), stage)
    except (UsageError, OSError) as error:
        complain(run.folder, f"there is no report: {explain(error)}")


def mark_latest(run: Run) -> None:
    with replacing(run.folder.parents[1] / "latest") as link:
        link.symlink_to(run.folder.relative_to(run.folder.parents[1]))


def seal(run: Run) -> Run:
    remove_scraps(run.folder)
    sealed = Run(run.folder, replace(run.plan, finished_at=now()))
    sealed.save()
    _tidy(sealed)
    return sealed


def _tidy(run: Run) -> None:
    """`work` goes last, and so shows that a kill came between the seal and this."""
    mark_latest(run)
    shutil.rmtree(run.work, ignore_errors=True)


def finish(run: Run) -> int:
    """Seal the run, and add it to the history. The status says whether anything in it failed."""
    from abreast.history.update import update
    from abreast.report.answer import read_answer

    if not run.finished:
        seal(run)
    elif run.work.exists():
        _tidy(run)
    try:
        update(run.folder.parents[1], run.plan.config.history_threshold)
    except (UsageError, OSError) as error:
        complain(run.folder, f"the history was not updated: {explain(error)}")
    if read_answer(run).went_wrong:
        print(f"The run is finished, but not all was measured: see {run.report('md')}")
        return 1
    run.passed.touch()
    return 0
