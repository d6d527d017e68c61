"""The commands `why` and `bisect`."""

import math
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path

from filelock import FileLock

from abreast.causes.bisect import Bisection
from abreast.causes.candidates import Builder
from abreast.causes.subjects import Subject, subjects_of
from abreast.causes.trials import Trials
from abreast.causes.why import Profiler, batches
from abreast.commands.history import rebuild
from abreast.commands.output import (
    between_timings,
    collect_answer,
    show_causes,
    tell,
    tell_of_waiting,
)
from abreast.config.flags import Flags, Inquiry
from abreast.environments.cache import SOLUTIONS_LAST, Cache
from abreast.environments.mamba import Mamba
from abreast.environments.upkeep import discard_trees
from abreast.model.findings import CaseError
from abreast.model.locks import SetError
from abreast.model.statuses import DONE, FAILED
from abreast.report.write import write_reports
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.system import timing_lock
from abreast.system.errors import UsageError
from abreast.system.formatting import count
from abreast.system.machine import this_machine


def find_causes(
    run: Run, flags: Flags, inquiry: Inquiry, fail_on: str | None = None, *, quiet: bool = False
) -> int:
    """Add the causes to the run, redraw its report, and unless `quiet` print them."""
    say = (lambda _: None) if quiet else tell
    if not (subjects := subjects_of(run, inquiry.filter)):
        say(f"No case of run {run.name} is slower or worse. --filter chooses others.")
        collect_answer(run, fail_on)
        return DONE
    for gone in (each.suite.name for each in subjects if not run.kept(each.suite).exists()):
        raise UsageError(f"run {run.name} has lost its benchmarks: its copy of {gone} is gone")
    if (cpu := this_machine().cpu) not in (each.cpu for each in run.machines):
        tell(f"The run was timed on another CPU than this {cpu}, so the answer may differ.")
    status, cases = DONE, count(len({each.pair for each in subjects}), "case")
    with claimed(run, flags.cache) as builder:
        if inquiry.why:
            say(f"Profiling {cases}")
            status = _profile(builder, subjects, inquiry.budget)
        if inquiry.bisect:
            say(f"Timing {cases} again")
            trials = Trials(builder, subjects, inquiry.budget, hold, say)
            status = max(status, _bisect(trials, subjects, flags))
    with between_timings(quiet=quiet):
        write_reports(run)
    if not quiet:
        rebuild(Results.holding(run))
        show_causes(run, fail_on, [each.pair for each in subjects])
    return status


def _profile(builder: Builder, subjects: Sequence[Subject], budget: float | None) -> int:
    profiler = Profiler(builder, hold, time.monotonic() + (budget or math.inf))
    status, left = DONE, len(subjects)
    for batch in batches(subjects):
        if profiler.is_out_of_time:
            tell(f"The budget had no room for {count(left, 'case')}.")
            break
        try:
            profiler.explain(batch)
        except (SetError, CaseError) as error:
            tell(f"abreast: {batch[0].row.suite} cannot be profiled: {error}")
            status = FAILED
        left -= len(batch)
    return status


def _bisect(trials: Trials, subjects: Sequence[Subject], flags: Flags) -> int:
    status = DONE
    for target in dict.fromkeys(each.row.target for each in subjects):
        own = [each for each in subjects if each.row.target == target]
        search = Bisection(trials, flags.repositories)
        try:
            search.run(own)
        except SetError as error:
            tell(f"abreast: {target} cannot be searched: {error}")
            status = FAILED
        if search.finished:
            trials.close(own)
    return status


def hold(timing: bool) -> AbstractContextManager[None]:
    return timing_lock.hold(timing=timing, on_wait=tell_of_waiting)


@contextmanager
def claimed(run: Run, cache: Path) -> Iterator[Builder]:
    """Claim the run. What builds and benchmarks print goes to a log."""
    run.logs.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="abreast-") as scratch,
        FileLock(claim := Path(scratch, "claim.lock")),  # keeps pruning away from what it uses
        run.log("causes").open("a", encoding="utf-8", errors="replace") as log,
        redirect_stdout(log),
        warnings.catch_warnings(action="ignore"),  # which `build` passes on from a backend
    ):
        if not timing_lock.try_lock(log.fileno()):
            raise UsageError(f"another call is looking for the causes of run {run.name}")
        # With the same solutions, a search that resumes meets the same candidates.
        own = Cache(cache, claim, tell, solutions_last=SOLUTIONS_LAST)
        try:
            yield Builder(run, Mamba(own), Path(scratch))
        finally:
            discard_trees(own)
