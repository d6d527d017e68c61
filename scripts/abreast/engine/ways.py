"""The ways in which a case's sets are timed against each other."""

from collections.abc import Sequence
from enum import Enum, auto

from abreast.engine.calibration import Schedules, take_turns
from abreast.engine.overlap import overlapped_turns
from abreast.engine.turns import Turns
from abreast.engine.worker import Worker
from abreast.system.stopwatch import spent_on


class Way(Enum):
    """A case that fails in one way, and not alone, goes on in a later one.

    In each of them a turn is a block of calls or one launch, as the case's schedule says.
    """

    AT_ONCE = auto()  # on one core, for as long as the calls are long and only compute
    IN_TURNS = auto()
    # One set after the other, where two cannot be alive at once. The machine's changes then no
    # longer cancel in a round, but they only widen the interval, since the order is drawn anew.
    APART = auto()

    def shifts(self, sets: Sequence[str]) -> list[Sequence[str]]:
        """Group a round's sets into those whose workers are alive at the same time."""
        return [[name] for name in sets] if self is Way.APART else [sets]

    @spent_on("timing")
    def time(
        self, workers: Sequence[Worker], schedules: Schedules, pairs: int, settling: int = 0
    ) -> dict[str, Turns]:
        """Return that many turns of each worker. The `settling` ones before them are left out."""
        if self is Way.AT_ONCE and (at_once := overlapped_turns(workers, schedules, pairs)):
            return at_once
        taken = take_turns(workers, schedules, settling + pairs)
        return {name: turns.after(settling) for name, turns in taken.items()}
