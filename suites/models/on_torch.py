from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import SkipTest

import torch
from torch import nn

Call = Callable[[], Any]
WIDTHS = (784, 300, 200, 100, 50, 10)


def bench_mlp(device: str, dtype: str) -> Call:
    network = nn.Sequential(nn.Flatten(), nn.Linear(1024, 64), nn.ReLU(), nn.Linear(64, 10))
    try:
        network.requires_grad_(False).to(device, getattr(torch, dtype))
        x = torch.randn(5, 1, 32, 32).to(device, getattr(torch, dtype))
        network(x)
    except (TypeError, RuntimeError) as error:
        if "not implemented" in str(error) or "support" in str(error):
            raise SkipTest(f"no {dtype} on {device}: {error}") from None
        raise
    return lambda: network(x)


def _problem(device: str, batch: int, *, differentiable: bool = False) -> tuple[Any, Any, Any]:
    layers = (nn.Linear(WIDTHS[i], WIDTHS[i + 1]) for i in range(len(WIDTHS) - 1))
    network = nn.Sequential(*layers).requires_grad_(differentiable).to(device)
    x, labels = torch.randn(batch, WIDTHS[0]), torch.randint(WIDTHS[-1], (batch,))
    return network, x.to(device), labels.to(device)


def bench_predict(device: str, batch: int) -> Call:
    network, x, _ = _problem(device, batch)
    return lambda: network(x)


def bench_loss(device: str, batch: int) -> Call:
    network, x, labels = _problem(device, batch)
    return lambda: nn.functional.cross_entropy(network(x), labels)


def bench_gradient(device: str, batch: int) -> Call:
    network, x, labels = _problem(device, batch, differentiable=True)
    weights = list(network.parameters())
    return lambda: torch.autograd.grad(nn.functional.cross_entropy(network(x), labels), weights)
