"""Finds out whose fault a failure in a round was, by trying the case in fresh workers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from enum import Enum, auto

from abreast.engine import slow_start
from abreast.engine.pool import WorkerPool
from abreast.engine.task import Task
from abreast.engine.worker import Worker
from abreast.model.findings import CaseError


class Fault(Enum):
    OF_THE_CASE = auto()
    SETS_CLASH = auto()  # they work alone, but not side by side
    LANES_CLASH = auto()  # they work side by side, but not in several lanes at once


def blame(
    spawn: Callable[[str], Worker], task: Task, sets: Sequence[str], error: CaseError, lanes: int
) -> tuple[Fault, CaseError]:
    """Return the kind of fault, and the error that shows it. A one-off fault is the case's."""
    if _trial(spawn, task, [error.set], 1):
        return Fault.OF_THE_CASE, error
    if again := _trial(spawn, task, sets, 1):
        return Fault.SETS_CLASH, again
    if lanes > 1 and (again := _trial(spawn, task, sets, lanes)):
        return Fault.LANES_CLASH, again
    return Fault.OF_THE_CASE, error


def _trial(
    spawn: Callable[[str], Worker], task: Task, sets: Sequence[str], copies: int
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
            for worker in workers:
                slow_start.wait(worker)
            for worker in workers:
                worker.teardown()
    except CaseError as error:
        return error
    return None
