from __future__ import annotations

import mmap
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
from arrays_common import Call, Library


def _touched(zeroed: Any) -> Any:
    """NumPy leaves the system to zero each page when it is first used, after the call."""
    # The fourth byte of both 0.0 and 1.0 is zero already.
    zeroed.reshape(-1).view("uint8")[3 :: mmap.PAGESIZE] = 0
    return zeroed


class Numpy(Library):  # type: ignore[misc]
    xp = numpy

    def creator(self, name: str, dtype: str) -> Callable[..., Any]:
        create: Callable[..., Any] = super().creator(name, dtype)
        if name in ("zeros", "eye", "identity"):
            return lambda size: _touched(create(size))
        return create

    def bench_random(self, dtype: str, function: str, size: int) -> Call:
        if dtype == "bfloat16":
            raise NotImplementedError("NumPy has no bfloat16")
        return partial(numpy.random.default_rng(0).standard_normal, size, numpy.dtype(dtype))


globals().update(Numpy.benchmarks())
