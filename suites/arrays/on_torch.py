from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

Call = Callable[[], Any]


def bench_order(device: str, function: str, size: int) -> Call:
    x, y = torch.rand(2, size).to(device)
    return {
        "sort": lambda: torch.sort(x),
        "quantile": lambda: torch.quantile(x, 0.5),
        "dot": lambda: torch.dot(x, y),
    }[function]


def bench_random(device: str, dtype: str, function: str, size: int) -> Call:
    draw, kind = getattr(torch, function), getattr(torch, dtype)
    return lambda: draw(size, dtype=kind, device=device)
