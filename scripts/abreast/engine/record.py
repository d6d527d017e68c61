"""The record of one case: all that its visits and rounds have shown. It is only ever added to."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from abreast.engine import slow_start
from abreast.engine.calibration import Schedules
from abreast.engine.schedule import STRETCH_CALLS
from abreast.engine.task import Task
from abreast.engine.turns import Turns, log_ratios
from abreast.engine.visit import Visit
from abreast.model.enums import Clock
from abreast.model.findings import Round, log_ratio
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure, Reading
from abreast.stats.verdict import MIN_ROUNDS, typical


@dataclass(frozen=True)
class Entry:
    """What one round has added to a case's record, or all that an earlier run had found of it."""

    key: CaseKey
    number: int  # of the round, or of the earlier run's last one
    clock: Clock
    rounds: Mapping[str, Sequence[Round]]  # by target
    # By target and measure. None stands for a round in which it could not be read.
    readings: Mapping[tuple[str, Measure], Sequence[Reading | None]] = field(default_factory=dict)
    visits: Sequence[Visit] = ()
    is_earlier: bool = False
    starts_slowly: bool | None = None  # as an earlier run has found, if it looked


@dataclass(frozen=True)
class Costs:
    """What the parts of a visit have taken, in seconds for all sets together."""

    setup: float  # the least, since a process's first set-up may also import things
    lap: float = 0
    weighing: float = 0
    stretch_laps: int = 0  # of a visit that went on for the sake of a stretch

    def after(self, visit: Visit) -> "Costs":
        has_weighed = any(Measure.PEAK_MEMORY in each for each in visit.values.values())
        return Costs(
            min(self.setup, visit.setup_seconds),
            sum(float(turns.elapsed.mean()) for turns in visit.turns.values()) or self.lap,
            visit.weighing_seconds if has_weighed else self.weighing,
            visit.stretch_laps or self.stretch_laps,
        )


