"""One case in one round: its workers set it up, and take turns."""

import random
from collections.abc import Sequence

from abreast.engine.contest import Contest
from abreast.engine.warm_up import WAIT_SECONDS, started_slowly, warm_up
from abreast.engine.worker import Worker
from abreast.model.findings import Turn, Turns, elapsed


def take_turns(
    workers: Sequence[Worker], contest: Contest, baseline: str, dice: random.Random, *, again: bool
) -> tuple[Turns, float]:
    """The timed turns, and the seconds that the case's next visit will be spared.

    `again` if these processes have run the case before, and so may have got over a slow start.
    """
    for worker in workers:
        worker.setup(contest.case)
    warming = None
    if contest.waits:
        warming, calibrated = warm_up(workers, WAIT_SECONDS)
        contest.schedules = contest.schedules or calibrated

    def turn_of(worker: Worker) -> Turn:
        schedule = contest.schedules[worker.set]
        return worker.turn(schedule.loops, warm=schedule.warm)

    for worker in workers:
        if not warming and contest.schedules[worker.set].warm:
            turn_of(worker)  # for allocators and the interpreter to settle

    turns: Turns = {worker.set: [] for worker in workers}
    # ABBA, so that a steady drift costs each side the same. Each is B as often as the other,
    # because a turn that follows its own side's finds more in the caches.
    firsts = [block % len(workers) for block in range(contest.pairs // 2)]
    dice.shuffle(firsts)
    for first in firsts:
        order = [*workers[first:], *workers[:first]]
        for worker in (*order, *reversed(order)):
            turns[worker.set].append(turn_of(worker))
    for worker in workers:
        worker.teardown()

    if warming and not again:
        contest.saw_start(slow=started_slowly(warming, turns, baseline, contest.threshold))
    if not warming or contest.waits:
        return turns, 0
    return turns, elapsed(warming)
