from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from arrays_common import Call, Library

_RENAMED = {
    "array": "tensor",
    "identity": "eye",
    "degrees": "rad2deg",
    "radians": "deg2rad",
    "power": "pow",
    "rint": "round",
    "equal": "eq",  # torch.equal gives one answer for the whole tensor
    "conj": "conj_physical",  # torch.conj only sets a flag
}


def _convolve(a: Any, b: Any) -> Any:
    # With padding this wide, conv1d's own is several times slower.
    padded = torch.nn.functional.pad(a, [len(b) - 1] * 2)
    return torch.conv1d(padded.view(1, 1, -1), b.flip(0).view(1, 1, -1)).view(-1)


_COMPOSED: dict[str, Callable[..., Any]] = {
    "cbrt": lambda x: x.abs().pow(1 / 3).copysign(x),
    "divmod": lambda a, b: (a.floor_divide(b), a.remainder(b)),
    "modf": lambda x: (x.frac(), x.trunc()),
    "sort": lambda x: x.sort().values,
    "transpose": lambda x: x.permute(*range(x.ndim)[::-1]),
    "convolve": _convolve,
}


class Torch(Library):  # type: ignore[misc]
    xp = torch

    def function(self, name: str) -> Any:
        return _COMPOSED.get(name) or getattr(torch, _RENAMED.get(name, name))

    def creator(self, name: str, dtype: str) -> Callable[..., Any]:
        return partial(self.function(name), dtype=self._supported(dtype), device=self.device)

    def put(self, host: Any) -> Any:
        return torch.asarray(host, device=self.device, copy=True)

    def draw(self, count: int, shape: list[int], dtype: str, *domain: Any) -> Any:
        self._supported(dtype)
        return super().draw(count, shape, dtype, *domain)

    def _supported(self, dtype: str) -> Any:
        """Some xpu cards have no float64."""
        kind = getattr(torch, dtype)
        try:
            torch.ones(1, dtype=kind, device=self.device)
        except (TypeError, RuntimeError) as error:
            raise NotImplementedError(f"{self.device} has no {dtype}: {error}") from None
        return kind

    def free_on_card(self) -> int | None:
        try:
            return int(getattr(torch, self.device).mem_get_info()[0])
        except (AttributeError, RuntimeError):  # the second, on Intel's integrated GPUs
            return None

    def bench_convolve(self, method: str, size: int) -> Any:
        if method == "direct" and self.device == "cpu" and not torch.backends.mkldnn.is_available():
            self.need(0, 4 * 2 * size * size)  # torch then lays out every window
        return super().bench_convolve(method, size)

    def bench_random(self, dtype: str, function: str, size: int) -> Call:
        return partial(self.creator(function, dtype), size)


globals().update(Torch.benchmarks())
