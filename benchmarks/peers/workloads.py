"""Twenty torch cases from 5 µs to 5 ms, which every tool times through this one file.

Each case repeats a unit of work, or has a size, in a multiple of 20. With PLANTED=1 in the
environment, ten of them do a twentieth or a tenth more of it. With FINE=1 as well, the multiple is
33, and all ten do one unit more, which is 3%.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import torch
from planted import PLANTED
from torch import nn
from torch.nn import functional

Call = Callable[[], Any]


def make(case: str) -> Call:
    torch.manual_seed(0)
    extra = PLANTED.get(case, 0) if os.environ.get("PLANTED") == "1" else 0
    units = 33 + bool(extra) if os.environ.get("FINE") == "1" else round(20 * (1 + extra))
    call: Call = globals()[case](units)
    return call


def _repeat(n: int, function: Callable[..., Any], *arguments: Any) -> Call:
    steps = range(n)

    def call() -> None:
        for _ in steps:
            function(*arguments)

    return call


# Bound by Python and by torch's dispatcher.


def attributes(n: int) -> Call:
    return _repeat(3 * n, torch.randn(4).dim)


def shapes(n: int) -> Call:
    return _repeat(2 * n, torch.randn(4, 4).size)


def views(n: int) -> Call:
    return _repeat(n, torch.randn(8, 8).view, 64)


def tiny_add(n: int) -> Call:
    return _repeat(n, torch.add, torch.randn(8), torch.randn(8))


def indexing(n: int) -> Call:
    return _repeat(n, torch.randn(16, 16).__getitem__, (slice(2, 9), 3))


def modules(n: int) -> Call:
    return _repeat(1, nn.Sequential(*(nn.Linear(8, 8) for _ in range(n))), torch.randn(1, 8))


def autograd(n: int) -> Call:
    x = torch.randn(16, requires_grad=True)
    return _repeat(n, lambda: torch.autograd.grad((x * x).sum(), x))


# Bound by arithmetic.


def dot(n: int) -> Call:
    return _repeat(1, torch.dot, torch.randn(2000 * n), torch.randn(2000 * n))


def exp(n: int) -> Call:
    return _repeat(1, torch.exp, torch.randn(5000 * n))


def tanh(n: int) -> Call:
    return _repeat(1, torch.tanh, torch.randn(4000 * n))


def cumsum(n: int) -> Call:
    return _repeat(1, torch.cumsum, torch.randn(5000 * n), 0)


def softmax(n: int) -> Call:
    return _repeat(1, torch.softmax, torch.randn(8 * n, 1000), 1)


def layer_norm(n: int) -> Call:
    return _repeat(1, functional.layer_norm, torch.randn(8 * n, 512), (512,))


def randn(n: int) -> Call:
    return _repeat(1, torch.randn, 8000 * n)


def small_products(n: int) -> Call:
    return _repeat(1, torch.bmm, torch.randn(n, 64, 64), torch.randn(n, 64, 64))


def large_products(n: int) -> Call:
    return _repeat(n, torch.mm, torch.randn(192, 192), torch.randn(192, 192))


def convolution(n: int) -> Call:
    return _repeat(1, functional.conv2d, torch.randn(n, 16, 28, 28), torch.randn(16, 16, 3, 3))


def sort(n: int) -> Call:
    return _repeat(1, torch.sort, torch.randn(n, 2500))


# Bound by memory.


def copy(n: int) -> Call:
    return _repeat(1, torch.empty(400_000 * n).copy_, torch.randn(400_000 * n))


def gather(n: int) -> Call:
    return _repeat(1, torch.take, torch.randn(2_000_000), torch.randint(2_000_000, (5000 * n,)))
