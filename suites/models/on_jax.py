from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import SkipTest

import jax
import numpy as np
from models_common import Draws

Call = Callable[[], Any]


def _draws() -> Draws:
    return Draws(np.arange, np.float32)


def _mlp(layers: Any, x: Any) -> Any:
    return _predict(layers[1:], jax.nn.relu(_predict(layers[:1], x.reshape(len(x), -1))))


def _predict(layers: Any, x: Any) -> Any:
    for weight, bias in layers:
        # On a GPU, JAX would otherwise round float32 to fewer digits than torch does.
        x = jax.numpy.matmul(x, weight.T, precision="highest") + bias
    return x


def _loss(layers: Any, x: Any, labels: Any) -> Any:
    logs = jax.nn.log_softmax(_predict(layers, x))
    return -jax.numpy.take_along_axis(logs, labels[:, None], axis=1).mean()


def _compiled(function: Callable[..., Any], *arrays: Any) -> Call:
    """The arrays are arguments, since the compiler would compute with constants ahead of time."""
    jitted, on_device = jax.jit(function), jax.block_until_ready(jax.device_put(arrays))
    return lambda: jitted(*on_device)


_gradient = jax.grad(_loss)


def bench_mlp(dtype: str) -> Call:
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise SkipTest(f"no {dtype} while JAX_ENABLE_X64 is off")
    return _compiled(_mlp, *jax.tree_util.tree_map(lambda a: a.astype(dtype), _draws().mlp()))


def bench_predict(batch: int) -> Call:
    layers, x, _ = _draws().five_layers(batch)
    return _compiled(_predict, layers, x)


def bench_loss(batch: int) -> Call:
    return _compiled(_loss, *_draws().five_layers(batch))


def bench_gradient(batch: int) -> Call:
    return _compiled(_gradient, *_draws().five_layers(batch))
