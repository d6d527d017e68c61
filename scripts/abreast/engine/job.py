"""Keeps the records of a job's cases, has them judged, and asks which get another round."""

from collections.abc import Sequence
from dataclasses import replace

from abreast.engine.evidence import Evidence
from abreast.engine.planning import Plan, forecast, plan
from abreast.engine.settings import EngineSettings, Progress
from abreast.engine.standing import judge
from abreast.engine.stopping import Allowance, NextRound, alarm_sharers, default_seconds, next_round
from abreast.engine.task import Task
from abreast.engine.visit import Visit
from abreast.engine.ways import Way

# A throttled card gets this pause for each visit in a row that it has spoilt, up to that many.
_COOLING_SECONDS, _MOST_THROTTLED = 0.25, 8


class Job:
    """It starts no worker, and only one thread may use it at a time."""

    def __init__(self, tasks: Sequence[Task], settings: EngineSettings) -> None:
        self.cases = [Evidence.of(task, settings.baseline) for task in tasks]
        self.lanes, self.start_seconds = settings.lanes, settings.start_seconds
        self.last_round = self.rounds_done = self._rounds_told = 0
        self._settings = settings
        self._here = self._undecided = sum(len(task.targets) for task in tasks)
        self._in_run = max(settings.comparisons, self._here, 1)
        budget = default_seconds(self._here) if settings.budget is None else settings.budget
        self._deadline = settings.clock() + budget
        self._benchmarks: dict[tuple[str, str], list[Evidence]] = {}
        for case in self.cases:
            case.way = Way.APART if settings.one_at_a_time else case.way
            self._benchmarks.setdefault(_benchmark(case), []).append(case)
        # A slow start belongs to a benchmark's code, so one of its cases stands for the others.
        for cases in self._benchmarks.values():
            if suspects := [each for each in cases if each.task.may_start_slowly]:
                _suspect_slow_start(settings.rng.choice(suspects))
        self._replay()
        settings.on_start(self._ask_stopping_rule().seconds)

    def _replay(self) -> None:
        cases = {case.task.key: case for case in self.cases}
        for entry in self._settings.past:
            self.last_round = max(self.last_round, entry.number)
            cases[entry.key].record.replay(entry)
            self._judge(cases[entry.key])

    def next_round(self) -> dict[Evidence, bool]:
        """Return the cases to visit, each with whether that is done even if the time runs out."""
        self._undecided = sum(case.standing.alarms_left for case in self.cases)
        for case in (chosen := self._ask_stopping_rule()).hopeless:
            why = f"it was given up after {case.standing.rounds} rounds, as unlikely to settle soon"
            case.standing = case.standing.stopped(why)
        decided = sum(not case.standing.undecided for case in self.cases)
        while self._rounds_told < self.rounds_done:
            self._rounds_told += 1
            progress = Progress(self._rounds_told, decided, len(self.cases), chosen.seconds)
            self._settings.on_round(progress)
        return chosen.visits

    def plan(self, case: Evidence, cases: int) -> Plan:
        """Plan a case's part in a round of that many cases."""
        return plan(case.record, case.standing, case.way, self.start_seconds / cases)

    def has_time_for(self, seconds: float) -> bool:
        return self._settings.clock() + seconds < self._deadline

    def add_visit(self, case: Evidence, visit: Visit, previous: Visit | None) -> None:
        """Record a visit. After one on a throttled card, let that cool."""
        case.record.add_visit(visit, previous)
        if (spoilt := case.record.throttled_visits) >= _MOST_THROTTLED:
            why = f"the card was throttled in {_MOST_THROTTLED} visits in a row"
            case.standing = case.standing.stopped(why)
        elif spoilt:
            self._settings.sleep(_COOLING_SECONDS * spoilt)

    def add_round(self, case: Evidence, number: int, visits: Sequence[Visit]) -> None:
        entry = case.record.entry_for(number, visits, case.standing.timed, case.standing.unsettled)
        self._settings.on_entry(entry)
        case.record.add(entry)
        self._judge(case)

    def end(self) -> None:
        """Give the cases that are still open the reason why."""
        for case in self.cases:
            rounds = case.standing.rounds
            fate = f"ran out after round {rounds}" if rounds else "had no room for a round"
            case.standing = case.standing.stopped(f"the budget {fate}")

    def _judge(self, case: Evidence) -> None:
        before = case.standing
        case.standing = judge(case.record, before, self._comparisons(case), self._in_run)
        if case.record.starts_slowly and case.standing.rounds >= 2:
            for sibling in self._benchmarks.pop(_benchmark(case), ()):
                _suspect_slow_start(sibling)
        for target in before.timed:
            if (found := case.judgement(target)).verdict.is_change:
                self._settings.on_change(case.task, target, found)

    def _comparisons(self, case: Evidence) -> float:
        """Return the number among which the case now shares the chance of a false alarm."""
        scatter = (case.standing.round_noise or 0) / case.standing.threshold
        return alarm_sharers(self._in_run, max(1, self._undecided) / self._here, scatter)

    def _ask_stopping_rule(self) -> NextRound[Evidence]:
        """Ask about the open cases, in an order that is drawn anew."""
        cases, forecasts = [case for case in self.cases if case.standing.open], {}
        self._settings.rng.shuffle(cases)
        for case in cases:
            planned = self.plan(case, len(cases))
            costs = planned.round_seconds, planned.opening_seconds
            forecasts[case] = forecast(case.record, case.standing, self._comparisons(case), *costs)
        left = Allowance(
            seconds=self._deadline - self._settings.clock(),
            is_given=self._settings.budget is not None,
            comparisons=self._in_run,
            start_seconds=self.start_seconds,
            lanes=len(self.lanes),
        )
        return next_round(forecasts, left)


def _benchmark(case: Evidence) -> tuple[str, str]:
    return case.task.key.suite, case.task.case.benchmark


def _suspect_slow_start(case: Evidence) -> None:
    case.standing = replace(case.standing, suspects_slow_start=True)
