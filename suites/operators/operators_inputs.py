"""The inputs that a recipe can name. They are the same in every release of torch."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

# The ranges of floats and of integers, in the order in which a function is tried on them.
DOMAINS = {
    "wide": ((-3, 3), (-9, 9)),
    "small": ((-0.9, 0.9), (-1, 1)),
    "fraction": ((0.1, 0.9), (1, 9)),
    "above one": ((1.1, 4), (2, 9)),
    "near one": ((0.999, 1.001), (0, 1)),
    "tiny": ((-0.01, 0.01), (0, 0)),
}
_CHANNELS = 8


@lru_cache(64)
def _draws(seed: str, count: int) -> torch.Tensor:
    """Return numbers from 0 to 1. They are Python's, since a release may change torch's."""
    raw = bytearray(random.Random(seed).randbytes(4 * count))
    return (torch.frombuffer(raw, dtype=torch.int32) >> 8) / 2**24 + 0.5


class Inputs(dict[str, Any]):
    """Makes each input when a recipe first names it. Most have about `size` × `size` values."""

    def __init__(
        self, dtype: str, layout: str, size: int, domain: str, device: str, *, tracked: bool
    ) -> None:
        self.dtype, self.domain = getattr(torch, dtype), domain
        self._layout, self._device, self._tracked = layout, device, tracked
        self.own: list[torch.Tensor] = []  # those in the case's dtype and layout
        like = {"dtype": self.dtype, "device": device}
        super().__init__(n=size, like=like, device=device, C=_CHANNELS, torch=torch)

    def __missing__(self, name: str) -> Any:
        n = self["n"]
        if name in _OF_THE_CASE:
            self[name] = self._laid_out(_OF_THE_CASE[name](self, name, n))
        else:
            self[name] = _OTHERS[name](n).to(self._device)
        return self[name]

    def _laid_out(self, values: torch.Tensor) -> torch.Tensor:
        values = values.to(self._device, self.dtype)
        if self._layout == "strided":
            values = torch.stack([values, values], -1)[..., 0]
        self.own.append(values.requires_grad_(self._tracked))
        return values

    def values(self, seed: str, *shape: int, domain: str = "") -> torch.Tensor:  # type: ignore[override]
        """Return random values of the domain, which the case's dtype can hold."""
        floats, integers = DOMAINS[domain or self.domain]
        draws = _draws(seed, math.prod(shape)).view(shape)
        if self.dtype.is_floating_point or self.dtype.is_complex:
            values = draws * (floats[1] - floats[0]) + floats[0]
            return torch.complex(values, values.flip(-1)) if self.dtype.is_complex else values
        low, high = integers
        if self.dtype is torch.bool:
            return draws < (1 if low > 0 else 0.5 * high)
        low = low if self.dtype.is_signed else max(low, 0)
        values = (draws * (high - low + 1) + low).floor()
        return values + (values == 0) if high > 1 else values  # so that it can divide


Maker = Callable[[Inputs, str, int], torch.Tensor]


def _shaped(shape: Callable[[int], tuple[int, ...]], domain: str = "") -> Maker:
    return lambda inputs, name, n: inputs.values(name, *shape(n), domain=domain)


def _picture(rank: int) -> Callable[[int], tuple[int, ...]]:
    def shape(n: int) -> tuple[int, ...]:
        side = 2 * max(2, round((n * n / 2 / _CHANNELS) ** (1 / rank) / 2))
        return 2, _CHANNELS, *[side] * rank

    return shape


def _matrix(inputs: Inputs, name: str, n: int) -> torch.Tensor:
    """Return a Hermitian matrix that is well-conditioned: its eigenvalues are all near 1."""
    values = inputs.values(name, n, n, domain="small")
    if not (values.is_floating_point() or values.is_complex()):
        return torch.eye(n)
    return (values + values.conj().t()) / (8 * math.sqrt(n)) + torch.eye(n)


def _sorted(inputs: Inputs, name: str, n: int) -> torch.Tensor:
    return inputs.values(name, n).to(inputs.dtype).sort().values


_OF_THE_CASE: dict[str, Maker] = {
    **dict.fromkeys(("x", "y", "z"), _shaped(lambda n: (n, n))),
    **dict.fromkeys(("row", "row2"), _shaped(lambda n: (n,))),
    **dict.fromkeys(("vector", "vector2"), _shaped(lambda n: (n * n,))),
    **dict.fromkeys(("batch", "batch2", "batch3"), _shaped(lambda n: (4, n // 2, n // 2))),
    **dict.fromkeys(("triples", "triples2"), _shaped(lambda n: (n * n // 3, 3))),
    **{f"image{rank}d": _shaped(_picture(rank)) for rank in (1, 2, 3)},
    "kernel1d": _shaped(lambda _: (_CHANNELS, _CHANNELS, 3)),
    "kernel2d": _shaped(lambda _: (_CHANNELS, _CHANNELS, 3, 3)),
    "kernel3d": _shaped(lambda _: (_CHANNELS, _CHANNELS, 3, 3, 3)),
    "pairs": _shaped(lambda n: (n, n // 2, 2)),
    "gates3": _shaped(lambda n: (3 * n, n), "tiny"),
    "gates4": _shaped(lambda n: (4 * n, n), "tiny"),
    "affine": _shaped(lambda _: (2, 2, 3)),
    "grid": _shaped(lambda n: (2, n // 4, n // 4, 2), "small"),
    "channels": _shaped(lambda _: (_CHANNELS,), "fraction"),
    "positive": _shaped(lambda n: (n, n), "fraction"),
    "matrix": _matrix,
    "triangle": lambda inputs, name, n: _matrix(inputs, name, n).tril(),
    "edges": _sorted,
}


def _below(seed: str, limit: int, *shape: int) -> torch.Tensor:
    return (_draws(seed, math.prod(shape)).view(shape).double() * limit).long()


# These have a dtype of their own, and are contiguous.
_OTHERS: dict[str, Callable[[int], torch.Tensor]] = {
    "mask": lambda n: _below("mask", 2, n, n).bool(),
    "signs": lambda n: 2 * _below("signs", 2, n) - 1,
    "labels": lambda n: _below("labels", n, n),
    "index": lambda n: _below("index", n, n, n),
    "order": lambda n: _draws("order", n).argsort(),  # without repeats, for what writes
    "orders": lambda n: (_draws("order", n).argsort() + _below("orders", n, n, 1)) % n,
    "pivots": lambda n: torch.arange(1, n + 1, dtype=torch.int32),
}
