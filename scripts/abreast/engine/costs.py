"""What rounds and visits cost, as last seen, and how a round's time is best spent."""

import math
from dataclasses import replace

from abreast.engine import slow_start
from abreast.engine.evidence import Evidence
from abreast.engine.schedule import ENOUGH_PAIRS, STRETCH_CALLS
from abreast.engine.task import Task
from abreast.engine.visit import Visit, VisitPlan
from abreast.model.findings import LEAST_SECONDS
from abreast.model.measures import WEIGHED, Measure
from abreast.stats.verdict import MIN_ROUNDS

_MOST_VISITS = 12  # of one case in one round
_USUAL_NOISE = 0.03  # of a visit, until the case has shown its own
# A round's noise is to be this part of the threshold, at which a few rounds decide.
_PRECISION = 0.4
_OF_A_ROUND = 0.5
# Past this many times what starting takes, another round is worth more than more visits.
_VISITS_TO_START = 3
_COSTLY_SETUP = 0.2  # seconds on one side, from which a process sets a case up only once


class Costs:
    def __init__(self, start_seconds: float) -> None:
        self.start_seconds = start_seconds  # of a round's workers
        self._setup_seconds: dict[Task, float] = {}
        self._lap_seconds: dict[Task, float] = {}
        self._weighing_seconds: dict[Task, float] = {}
        self._stretch_laps: dict[Task, int] = {}

    def learn_from(self, task: Task, visit: Visit) -> None:
        # The least, since a process's first set-up may also import things.
        self._setup_seconds[task] = min(
            visit.setup_seconds, self._setup_seconds.get(task, math.inf)
        )
        if visit.turns:
            self._lap_seconds[task] = sum(float(t.elapsed.mean()) for t in visit.turns.values())
        if any(Measure.PEAK_MEMORY in each for each in visit.values.values()):
            self._weighing_seconds[task] = visit.weighing_seconds
        if visit.stretch_laps:
            self._stretch_laps[task] = visit.stretch_laps

    def of_visit(self, case: Evidence, plan: VisitPlan) -> float:
        sets = 1 + len(case.open)
        waiting = plan.wait * sets * slow_start.WAIT_SECONDS
        if case.task not in self._setup_seconds:
            calls = (each.call_seconds for each in case.task.schedules.values() if not each.is_long)
            return max(case.task.seconds, plan.stretch * STRETCH_CALLS * sum(calls)) + waiting
        weighs = any(each in plan.measures for each in WEIGHED)
        fixed = self._setup_seconds[case.task]
        fixed += self._weighing_seconds.get(case.task, 0) if weighs else 0
        if Measure.TIME not in plan.measures:
            return fixed
        pairs = min(
            (plan.schedules[name].pairs for name in case.open if plan.schedules),
            default=ENOUGH_PAIRS,
        )
        laps = max(plan.pairs(pairs), plan.stretch * self._stretch_laps.get(case.task, 0))
        return fixed + laps * self._lap_seconds[case.task] + waiting

    def plan_visit(self, case: Evidence, cases: int, *, first_in_process: bool) -> VisitPlan:
        """Plan a visit in a round of that many cases. After a costly set-up it is longer."""
        plan = case.plan_visit(first_in_process=first_in_process)
        if not (self._is_costly(case) and case.is_looped):
            return plan
        setting_up = self._setup_seconds[case.task]
        usual = replace(plan, least_pairs=0, wait=False, stretch=False, measures=[Measure.TIME])
        turning = self.of_visit(case, usual) - setting_up
        affordable = (setting_up + self.start_seconds / cases) / max(turning, LEAST_SECONDS)
        return replace(plan, length=max(1, min(affordable, self._wanted(case))))

    def visits(self, case: Evidence, cases: int) -> int:
        """Choose how often a round of that many cases sets this one up: noisy ones more often."""
        # Each visit would wait for a slow start, which the next probes may yet disprove.
        is_unproven = case.slow_start.found and case.slow_start.needs_probe
        if self._is_costly(case) or not case.is_looped or is_unproven:
            return 1
        seconds = _VISITS_TO_START * self.start_seconds / cases
        affordable = round(seconds / max(self._of_next_visit(case, cases), LEAST_SECONDS))
        return max(1, min(self._wanted(case), affordable))

    def _wanted(self, case: Evidence) -> int:
        noise = _USUAL_NOISE if case.visit_noise is None else case.visit_noise
        # More visits cannot undo a process's own luck, which is most of a noisy round.
        goal = max(_PRECISION * case.threshold, _OF_A_ROUND * (case.round_noise or 0))
        wanted = math.ceil((noise / goal) ** 2)
        # If it is still open after the rounds that it would need, the noise is more than it seemed.
        return min(_MOST_VISITS, wanted * (2 if case.rounds > MIN_ROUNDS else 1))

    def _is_costly(self, case: Evidence) -> bool:
        seconds = self._setup_seconds.get(case.task, 0) / (1 + len(case.open))
        return seconds >= _COSTLY_SETUP and not case.task.stateless

    def _of_next_visit(self, case: Evidence, cases: int) -> float:
        return self.of_visit(case, self.plan_visit(case, cases, first_in_process=False))

    def of_round(self, case: Evidence, cases: int) -> tuple[float, float]:
        """Estimate the time of the case's visits in a usual round, and that of its next visit."""
        plan = self.plan_visit(case, cases, first_in_process=False)
        opening = self.plan_visit(case, cases, first_in_process=True)
        first = self.of_visit(case, replace(opening, wait=plan.wait))
        usual = first + self.of_visit(case, plan) * (self.visits(case, cases) - 1)
        return usual, self.of_visit(case, opening)
