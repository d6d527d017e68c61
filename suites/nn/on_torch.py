# mypy: allow-untyped-decorators
from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import SkipTest

import torch
from nn_common import require_memory, skipping
from torch.nn import functional

Call = Callable[[], Any]
KERNEL = 3
DROPPED = 0.2


def _random(shape: list[int], stream: int, device: Any, dtype: str = "float32") -> Any:
    """Return numbers from -2 to 2, made by hashing their places, as on_julia.jl makes them too."""
    first = (stream << 27) + 1
    bits = torch.arange(first, first + math.prod(shape), dtype=torch.int32, device=device)
    for factor in (1_540_483_477, 1_597_334_677):
        bits *= factor
        bits &= 2**31 - 1
        bits ^= bits >> 15
    values = bits.bitwise_right_shift_(7).sub_(2**23).float().mul_(2**-22)
    return values.view(shape).to(getattr(torch, dtype))


def _pass(part: str, forward: Callable[[Any], Any], x: Any) -> Call:
    """`forward` at `x`, or else its gradient alone: the graph is built once, and kept."""
    if part == "forward":
        return lambda: forward(x)
    y = forward(x.requires_grad_())
    dy = _random(y.shape, 1, y.device).to(y.dtype)
    return lambda: torch.autograd.grad(y, x, dy, retain_graph=True)[0]


@skipping
def bench_activations(device: str, function: str, dtype: str, side: int) -> Call:
    activate = getattr(functional, function)
    if function == "rrelu":  # which is otherwise leaky_relu
        activate = partial(activate, training=True)
    return partial(activate, _random([side, side], 0, device, dtype))


@skipping
def bench_softmax(device: str, shape: list[int], log: bool, part: str, dtype: str) -> Call:
    require_memory(device, 4 * math.prod(shape), dtype)
    forward = partial(torch.log_softmax if log else torch.softmax, dim=-1)
    return _pass(part, forward, _random(shape, 0, device, dtype))


@skipping
def bench_conv(
    device: str, rank: int, side: int, padding: int, channels: int, kind: str, part: str, dtype: str
) -> Call:
    # The CPU's fallback copies the input once for each weight of a filter.
    require_memory(device, (KERNEL**rank + 4) * channels * side**rank, dtype)
    groups = channels if kind == "depthwise" else 1
    x = _random([1, channels] + [side] * rank, 0, device, dtype)
    w = _random([channels, channels // groups] + [KERNEL] * rank, 1, device, dtype)
    if part == "forward":
        return partial(getattr(functional, f"conv{rank}d"), x, w, padding=padding, groups=groups)
    # Autograd's own kernel. Its engine would cost each round of `quick` an import of SymPy, and
    # torch.nn.grad makes up the other operand inside the call.
    wanted = [part == "input_grad", part == "filter_grad", False]
    gradients = partial(
        torch.ops.aten.convolution_backward.default,
        _random([1, channels] + [side + 2 * padding - KERNEL + 1] * rank, 2, device, dtype),
        x,
        w,
        bias_sizes=None,
        stride=[1] * rank,
        padding=[padding] * rank,
        dilation=[1] * rank,
        transposed=False,
        output_padding=[0] * rank,
        groups=groups,
        output_mask=wanted,
    )
    return lambda: gradients()[wanted.index(True)]


@skipping
def bench_pooling(
    device: str, rank: int, side: int, kernel: int, stride: int, kind: str, part: str
) -> Call:
    require_memory(device, 14 * side**rank)  # L2 is a chain of steps, each kept for the gradient
    prefix = {"max": "max", "mean": "avg", "l2": "lp"}[kind]
    name = f"{prefix}_pool{rank}d"
    if name == "lp_pool3d" and not hasattr(functional, name):
        raise SkipTest(f"torch {torch.__version__} has no {name}")
    pool = partial(getattr(functional, name), kernel_size=kernel, stride=stride)
    if kind == "l2":
        pool = partial(pool, norm_type=2)
    return _pass(part, pool, _random([1, 1] + [side] * rank, 0, device))


@skipping
def bench_dropout(device: str, rank: int, side: int, inplace: bool, mask: str) -> dict[str, Call]:
    require_memory(device, 3 * side**rank)
    x, drop = _random([1, 1] + [side] * rank, 0, device), functional.dropout
    if mask == "axis":
        # One draw for each place on the last axis, which poses as the channels.
        x, drop = x.view(1, -1, side).transpose(1, 2), functional.dropout1d
    call = partial(drop, x, DROPPED, inplace=inplace)
    return {"call": call, "before": partial(x.copy_, x.clone())} if inplace else {"call": call}


@skipping
def bench_upsample(
    device: str,
    rank: int,
    side: int,
    scale: float | list[float],
    mode: str,
    part: str,
    dtype: str,
    align: bool | None = None,
) -> Call:
    size = [int(side * each) for each in (scale if isinstance(scale, list) else [scale] * rank)]
    require_memory(device, (1 if part == "forward" else 2) * math.prod(size))  # as float32
    if mode == "linear":
        mode = ("linear", "bilinear", "trilinear")[rank - 1]
    forward = partial(functional.interpolate, size=size, mode=mode, align_corners=align)
    return _pass(part, forward, _random([1, 1] + [side] * rank, 0, device, dtype))


@skipping
def bench_gemm(
    device: str, m: int, n: int, k: int, alpha: float, beta: float, dtype: str
) -> dict[str, Call]:
    """NNlib's batch of one (m × n) by (n × k) product, column-major there and so transposed."""
    shapes = enumerate(((k, n), (n, m), (k, m)))
    a, b, c = (_random([1, *shape], stream, device, dtype) for stream, shape in shapes)
    call = partial(c.baddbmm_, a, b, alpha=alpha, beta=beta)
    return {"call": call, "before": partial(c.copy_, c.clone())} if beta else {"call": call}


@skipping
def bench_attention(
    device: str,
    q: list[int],
    k: list[int],
    v: list[int],
    bias: list[int] | None,
    heads: int,
    part: str,
    dtype: str,
) -> Call:
    """`q`, `k` and `v` are (batch, length, features), and the heads share out the features."""
    query, key, value = (
        _random(shape, stream, device, dtype).unflatten(2, (heads, -1)).transpose(1, 2)
        for stream, shape in enumerate((q, k, v))
    )
    added = _random(bias, 3, device, dtype) if bias else None
    scale = (q[2] // heads) ** -0.5

    def whole() -> Any:
        by_head = functional.scaled_dot_product_attention(query, key, value, attn_mask=added)
        return by_head.transpose(1, 2).flatten(2)

    def scores() -> Any:
        logits = (query * scale) @ key.mT
        return (logits if added is None else logits + added).softmax(-1)

    return whole if part == "whole" else scores
