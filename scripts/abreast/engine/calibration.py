"""Finds a case's schedule: how long a call takes, and how many calls warm the caches."""

from collections.abc import Mapping, Sequence

import numpy as np

from abreast.engine.schedule import (
    LONG_CALL_SECONDS,
    TURN_SECONDS,
    Schedule,
    schedule_for,
    schedules_for,
    turn_seconds_for,
)
from abreast.engine.turns import Turns
from abreast.engine.worker import Worker
from abreast.system.stopwatch import spent_on

Schedules = Mapping[str, Schedule]  # by set
_GROWTH = 10  # one quick call is no proof that a thousand will be
# A block of calls is warm if it is within this of the same calls late in a long turn.
_WARM = 1.05
_PROFILE_SECONDS, _LEAST_LAPS, _MOST_LAPS = 0.05, 3, 9
# With this many loops one untimed call costs little, and is always made.
_MANY_LOOPS = 4


def take_turns(workers: Sequence[Worker], schedules: Schedules, laps: int) -> dict[str, Turns]:
    blocks = {name: schedule.blocks for name, schedule in schedules.items()}
    return workers[0].take_turns(workers, blocks, laps)


@spent_on("calibrating")
def size_turns(workers: Sequence[Worker], known: Mapping[str, float] = {}) -> dict[str, Schedule]:
    """Find how many calls fill a turn, from as few as will do. One call's time may be `known`."""
    wanted = turn_seconds_for(each.asynchronous for each in workers)
    call_seconds = {}
    for worker in workers:
        loops, seconds = 1, known.get(worker.set) or worker.turn(1, warm=False).elapsed
        while seconds < LONG_CALL_SECONDS:
            loops = min(schedule_for(seconds, wanted).loops, _GROWTH * loops)
            # The least, since noise only adds.
            seconds = min(worker.turn(loops, warm=False).elapsed for _ in range(2)) / loops
            if 2 * loops * seconds > wanted:
                break
        call_seconds[worker.set] = seconds
    return schedules_for(call_seconds, wanted)


@spent_on("calibrating")
def calibrate(workers: Sequence[Worker]) -> dict[str, Schedule]:
    """Give each set the fewest untimed calls after which it runs as in a plain loop.

    A turn finds the caches as the other sets have left them. Timed cold, a case whose data fits
    them only alone would seem slower than it is, and a change in it smaller.
    """
    schedules = size_turns(workers)
    short = {name: each for name, each in schedules.items() if not each.is_long}
    if not short or any(worker.asynchronous for worker in workers):
        return schedules
    blocks = {name: [1] for name in schedules}
    for name, each in short.items():
        blocks[name] += [each.loops * times for times in (1, 1, 2, 4)]
    longest = max(each.call_seconds * sum(blocks[name]) for name, each in schedules.items())
    laps = min(_MOST_LAPS, max(_LEAST_LAPS, round(_PROFILE_SECONDS / longest)))
    turns = workers[0].take_turns(workers, blocks, laps)
    for schedule in set(short.values()):
        alike = [name for name in short if short[name] == schedule]
        excess = np.mean([_profile(turns[name]) for name in alike], axis=0)
        first = int(schedule.loops >= _MANY_LOOPS)
        warm = next((block for block in range(first, 3) if excess[block] <= _WARM), 3)
        calls = sum(blocks[alike[0]][:warm])
        # Long turns give a truer time than the first short ones did.
        seconds = max(float(np.median(turns[name].elapsed)) / sum(blocks[name]) for name in alike)
        # No turn is to be mostly untimed.
        loops = max(schedule_for(seconds, TURN_SECONDS).loops, calls)
        schedules |= dict.fromkeys(alike, Schedule(seconds, loops, calls, float(excess[warm])))
    return schedules


def _profile(turns: Turns) -> list[float]:
    blocks = range(len(turns.blocks))
    return [float(np.median(turns.per_call(block=each) / turns.per_call())) for each in blocks]
