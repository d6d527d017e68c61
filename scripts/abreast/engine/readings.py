"""What the rounds have shown of one measure beside time, in one target."""

from collections.abc import Sequence

from abreast.model.findings import Measured
from abreast.model.measures import Measure, Reading, threshold_of_measures
from abreast.stats.measures import judge_measure, sharers
from abreast.stats.verdict import MIN_ROUNDS, rounds_needed


class Readings:
    def __init__(self, measure: Measure, of_time: float, earlier: Sequence[Reading]) -> None:
        """`of_time` is the threshold of the case's time."""
        self.measure, self._of_time, self._readings = measure, of_time, list(earlier)
        self._threshold = threshold_of_measures(of_time)
        self.can_be_read = True
        self.judgement = judge_measure(measure, (), of_time, 1)

    @property
    def is_undecided(self) -> bool:
        return self.can_be_read and not self.judgement.verdict.is_decided

    @property
    def looks_worse(self) -> bool:
        return (self.judgement.ratio or 1) > 1 + self._threshold

    @property
    def wants_rounds(self) -> bool:
        """Whether it alone is worth more rounds. One that is only noisy is not."""
        found = self.judgement
        moved = abs((found.ratio or 1) - 1) > self._threshold
        could_be_much_worse = (found.high or 0) > (1 + self._threshold) ** 2
        return self.is_undecided and (found.rounds < MIN_ROUNDS or moved or could_be_much_worse)

    def add(self, baseline: float | None, target: float | None) -> None:
        if baseline is None or target is None:
            self.can_be_read = False
        else:
            self._readings.append(Reading(baseline, target))

    def judge(self, comparisons: float) -> None:
        self.judgement = judge_measure(self.measure, self._readings, self._of_time, comparisons)

    def rounds_needed(self, comparisons: float) -> int:
        return rounds_needed(self.judgement, self._threshold, sharers(comparisons))

    def measured(self) -> Measured | None:
        found = Measured(self.measure, tuple(self._readings), self.judgement)
        return found if self.can_be_read or self._readings else None
