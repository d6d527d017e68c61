"""Gives the workers of a round one random layout in memory.

Where a process's code, stack and hash tables lie moves its speed by a few percent for life. If both
sides share that luck, most of it cancels. It is drawn anew each round, so that none becomes a bias.
"""

import ctypes
import random
import resource
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

_ADDR_NO_RANDOMIZE, _QUERY = 0x40000, 0xFFFFFFFF
# Linux puts mappings below the stack's limit, but never nearer to the stack than this.
_LEAST_GAP = 128 << 20
_MOST_PAGES = 16_384
_personality = ctypes.CDLL(None).personality


@dataclass(frozen=True)
class Layout:
    hash_seed: int
    padding: int  # of the environment, which moves the stack and the heap
    pages: int  # by which the mappings move

    @classmethod
    def drawn(cls, rng: random.Random) -> Self:
        return cls(rng.randrange(1, 2**32), rng.randrange(4096), rng.randrange(_MOST_PAGES))

    @property
    def variables(self) -> dict[str, str]:
        return {"PYTHONHASHSEED": str(self.hash_seed), "ABREAST_PADDING": "x" * self.padding}

    def apply(self) -> None:
        """Set this process up, just before it becomes a worker.

        Where that is refused, as containers often do, the kernel's own randomness stays.
        """
        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        if soft != resource.RLIM_INFINITY:
            with suppress(ValueError, OSError):
                limit = max(soft, _LEAST_GAP) + self.pages * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_STACK, (limit, hard))
                _personality(_personality(_QUERY) | _ADDR_NO_RANDOMIZE)
