"""The timed loops."""

from __future__ import annotations

import gc
from itertools import repeat
from typing import Any

from .awaiting import finish
from .case import Launched, Prepared
from .clocks import perf_counter
from .runtimes.python import Runtime


def time_calls(case: Prepared, runtime: Runtime, loops: int) -> dict[str, float]:
    """The seconds that `loops` calls take together, on each clock that the device has."""
    if case.launches:
        return {"wall": sum(launch_once(case, runtime).seconds for _ in range(loops))}
    on_host = _on_loop if case.awaited else _on_host
    timed = _on_device if runtime.asynchronous or case.wait else on_host
    timed = _by_itself if case.timed else timed
    if case.collects or not gc.isenabled():
        return timed(case, runtime, loops)
    gc.disable()
    try:
        return timed(case, runtime, loops)
    finally:
        gc.enable()


def launch_once(case: Prepared, runtime: Runtime) -> Launched:
    if case.before:
        runtime.wait(case.before())
    launched: Launched = case.call()
    return launched


def _on_host(case: Prepared, _runtime: Runtime, loops: int) -> dict[str, float]:
    call, before = case.call, case.before
    if before is None:
        start = perf_counter()
        for _ in repeat(None, loops):
            call()
        return {"wall": perf_counter() - start}
    wall = 0.0
    for _ in repeat(None, loops):
        before()
        start = perf_counter()
        call()
        wall += perf_counter() - start
    return {"wall": wall}


def _by_itself(case: Prepared, _runtime: Runtime, loops: int) -> dict[str, float]:
    assert case.before and case.timed
    wall = 0.0
    for _ in repeat(None, loops):
        case.before()
        case.call()
        wall += case.timed()
    return {"wall": wall}


def _on_loop(case: Prepared, _runtime: Runtime, loops: int) -> dict[str, float]:
    """Times inside the running loop, since entering it takes as long as many a short call."""
    call: Any = case.awaited

    async def timed(calls: int) -> float:
        start = perf_counter()
        for _ in repeat(None, calls):
            await call()
        return perf_counter() - start

    if case.before is None:
        return {"wall": finish(timed(loops))}
    wall = 0.0
    for _ in repeat(None, loops):
        case.before()
        wall += finish(timed(1))
    return {"wall": wall}


def _on_device(case: Prepared, runtime: Runtime, loops: int) -> dict[str, float]:
    """Waits after every call, since a full queue would make `submit` wait instead."""
    call, before, wait = case.call, case.before, case.wait or runtime.wait
    events = None if case.wait else runtime.events  # its work may be on a stream of its own
    wall = submit = 0.0
    devices: dict[str, float] = {}
    for _ in repeat(None, loops):
        if before:
            made = before()
            if not case.busy:
                runtime.wait(made)
        if events:
            events.begin()
        start = perf_counter()
        output = call()
        submitted = perf_counter()
        if events:
            events.end()
        wait(output)
        wall += perf_counter() - start
        submit += submitted - start
        if events:
            for index, seconds in enumerate(events.seconds()):
                clock = f"device:{index}" if index else "device"
                devices[clock] = devices.get(clock, 0) + seconds
        del output
    return {"wall": wall, "submit": submit, **devices}
