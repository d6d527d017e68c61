"""Sums up what a call returns in a few numbers, which two sets should agree on."""

from __future__ import annotations

import math
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from itertools import islice
from operator import mul
from types import SimpleNamespace
from typing import Any

from .clocks import perf_counter

_MOST_VALUES = 10_000  # of one array, evenly spread
_MOST_PARTS = 32
_MOST_DEPTH = 4
_KEPT_VALUES = 100  # of one array, which give the size of its error
_LATER_CALLS, _LATER_SECONDS = 6, 0.3


@dataclass(frozen=True)
class Array:
    shape: Sequence[int]
    values: Sequence[complex]  # every `stride`th one
    epsilon: float  # of its dtype; 0 if that is exact
    dtype: object = ""


AsArray = Callable[[Any], "Array | None"]


def stride(size: int) -> int:
    """Odd, so that it does not keep to a few columns of an array whose width is a power of two."""
    return (size // _MOST_VALUES + 1) | 1 if size > _MOST_VALUES else 1


def summarise(
    output: Any, as_array: AsArray, *, call: int = 0, thorough: bool = True
) -> list[dict[str, Any]]:
    try:
        arrays = islice(_arrays(output, as_array, 0), _MOST_PARTS)
        return [_part(array, thorough) | {"call": call} for array in arrays]
    except Exception as error:  # an odd output is no fault of the benchmark's
        print(f"The output will not be compared: {error!r}")
        return []


def later_outputs(call: Callable[[], Any], as_array: AsArray) -> Iterator[dict[str, Any]]:
    """Yield the parts of a few more calls' outputs, since state may go wrong only with time."""
    deadline = perf_counter() + _LATER_SECONDS
    for number in range(1, _LATER_CALLS + 1):
        if perf_counter() < deadline:
            yield from summarise(call(), as_array, call=number)


def _arrays(output: Any, as_array: AsArray, depth: int) -> Iterator[Array]:
    if isinstance(output, SimpleNamespace):
        output = vars(output)
    elif is_dataclass(output) and not isinstance(output, (dict, type)):
        output = {each.name: getattr(output, each.name, None) for each in fields(output)}
    if array := as_array(output):
        yield array
    elif isinstance(output, (str, bytes)):
        raw = output.encode(errors="replace") if isinstance(output, str) else output
        yield Array([len(output)], [zlib.crc32(raw)], 0)
    elif _is_number(output):
        yield _numbers([], [output])
    elif isinstance(output, (list, tuple, dict)) and depth < _MOST_DEPTH:
        if isinstance(output, dict):
            output = [output[key] for key in sorted(output, key=str)]
        if len(output) > _MOST_PARTS and all(map(_is_number, output)):
            yield _numbers([len(output)], output[:: stride(len(output))])
        else:
            for item in output[:_MOST_PARTS]:
                yield from _arrays(item, as_array, depth + 1)


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, complex)) or (isinstance(value, int) and abs(value) < 1e300)


def _numbers(shape: list[int], values: Sequence[complex]) -> Array:
    exact = all(isinstance(value, int) for value in values)
    return Array(shape, values, 0 if exact else sys.float_info.epsilon)


@cache
def _weights(many: bool) -> list[float]:
    return [math.sin(place * place) for place in range(_MOST_VALUES if many else _MOST_PARTS)]


def _part(array: Array, thorough: bool) -> dict[str, Any]:
    values = [float(value.real + value.imag) for value in array.values] or [0]
    count = len(values)
    # Weights that follow no pattern, so that a change of order shows. Dividing by the root keeps
    # the sum about as large as one value, and so keeps one wrong value from drowning.
    mean = sum(values) / count
    weighted = sum(map(mul, [v - mean for v in values], _weights(count > _MOST_PARTS)))
    kept = values[:: count // _KEPT_VALUES + 1] if thorough else []
    return {
        "dtype": str(array.dtype).rpartition(".")[2] if array.epsilon else "",
        "shape": list(array.shape),
        "numbers": [mean, max(map(abs, values)), weighted / math.sqrt(count), *kept],
        # Half the digits: a sum in another order loses some, and is no less right.
        "tolerance": math.sqrt(array.epsilon) or 1e-12,
    }
