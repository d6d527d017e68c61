"""The benchmarks, in NumPy's words. Each on_<runtime>.py overrides what its library says otherwise.

Inputs are drawn on the host, so that every library gets the same numbers.
"""

from __future__ import annotations

import array
import math
import os
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

try:
    import numpy
except ImportError:  # a torch without it can still run `order` and `random`
    numpy = None  # type: ignore[assignment]

Call = Callable[[], Any]

_ALIGNMENT = 64  # bytes; JAX copies an array twice if it happens to lie otherwise
_LARGEST_CPU_UFUNC = 500
_ANYWHERE = (-4.0, 4.0)
_DOMAINS = {
    **dict.fromkeys(("arcsin", "arccos", "arctanh"), (-0.99, 0.99)),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sqrt", "power"), (0.1, 8.0)),
    **dict.fromkeys(("divide", "floor_divide", "remainder", "fmod", "divmod"), (0.1, 8.0)),
    **dict.fromkeys(("reciprocal", "arccosh"), (1.01, 8.0)),
}


class Library:
    """Each bench_ method is a benchmark."""

    xp: Any
    eye_copies = 1.0  # the memory that `eye` takes, in matrices

    def __init__(self, device: str) -> None:
        self.device = device

    @classmethod
    def benchmarks(cls) -> dict[str, Callable[..., Any]]:
        """The functions that the worker looks for in an on_ module."""

        def set_up(name: str, device: str, **params: Any) -> Any:
            return getattr(cls(device), name)(**params)

        return {name: partial(set_up, name) for name in dir(cls) if name.startswith("bench_")}

    def function(self, name: str) -> Any:
        """What does the work of NumPy's function of that name."""
        return getattr(self.xp, name)

    def creator(self, name: str, dtype: str) -> Callable[..., Any]:
        """A function that makes a new array on the device."""
        return partial(self.function(name), dtype=dtype)

    def put(self, host: Any) -> Any:
        """A copy on the device. On the CPU too, where sharing the memory would be no work."""
        return self.xp.array(host)

    def free_on_card(self) -> int | None:
        """Bytes, or None if the device's memory is the host's."""
        return None

    def need(self, inputs: float, made: float) -> None:
        """Skip unless two workers can each hold `inputs` bytes, and a call make `made` more."""
        on_card = self.free_on_card()
        if on_card is None:
            _fit(2 * inputs + max(inputs, made), _free_on_host(), "host")
        else:
            _fit(2 * inputs, _free_on_host(), "host")
            # Each worker's pool keeps what its calls have freed.
            _fit(2 * (inputs + made), on_card, self.device)

    def inputs(self, count: int, shape: Sequence[int], dtype: str) -> list[Any]:
        return [self.put(host) for host in self.draw(count, shape, dtype)]

    def draw(
        self, count: int, shape: Sequence[int], dtype: str, domain: Sequence[float] = (0, 1)
    ) -> list[Any]:
        """Uniform arrays on the host."""
        if numpy is None:
            raise NotImplementedError("its inputs are made with NumPy, which this set lacks")
        each = math.prod(shape) * numpy.dtype(dtype).itemsize
        self.need(count * each, 2 * each)  # a result and a temporary, or two results
        raw = numpy.empty(count * each + _ALIGNMENT, "uint8")
        values = raw[-raw.ctypes.data % _ALIGNMENT :][: count * each].view(numpy.finfo(dtype).dtype)
        numpy.random.default_rng(0).random(dtype=values.dtype, out=values)
        values *= domain[1] - domain[0]
        values += domain[0]
        return list(values.view(dtype).reshape(count, *shape))

    def bench_creation(self, function: str, size: int) -> Call:
        create = self.creator(function, "int64" if function == "arange" else "float64")
        if function == "array":
            return partial(create, self.draw(1, [size], "float64")[0].tolist())
        return partial(create, size)

    def bench_stack(self, function: str, size: int) -> Call:
        first = self.creator("arange", "int64")(size)
        return partial(self.function(function), [first, first + size])

    def bench_square(self, function: str, size: int) -> Call:
        self.need(0, self.eye_copies * 8 * size**2)
        return partial(self.creator(function, "float64"), size)

    def bench_transfer(self, shape: list[int]) -> Call:
        return partial(self.put, *self.draw(1, shape, "float64"))

    def bench_triangular(self, function: str, shape: list[int]) -> Call:
        [x] = self.inputs(1, shape, "float64")
        if function != "diag" and len(shape) == 1:
            # NumPy repeats a vector to fill a square, which torch and JAX leave to the caller.
            x = self.xp.broadcast_to(x, (*shape, *shape))
        return partial(self.function(function), x)

    def bench_temporaries(self, expression: str, size: int) -> Call:
        a, b = self.inputs(2, [size], "float64")
        return {"2a+b": lambda: 2 * a + b, "a+b-2": lambda: a + b - 2}[expression]

    def bench_ufunc(self, function: str, dtype: str, size: int) -> Call:
        if size > _LARGEST_CPU_UFUNC and self.device == "cpu":
            raise NotImplementedError(f"squares of side {size} are for a GPU")
        if function == "conj":  # of real numbers, torch's and JAX's do nothing
            dtype = {"float32": "complex64", "float64": "complex128"}[dtype]
        count = getattr(numpy, function).nin if numpy else 0
        hosts = self.draw(count, [size, size], dtype, _DOMAINS.get(function, _ANYWHERE))
        if "equal" in function or "logical" in function:  # or there would be no ties and no zeros
            hosts = [host.round() for host in hosts]
        return partial(self.function(function), *map(self.put, hosts))

    def bench_convolve(self, method: str, size: int) -> Call:
        a, b = map(self.put, self.draw(2, [size], "float32", (-1, 1)))
        if method == "direct":
            return partial(self.function("convolve"), a, b)
        fft, length = self.xp.fft, 2 * size - 1
        padded = 1 << (length - 1).bit_length()
        return lambda: fft.irfft(fft.rfft(a, padded) * fft.rfft(b, padded), padded)[:length]

    def bench_sum(
        self,
        shape: list[int],
        axes: list[int],
        method: str = "plain",
        dtype: str = "float32",
        reverse: bool = False,
    ) -> Call:
        if method != "plain":
            raise NotImplementedError(f"only CuPy can be told to sum with {method}")
        [x] = self.inputs(1, shape, dtype)
        axis, transpose = tuple(axes), self.function("transpose")
        # Within the call, since JAX has no views: it would sum a copy that was made for free.
        return (lambda: transpose(x).sum(axis)) if reverse else (lambda: x.sum(axis))

    def bench_raw(self, size: int) -> Call:
        raise NotImplementedError("only CuPy runs a hand-written CUDA kernel")

    def bench_order(self, function: str, size: int) -> Call:
        draw = random.Random(0).random  # so that it runs without NumPy

        def vector() -> Any:
            return self.put(array.array("f", [draw() for _ in range(size)]))

        call = partial(self.function(function), vector())
        if function == "sort":
            return call
        return partial(call, vector() if function == "dot" else 0.5)


def _fit(needed: float, free: int, where: str) -> None:
    if needed > free:
        raise NotImplementedError(
            f"two sets would need {needed / 1e9:.1f} GB of {where} memory, "
            f"and {free / 1e9:.1f} GB are free"
        )


def _free_on_host() -> int:
    try:
        figures = Path("/proc/meminfo").read_text().partition("MemAvailable:")[2]
        limits = [int(figures.split()[0]) * 1024]
    except OSError:  # macOS, which has no such figure
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    # A container or a cluster's job may use less than the machine has.
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2])
            for level in (group, *group.parents):
                for file in (f"{level}/memory.max", f"/memory{level}/memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):  # "max" is no limit
                        limits.append(int(Path(f"/sys/fs/cgroup{file}").read_text()))
    return min(limits)
