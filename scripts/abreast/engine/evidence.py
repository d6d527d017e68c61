"""One case in a job: its record and its standing, and the rows that they give in the end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from abreast.engine import slow_start
from abreast.engine.drift import drift_of
from abreast.engine.record import Record
from abreast.engine.standing import Standing
from abreast.engine.task import Task
from abreast.engine.turns import Turns
from abreast.engine.ways import Way
from abreast.model.findings import Comparison, FirstCall, Judgement, Measured, Sample
from abreast.stats.verdict import MIN_ROUNDS

# Timed calls that are still this much slower than in a plain loop get a note.
_COLD = 1.15


@dataclass(eq=False)
class Evidence:
    record: Record
    standing: Standing
    way: Way = Way.IN_TURNS
    clash: str | None = None  # the error for which its sets run one after the other

    @classmethod
    def of(cls, task: Task, baseline: str) -> "Evidence":
        way = Way.AT_ONCE if task.may_overlap else Way.IN_TURNS
        return cls(Record(task, baseline), Standing.at_first(task), way)

    @property
    def task(self) -> Task:
        return self.record.task

    @property
    def sets(self) -> list[str]:
        """The sets that its next visit needs."""
        return [self.record.baseline, *self.standing.open]

    def judgement(self, target: str) -> Judgement:
        return self.standing.targets[target].time

    def comparisons(self) -> Iterator[Comparison]:
        record, task = self.record, self.task
        for name, own in self.standing.targets.items():
            by_total = own.time.by_total
            times = [r.baseline_total if by_total else r.baseline_seconds for r in own.rounds]
            notes = (own.needs_timing and own.stopped, own.time.note, *self._notes())
            yield Comparison(
                target=name,
                case=task.key.case,
                threads=task.key.threads,
                clock=record.clock,
                baseline_seconds=median(times) if times else None,
                judgement=replace(own.time, note="; ".join(n for n in notes if n) or None),
                rounds=tuple(own.rounds),
                starts_slowly=record.starts_slowly if record.probes else None,
                first_calls={each: self._first_calls(each) for each in (record.baseline, name)},
                drift=self._drift_note(name),
                measures=tuple(self._measured(name)),
                threshold=self.standing.threshold if task.case.floor else None,
                cores=task.case.cores,
            )

    def samples(self) -> Iterator[Sample]:
        """Yield the turns of the rounds that count."""
        key, targets = self.task.key, self.standing.targets
        counted = {name: {each.number for each in own.rounds} for name, own in targets.items()}
        counted = {self.record.baseline: set[int]().union(*counted.values()), **counted}
        for entry in sorted(self.record.entries, key=lambda entry: entry.number):
            for name in (name for name, numbers in counted.items() if entry.number in numbers):
                turns = (turn for visit in entry.visits for turn in visit.turns[name].one_by_one())
                for pair, turn in enumerate(turns):
                    yield Sample(name, key.case, key.threads, entry.number, pair, turn)

    def _notes(self) -> Iterator[str]:
        record = self.record
        if record.starts_slowly and len(record.probes) >= MIN_ROUNDS - 1:
            yield f"slow at first, so each round waited {slow_start.WAIT_SECONDS} s before timing"
        if self.clash:
            yield f"the sets ran one after the other, since side by side {self.clash}"
        if (cold := max((each.cold for each in record.schedules.values()), default=1)) > _COLD:
            yield f"the sets share the caches, so calls took {cold - 1:.0%} longer than alone"

    def _measured(self, target: str) -> Iterator[Measured]:
        own = self.standing.targets[target]
        for each in own.measures:
            readings = tuple(filter(None, self.record.readings.get((target, each.measure), ())))
            note = None if each.judgement.verdict.is_decided else own.stopped
            if each.can_be_read or readings:
                yield Measured(each.measure, readings, replace(each.judgement, note=note))

    def _first_calls(self, name: str) -> list[FirstCall]:
        firsts = (entry.visits[0].first_calls for entry in self.record.entries)
        return [each[name] for each in firsts if name in each]

    def _turns_of(self, name: str) -> Sequence[Turns]:
        entries = (e for e in self.record.entries if name in (self.record.baseline, *e.rounds))
        return [visit.turns[name] for entry in entries for visit in entry.visits]

    def _drift_note(self, target: str) -> str | None:
        drifts = {
            name: drift
            for name in (self.record.baseline, target)
            if (drift := self.record.growth.get(name) or drift_of(self._turns_of(name)))
        }
        said = " and ".join(f"{drift:.1f}× as long in {name}" for name, drift in drifts.items())
        return f"its time drifts from call to call: late ones take {said}" if drifts else None
