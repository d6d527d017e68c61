"""Moves the places where a case's data will lie, so that no luck lasts from round to round."""

from __future__ import annotations

import os
import random
from collections import deque

_MOST_BYTES = 1 << 20
_POOLED_SIZES = range(16, 513, 16)  # of the blocks that Python takes from pools of its own
_MOST_BLOCKS = 32
_random = random.Random()  # not the module's own, which benchmarks seed
# The workers of a round draw alike, so that sets which allocate alike still share their luck.
_of_the_round = random.Random(os.environ.get("ABREAST_PADDING"))
_held: deque[bytes] = deque(maxlen=3)
_pooled: list[bytearray] = []


def shift_heap() -> None:
    """Take a block of random size, and give back an older one.

    Data about as large as a cache runs a few percent faster or slower with the pages that it gets.
    Left alone, every set-up in a process would get the same ones.
    """
    _held.append(bytes(_random.randrange(_MOST_BYTES)))


def shift_pools() -> None:
    """Hold another number of small blocks of each size.

    A loop whose passing object takes a pool's last block runs half as long again. How full the
    pools are follows from what was imported, so one set could have that luck in every process.
    """
    _pooled.clear()
    for size in _POOLED_SIZES:
        count = _of_the_round.randrange(_MOST_BLOCKS)
        _pooled.extend(map(bytearray, [size - 1] * count))  # which adds one byte
