"""Gives each of a machine's GPU jobs a card and cores of its own, which Snakemake only counts."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from abreast.system.timing_lock import lock_file, try_lock

Seat = tuple[dict[str, str], list[int]]  # the variable that names its card, and its cores
_WAIT_SECONDS = 0.2


def seats_of(cards: Sequence[dict[str, str]], cores: Sequence[int], threads: int) -> list[Seat]:
    """From the last cores down, with one more than `threads` where there are enough."""
    count = min(len(cards), len(cores) // threads)
    if count < 2:
        return []
    size = min(threads + 1, len(cores) // count)
    ends = range(len(cores), 0, -size)
    return [
        (card, list(cores[end - size : end]))
        for card, end in zip(cards[:count], ends, strict=False)
    ]


@contextmanager
def seated(work: Path, device: str, seats: Sequence[Seat]) -> Iterator[Path | None]:
    """Confine this process to a free seat, if there are seats. Gives the team that they form."""
    if not seats:
        yield None
        return
    while True:
        for number, (card, cores) in enumerate(seats):
            with lock_file(work / f"{device}-{number}.lock") as seat:
                if try_lock(seat):
                    os.environ.update(card)
                    os.sched_setaffinity(0, cores)
                    yield work / device
                    return
        time.sleep(_WAIT_SECONDS)
