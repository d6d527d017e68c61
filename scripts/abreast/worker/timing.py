"""The timed loops."""

from __future__ import annotations

import gc
from itertools import repeat

from .case import Prepared
from .clocks import perf_counter
from .runtimes.python import Runtime


def time_calls(case: Prepared, runtime: Runtime, loops: int) -> dict[str, float]:
    """The seconds that `loops` calls take together, on each clock that the device has."""
    if case.times_itself:
        return {"wall": sum(case.call() for _ in range(loops))}
    timed = _on_device if runtime.asynchronous or case.wait else _on_host
    if case.collects or not gc.isenabled():
        return timed(case, runtime, loops)
    gc.disable()
    try:
        return timed(case, runtime, loops)
    finally:
        gc.enable()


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
