"""Where a case stands: the verdicts so far, and the pure function that judges a record."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

from abreast.engine.record import Record
from abreast.engine.schedule import ENOUGH_PAIRS
from abreast.engine.task import Task
from abreast.model.enums import Verdict
from abreast.model.findings import Judgement, Round
from abreast.model.measures import Measure, threshold_of_measures
from abreast.stats import verdict
from abreast.stats.measures import judge_measure, sharers
from abreast.stats.verdict import MIN_ROUNDS

_UNKNOWN = Judgement(Verdict.INCONCLUSIVE, 0)


@dataclass(frozen=True)
class MeasureStanding:
    """One measure beside time, in one target."""

    measure: Measure
    threshold: float
    judgement: Judgement = _UNKNOWN
    can_be_read: bool = True

    @property
    def is_undecided(self) -> bool:
        return self.can_be_read and not self.judgement.verdict.is_decided

    @property
    def looks_worse(self) -> bool:
        return (self.judgement.ratio or 1) > 1 + self.threshold

    @property
    def wants_rounds(self) -> bool:
        """Whether this measure justifies another round. One that is only noisy does not."""
        found = self.judgement
        moved = abs((found.ratio or 1) - 1) > self.threshold
        could_be_much_worse = (found.high or 0) > (1 + self.threshold) ** 2
        return self.is_undecided and (found.rounds < MIN_ROUNDS or moved or could_be_much_worse)

    def rounds_needed(self, comparisons: float) -> int:
        return verdict.rounds_needed(self.judgement, self.threshold, sharers(comparisons))


@dataclass(frozen=True)
class TargetStanding:
    is_timed: bool
    measures: Sequence[MeasureStanding]
    time: Judgement = _UNKNOWN
    rounds: Sequence[Round] = ()  # those that its time was judged by
    stopped: str | None = None  # why it gets no more rounds, though it is undecided

    @property
    def needs_timing(self) -> bool:
        return self.is_timed and not self.time.verdict.is_decided

    @cached_property
    def wanting(self) -> list[MeasureStanding]:
        return [each for each in self.measures if each.wants_rounds]


@dataclass(frozen=True)
class Standing:
    targets: Mapping[str, TargetStanding]
    threshold: float  # of its time, and wider than its task's where that is below the case's floor
    suspects_slow_start: bool = False

    @classmethod
    def at_first(cls, task: Task) -> "Standing":
        def target(measures: Collection[Measure]) -> TargetStanding:
            others = (each for each in measures if each is not Measure.TIME)
            threshold = threshold_of_measures(task.threshold)
            standings = [MeasureStanding(each, threshold) for each in others]
            return TargetStanding(Measure.TIME in measures, standings)

        return cls({name: target(task.measures_in(name)) for name in task.targets}, task.threshold)

    @cached_property
    def undecided(self) -> list[str]:
        return [name for name, own in self.targets.items() if own.needs_timing or own.wanting]

    @cached_property
    def open(self) -> list[str]:
        """The targets that need more rounds."""
        return [name for name in self.undecided if not self.targets[name].stopped]

    @cached_property
    def timed(self) -> dict[str, TargetStanding]:
        """The open targets whose time is undecided."""
        return {name: own for name in self.open if (own := self.targets[name]).needs_timing}

    @cached_property
    def unsettled(self) -> list[tuple[str, Measure]]:
        """The open targets' measures that are undecided, and so are read in each round."""
        pairs = ((name, each) for name in self.open for each in self.targets[name].measures)
        return [(name, each.measure) for name, each in pairs if each.is_undecided]

    @cached_property
    def wanting(self) -> list[MeasureStanding]:
        return [each for name in self.open for each in self.targets[name].wanting]

    @cached_property
    def alarms_left(self) -> int:
        """How many targets' times could still raise a false alarm."""
        return sum(own.needs_timing for own in self.targets.values())

    @cached_property
    def rounds(self) -> int:
        """How many rounds count for the open target that has the fewest."""
        counts = [len(own.rounds) for own in self.timed.values()]
        return min(counts or [each.judgement.rounds for each in self.wanting], default=0)

    @cached_property
    def round_noise(self) -> float | None:
        """The sd of a log ratio between rounds, once there are enough to tell."""
        seen = ([each.typical for each in own.rounds] for own in self.timed.values())
        sds = (verdict.estimate(each).sd for each in seen if len(each) >= MIN_ROUNDS)
        return min(sds, default=None)

    def stopped(self, why: str) -> "Standing":
        """Give the open targets no more rounds."""
        ended = {name: replace(self.targets[name], stopped=why) for name in self.open}
        return replace(self, targets={**self.targets, **ended})

    def without(self, targets: Collection[str]) -> "Standing":
        """Forget targets that have failed."""
        return replace(
            self, targets={n: own for n, own in self.targets.items() if n not in targets}
        )


