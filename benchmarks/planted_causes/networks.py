"""Five small models, each with one operator that torch 2.14.1 has made slower than 2.10.0."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import nn


def model(
    operator: Callable[[Any], Any], *layers: Any, shape: tuple[int, ...]
) -> Callable[[], Any]:
    first, rest, x = layers[0].eval(), nn.Sequential(*layers[1:]).eval(), torch.randn(shape)
    torch.set_grad_enabled(False)
    return lambda: rest(operator(first(x)))


def dense(operator: Callable[[Any], Any]) -> Callable[[], Any]:
    layers = nn.Linear(64, 256), nn.LayerNorm(256), nn.Linear(256, 128), nn.GELU()
    return model(operator, *layers, shape=(128, 64))


def convolving(operator: Callable[[Any], Any]) -> Callable[[], Any]:
    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.MaxPool2d(2), nn.Conv2d(16, 16, 3)
    return model(operator, *layers, shape=(4, 3, 32, 32))


def bench_attention_cosh() -> Callable[[], Any]:
    layers = nn.Linear(32, 512), nn.Linear(512, 32), nn.TransformerEncoderLayer(32, 2, 64)
    return model(torch.cosh, *layers, shape=(32, 4, 32))


bench_dense_sinh, bench_dense_cosh = partial(dense, torch.sinh), partial(dense, torch.cosh)
bench_conv_sinh, bench_conv_cosh = partial(convolving, torch.sinh), partial(convolving, torch.cosh)
