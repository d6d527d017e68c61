"""torch's own functions. Each is a benchmark, which the worker asks for as bench_<name>."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import SkipTest

import torch
from operators_calls import BACKWARD, call_of
from operators_listing import list_benchmarks
from operators_recipes import find

_abreast_list = list_benchmarks

# glibc hands freed memory back at once, until it has seen a block this large go. Before that, some
# processes fault each output's pages in anew, and are up to ten times slower than others.
torch.empty(30 << 20, dtype=torch.uint8)


def __getattr__(name: str) -> Callable[..., Any]:
    if not name.startswith("bench_"):
        raise AttributeError(name)
    return partial(_set_up, name.removeprefix("bench_"))


def _set_up(benchmark: str, device: str, unlisted: str = "", **how: Any) -> Any:
    """`unlisted` is the error for which no set could list its cases."""
    if unlisted:
        raise RuntimeError(unlisted)
    if not find(name := benchmark.removesuffix(BACKWARD)):
        raise SkipTest(f"torch {torch.__version__} has no {name}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            call, _ = call_of(benchmark, device=device, **how)
            call()
        except (RuntimeError, TypeError, ValueError) as error:
            raise SkipTest(str(error).partition("\n")[0]) from None
        yield call
