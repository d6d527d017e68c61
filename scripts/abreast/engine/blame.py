"""Finds out whose fault a failure in a round was, by trying the case in fresh workers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from enum import Enum, auto

from abreast.engine import slow_start
from abreast.engine.overlap import overlapped_turns
from abreast.engine.pool import WorkerPool
from abreast.engine.schedule import Schedule
from abreast.engine.task import Task
from abreast.engine.worker import Worker
from abreast.model.findings import CaseError

_LAPS = 3  # of calls at once, to see whether they clash
_LAUNCH = Schedule(1, 1, launched=True)


class Fault(Enum):
    OF_THE_CASE = auto()
    ONE_OFF = auto()  # it does not come again in fresh workers
    SETS_CLASH = auto()  # they work alone, but not side by side
    CALLS_CLASH = auto()  # they work in turns, but not with their calls at once
    LANES_CLASH = auto()  # they work side by side, but not in several lanes at once


def blame(
    spawn: Callable[[str], Worker],
    task: Task,
    sets: Sequence[str],
    error: CaseError,
    lanes: int,
    overlaps: bool,
) -> tuple[Fault, CaseError]:
    """Return the kind of fault, and the error that shows it."""
    if _trial(spawn, task, [error.set], 1):
        return Fault.OF_THE_CASE, error
    if again := _trial(spawn, task, sets, 1):
        return Fault.SETS_CLASH, again
    if overlaps and (again := _trial(spawn, task, sets, 1, overlaps=True)):
        return Fault.CALLS_CLASH, again
    if lanes > 1 and (again := _trial(spawn, task, sets, lanes)):
        return Fault.LANES_CLASH, again
    return Fault.ONE_OFF, error


def _trial(
    spawn: Callable[[str], Worker],
    task: Task,
    sets: Sequence[str],
    copies: int,
    *,
    overlaps: bool = False,
) -> CaseError | None:
    try:
        with ExitStack() as pools:
            workers = [
                w
                for _ in range(copies)
                for w in pools.enter_context(WorkerPool(spawn)).workers(sets)
            ]
            for worker in workers:
                worker.setup(task.case, task.code.get(worker.set))
            if overlaps:
                overlapped_turns(workers, task.schedules or dict.fromkeys(sets, _LAUNCH), _LAPS)
            for worker in () if overlaps else workers:
                slow_start.wait(worker)
            for worker in workers:
                worker.teardown()
    except CaseError as error:
        return error
    return None