def is_start_unknown(record: Record, standing: Standing) -> bool:
    """Say whether a slow start must be looked for before the case can have a verdict."""
    is_possible = record.task.may_start_slowly or not record.task.stateless
    return is_possible and (standing.suspects_slow_start or record.sped_up) and not record.probes


def judge(record: Record, before: Standing, comparisons: float, in_run: float) -> Standing:
    """Judge what is open, as one of that many comparisons that could still raise a false alarm.

    The measures beside time count as one of all the comparisons `in_run`. Verdicts stay as given.
    """
    threshold, targets = _threshold(record, before.targets), dict(before.targets)
    for name in before.open:
        measures = [_judge_measure(record, name, each, in_run) for each in targets[name].measures]
        targets[name] = replace(targets[name], measures=measures)
    rounds = {name: record.counted(name) for name in before.timed}
    times = {name: _judge_time(record, own, threshold, comparisons) for name, own in rounds.items()}
    suspects = before.suspects_slow_start or any(
        found.verdict.is_change or _has_moved(rounds[name], threshold)
        for name, found in times.items()
    )
    standing = Standing({}, threshold, suspects)
    for name, found in times.items():
        if is_start_unknown(record, standing):
            found = replace(found, verdict=Verdict.INCONCLUSIVE)
        targets[name] = replace(targets[name], time=found, rounds=rounds[name])
    return replace(standing, targets=targets)


def _threshold(record: Record, targets: Collection[str]) -> float:
    if not (floor := record.task.case.floor):
        return record.task.threshold
    seconds = [each.baseline_seconds for name in targets for each in record.rounds[name]]
    for_floor = floor / median(seconds) if seconds else 0
    return max(record.task.threshold, math.floor(100 * for_floor) / 100)


def _judge_measure(
    record: Record, target: str, before: MeasureStanding, comparisons: float
) -> MeasureStanding:
    if not before.is_undecided:
        return before
    readings = record.readings.get((target, before.measure), [])
    if None in readings:
        return replace(before, can_be_read=False)
    known = list(filter(None, readings))
    found = judge_measure(before.measure, known, record.task.threshold, comparisons)
    return replace(before, judgement=found)


def _judge_time(
    record: Record, rounds: Sequence[Round], threshold: float, comparisons: float
) -> Judgement:
    stalls = [each.total - each.typical for each in rounds if each.pairs >= ENOUGH_PAIRS]
    usual_stall: float | None = median(stalls) if stalls else None
    if record.is_launched or (record.task.stateless and not stalls):
        usual_stall = 0
    typical, total = [each.typical for each in rounds], [each.total for each in rounds]
    return verdict.judge(typical, total, threshold, comparisons, usual_stall)


def _has_moved(rounds: Sequence[Round], threshold: float) -> bool:
    """Say whether the last two rounds have moved. One stall could carry their mean."""
    return [abs(math.expm1(each.typical)) > threshold for each in rounds[-2:]] == [True, True]
