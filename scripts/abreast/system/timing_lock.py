"""Keeps timing apart from all other work of Abreast's on one machine.

A Snakemake resource could not: it would serialise a whole cluster, and not see a second run.
This module imports little, so that a job can take the lock before it does anything costly.
"""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Not in TMPDIR, which differs from job to job, nor in the cache, which machines may share.
# The variable is for tests, which must not queue behind each other.
_FOLDER = os.environ.get("ABREAST_TEST_LOCKS", "/tmp")
PATH, _UNTIMED = f"{_FOLDER}/abreast-timing.lock", f"{_FOLDER}/abreast-untimed"
_LOOK_SECONDS = 0.5


@contextmanager
def hold(
    *,
    timing: bool,
    team: Path | None = None,
    run: Path | None = None,
    on_wait: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Have the machine alone if `timing`, and otherwise share it with all that is not timing.

    Those who name one `team` time side by side. `on_wait` is called if there is a wait for
    others than the jobs of the `run`.
    """
    with ExitStack() as files:
        machine = files.enter_context(lock_file(PATH))
        with _telling(on_wait, run):
            if timing and team is None:
                fcntl.flock(machine, fcntl.LOCK_EX)
            else:
                _share(machine, str(team or _UNTIMED), files)
        if run:
            with suppress(OSError):  # some file systems lock no folders
                fcntl.flock(files.enter_context(_opened(run)), fcntl.LOCK_SH)
        yield


def _share(machine: int, team: str, files: ExitStack) -> None:
    """A team's first member waits until the machine is free, and the others then join it."""
    members = files.enter_context(lock_file(f"{team}.members"))
    with lock_file(f"{team}.gate") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        # In this order: if a member is there once the machine is shared, it is shared with them.
        if not try_lock(machine, fcntl.LOCK_SH) or try_lock(members):
            fcntl.flock(members, fcntl.LOCK_UN)
            fcntl.flock(machine, fcntl.LOCK_UN)
            fcntl.flock(machine, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_SH)
        fcntl.flock(members, fcntl.LOCK_SH)


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def lock_file(path: str | Path) -> Iterator[int]:
    with suppress(FileExistsError):
        created = os.open(path, os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o666)  # for every user
        os.close(created)
    with _opened(path) as descriptor:
        yield descriptor


@contextmanager
def _opened(path: str | Path) -> Iterator[int]:
    try:
        descriptor = os.open(path, os.O_RDWR)  # NFS locks only what may be written
    except OSError:
        descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _telling(on_wait: Callable[[], None], run: Path | None) -> Iterator[None]:
    over = threading.Event()

    def watch() -> None:
        looks = 0  # two in a row, since one may fall between two jobs of the run
        while looks < 2:
            if over.wait(_LOOK_SECONDS):
                return
            looks = 0 if run and _is_busy(run) else looks + 1
        on_wait()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _is_busy(run: Path) -> bool:
    with suppress(OSError), _opened(run) as folder:
        return not try_lock(folder)
    return False
