"""Profiles a case on both sides, and stores what grew."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from statistics import median

from abreast.causes.candidates import Builder
from abreast.causes.profiles import Side, rows_of
from abreast.causes.subjects import Subject
from abreast.causes.trials import Stop
from abreast.config.runtimes import runtimes
from abreast.engine import slow_start
from abreast.engine.calibration import size_turns
from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Place, Worker
from abreast.model.causes import ProfileRow, StackRow
from abreast.model.findings import CaseError
from abreast.model.profiles import Profile
from abreast.store.causes import replace_rows
from abreast.worker.inside import INSIDE

_ROUNDS, _PASSES = 3, 3  # of fresh processes, and of profiles in each
_PASS_SECONDS = 0.06
# Only a larger slowdown must show in so few calls that did not take turns.
_PLAIN_TO_SEE = 1.5


def why(
    builder: Builder,
    subject: Subject,
    seconds: float,
    hold: Callable[[bool], AbstractContextManager[None]],
) -> None:
    """Profile for about that long, and at least once. May raise Stop, SetError or CaseError."""
    row = subject.row
    if function := subject.case.params.get(INSIDE):
        raise Stop(f"it is the time in {function} alone, so that function is the cause")
    times = {row.baseline: row.baseline_seconds or 0, row.target: row.target_seconds or 0}
    with hold(False):
        launches = {name: builder.launch(builder.side(name), subject, name) for name in times}
    for launch in launches.values():
        if runtimes()[launch.runtime].language != "python":
            raise Stop(f"Abreast has no profiler for {launch.runtime} yet")
    with hold(True):
        alone = CardWatch(row.device, builder.run.config.sets).exclusive
        profiles: dict[str, list[Profile]] = {}
        if not alone:
            with suppress(CaseError):  # the sets may work only one after the other
                profiles = _profile(subject, launches, times, time.monotonic() + seconds)
        for name in times.keys() - profiles.keys():
            deadline = time.monotonic() + seconds / len(times)
            profiles |= _profile(subject, {name: launches[name]}, times, deadline)
    before, after = (median(each.seconds for each in profiles[name]) for name in times)
    ratio = after / before
    if row.ratio and row.ratio > _PLAIN_TO_SEE and ratio < row.ratio**0.25:
        raise Stop(f"the slowdown did not come again: a call took {ratio:.2f} times as long")
    old, new = (Side(profiles[name], times[name]) for name in times)
    rows, stacks = rows_of(old, new, subject.columns)
    replace_rows(builder.run.folder, StackRow, [subject.pair], stacks)
    replace_rows(builder.run.folder, ProfileRow, [subject.pair], rows)


def _profile(
    subject: Subject, launches: Mapping[str, Launch], times: Mapping[str, float], deadline: float
) -> dict[str, list[Profile]]:
    profiles: dict[str, list[Profile]] = {name: [] for name in launches}

    def one_round(place: Place) -> bool:
        """Say whether there is time for another."""
        with WorkerPool(lambda name: Worker(launches[name], place)) as pool:
            workers = pool.workers(list(launches))
            seconds = dict(times)  # of a call with its untimed work, which a test's can dwarf
            for worker in workers:
                if not (first := worker.setup(subject.case)):
                    raise Stop("it runs in a process of its own, which cannot be profiled")
                if first.elapsed < slow_start.WAIT_SECONDS:
                    slow_start.wait(worker)
                    seconds[worker.set] = size_turns([worker])[worker.set].call_seconds
            for _ in range(_PASSES):
                for worker in workers:
                    loops = math.ceil(_PASS_SECONDS / seconds[worker.set])
                    profiles[worker.set].append(worker.profile(loops))
                if time.monotonic() > deadline:
                    break
            for worker in workers:
                worker.teardown()
        return time.monotonic() < deadline

    all(one_round(Place()) for _ in range(_ROUNDS))
    return profiles
