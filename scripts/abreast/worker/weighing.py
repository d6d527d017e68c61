"""Takes a warm call's peak memory, and what each call retains. docs/method.md says how."""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import lru_cache

from .case import Prepared
from .clocks import perf_counter
from .objects import all_of_type
from .runtimes.python import Runtime

# Calls are made in batches. The first has this many, or as many as fit in this time.
_FIRST_CALLS, _FIRST_SECONDS = 2000, 0.005
_BRIEF_SECONDS = 0.0015  # instead, for calls that are known to keep no state of their own
_FEW_CALLS, _FEW_SECONDS = 8, 0.05  # but at least so many, if those fit in this time
_LONGEST_BATCH, _MOST_BYTES_A_BATCH = 0.25, 64_000_000
# A batch kept nothing if it kept less than this, and this for each call.
_NOISE_BYTES, _NOISE_A_CALL = 512, 8
# A cache has until both of these have passed to fill, or else until either of the next two.
_ENOUGH_SECONDS, _ENOUGH_CALLS = 1, 300
MOST_SECONDS, _MOST_BYTES = 4, 512_000_000
_LEAST_BATCHES = 3


def weigh(
    case: Prepared, runtime: Runtime, *, retained: bool, brief: bool
) -> tuple[int | None, float | None]:
    """Return the peak and the bytes that a call retains, each None where it cannot be read."""

    def call(watch: Callable[[], Callable[[], int | None]] = lambda: int) -> int | None:
        if case.before:
            runtime.wait(case.before())
        peak = watch()
        (case.wait or runtime.wait)(case.call())
        return peak()

    case.forget()
    gc.collect(1)
    gc.freeze()  # so that no older garbage is freed meanwhile, and a full collection is quick
    try:
        growth, began = runtime.watch_growth() if retained else None, perf_counter()
        peak = call(runtime.watch_memory)
        if not growth:
            return peak, None
        calls = 1 + _repeat(
            call, _FIRST_CALLS, began + (_BRIEF_SECONDS if brief else _FIRST_SECONDS)
        )
        calls += _repeat(call, _FEW_CALLS - calls + 1, began + _FEW_SECONDS)
        seconds = perf_counter() - began
        case.forget()
        gc.collect(1)
        if not _is_real(grown := growth(), calls):
            return peak, 0
        return peak, _kept_for_good(call, case, runtime, grown / calls, seconds)
    finally:
        gc.unfreeze()


def _kept_for_good(
    call: Callable[[], object], case: Prepared, runtime: Runtime, rate: float, seconds: float
) -> float:
    """Go on until a batch keeps nothing, as with a full cache, or else return the last rate.

    Each takes twice the `seconds` of the one before, since most end the search at once.
    """
    began, rates, all_calls, all_bytes = perf_counter(), [rate], 0, 0
    forget_bounded: Callable[[], bool] = bool
    gc.collect()
    while growth := runtime.watch_growth():
        seconds = min(2 * seconds, _LONGEST_BATCH)
        call()
        calls = 1 + _repeat(call, _MOST_BYTES_A_BATCH / rates[-1], perf_counter() + seconds)
        case.forget()
        if forget_bounded():  # which has freed more than this batch kept
            continue
        gc.collect()
        if not _is_real(grown := growth(), calls):
            break
        if not rates[1:]:  # only now, since finding them takes a tenth of a second beside torch
            forget_bounded = _bounded_caches()
            gc.collect()
        rates.append(grown / calls)
        spent, all_calls, all_bytes = perf_counter() - began, all_calls + calls, all_bytes + grown
        enough = spent > _ENOUGH_SECONDS and all_calls > _ENOUGH_CALLS
        if (enough or spent > MOST_SECONDS or all_bytes > _MOST_BYTES) and rates[_LEAST_BATCHES:]:
            return min(rates[-2:])  # since a table that doubles its size adds to one batch
    return 0


def _bounded_caches() -> Callable[[], bool]:
    """Return what empties each `lru_cache` with a bound that has grown, which is no leak.

    That says whether any of them held older entries too.
    """
    sizes = {
        each: each.cache_info().currsize
        for each in all_of_type(type(lru_cache(1)(int)))
        if each.cache_info().maxsize
    }

    def forget() -> bool:
        grown = [each for each, size in sizes.items() if each.cache_info().currsize > size]
        had_more = any(map(sizes.get, grown))
        for each in grown:
            each.cache_clear()
            sizes[each] = 0
        return had_more

    return forget


def _repeat(call: Callable[[], object], most: float, deadline: float) -> int:
    calls = 0
    while calls + 1 < most and perf_counter() < deadline:
        call()
        calls += 1
    return calls


def _is_real(grown: int, calls: int) -> bool:
    return grown > _NOISE_BYTES + _NOISE_A_CALL * calls
