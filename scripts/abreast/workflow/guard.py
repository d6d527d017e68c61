"""Splits a job in two processes, so that whichever is killed, the other cleans up after it."""

import os
import select
import shutil
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from abreast.system.families import end_descendants, is_alive
from abreast.system.processes import adopt_orphans, die_with_parent

_CHECK_SECONDS = 0.5


def guarded(
    work: Callable[[], NoReturn], on_kill: Callable[[int], None], owner_pid: int, client: int | None
) -> NoReturn:
    """Do the work in a child. `on_kill` is given the signal, if one ended it.

    The work ends with its owner, since a Snakemake that is killed leaves its jobs running.
    A `client`'s socket is sent the exit status, and the work ends if the client closes it.
    """
    owner = psutil.Process(owner_pid)
    scratch, guard = tempfile.mkdtemp(prefix="abreast-"), os.getpid()

    def leave(status: int) -> NoReturn:
        end_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
        if client is not None:
            with suppress(OSError):
                os.write(client, bytes([status]))
        os._exit(status)

    def stop(number: int, _frame: object) -> NoReturn:
        if number != signal.SIGINT:
            on_kill(number)
        leave(128 + number)

    # Every file is written whole or not at all, so there is nothing to finish first.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:  # as by nohup
            signal.signal(number, stop)
    ended, lasting = os.pipe()
    adopt_orphans()
    if (child := os.fork()) == 0:
        adopt_orphans()
        die_with_parent(signal.SIGTERM)
        if os.getppid() != guard:
            leave(1)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        work()
    os.close(lasting)
    with suppress(OSError):  # a session's leader already has a group of its own
        os.setpgid(0, 0)  # out of reach of a kill that is meant for the whole run
    watched = [ended] if client is None else [ended, client]
    while ended not in (ready := select.select(watched, [], [], _CHECK_SECONDS)[0]):
        if ready or not is_alive(owner):
            leave(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        on_kill(-status)
    leave(status if status >= 0 else 128 - status)
