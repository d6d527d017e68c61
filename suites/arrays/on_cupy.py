from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy
from arrays_common import Call, Library

_BLOCK = 256
ADD_KERNEL = """
extern "C" __global__ void add(const float* a, const float* b, float* total, int size) {
    const int place = blockIdx.x * blockDim.x + threadIdx.x;
    if (place < size) total[place] = a[place] + b[place];
}
"""


class Cupy(Library):  # type: ignore[misc]
    xp = cupy

    def function(self, name: str) -> Any:
        if name != "convolve":
            return super().function(name)
        from cupyx.scipy.signal import convolve  # cupy.convolve would choose the FFT

        return partial(convolve, method="direct")

    def free_on_card(self) -> int | None:
        return int(cupy.cuda.Device().mem_info[0])

    def bench_sum(self, method: str | None = None, **params: Any) -> Iterator[Call]:
        """Without a method, CuPy sums as it does by default."""
        trailing = list(range(len(params["shape"])))[-len(params["axes"]) :]
        if method == "cub" and params["axes"] != trailing:
            raise NotImplementedError("CuPy sums with CUB only over the last axes")
        if method == "cutensor":
            try:  # or CuPy would fall back on its plain kernel, and not say so
                import cupyx.cutensor  # noqa: F401
            except ImportError as error:
                raise NotImplementedError(f"the set needs the package cutensor: {error}") from None
        call = super().bench_sum(**params)
        core = cupy._core  # the only other way to choose is a variable that is read on import
        routines, reductions = core.get_routine_accelerators(), core.get_reduction_accelerators()
        if method:
            chosen = [] if method == "plain" else [method]
            core.set_routine_accelerators(chosen)
            core.set_reduction_accelerators(chosen)
        try:
            yield call
        finally:
            core.set_routine_accelerators(routines)
            core.set_reduction_accelerators(reductions)

    def bench_raw(self, size: int) -> Call:
        a, b = self.inputs(2, [size], "float32")
        total = cupy.empty_like(a)
        kernel = cupy.RawKernel(ADD_KERNEL, "add")
        grid, arguments = ((size + _BLOCK - 1) // _BLOCK,), (a, b, total, cupy.int32(size))

        def call() -> Any:
            kernel(grid, (_BLOCK,), arguments)
            return total

        return call

    def bench_random(self, dtype: str, function: str, size: int) -> Call:
        if dtype == "bfloat16":
            raise NotImplementedError("CuPy draws only float32 and float64")
        return partial(cupy.random.randn, size, dtype=dtype)


globals().update(Cupy.benchmarks())
