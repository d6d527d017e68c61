"""How many calls a turn has, and how many turns a visit."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

# Short enough that both sides meet the machine at one speed, long enough to dwarf the clock.
TURN_SECONDS = 0.0002
# On a GPU a change of sides is a context switch, which may take about as long as that.
DEVICE_TURN_SECONDS = 0.001
# A call this long warms its own caches.
LONG_CALL_SECONDS = 0.01
# Fewer turns could not meet a stall that comes once in ten calls.
ENOUGH_PAIRS = 10
# A stall that comes once in this many calls must show, where calls are not long.
STRETCH_CALLS = 50
# Past this many, or this time for one side, a set-up's own luck is more than the turns' noise.
_MOST_PAIRS, _VISIT_SECONDS = 40, 0.012
# What one side gets in a visit, where enough pairs would take longer.
_LONGEST_VISIT_SECONDS = 0.2
_LAUNCHING_SECONDS = 1  # what one side gets in a visit, where each call is a launch
_MOST_LOOPS = 1_000_000
_ALIKE = 3


@dataclass(frozen=True)
class Schedule:
    call_seconds: float  # with any untimed work before it
    loops: int
    warm: int = 0  # the untimed calls that open a turn
    cold: float = 1  # how much slower than in a plain loop the timed calls still are
    launched: bool = False

    @property
    def blocks(self) -> tuple[int, ...]:
        return (self.warm, self.loops) if self.warm else (self.loops,)

    @property
    def is_long(self) -> bool:
        return self.call_seconds >= LONG_CALL_SECONDS

    @property
    def pairs(self) -> int:
        turn = self.call_seconds * (self.warm + self.loops)
        if self.launched:
            return max(1, min(ENOUGH_PAIRS, round(_LAUNCHING_SECONDS / turn)))
        wanted = min(_MOST_PAIRS, max(ENOUGH_PAIRS, round(_VISIT_SECONDS / turn)))
        return max(2, min(wanted, round(_LONGEST_VISIT_SECONDS / turn)))


def turn_seconds_for(asynchronous: Iterable[bool]) -> float:
    """Return the length of a turn among sets, from whether each is asynchronous."""
    return DEVICE_TURN_SECONDS if any(asynchronous) else TURN_SECONDS


def schedule_for(call_seconds: float, turn_seconds: float) -> Schedule:
    call_seconds = max(call_seconds, turn_seconds / _MOST_LOOPS)
    loops = max(1, round(turn_seconds / call_seconds))
    return Schedule(call_seconds, loops, int(call_seconds < LONG_CALL_SECONDS))


def schedules_for(call_seconds: Mapping[str, float], turn_seconds: float) -> dict[str, Schedule]:
    """Give sets of like speed the slowest one's schedule, so that each bears the same overhead.

    A much faster set has its own: in a slow set's few loops, it would time only that overhead.
    """
    schedules, previous = {}, math.inf
    for name, seconds in sorted(call_seconds.items(), key=lambda item: -item[1]):
        if previous > _ALIKE * seconds:
            schedule = schedule_for(seconds, turn_seconds)
        schedules[name], previous = schedule, seconds
    return schedules
