"""All that the rounds have shown of one case, and what that adds up to."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median

import numpy as np

from abreast.engine import slow_start
from abreast.engine.calibration import Schedules
from abreast.engine.drift import drift_of
from abreast.engine.readings import Readings
from abreast.engine.schedule import ENOUGH_PAIRS, STRETCH_CALLS
from abreast.engine.stopping import Prospect
from abreast.engine.task import Task
from abreast.engine.turns import Turns, log_ratios
from abreast.engine.visit import Visit, VisitPlan
from abreast.model.doubts import is_unbounded
from abreast.model.enums import Clock, Verdict
from abreast.model.findings import (
    Comparison,
    FirstCall,
    Judgement,
    Measured,
    Round,
    Sample,
    log_ratio,
)
from abreast.model.measures import Measure
from abreast.stats.verdict import (
    MIN_ROUNDS,
    estimate,
    judge,
    rounds_needed,
    standard_error,
    typical,
)

# Timed calls that are still this much slower than in a plain loop get a note.
_COLD = 1.15
_USUAL_THRESHOLD = 0.03  # for which a schedule's pairs are meant
_SCREENED = 0.1  # the least threshold at which a few pairs a round can bound a case


@dataclass
class _Target:
    is_timed: bool
    others: list[Readings]  # the measures beside time
    rounds: list[Round] = field(default_factory=list)
    judgement: Judgement = field(default_factory=lambda: Judgement(Verdict.INCONCLUSIVE, 0))
    judged: list[Round] = field(default_factory=list)  # the rounds behind that
    # The squared differences between the log ratios of one round's successive visits.
    steps: list[float] = field(default_factory=list)
    stopped: str | None = None  # why it gets no more rounds, though it is undecided

    @property
    def needs_timing(self) -> bool:
        return self.is_timed and not self.judgement.verdict.is_decided

    @property
    def wanting(self) -> list[Readings]:
        return [each for each in self.others if each.wants_rounds]


def _target_of(task: Task, name: str) -> _Target:
    measures = task.measures_in(name)
    others = (each for each in measures if each is not Measure.TIME)
    readings = [Readings(m, task.threshold, task.readings.get((name, m), ())) for m in others]
    return _Target(Measure.TIME in measures, readings)


class Evidence:
    def __init__(self, task: Task, baseline: str) -> None:
        self.task, self._baseline = task, baseline
        self.schedules: Schedules = {}
        self.slow_start = slow_start.SlowStart(task.may_start_slowly or not task.stateless)
        self.clash: str | None = None  # the error for which its sets run one after the other
        self.may_overlap = task.may_overlap
        self.throttled_visits = 0  # in a row
        self._clock = task.clock
        self._targets = {name: _target_of(task, name) for name in task.targets}
        self._visits: dict[int, dict[str, list[Turns]]] = {}  # by round and set
        self._first_calls: dict[str, list[FirstCall]] = {}  # by set, of each process
        self._growth: dict[str, float] = {}
        for name, earlier in task.earlier.items():
            self._targets[name].rounds += earlier.rounds
            if earlier.starts_slowly is not None:
                self.slow_start.probes = [earlier.starts_slowly] * MIN_ROUNDS
        counts = [len(each.rounds) for each in task.earlier.values()]
        self._earlier_rounds = min(counts or map(len, task.readings.values()), default=0)

    @property
    def open(self) -> list[str]:
        """The targets that need more rounds."""
        return [name for name in self.undecided if not self._targets[name].stopped]

    @property
    def undecided(self) -> list[str]:
        return [name for name, own in self._targets.items() if own.needs_timing or own.wanting]

    @property
    def alarms_left(self) -> int:
        """How many targets' times could still raise a false alarm."""
        return sum(own.needs_timing for own in self._targets.values())

    @property
    def timed(self) -> list[str]:
        """The open targets whose time is undecided."""
        targets = self._targets.items()
        return [name for name, own in targets if own.needs_timing and not own.stopped]

    @property
    def is_looped(self) -> bool:
        """Whether its next visit times calls in a worker that stays, as far as that is known."""
        return bool(self.timed) and not self._is_launched

    @property
    def _is_launched(self) -> bool:
        return any(each.launched for each in self.schedules.values())

    @property
    def rounds(self) -> int:
        """How many count for the open target that has the fewest."""
        counts = [len(self._counted(name)) for name in self.timed]
        return min(counts or [each.judgement.rounds for each in self._wanting], default=0)

    @property
    def _wanting(self) -> list[Readings]:
        return [each for name in self.open for each in self._targets[name].wanting]

    @property
    def threshold(self) -> float:
        """That of its time, which is wider than its task's where that is below the case's floor."""
        rounds = (each for target in self._targets.values() for each in target.rounds)
        seconds = [each.baseline_seconds for each in rounds] if self.task.case.floor else []
        for_floor = self.task.case.floor / median(seconds) if seconds else 0
        return max(self.task.threshold, math.floor(100 * for_floor) / 100)

    @property
    def visit_noise(self) -> float | None:
        """The sd of a log ratio between visits in one round, once there has been such a pair."""
        seen = (self._targets[name].steps for name in self.timed)
        return max((math.sqrt(fmean(each) / 2) for each in seen if each), default=None)

    @property
    def round_noise(self) -> float | None:
        """The sd of a log ratio between rounds, once there are enough to tell."""
        seen = ([each.typical for each in self._counted(name)] for name in self.timed)
        return min((estimate(each).sd for each in seen if len(each) >= MIN_ROUNDS), default=None)

    def judgement(self, target: str) -> Judgement:
        return self._targets[target].judgement

    def _counted(self, target: str) -> list[Round]:
        return [
            each
            for each in self._targets[target].rounds
            if each.waited or not self.slow_start.found
        ]

    def plan_visit(self, *, first_in_process: bool) -> VisitPlan:
        # Only a process's first visit has its first call, and memory is read once in it.
        others = (each for name in self.open for each in self._targets[name].others)
        measures = {each.measure for each in others if each.is_undecided and first_in_process}
        measures |= {Measure.TIME} if self.timed else set()
        if not self.is_looped:
            return VisitPlan(self.schedules, measures=measures, overlaps=self.may_overlap)
        ratios = [self.judgement(name).ratio or 1 for name in self.timed]
        changed = [abs(ratio - 1) > self.threshold for ratio in ratios]
        # A process that has run the case before may be over its slow start.
        probe = first_in_process and self.slow_start.needs_probe
        # Long calls get few pairs, until a round could end in `same`.
        could_be_same = not all(changed) and self.rounds >= MIN_ROUNDS - 1
        # Screening takes the loops that were found alone, and ends as soon as the case has moved.
        threshold, is_stateless = self.threshold, self.task.stateless
        is_calm = all(abs(ratio - 1) < threshold / 2 for ratio in ratios)
        is_early = self.rounds < MIN_ROUNDS * (1 + is_stateless) and not self.slow_start.found
        screens = threshold >= _SCREENED and is_calm and is_early and bool(self.task.schedules)
        return VisitPlan(
            self.schedules or (self.task.schedules if screens else {}),
            ENOUGH_PAIRS * (could_be_same and not (screens and is_stateless)),
            probe or self.slow_start.found,
            probe,
            stretch=first_in_process and not is_stateless,
            measures=measures,
            screens=screens,
            overlaps=self.may_overlap,
            length=min(1, _USUAL_THRESHOLD / threshold),
        )

    def learn_from(self, visit: Visit, previous: Visit | None) -> None:
        """Take what later visits need to know from one, and the one before in its processes."""
        is_calibrated = visit.schedules is not self.task.schedules
        self.schedules = visit.schedules if is_calibrated else {}
        self._growth |= visit.growth
        for name in visit.turns.keys() & self._targets.keys():
            if previous and name in previous.turns:
                one, other = (
                    typical(log_ratios(each.turns[self._baseline], each.turns[name]))
                    for each in (previous, visit)
                )
                self._targets[name].steps.append((one - other) ** 2)
        if visit.started_slowly is not None:
            self.slow_start.probes.append(visit.started_slowly)
            if self.slow_start.probes == [True] and self._visits:
                self.schedules = {}  # it was calibrated while it was slow
        elif visit.turns and is_calibrated and not self._visits:
            self.slow_start.suspected |= slow_start.drifts(visit.turns.values())

    def add_round(self, number: int, visits: Sequence[Visit]) -> None:
        """Add the visits that one group of fresh processes has made."""
        names = [name for name in self.timed if all(name in each.turns for each in visits)]
        values = visits[0].values
        for name in (name for name in self.open if name in values):
            for own in (each for each in self._targets[name].others if each.is_undecided):
                own.add(*(values[side].get(own.measure) for side in (self._baseline, name)))
        if not names:
            return
        turns = {name: [each.turns[name] for each in visits] for name in (self._baseline, *names)}
        if any(self._clock not in own[0].spent for own in turns.values()):
            self._clock = Clock.WALL
        clock, baseline = self._clock, turns[self._baseline]
        seconds = float(np.median(np.concatenate([each.per_call(clock) for each in baseline])))
        # A short visit ends before a periodic stall, and would only thin it out.
        long = [v for v in visits if min(v.turns[n].calls for n in turns) >= STRETCH_CALLS]
        totals = {
            n: float(np.concatenate([v.turns[n].overall(clock) for v in long or visits]).mean())
            for n in turns
        }
        for name in names:
            pairs = zip(baseline, turns[name], strict=True)
            ratios = np.concatenate([log_ratios(*pair, clock) for pair in pairs])
            total = log_ratio(totals[self._baseline], totals[name])
            facts = (
                seconds,
                totals[self._baseline],
                sum(map(len, baseline)),
                all(v.waited for v in visits),
            )
            self.add(name, Round(number, typical(ratios), total, *facts))
        self._visits[number] = turns
        for name, first in visits[0].first_calls.items():
            self._first_calls.setdefault(name, []).append(first)

    def add(self, target: str, found: Round) -> None:
        self._targets[target].rounds.append(found)

    def judge(self, comparisons: float, in_run: float) -> None:
        """Judge the open targets, as one of that many that could still raise a false alarm.

        The measures beside time count as one of all the comparisons `in_run`.
        """
        for own in (each for name in self.open for each in self._targets[name].others):
            if own.is_undecided:
                own.judge(in_run)
        for name in self.timed:
            rounds = self._counted(name)
            stalls = [each.total - each.typical for each in rounds if each.pairs >= ENOUGH_PAIRS]
            found = judge(
                [each.typical for each in rounds],
                [each.total for each in rounds],
                self.threshold,
                comparisons,
                median(stalls) if stalls and not self._is_launched else self._unseen_stalls,
            )
            # Two rounds that have moved, and not their mean, which one stall can carry.
            moved = [abs(math.expm1(each.typical)) > self.threshold for each in rounds]
            self.slow_start.suspected |= moved[-2:] == [True, True] or found.verdict.is_change
            if self.slow_start.is_unknown:
                found = replace(found, verdict=Verdict.INCONCLUSIVE)
            self._targets[name].judgement, self._targets[name].judged = found, rounds

    @property
    def _unseen_stalls(self) -> float | None:
        """What stands for the stalls where no round is long enough: None if there may be any."""
        return 0 if self._is_launched or self.task.stateless else None

    def prospect(self, comparisons: float, seconds: float, visit_seconds: float) -> Prospect:
        """Sum the open targets up for the stopping rule."""
        found, threshold = list(map(self.judgement, self.timed)), self.threshold
        needed = [rounds_needed(each, threshold, comparisons) for each in found]
        needed += [each.rounds_needed(comparisons) for each in self._wanting]
        looks_worse = any(each.looks_worse for each in self._wanting)
        return Prospect(
            unbounded=any(
                is_unbounded(each.verdict, each.ratio, each.high, threshold) for each in found
            ),
            looks_slower=looks_worse or any((each.ratio or 1) > 1 + threshold for each in found),
            rough=any(standard_error(each) > threshold for each in found),
            rounds=self.rounds,
            earlier=min(self._earlier_rounds, self.rounds),
            needed=min(needed),
            seconds=seconds,
            visit_seconds=visit_seconds,
        )

    def stop(self, why: str) -> None:
        """Give the open targets no more rounds."""
        for own in map(self._targets.__getitem__, self.open):
            own.stopped = why
            if own.needs_timing:
                notes = filter(None, (why, own.judgement.note))
                own.judgement = replace(own.judgement, note="; ".join(notes))

    def withdraw(self, targets: Iterable[str]) -> None:
        """Forget targets that have failed."""
        for name in list(targets):
            del self._targets[name]

    def comparisons(self) -> Iterator[Comparison]:
        key, cold = self.task.key, max((each.cold for each in self.schedules.values()), default=1)
        for name, own in self._targets.items():
            rounds, found = own.judged, own.judgement
            times = [
                each.baseline_total if found.by_total else each.baseline_seconds for each in rounds
            ]
            notes = (
                found.note,
                self.slow_start.note,
                self.clash and f"the sets ran one after the other, since side by side {self.clash}",
                cold > _COLD
                and f"the sets share the caches, so calls took {cold - 1:.0%} longer than alone",
            )
            found = replace(found, note="; ".join(note for note in notes if note) or None)
            seconds, slow = (
                median(times) if times else None,
                self.slow_start.found if self.slow_start.probes else None,
            )
            yield Comparison(
                name,
                key.case,
                key.threads,
                self._clock,
                seconds,
                found,
                tuple(rounds),
                slow,
                {n: self._first_calls.get(n, []) for n in (self._baseline, name)},
                self._drift_note(name),
                tuple(_with_note(m, own.stopped) for o in own.others if (m := o.measured())),
                self.threshold if self.task.case.floor else None,
                self.task.case.cores,
            )

    def _turns_of(self, name: str) -> list[Turns]:
        return [turns for each in self._visits.values() for turns in each.get(name, ())]

    def _drift_note(self, target: str) -> str | None:
        drifts = {
            name: drift
            for name in (self._baseline, target)
            if (drift := self._growth.get(name) or drift_of(self._turns_of(name)))
        }
        said = " and ".join(f"{drift:.1f}× as long in {name}" for name, drift in drifts.items())
        return f"its time drifts from call to call: late ones take {said}" if drifts else None

    def samples(self) -> Iterator[Sample]:
        """Yield the turns of the rounds that count."""
        key = self.task.key
        counted = {
            name: {each.number for each in own.judged} for name, own in self._targets.items()
        }
        counted[self._baseline] = set().union(*counted.values())
        for number, turns in sorted(self._visits.items()):
            for name in (name for name in turns if number in counted.get(name, ())):
                for pair, turn in enumerate(t for each in turns[name] for t in each.one_by_one()):
                    yield Sample(name, key.case, key.threads, number, pair, turn)


def _with_note(measured: Measured, why: str | None) -> Measured:
    note = None if measured.judgement.verdict.is_decided else why
    return replace(measured, judgement=replace(measured.judgement, note=note))
