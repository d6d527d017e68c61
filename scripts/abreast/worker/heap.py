"""Moves the place where the next set-up's data will lie.

Data about as large as a cache runs a few percent faster or slower with the pages that it gets. Left
alone, every set-up in a process would get the same ones, and so the same luck.
"""

from __future__ import annotations

import random
from collections import deque

_MOST_BYTES = 1 << 20
_random = random.Random()  # not the module's own, which benchmarks seed
_held: deque[bytes] = deque(maxlen=3)


def shift_heap() -> None:
    """Take a block of random size, and give back an older one."""
    _held.append(bytes(_random.randrange(_MOST_BYTES)))
