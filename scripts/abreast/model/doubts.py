"""The reasons not to take a case's verdict, or its lack of one, for a pass."""

import math
from enum import StrEnum

from abreast.model.enums import Verdict

# A pass promises that no case is slower by more than this, or by its threshold if that is larger.
MUCH_SLOWER = 0.25
# No number of rounds settles a case that lies right at that limit, so its ratio decides once its
# interval ends within this many times that ratio.
_CLOSELY = 1.06


class Doubt(StrEnum):
    # These fail every gate, and stand in the comparison's column `doubt`.
    LOST = "lost"
    LAZY = "lazy"
    CORES = "cores"
    UNBOUNDED = "unbounded"
    # These are shown beside the answer.
    NOT_REPRODUCED = "not reproduced"
    OUTPUTS = "outputs"
    CACHED = "cached"
    DRIFT = "drift"
    ALLOCATIONS = "allocations"
    CHILDREN = "children"

    @property
    def sentence(self) -> str:
        """What is in doubt, to follow a number of cases."""
        return _WORDS[self][0]

    @property
    def remedy(self) -> str:
        return _WORDS[self][1]


FAILS_THE_GATE = (Doubt.LOST, Doubt.LAZY, Doubt.CORES, Doubt.UNBOUNDED)
_WORDS = {
    Doubt.LOST: (
        "ran in the baseline but not in the target",
        "mend what the target skips or lacks, or give --accept",
    ),
    Doubt.LAZY: (
        "returned work that nobody ran",
        "use that result in the benchmark, as with list(), or give --accept",
    ),
    Doubt.CORES: (
        "lost parallelism, with too few cores to time it",
        "run it where more cores are free, or give --accept",
    ),
    Doubt.UNBOUNDED: (
        "got too few rounds to rule out a large slowdown",
        "time it for longer, with `abreast continue` or a --budget",
    ),
    Doubt.NOT_REPRODUCED: (
        "showed no slowdown when `bisect` tried again",
        "repeat the run with `abreast rerun`",
    ),
    Doubt.OUTPUTS: ("gave other outputs in the target", "check that both sets do the same work"),
    Doubt.CACHED: (
        "skipped work after the first call",
        "clear the cache, or restore the input, in `before`",
    ),
    Doubt.DRIFT: ("drifted in time from call to call", "restore the input in `before`"),
    Doubt.ALLOCATIONS: ("changed in allocations", "check that this is meant"),
    Doubt.CHILDREN: ("ran child processes on one core", "give them cores with --threads auto"),
}


def highest_pass(threshold: float) -> float:
    """Return the ratio below which an interval must end for its case to pass."""
    return 1 + max(MUCH_SLOWER, threshold)


def is_unbounded(
    verdict: Verdict, ratio: float | None, high: float | None, threshold: float
) -> bool:
    """Say whether a case was timed, is not known to be slower, and yet could be much slower."""
    told = verdict in (Verdict.SLOWER, Verdict.SKIPPED, Verdict.FAILED)
    is_close = ratio and high and high < _CLOSELY * ratio
    return not told and ((ratio if is_close else high) or math.inf) > highest_pass(threshold)
