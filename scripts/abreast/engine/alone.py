"""Times a case once, in one set, for its absolute time, its memory and its output."""

import math
import time
from dataclasses import replace

from abreast.engine import slow_start
from abreast.engine.calibration import size_turns
from abreast.engine.parallelism import ParallelismWatch
from abreast.engine.pool import WorkerPool
from abreast.engine.schedule import Schedule, schedule_for
from abreast.engine.worker import Worker
from abreast.model.enums import Clock, Status
from abreast.model.findings import CaseError, Description, Outcome, Parallelism, Sample, Turn
from abreast.model.suites import Case
from abreast.system.machine import allowed_cores

# Beside no other set a turn can be long. If rounds follow, these times matter little.
_TURN_SECONDS, _TURNS, _MOST_SECONDS = 0.001, 20, 0.2
# What a first call takes beyond this is likely to be cached for later processes.
_CACHED_COMPILE_SECONDS = 2
_WATCHED_SECONDS, _MOST_WATCHED = 0.02, 200  # of the calls that show its parallelism
_WATCHED_STEPS = 8
_WATCHED_IF_SEVERAL = 0.4  # seconds, since on a busy machine one short call gets only a few looks


def measure_in(
    pool: WorkerPool,
    set_name: str,
    case: Case,
    threads: int,
    *,
    brief: bool,
    may_start_slowly: bool = True,
    finds_cores: bool = False,
    thorough: bool = False,
) -> tuple[Outcome, list[Sample]]:
    """Measure a case in the pool's worker. `brief` if rounds follow, whose times will count."""
    try:
        [worker] = pool.workers([set_name])
        began = time.monotonic()
        # A pool may take its size from the cores that it is allowed when it starts.
        first = worker.setup(replace(case, cores=len(allowed_cores())) if finds_cores else case)
        setting_up = time.monotonic() - began
        # Now, while both sides have made as many calls.
        described = first and worker.describe(thorough=thorough)
        parallelism, watched = _parallelism(worker, first) if finds_cores else (None, None)
        if first and described:
            described = _warm_up(worker, described, brief) if may_start_slowly else described
            outcome, turns = _loop(worker, case, threads, first, setting_up, brief, described)
        else:
            outcome, turns = _launch(worker, case, threads, watched, setting_up, brief)
        worker.is_throttled()  # for the job's warning, since these times decide nothing
        worker.teardown()
    except CaseError as error:
        if error.status == Status.FAILED:
            pool.close()
        return error.outcome(case.name, threads), []
    samples = [Sample(set_name, case.name, threads, 1, *each) for each in enumerate(turns)]
    return replace(outcome, asynchronous=worker.asynchronous, parallelism=parallelism), samples


def _warm_up(worker: Worker, described: Description, brief: bool) -> Description:
    """Wait a slow start out if these times are to count. Otherwise only look for a sign of one."""
    if not brief:
        slow_start.wait(worker)
        return described
    return replace(
        described, may_warm_up=described.may_warm_up or slow_start.moves_at_first(worker)
    )


def _parallelism(worker: Worker, first: Turn | None) -> tuple[Parallelism, Turn]:
    """Watch a turn on all cores, and leave the case those that it uses."""
    seconds = max(first.elapsed if first else math.inf, _WATCHED_SECONDS / _MOST_WATCHED)
    loops = _WATCHED_STEPS if worker.stepped else max(1, round(_WATCHED_SECONDS / seconds))
    only_watches = worker.launched or worker.stepped
    with (watch := ParallelismWatch(worker.pid, launches=only_watches)).watching():
        turn = worker.turn(loops, warm=False)
        if watch.has_seen_several and not only_watches and turn.elapsed <= _WATCHED_IF_SEVERAL:
            more = min(loops * int(_WATCHED_IF_SEVERAL / turn.elapsed), _MOST_WATCHED)
            worker.turn(more, warm=False)
            loops += more
    worker.use_cores((found := watch.found(loops)).cores)
    return found, turn


def _loop(
    worker: Worker,
    case: Case,
    threads: int,
    first: Turn,
    setting_up: float,
    brief: bool,
    described: Description,
) -> tuple[Outcome, list[Turn]]:
    turns = [worker.turn(1, warm=False)]
    paired = size_turns([worker], {worker.set: turns[0].elapsed})[worker.set]
    own = paired if brief else schedule_for(paired.call_seconds, _TURN_SECONDS)
    if not (brief and own.is_long):
        count = round(_MOST_SECONDS / (own.call_seconds * sum(own.blocks)))
        count = 1 if brief else min(_TURNS, max(2, count))
        turns = [worker.turn(own.loops, warm=bool(own.warm)) for _ in range(count)]
    compiling = max(0, first.elapsed - paired.call_seconds - _CACHED_COMPILE_SECONDS)
    turning = (paired.pairs + 1) * sum(paired.blocks) * paired.call_seconds
    outcome = Outcome(
        *(worker.set, case.name, threads, Status.OK),
        first_call_seconds=first.seconds[Clock.WALL],
        first_call=first.as_first_call,
        visit_seconds=setting_up - compiling + turning,
        setup_seconds=setting_up - compiling,
        call_seconds=paired.call_seconds,
        **vars(described),
    )
    return outcome, turns


def _launch(
    worker: Worker, case: Case, threads: int, first: Turn | None, setting_up: float, brief: bool
) -> tuple[Outcome, list[Turn]]:
    first = first or worker.turn(1, warm=False)
    launches = Schedule(first.elapsed, 1, launched=True).pairs
    turns = [first] if brief else [worker.turn(1, warm=False) for _ in range(max(2, launches))]
    outcome = Outcome(
        *(worker.set, case.name, threads, Status.OK),
        first_call_seconds=first.seconds[Clock.WALL],
        visit_seconds=setting_up + launches * first.elapsed,
        **vars(worker.describe()),
    )
    return outcome, turns
