from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import SkipTest

import torch
from models_common import Draws
from torch import nn

Call = Callable[[], Any]


def _draws() -> Draws:
    return Draws(torch.arange, torch.Tensor.float)


def _linear(weight: Any, bias: Any) -> Any:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def bench_mlp(device: str, dtype: str) -> Call:
    (hidden, last), x = _draws().mlp()
    network = nn.Sequential(nn.Flatten(), _linear(*hidden), nn.ReLU(), _linear(*last))
    try:
        network.requires_grad_(False).to(device, getattr(torch, dtype))
        x = x.to(device, getattr(torch, dtype))
        network(x)
    except (TypeError, RuntimeError) as error:
        if "not implemented" in str(error) or "support" in str(error):
            raise SkipTest(f"no {dtype} on {device}: {error}") from None
        raise
    return lambda: network(x)


def _problem(device: str, batch: int, *, differentiable: bool = False) -> tuple[Any, Any, Any]:
    layers, x, labels = _draws().five_layers(batch)
    network = nn.Sequential(*(_linear(*layer) for layer in layers))
    return network.requires_grad_(differentiable).to(device), x.to(device), labels.to(device)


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
