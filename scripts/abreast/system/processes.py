"""Ends processes that must not outlive others. It imports little, since every job starts here."""

import ctypes
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

# All processes of a run inherit one value of this, by which its leftovers are known.
FAMILY_VARIABLE = "ABREAST_FAMILY"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None
_PATIENCE_SECONDS = 10  # a process that waits on a dead disk cannot be killed


def die_with_parent(number: int) -> None:
    """Have that signal sent to this process when its parent ends."""
    _prctl(_PR_SET_PDEATHSIG, int(number))


def adopt_orphans() -> None:
    """So that no descendant stops being one, whatever it does to get away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def killed_by(number: int) -> str:
    hint = ", as when memory runs out" if number == signal.SIGKILL else ""
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return f"killed by {name} ({signal.strsignal(number)}){hint}"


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


def peak_bytes(pid: int) -> int:
    """Return the most memory that a running process has had since its mark was last reset."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0
