"""The operators of a case, with their shapes, from torch's own profiler."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

from ..clocks import perf_counter
from .python import Calls

_MARK = "abreast: timed"
_MOST_EVENTS = 300  # since torch takes far longer to list an event than to record it
_CALIBRATION_CALLS = 200


def operators(calls: Calls, loops: int, *, on_device: bool) -> list[dict[str, Any]]:
    """Return an entry for each operator and its shapes, and one without a name for all else."""
    events = _events(calls, 1, on_device)
    if (loops := max(1, min(loops, _MOST_EVENTS // len(events)))) > 1:
        events = _events(calls, loops, on_device)
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for event in events:
        name = "" if event.name == _MARK else event.name
        shapes = ", ".join("×".join(map(str, each)) for each in event.input_shapes or () if each)
        blank = {"name": name, "kind": "operator", "file": shapes}
        entry = found.setdefault((name, shapes), blank | {"calls": 0, "seconds": 0, "overhead": 0})
        entry["calls"] += 1 / loops
        if on_device:
            old = "self_cuda_time_total"  # its name before torch 2.4
            spent = getattr(event, old.replace("cuda", "device"), None)
            entry["seconds"] += (getattr(event, old) if spent is None else spent) / 1e6 / loops
        else:
            entry["seconds"] += event.self_cpu_time_total / 1e6 / loops
            # About half of an event's cost falls inside it, and half in its parent.
            entry["overhead"] += (1 + len(event.cpu_children)) * _event_seconds() / 2 / loops
    return [each for each in found.values() if each["name"] or not on_device]


def _events(calls: Calls, loops: int, on_device: bool) -> list[Any]:
    """Return the host's events that began while a call was being timed."""
    # The newer profiler finds the devices by itself, but takes a second to import Inductor.
    profile = torch.profiler.profile if on_device else torch.autograd.profiler.profile
    mark = torch.profiler.record_function(_MARK)
    with profile(record_shapes=True) as profiler:
        calls(loops, mark.__enter__, lambda: mark.__exit__(None, None, None))
    events = profiler.events() if on_device else profiler.function_events
    events = [each for each in events if each.device_type.name == "CPU"]
    timed = [each.time_range for each in events if each.name == _MARK]
    return [e for e in events if any(t.start <= e.time_range.start <= t.end for t in timed)]


@lru_cache(None)
def _event_seconds() -> float:
    """Return what recording one event adds."""
    seconds = []

    def calls(loops: int, start: Callable[[], Any], stop: Callable[[], Any]) -> None:
        start()
        began = perf_counter()
        for _ in range(loops):
            torch.empty(0)
        seconds.append(perf_counter() - began)
        stop()

    for _ in range(3):
        calls(_CALIBRATION_CALLS, int, int)
        _events(calls, _CALIBRATION_CALLS, False)
    return max(0, min(seconds[1::2]) - min(seconds[::2])) / _CALIBRATION_CALLS
