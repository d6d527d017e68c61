"""Pure functions that plan a case's next visit from its record, and say what that will cost."""

import math
from dataclasses import dataclass, replace

from abreast.engine import slow_start
from abreast.engine.record import Record
from abreast.engine.schedule import ENOUGH_PAIRS, STRETCH_CALLS
from abreast.engine.standing import Standing, is_start_unknown
from abreast.engine.stopping import Forecast
from abreast.engine.visit import VisitPlan, WarmUp
from abreast.engine.ways import Way
from abreast.model.doubts import is_unbounded
from abreast.model.findings import LEAST_SECONDS
from abreast.model.measures import WEIGHED, Measure
from abreast.stats.verdict import MIN_ROUNDS, rounds_needed, standard_error

_USUAL_THRESHOLD = 0.03  # for which a schedule's pairs are meant
_SCREENED = 0.1  # the least threshold at which a few pairs a round can bound a case
_SCREENED_LAUNCHES = 0.3  # of a usual visit's
_MOST_VISITS = 12  # of one case in one round
_USUAL_NOISE = 0.03  # of a visit, until the case has shown its own
# A round's noise is to be this part of the threshold, at which a few rounds decide.
_PRECISION = 0.4
_OF_A_ROUND = 0.5
# Past this many times what starting takes, another round is worth more than more visits.
_VISITS_TO_START = 3
_COSTLY_SETUP = 0.2  # seconds on one side, from which a process sets a case up only once


@dataclass(frozen=True)
class Plan:
    opening: VisitPlan  # a process's first visit to the case
    further: VisitPlan
    visits: int  # in one round
    opening_seconds: float
    further_seconds: float
    round_seconds: float  # of all visits in a usual round, which has no probe


def plan(record: Record, standing: Standing, way: Way, start_seconds: float) -> Plan:
    """Plan a case's part in a round. `start_seconds` is its share of starting the workers."""
    opening, further = (_visit(record, standing, way, is_opening=each) for each in (True, False))
    is_looped = bool(standing.timed) and not record.is_launched
    wanted = _visits_wanted(record, standing) if is_looped else 1
    is_costly = is_looped and _is_costly(record, standing)
    is_close = is_looped and _is_close(standing)
    if is_costly:
        # One long visit takes the place of several.
        turns = VisitPlan(further.schedules, length=further.length, screens=further.screens)
        turning = _seconds(record, standing, turns) - record.setup_seconds
        affordable = (record.setup_seconds + start_seconds) / max(turning, LEAST_SECONDS)
        length, wanted = max(1, min(affordable, _MOST_VISITS if is_close else wanted)), 1
        opening, further = replace(opening, length=length), replace(further, length=length)
    opening_seconds, seconds = (_seconds(record, standing, each) for each in (opening, further))
    # Each visit would wait for a slow start, which the next probes may yet disprove.
    is_unproven = record.starts_slowly and opening.warm_up is WarmUp.PROBE
    in_a_start = start_seconds / max(seconds, LEAST_SECONDS)
    if is_close and not is_costly:
        wanted = max(wanted, min(_MOST_VISITS, round(in_a_start)))
    affordable = round(_VISITS_TO_START * in_a_start)
    visits = 1 if is_unproven or way is Way.APART else max(1, min(wanted, affordable))
    usual = _seconds(record, standing, replace(opening, warm_up=further.warm_up))
    return Plan(opening, further, visits, opening_seconds, seconds, usual + (visits - 1) * seconds)


def _visit(record: Record, standing: Standing, way: Way, *, is_opening: bool) -> VisitPlan:
    task, threshold = record.task, standing.threshold
    # Only a process's first visit has its first call, and memory is read once in it.
    measures = {measure for _, measure in standing.unsettled if is_opening}
    if not standing.timed:
        return VisitPlan(record.schedules, way, measures)
    measures.add(Measure.TIME)
    moves = [abs((own.time.ratio or 1) - 1) for own in standing.timed.values()]
    # Screening ends as soon as the case has moved.
    is_early = standing.rounds < MIN_ROUNDS * (1 + task.stateless) and not record.starts_slowly
    screens = threshold >= _SCREENED and max(moves) < threshold / 2 and is_early
    # A set that runs apart has the caches to itself, and finds its own schedule.
    calibrated, rough = ({}, {}) if way is Way.APART else (record.schedules, task.schedules)
    if record.is_launched:
        return VisitPlan(calibrated, way, measures, length=_SCREENED_LAUNCHES if screens else 1)
    screens &= bool(task.schedules)
    # Long calls get few pairs, until a round could end in `same`.
    could_be_same = min(moves) <= threshold and standing.rounds >= MIN_ROUNDS - 1
    return VisitPlan(
        schedules=calibrated or (rough if screens else {}),
        way=way,
        measures=measures,
        warm_up=_warm_up(record, standing, is_opening=is_opening),
        length=min(1, _USUAL_THRESHOLD / threshold),
        least_pairs=ENOUGH_PAIRS * (could_be_same and not (screens and task.stateless)),
        stretch=is_opening and not task.stateless,
        screens=screens,
    )