class Record:
    """A visit is added as soon as it has ended, and its round after the case's last visit in it."""

    def __init__(self, task: Task, baseline: str) -> None:
        self.task, self.baseline, self.clock = task, baseline, task.clock
        self.entries: list[Entry] = []  # those of this run that have timed something
        self.rounds: dict[str, list[Round]] = {name: [] for name in task.targets}
        self.readings: dict[tuple[str, Measure], list[Reading | None]] = {}
        self.earlier_rounds = 0
        self.costs: Costs | None = None
        self.schedules: Schedules = {}  # empty until a visit has calibrated them
        self.probes: list[bool] = []  # whether each look for a slow start found one
        self.sped_up = False  # in the course of its first round, which hints at a slow start
        self.growth: dict[str, float] = {}  # by set, as the probes saw it
        self.throttled_visits = 0  # in a row
        # By target: the squared differences between the log ratios of a round's successive visits.
        self._steps: dict[str, list[float]] = {}

    @property
    def starts_slowly(self) -> bool:
        """Whether most probes found a slow start. One may have met a change in the machine."""
        return 2 * sum(self.probes) > len(self.probes)

    @property
    def setup_seconds(self) -> float:
        """What setting the case up takes, for all sets together."""
        return self.costs.setup if self.costs else self.task.setup_seconds

    @property
    def is_launched(self) -> bool:
        """Whether a visit has shown that each call is a fresh process."""
        return any(each.launched for each in self.schedules.values())

    def counted(self, target: str) -> list[Round]:
        """List a target's rounds, without those that were timed during a slow start."""
        is_slow = self.starts_slowly
        return [each for each in self.rounds[target] if each.waited or not is_slow]

    def visit_noise(self, targets: Collection[str]) -> float | None:
        """Return the sd of a log ratio between one round's visits, once there were two in one."""
        steps = (self._steps[name] for name in targets if name in self._steps)
        return max((math.sqrt(fmean(each) / 2) for each in steps), default=None)

    def add_visit(self, visit: Visit, previous: Visit | None) -> None:
        """Add a visit, which follows `previous` in the same processes.

        One on a throttled card tells only what a visit costs.
        """
        self.costs = (self.costs or Costs(math.inf)).after(visit)
        self.throttled_visits = self.throttled_visits + 1 if visit.throttled else 0
        if visit.throttled:
            return
        is_calibrated = visit.schedules != self.task.schedules
        self.schedules = visit.schedules if is_calibrated else {}
        self.growth |= visit.growth
        if previous:
            self._add_steps(previous.turns, visit.turns)
        if visit.started_slowly is not None:
            self.probes.append(visit.started_slowly)
            if self.probes == [True] and self.entries:
                self.schedules = {}  # it was calibrated while it was slow
        elif visit.turns and is_calibrated and not self.entries:
            self.sped_up |= slow_start.drifts(visit.turns.values())

    def _add_steps(self, *visits: Mapping[str, Turns]) -> None:
        for name in (name for name in self.rounds if all(name in turns for turns in visits)):
            one, other = (typical(log_ratios(each[self.baseline], each[name])) for each in visits)
            self._steps.setdefault(name, []).append((one - other) ** 2)

    def add(self, entry: Entry) -> None:
        self.clock = entry.clock
        for name, rounds in entry.rounds.items():
            self.rounds[name] += rounds
        for key, readings in entry.readings.items():
            self.readings.setdefault(key, []).extend(readings)
        if entry.is_earlier:
            counts = map(len, (entry.rounds or entry.readings).values())
            self.earlier_rounds = min(counts, default=0)
            self.probes = [] if entry.starts_slowly is None else [entry.starts_slowly] * MIN_ROUNDS
        elif entry.rounds:
            self.entries.append(entry)

    def replay(self, entry: Entry) -> None:
        """Add an entry with its visits, as when a run is resumed or continued."""
        for previous, visit in zip([None, *entry.visits], entry.visits, strict=False):
            self.add_visit(visit, previous)
        self.add(entry)

    def entry_for(
        self,
        number: int,
        visits: Sequence[Visit],
        timed: Collection[str],
        measures: Collection[tuple[str, Measure]],
    ) -> Entry:
        """Sum up the visits of one group of fresh processes, for the targets that still need it."""
        values, readings = visits[0].values, dict[tuple[str, Measure], list[Reading | None]]()
        for name, measure in (key for key in measures if key[0] in values):
            before, after = (values[side].get(measure) for side in (self.baseline, name))
            is_read = before is not None and after is not None
            readings[name, measure] = [Reading(before or 0, after or 0) if is_read else None]
        names = [name for name in timed if all(name in each.turns for each in visits)]
        sets = (self.baseline, *names) if names else ()
        turns = {name: [each.turns[name] for each in visits] for name in sets}
        has_clock = all(self.clock in own[0].spent for own in turns.values())
        clock, waited = self.clock if has_clock else Clock.WALL, all(v.waited for v in visits)
        rounds = {
            name: [_round(number, turns, self.baseline, name, clock, waited)] for name in names
        }
        return Entry(self.task.key, number, clock, rounds, readings, visits)


def _round(
    number: int,
    turns: Mapping[str, Sequence[Turns]],
    baseline: str,
    target: str,
    clock: Clock,
    waited: bool,
) -> Round:
    """Return a target's two log ratios, from each set's turns in each visit."""
    visits = range(len(turns[baseline]))
    # A short visit ends before a periodic stall, and would only thin it out.
    long = [n for n in visits if min(own[n].calls for own in turns.values()) >= STRETCH_CALLS]
    before, after = (
        float(np.concatenate([turns[name][n].overall(clock) for n in long or visits]).mean())
        for name in (baseline, target)
    )
    ratios = [log_ratios(turns[baseline][n], turns[target][n], clock) for n in visits]
    return Round(
        number=number,
        typical=typical(np.concatenate(ratios)),
        total=log_ratio(before, after),
        baseline_seconds=float(
            np.median(np.concatenate([each.per_call(clock) for each in turns[baseline]]))
        ),
        baseline_total=before,
        pairs=sum(map(len, turns[baseline])),
        waited=waited,
    )
