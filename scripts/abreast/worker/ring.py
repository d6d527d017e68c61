"""Lets workers take turns among themselves, with no conductor in between."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import suppress

_GO = b"g"  # any other byte asks a worker to stop


def turns_in_ring(
    laps: int, inbox: str, outbox: str, previous: int, following: int
) -> Iterator[None]:
    """Yield `laps` times, each time when this worker alone holds the token.

    In one more lap at each end nothing is timed, so that nobody is still reading its request or
    already writing its reply. If process groups are given, whoever waits is stopped too.
    """
    own, others = (os.open(fifo, os.O_RDWR) for fifo in (inbox, outbox))
    try:
        for lap in range(-1, laps + 1):
            if os.read(own, 1) != _GO:
                return
            if 0 <= lap < laps:
                _signal(previous, signal.SIGSTOP)
                yield
            _signal(following, signal.SIGCONT)
            os.write(others, _GO)
    finally:
        os.close(own)
        os.close(others)


def _signal(group: int, number: int) -> None:
    if group:
        with suppress(OSError):  # the conductor will find that it has died
            os.killpg(group, number)
