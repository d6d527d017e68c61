"""The work of `abreast selftest`, and matrix products that the library's own timer also times.

prove.py copies the former beside this file, as planted.py.
"""

import os
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

planted = import_module("planted")
bench_launches = planted.bench_launches
bench_products = planted.bench_products
bench_elementwise = planted.bench_elementwise
bench_reductions = planted.bench_reductions
bench_scans = planted.bench_scans

RUNTIME = os.environ["ABREAST_RUNTIME"]


def bench_clocks(device: str, count: int, aside: bool) -> Callable[[], Any]:
    """Multiply matrices `count` times. With `aside`, the work goes to a stream of its own."""
    library, side = import_module(RUNTIME), 256 if device == "cpu" else 4096
    a = planted.ones(device, side, side)

    def call() -> Any:
        return [a @ a for _ in range(count)]

    if count > 1 and not (file := Path(os.environ["OWN_SECONDS"])).exists():
        file.write_text(str(_own_seconds(library, call)))
    if not aside:
        return call
    if device != "cuda" or RUNTIME == "jax":
        raise NotImplementedError("there is no other stream")
    cuda = library.cuda
    stream = cuda.Stream(non_blocking=True) if RUNTIME == "cupy" else cuda.Stream()

    def call_aside() -> Any:
        with stream if RUNTIME == "cupy" else cuda.stream(stream):
            return call()

    return call_aside


def _own_seconds(library: Any, call: Callable[[], Any]) -> float:
    """Return the least time of a call by the library's own timer, since noise only adds."""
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
