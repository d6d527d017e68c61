"""Keeps timing apart from all other work of Abreast's on one machine.

A Snakemake resource could not: it would serialise a whole cluster, and not see a second run.
This module imports little, so that a job can take the lock before it does anything costly.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Not in TMPDIR, which differs from job to job, nor in the cache, which machines may share.
PATH = "/tmp/abreast-timing.lock"


@contextmanager
def hold(*, timing: bool, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Have the machine alone if `timing`, and otherwise share it with all that is not timing."""
    with suppress(FileExistsError):
        created = os.open(PATH, os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o444)  # enough for any user to lock it
        os.close(created)
    descriptor = os.open(PATH, os.O_RDONLY)
    mode = fcntl.LOCK_EX if timing else fcntl.LOCK_SH
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
