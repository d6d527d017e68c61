"""The weights and inputs, which on_julia.jl draws alike, so that all outputs can be compared."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

_MASK = 2**31 - 1  # a product of two such numbers fits in 64 bits
_FACTORS = (1_540_483_477, 1_597_334_677)


class Draws:
    """Numbers made by hashing their places, in NumPy's arrays or in torch's."""

    def __init__(self, arange: Callable[[int], Any], to_float32: Callable[[Any], Any]) -> None:
        self._arange, self._to_float32 = arange, to_float32
        self._drawn = 0

    def mlp(self) -> tuple[list[Any], Any]:
        return self._layers(1024, 64, 10), self._uniform(1, 5, 1, 32, 32)

    def five_layers(self, batch: int) -> tuple[list[Any], Any, Any]:
        layers = self._layers(784, 300, 200, 100, 50, 10)
        return layers, self._uniform(1, batch, 784), self._integers(batch) % 10

    def _layers(self, *widths: int) -> list[Any]:
        """A weight and a bias for each. The weights keep the variance of what passes through."""
        return [
            (self._uniform(math.sqrt(3 / inputs), outputs, inputs), self._uniform(0.1, outputs))
            for inputs, outputs in zip(widths, widths[1:])
        ]

    def _uniform(self, bound: float, *shape: int) -> Any:
        centred = (self._integers(math.prod(shape)) >> 7) - 2**23  # exact in float32
        return (self._to_float32(centred) * (bound / 2**23)).reshape(shape)

    def _integers(self, count: int) -> Any:
        bits = self._arange(count)
        bits += self._drawn + 1
        self._drawn += count
        for factor in _FACTORS:
            bits *= factor
            bits &= _MASK
            bits ^= bits >> 15
        return bits