def _warm_up(record: Record, standing: Standing, *, is_opening: bool) -> WarmUp:
    """Only an opening visit probes, since a process that has run the case may be over its start."""
    is_unconfirmed = record.starts_slowly and len(record.probes) < MIN_ROUNDS
    if is_opening and (is_unconfirmed or is_start_unknown(record, standing)):
        return WarmUp.PROBE
    return WarmUp.WAIT if record.starts_slowly else WarmUp.NONE


def _visits_wanted(record: Record, standing: Standing) -> int:
    """Choose how many usual visits a round should have: more for a noisy case."""
    # Until two visits in one round have told them apart, all of a round's noise may be a visit's.
    noise = record.visit_noise(standing.timed) or max(_USUAL_NOISE, standing.round_noise or 0)
    # More visits cannot undo a process's own luck, which is most of a noisy round.
    goal = max(_PRECISION * standing.threshold, _OF_A_ROUND * (standing.round_noise or 0))
    wanted = math.ceil((noise / goal) ** 2)
    # If it is still open after the rounds that it would need, the noise is more than it seemed.
    return min(_MOST_VISITS, wanted * (2 if standing.rounds > MIN_ROUNDS else 1))


def _is_close(standing: Standing) -> bool:
    """Say whether an interval still holds the threshold after the rounds that most cases need.

    The last rounds serve few such cases, whose visits then cost little beside starting the workers.
    """
    edges, times = (1 - standing.threshold, 1 + standing.threshold), standing.timed.values()
    holds = ((own.time.low or 0) < edge < (own.time.high or 0) for own in times for edge in edges)
    return standing.rounds >= MIN_ROUNDS and any(holds)


def _is_costly(record: Record, standing: Standing) -> bool:
    seconds = record.setup_seconds / (1 + len(standing.open))
    return seconds >= _COSTLY_SETUP and not record.task.stateless


def _seconds(record: Record, standing: Standing, visit: VisitPlan) -> float:
    """Estimate a visit's time, from the earlier ones or else from the case's time alone."""
    task, costs, waits = record.task, record.costs, visit.warm_up is not WarmUp.NONE
    waiting = waits * (1 + len(standing.open)) * slow_start.WAIT_SECONDS
    if not costs:
        calls = (each.call_seconds for each in task.schedules.values() if not each.is_long)
        longer = max(0, visit.length - 1) * (task.seconds - task.setup_seconds)
        return max(task.seconds + longer, visit.stretch * STRETCH_CALLS * sum(calls)) + waiting
    fixed = costs.setup + costs.weighing * any(each in visit.measures for each in WEIGHED)
    if Measure.TIME not in visit.measures:
        return fixed
    usual = (visit.schedules[name].pairs for name in standing.open if visit.schedules)
    pairs = visit.pairs(min(usual, default=ENOUGH_PAIRS))
    return fixed + max(pairs, visit.stretch * costs.stretch_laps) * costs.lap + waiting


def forecast(
    record: Record, standing: Standing, comparisons: float, seconds: float, visit_seconds: float
) -> Forecast:
    """Sum the open targets up for the stopping rule."""
    times, threshold = [own.time for own in standing.timed.values()], standing.threshold
    needed = [rounds_needed(each, threshold, comparisons) for each in times]
    needed += [each.rounds_needed(comparisons) for each in standing.wanting]
    looks_worse = any(each.looks_worse for each in standing.wanting)
    return Forecast(
        unbounded=any(is_unbounded(t.verdict, t.ratio, t.high, threshold) for t in times),
        looks_slower=looks_worse or any((each.ratio or 1) > 1 + threshold for each in times),
        rough=any(standard_error(each) > threshold for each in times),
        rounds=standing.rounds,
        earlier=min(record.earlier_rounds, standing.rounds),
        needed=min(needed),
        seconds=seconds,
        visit_seconds=visit_seconds,
    )
