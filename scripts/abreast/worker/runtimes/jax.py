"""JAX, whose calls return before their work is done on the CPU too."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from ..outputs import Array, stride
from ..state import Switch
from .python import DeviceAbsent, Runtime, growth_of


class Jax(Runtime):
    asynchronous = True

    def __init__(self, device: str, threads: int) -> None:
        self.threads = threads
        # JAX reads these when it starts. The size of its CPU pool has no other handle.
        os.environ.update(PJRT_NPROC=str(threads), NPROC=str(threads))
        os.environ["JAX_PLATFORMS"] = "cpu" if device == "cpu" else f"{device},cpu"
        # It would take most of the card, on which the other set's worker must fit too.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        self._jax = jax
        try:
            self._device = jax.devices(device)[0]
        except RuntimeError as error:
            raise DeviceAbsent(f"jax {jax.__version__} finds no {device} device: {error}") from None
        if "JAX_ENABLE_X64" not in os.environ:  # or a float64 case would run in float32
            jax.config.update("jax_enable_x64", True)

    def switches(self) -> list[Switch]:
        config = self._jax.config
        names = (
            "jax_enable_x64",
            "jax_default_matmul_precision",
            "jax_disable_jit",
            "jax_debug_nans",
        )
        return [(partial(getattr, config, name), partial(config.update, name)) for name in names]

    def wait(self, output: Any) -> None:
        """JAX can wait only for arrays. A call that returns none may have kept them elsewhere."""
        jax = self._jax
        if not isinstance(output, jax.Array):
            arrays = [x for x in jax.tree_util.tree_leaves(output) if isinstance(x, jax.Array)]
            output = arrays or jax.live_arrays()
        jax.block_until_ready(output)

    def watch_memory(self) -> Callable[[], int | None]:
        if self._device.platform == "cpu":
            return super().watch_memory()
        return lambda: None  # a card's peak cannot be reset

    def watch_growth(self) -> Callable[[], int] | None:
        if self._device.platform == "cpu":
            return super().watch_growth()
        counts = self._device.memory_stats
        return growth_of(lambda: counts()["bytes_in_use"]) if counts() else None

    def as_array(self, output: Any) -> Array | None:
        if not isinstance(output, self._jax.Array):
            return super().as_array(output)
        numpy = self._jax.numpy
        inexact = numpy.issubdtype(output.dtype, numpy.inexact)
        values = output.__array__().reshape(-1)[:: stride(output.size)].tolist()
        epsilon = float(numpy.finfo(output.dtype).eps) if inexact else 0
        return Array(output.shape, values, epsilon, output.dtype)


RUNTIME = Jax
