"""Matrix products, which the library's own timer also times, into a file."""

import os
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

RUNTIME = os.environ.get("ABREAST_RUNTIME", "")


def bench_products(device: str, count: int, side: int, aside: bool = False) -> Callable[[], Any]:
    """With `aside`, the work goes to a stream of its own."""
    library = import_module(RUNTIME)
    if RUNTIME == "torch":
        a = library.rand(side, side, device=device)
    else:
        a = import_module("jax.numpy" if RUNTIME == "jax" else RUNTIME).ones(
            (side, side), "float32"
        )

    def call() -> Any:
        return [a @ a for _ in range(count)]

    if not aside:
        Path(f"{count}.seconds").write_text(str(_own_time(library, call)))
        return call
    cuda = library.cuda
    stream = cuda.Stream(non_blocking=True) if RUNTIME == "cupy" else cuda.Stream()

    def call_aside() -> Any:
        with stream if RUNTIME == "cupy" else cuda.stream(stream):
            return call()

    return call_aside


def _own_time(library: Any, call: Callable[[], Any]) -> float:
    if RUNTIME == "torch":
        timer = import_module("torch.utils.benchmark").Timer("call()", globals={"call": call})
        return float(min(timer.timeit(1).median for _ in range(20)))
    if RUNTIME == "cupy":
        return float(min(import_module("cupyx.profiler").benchmark(call, n_repeat=20).gpu_times[0]))
    times = []
    for _ in range(20):  # as JAX's manual says to
        began = time.perf_counter()
        library.block_until_ready(call())
        times.append(time.perf_counter() - began)
    return min(times)
