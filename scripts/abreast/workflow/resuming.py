"""Takes up a run that has started: claims it, and forgets what must be done again."""

import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from abreast.model.enums import Status
from abreast.model.locks import Environment, Lock, SetError
from abreast.store.formats import FORMAT_VERSION, Document, read_lock
from abreast.store.run import RECORD, Run
from abreast.system.errors import Damaged, UsageError
from abreast.system.files import load, remove_scraps
from abreast.system.timing_lock import try_lock
from abreast.workflow.events import Kind, complain, say

_CLAIM_SECONDS = 3  # a Snakemake whose launcher was killed takes a moment to end


def claim(run: Run) -> BaseFileLock:
    """Lock the run. Unlike Snakemake's lock, this is for one run, and ends with its process."""
    lock = FileLock(run.claim)
    try:
        lock.acquire(_CLAIM_SECONDS)
    except Timeout:
        raise UsageError(f"run {run.name} is being worked on by another process") from None
    except OSError as error:
        raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
    return lock


@contextmanager
def sole_launcher(run: Run) -> Iterator[None]:
    """Keep a second call out from the start. Its Snakemake would take this one's for a leftover."""
    run.logs.mkdir(exist_ok=True)
    with run.log("snakemake").open("ab") as log:
        if not try_lock(log.fileno()):
            raise UsageError(f"run {run.name} is being worked on by another process")
        yield


def refuse_if_unlike(run: Run) -> None:
    """Refuse to resume a run whose new jobs would not measure as its finished ones did."""
    from abreast.workflow.staleness import changes_of_shell

    if load(run.folder / RECORD, Document)["format_version"] < FORMAT_VERSION:
        raise UsageError(f"run {run.name} was begun by an earlier release. Start a new run.")
    for change in () if run.request.repeats else changes_of_shell(run):
        raise UsageError(f"run {run.name} cannot be resumed: {change}. Export the same ones.")


def forget_failures(run: Run) -> None:
    """Remove each job's file that is damaged or records a failure, and all that was made of it.

    Snakemake would not miss a file while what was made of it stands.
    """
    from abreast.store.schemas import TABLES

    remove_scraps(run.folder)
    jobs = list(product(run.suites, run.request.devices))
    paired = [run.paired(*job) for job in product(run.groups, run.request.devices)]
    stale = [
        run.refusal,
        run.merged,
        run.outcome,
        run.rounds,
        *map(run.table, TABLES),
        run.report("md"),
        run.report("html"),
    ]
    for name in run.sets:
        measured = [run.measured(name, *job) for job in jobs]
        if _is_bad(run, run.lock(name), lambda file: _is_outdated(run, read_lock(file))):
            # A new lock may hold other packages than those that were timed.
            stale += [run.lock(name), run.resolved, run.environment(name), *measured, *paired]
        elif _is_bad(run, run.environment(name), lambda file: load(file, Environment).error):
            stale.append(run.environment(name))
        stale += [file for file in measured if _is_bad(run, file, _holds_failure)]
    if run.catalog.dynamic and {*stale} & {*map(run.environment, run.sets)}:
        # A set that works now may have cases that the others lack.
        stale += [run.discovered, *run.work.glob("measure/**/*.parquet"), *paired]
    stale += [file for file in paired if _is_bad(run, file, _holds_failure)]
    for file in stale:
        file.unlink(missing_ok=True)
    shutil.rmtree(run.plots, ignore_errors=True)


def mend_environments(run: Run, job: Sequence[str]) -> None:
    """Rebuild environments that have been pruned or damaged since the run began.

    Snakemake is not asked to, since it would then repeat every job that has used them.
    """
    for name, each in run.sets.items():
        if not each.interpreter and run.environment(name).exists():
            with run.log("environment", name).open("ab") as log:
                words = [*job, "environment", str(run.folder), name, "thorough"]
                subprocess.run(words, stdout=log, stderr=log)


def _is_outdated(run: Run, lock: Lock) -> bool:
    """Say whether a set failed, or has changed so that what was timed in it would be stale."""
    from abreast.workflow.staleness import changes_of_set

    changes = []
    if not (lock.error or run.request.repeats or run.request.continues):
        with suppress(SetError, OSError):  # what is out of reach for now has not changed
            changes = list(changes_of_set(run, lock, run.config.cache))
        if not (changes or lock.exact):
            changes = ["it holds unlisted code such as an editable install, which may have changed"]
    if changes:
        say(run.folder, f"{lock.set} is measured anew, since {' and '.join(changes)}.", Kind.NOTE)
    return bool(lock.error or changes)


def _is_bad(run: Run, file: Path, error_in: Callable[[Path], object]) -> bool:
    try:
        return not file.exists() or bool(error_in(file))
    except Damaged as error:
        complain(run.folder, f"{error}. It is made anew.")
        return True


def _holds_failure(job: Path) -> bool:
    from abreast.store.jobs import read_findings
    from abreast.system.parquet import read_table

    read_table(job)  # for its checksums
    return any(
        outcome.status == Status.FAILED for each in read_findings(job) for outcome in each.outcomes
    )
