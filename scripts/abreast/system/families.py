"""Ends the processes that a job or a run has left behind."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from abreast.system.processes import FAMILY_VARIABLE

_PATIENCE_SECONDS = 10  # a process that waits on a dead disk cannot be killed


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_descendants() -> None:
    _end(lambda: psutil.Process().children(recursive=True))


def end_family(name: str) -> None:
    """For a caller who holds the lock that the family's head once held."""
    own = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}

    def members() -> Iterable[psutil.Process]:
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.pid not in own and process.environ().get(FAMILY_VARIABLE) == name:
                    yield process

    _end(members)


def _end(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """Again and again, since one may start another just before it is killed."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (found := list(filter(is_alive, find()))) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
