"""Times long calls at once on one core, where the kernel alternates them every few milliseconds.

One after the other, long calls meet the machine at different speeds. CPU time is all of a call's
time only if it neither waits nor has helpers, and calls that write could spoil each other's files.
"""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from abreast.engine.schedule import Schedule
from abreast.engine.turns import Turns
from abreast.engine.worker import CallAtOnce, Worker
from abreast.model.enums import Clock

_LEAST_SECONDS = 0.03  # about ten of the kernel's slices
# A call that watches the clock ends with half of its work done. The machine's speed moves by less.
_LEAST_PART = 0.6


def overlapped_turns(
    workers: Sequence[Worker], schedules: Mapping[str, Schedule], laps: int
) -> dict[str, Turns] | None:
    """Return each set's `laps` calls, or None if they have to take turns after all."""
    shortest = min(schedules[worker.set].call_seconds for worker in workers)
    if len(workers) < 2 or shortest < _LEAST_SECONDS or not all(w.only_computes for w in workers):
        return None
    # A first call may take longer than later ones, and so may one that the load had held up.
    alone = {w.set: min(w.seconds_alone, schedules[w.set].call_seconds) for w in workers}
    starts, calls = [], []
    for _ in range(laps):
        starts.append(time.time())
        calls.append(workers[0].call_at_once(workers))
        if not (are_whole(calls[-1], alone) and all(worker.only_computes for worker in workers)):
            return None
    columns = {name: np.array([each[name] for each in calls]) for name in calls[0]}
    return {
        name: Turns(
            (1,), np.array(starts), own[:, 1], np.ones(laps), {Clock.WALL: own[:, :1]}, True
        )
        for name, own in columns.items()
    }


def are_whole(calls: Mapping[str, CallAtOnce], alone: Mapping[str, float]) -> bool:
    """Say whether calls at once have done all the work that took them those wall times alone.

    Under load a call gets less of the CPU than its wall time, so that cannot always tell. One that
    does its work then ends later by the other's time, and one that watches the clock ends on time.
    """
    shared = max(_LEAST_SECONDS, min(call.seconds for call in calls.values()))
    return all(
        call.with_untimed_work > _LEAST_PART * alone[name]
        or call.wall > alone[name] + _LEAST_PART * shared
        for name, call in calls.items()
    )
