"""Looks again at the tests that moved in the survey, to tell a slowdown from noise."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from abreast.model.survey import Ending
from abreast.suites.launched import IMPORT_FLOOR
from abreast.survey.candidates import LAUNCH_FLOOR, LONG, Candidate
from abreast.survey.sides import Sides, Surveyed
from abreast.system.stopwatch import spent_on
from abreast.worker.formats import ways

_BY_COUNTS, _BY_TIME, _OF_FIXTURES = 40, 10, 10  # the candidates that are always looked at
_LOOKED_AT_AGAIN, _IN_FRESH_WORKERS = 24, 3
_MOST_LOOKS, _FRESH_LOOKS = 6, 3
_CASES_A_TEST = 3  # of one that has parameters, in each of those groups
_MORE_CALLS = 1.02
_NOTICEABLE = 0.002  # seconds, which a first run's noise seldom adds
_FOR_LONG_TESTS = 20  # seconds, after which no more of them get a look
_REACH_BONUS = 1.2  # by which a test that runs the change counts as having moved more


@spent_on("looking again")
def look_again(
    tests: Sequence[Surveyed], moved: float, seconds: float, *, may_be_indirect: bool
) -> list[Candidate]:
    """Return a candidate for each test's body, and one for each set-up that may have grown.

    `moved` is the ratio that is worth a closer look, and `seconds` the time for tests that show
    no clear sign. If the change `may_be_indirect`, any test could be touched by it.
    """
    bodies = [
        Candidate(t, is_launched=t.runs_apart, is_aside=not (may_be_indirect or _is_touched(t)))
        for t in tests
    ]
    ended = [each for each in bodies if each.test.target.status is not Ending.STOPPED]
    with_fixtures = (replace(each, fixtures=ways.FIXTURES) for each in ended)
    set_ups = worst(filter(_has_dearer_fixtures, with_fixtures), _extra_seconds, _OF_FIXTURES)
    sure = [*_with_clear_signs(ended, moved), *set_ups]
    others = _by_suspicion(ended)
    long = [each for each in dict.fromkeys(sure) if each.run_seconds >= LONG]
    short = [each for each in sure if each not in long]
    look_at([*short, *_fitting(others, seconds)], set(short), time.monotonic() + 2 * seconds)
    deadline = time.monotonic() + _FOR_LONG_TESTS
    for each in worst(long, _ratio, len(long)):  # one by one, so that the worst gets its look
        if not each.least and time.monotonic() < deadline:
            look_at([each])
    looked = [each for each in (*ended, *set_ups) if each.least and each.run_seconds < LONG]
    _confirm(looked, moved)
    wider = [
        Candidate(each.test, ways.ALL_FIXTURES)
        for each in set_ups
        if not each.is_aside and _has_lost_its_growth(each, moved, _NOTICEABLE)
    ]
    for each in wider[:_IN_FRESH_WORKERS]:  # last, since it ends the session's fixtures
        look_at([each])
        _confirm([each] * (each.run_seconds < LONG), moved)
        each.test.sides.restart()
    stopped = [each for each in bodies if each.test.target.status is Ending.STOPPED]
    for each in (*stopped, *_to_launch([*ended, *set_ups, *wider], moved)):
        for look in range(_FRESH_LOOKS):
            if not look or (each.ratio > moved and each.run_seconds < LONG):
                each.look_in_fresh_workers()
    return [*bodies, *set_ups, *wider]


def _is_touched(test: Surveyed) -> bool:
    """Say whether a test runs the change, or makes more calls in its body or its fixtures."""
    parts = ((test.baseline.body, test.target.body), (test.baseline.whole, test.target.whole))
    has_grown = any(new.calls > _MORE_CALLS * old.calls for old, new in parts)
    return bool(test.reach) or has_grown or test.target.status is Ending.STOPPED


def _confirm(candidates: Sequence[Candidate], moved: float) -> None:
    """Look at the worst for as long as they seem slower. Noise only adds, so their least holds."""
    for look in range(_MOST_LOOKS):
        # Counts that have grown say the same as more looks would.
        due = (c for c in candidates if c.ratio > moved and (not look or c.call_ratio <= moved))
        look_at(worst(due, _ratio, _LOOKED_AT_AGAIN // (1 + look // 2)))


def look_at(
    candidates: Iterable[Candidate],
    sure: set[Candidate] | None = None,
    deadline: float = 0,
    *,
    counted: bool = False,
) -> None:
    """Look at them module by module. After the deadline, only those that are `sure` get a look."""
    by_sides = defaultdict[Sides, list[Candidate]](list)
    for each in dict.fromkeys(candidates):
        by_sides[each.test.sides].append(each)
    for sides, own in by_sides.items():
        sides.load({each.test.module for each in own})
        for each in sorted(own, key=lambda each: each.test.case.benchmark):
            is_due = sure is None or each in sure or time.monotonic() < deadline
            if is_due and not each.is_launched:
                each.look(counted=counted)


def worst(
    candidates: Iterable[Candidate],
    size: Callable[[Candidate], float],
    most: int,
    each: int = _CASES_A_TEST,
) -> list[Candidate]:
    """List the `most` largest, with no more than `each` cases of one test."""
    taken = Counter[str]()

    def has_room(candidate: Candidate) -> bool:
        taken[candidate.test.case.benchmark] += 1
        return taken[candidate.test.case.benchmark] <= each

    return list(islice(filter(has_room, sorted(candidates, key=size, reverse=True)), most))


def _with_clear_signs(candidates: Sequence[Candidate], moved: float) -> list[Candidate]:
    short = [each for each in candidates if each.run_seconds < LONG]
    more_calls = [c for c in short if c.call_ratio > _MORE_CALLS]
    more_calls += (c for c in candidates if c.call_ratio > moved or c.has_more_queries)
    fewer_calls = (c for c in short if c.call_ratio * moved < 1)
    longer = [c for c in candidates if c.ratio > moved and _extra_seconds(c) > _NOTICEABLE]
    return [
        *worst(set(more_calls), lambda each: each.call_ratio, _BY_COUNTS),
        *worst(fewer_calls, lambda each: -each.call_ratio, _CASES_A_TEST),
        *worst(longer, _ratio, _BY_TIME),
        *worst(longer, _extra_seconds, _BY_TIME),
    ]


def _by_suspicion(candidates: Sequence[Candidate]) -> list[Candidate]:
    """List the worst tenth by time, and all that the change may touch, the worst first."""
    ranked = sorted(candidates, key=lambda c: -c.ratio * _REACH_BONUS ** bool(c.test.reach))
    tenth = max(_LOOKED_AT_AGAIN, len(ranked) // 10)
    return [each for place, each in enumerate(ranked) if place <= tenth or not each.is_aside]


def _fitting(candidates: Iterable[Candidate], seconds: float) -> Iterator[Candidate]:
    """Yield those that fit into that time. No one of them may take more than a tenth of it."""
    left = seconds
    for each in candidates:
        if each.look_seconds < min(left, seconds / 10):
            left -= each.look_seconds
            yield each


def _has_dearer_fixtures(candidate: Candidate) -> bool:
    before, after = (
        (seen.whole.calls - seen.body.calls, seen.whole.seconds - seen.body.seconds)
        for seen in (candidate.test.baseline, candidate.test.target)
    )
    has_more_calls = after[0] > _MORE_CALLS * before[0] and candidate.call_ratio > _MORE_CALLS
    in_body = Candidate(candidate.test).has_more_queries
    is_longer = after[1] > 1.25 * before[1] + LAUNCH_FLOOR / 2
    return has_more_calls or is_longer or (candidate.has_more_queries and not in_body)


def _has_lost_its_growth(candidate: Candidate, moved: float, least: float) -> bool:
    """Say whether it grew by that many seconds in the survey, and no longer does when repeated."""
    before, after = (each.seconds for each in candidate.first)
    has_grown = after > moved**2 * before and after - before > least
    is_shorter = candidate.seconds[1] < after / 2
    return has_grown and bool(candidate.least) and is_shorter and candidate.ratio <= moved


def _to_launch(candidates: Sequence[Candidate], moved: float) -> list[Candidate]:
    """List those that moved and cannot be repeated, or whose growth a cache hides after that."""
    once = (c for c in candidates if c.is_launched and c.ratio > moved)
    cached = (
        each
        for each in candidates
        if not each.fixtures and _has_lost_its_growth(each, moved, IMPORT_FLOOR)
        if each.test.reach or each.call_ratio > moved
    )
    cached_ones = worst(cached, _extra_in_survey, _IN_FRESH_WORKERS, 1)
    for each in cached_ones:
        each.floor = IMPORT_FLOOR  # since a first run often imports something
    once = (each for each in once if _extra_seconds(each) > LAUNCH_FLOOR / 2)
    return [*worst(once, _ratio, _IN_FRESH_WORKERS, 1), *cached_ones]


def _ratio(candidate: Candidate) -> float:
    return candidate.ratio


def _extra_seconds(candidate: Candidate) -> float:
    return candidate.seconds[1] - candidate.seconds[0]


def _extra_in_survey(candidate: Candidate) -> float:
    return candidate.first[1].seconds - candidate.first[0].seconds
