"""What is read of a case, and how large a change in it must be to matter."""

from enum import StrEnum
from typing import NamedTuple

from abreast.system import formatting

_LEAST_THRESHOLD = 0.25


class Measure(StrEnum):
    TIME = "time"  # of a warm call, which has a table of its own
    FIRST_CALL = "first_call"
    PEAK_MEMORY = "peak_memory"
    RETAINED_MEMORY = "retained_memory"
    QUERIES = "queries"

    @property
    def label(self) -> str:
        return self.replace("_", " ")

    @property
    def floor(self) -> float:
        """The amount by which a change must pass the threshold."""
        return _FLOORS[self]

    def padding(self, of_time: float = 0) -> float:
        """Return what is added to both sides before they are compared.

        With it, a ratio is past the threshold where the change is that and the floor together.
        """
        return self.floor / threshold_of_measures(of_time)

    def is_past(self, smaller: float, larger: float, of_time: float) -> bool:
        """Say whether the second value is so much larger than the first that it matters."""
        least = smaller * (1 + threshold_of_measures(of_time))
        if self is Measure.QUERIES:
            return larger >= max(least, smaller + self.floor)
        return larger > least + self.floor

    def values(self, *values: float) -> str:
        """Word one value or two, as `6.10 MB → 82.0 MB`."""
        if self in (Measure.TIME, Measure.FIRST_CALL):
            return formatting.durations(*values)
        if self is Measure.QUERIES:
            return " → ".join(f"{round(each):,}" for each in values)
        sizes = " → ".join(formatting.size(round(each)) for each in values)
        return sizes + " a call" * (self is Measure.RETAINED_MEMORY)

    def change(self, ratio: float | None, low: float | None, high: float | None) -> str:
        """Word a ratio. There is none to or from nothing, and then the values say it all."""
        words = ("slower", "faster") if self is Measure.FIRST_CALL else ("more", "less")
        return formatting.change(ratio, low or None, high, words) if ratio else ""


WEIGHED = (Measure.PEAK_MEMORY, Measure.RETAINED_MEMORY, Measure.QUERIES)  # in calls of their own
# In seconds, bytes, bytes a call, and statements.
_FLOORS = {
    Measure.TIME: 0,
    Measure.FIRST_CALL: 0.002,
    Measure.PEAK_MEMORY: 4_000_000,
    Measure.RETAINED_MEMORY: 16,
    Measure.QUERIES: 5,
}


def threshold_of_measures(of_time: float) -> float:
    """Return the threshold of a case's other measures, from that of its time."""
    return max(_LEAST_THRESHOLD, of_time)


class Reading(NamedTuple):
    """One measure in one round."""

    baseline: float
    target: float
