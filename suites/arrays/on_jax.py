"""Eager, one operation at a time, as in the other libraries."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
from arrays_common import Call, Library


class Jax(Library):  # type: ignore[misc]
    xp = jax.numpy
    eye_copies = 4.0  # it compares whole matrices of row and column numbers

    def free_on_card(self) -> int | None:
        if self.device == "cpu":
            return None
        stats = jax.devices(self.device)[0].memory_stats()
        return int(stats["bytes_limit"] - stats["bytes_in_use"])

    def bench_convolve(self, method: str, size: int) -> Any:
        if method == "direct" and self.device == "cpu" and size >= 100_000:
            raise NotImplementedError("on the CPU a call takes JAX about a minute")
        return super().bench_convolve(method, size)

    def bench_random(self, dtype: str, function: str, size: int) -> Call:
        return partial(jax.random.normal, jax.random.PRNGKey(0), (size,), getattr(self.xp, dtype))


globals().update(Jax.benchmarks())
