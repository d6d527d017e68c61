"""Array work in torch, CuPy or JAX, of which the set named "planted" does `extra` percent more."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

Call = Callable[[], Any]
_UNITS = 20  # so that 5% is one more


def ones(device: str, *shape: int) -> Any:
    runtime = os.environ["ABREAST_RUNTIME"]
    if runtime == "torch":
        return import_module("torch").ones(shape, device=device)
    return import_module("jax.numpy" if runtime == "jax" else runtime).ones(shape, "float32")


def _repeated(extra: int, work: Call) -> Call:
    count = _UNITS + extra * _UNITS // 100 * (os.environ["ABREAST_SET"] == "planted")
    return lambda: [work() for _ in range(count)]


def _side(device: str) -> int:
    """Return a size at which the work, and not its launch, takes the time."""
    return 128 if device == "cpu" else 2048


def bench_launches(device: str, extra: int) -> Call:
    a = ones(device, 16)
    return _repeated(extra, lambda: a + a)


def bench_products(device: str, extra: int) -> Call:
    a = ones(device, _side(device), _side(device))
    return _repeated(extra, lambda: (a @ a).sum())


def bench_elementwise(device: str, extra: int) -> Call:
    a = ones(device, _side(device), _side(device))
    return _repeated(extra, lambda: (a * a + a).max())


def bench_reductions(device: str, extra: int) -> Call:
    a = ones(device, 2 * _side(device), 2 * _side(device))
    return _repeated(extra, lambda: a.sum(1))


def bench_scans(device: str, extra: int) -> Call:
    a = ones(device, _side(device), _side(device))
    return _repeated(extra, lambda: a.cumsum(1)[-1, -1].sum())
