"""Picks the cases to time: the tests that moved most, and the best test of each changed part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from time import monotonic

from abreast.survey.candidates import LONG, Candidate
from abreast.survey.change import Change
from abreast.survey.looking import look_at, worst
from abreast.system.stopwatch import spent_on
from abreast.worker.formats import ways

MOST_PARTS = 40  # of a change, that get their best test timed although it has not moved
# The most cases of each kind.
_SLOWER, _WITH_QUERIES, _FASTER, _LESS_PARALLEL, _INSIDE = 6, 3, 2, 2, 12
_VETTED, _VETTED_IN_ALL = 3, 60  # the tests that are compared for one part, and for all
# A function with less of a test than this could take twice the time and not move it by a quarter.
_LARGE_SHARE, _LEAST_SHARE = 0.55, 0.005
_ENOUGH_SECONDS = 3e-6  # in a function, for twice its time to be well above the floor
_DEAR, _DEAR_SECONDS = 3, 0.01  # the most of the slower ones that take that long, or are launched
_BESIDE_A_PLAIN_ONE = 4  # the most of them in all, if one is plainly slower
_VETTING_SECONDS = 30  # after which no more long tests are looked at for a part's sake
_QUICK_SECONDS, _NEARLY = 0.03, 0.7


@dataclass
class Picked:
    moved: list[Candidate] = field(default_factory=list)  # those that look slower
    others: list[Candidate] = field(default_factory=list)
    inside: dict[str, Candidate] = field(default_factory=dict)  # by the function that is timed
    passed_over: int = 0  # the parts whose best test was only surveyed


@spent_on("picking tests")
def pick(
    candidates: Sequence[Candidate],
    change: Change,
    moved: float,
    is_accepted: Callable[[Candidate], bool],
) -> Picked:
    """`moved` is the ratio from which a test is timed for its own sake."""
    reaching = _by_part(candidates, change)
    parts = sorted(reaching, key=lambda key: -_growth(key, reaching[key]))
    parts, picked = parts[:MOST_PARTS], Picked(passed_over=len(parts[MOST_PARTS:]))
    most = max(1, min(_VETTED, _VETTED_IN_ALL // max(1, len(parts))))
    likely = {key: _likeliest(key, reaching[key], most) for key in parts}
    firsts = (own[0] for own in likely.values() if own and not own[0].least)
    vetted = [*firsts, *(each for own in likely.values() for each in own if _is_cheap(each))]
    look_at(vetted, set(filter(_is_cheap, vetted)), monotonic() + _VETTING_SECONDS, counted=True)
    # Apart, so that slowdowns which meet no gate cannot take the places of those that would.
    for accepted in (False, True):
        picked.moved += _slower([c for c in candidates if is_accepted(c) == accepted], moved)
    quicker = (each for each in candidates if _is_cheap(each) and _is_quicker(each, moved))
    faster = worst(quicker, lambda each: -each.ratio, _FASTER, 1)
    less_parallel = _less_parallel([c for c in candidates if not c.fixtures])
    uncounted = (c for c in (*picked.moved, *faster, *less_parallel) if _is_cheap(c) and not c.warm)
    look_at(uncounted, counted=True)
    picked.moved = [each for each in picked.moved if _still_moves(each, moved)]
    picked.others = [each for each in faster if _is_quicker(each, moved)]
    # A pool that stays starts no helper in a later call, on either side.
    picked.others += (c for c in less_parallel if not 0 < c.work[0].helpers <= c.work[1].helpers)
    for key in parts:
        usable = [each for each in likely[key] if each.least and not each.is_launched]
        _serve(key, usable, picked, change)
    return picked


def _is_quicker(candidate: Candidate, moved: float) -> bool:
    return bool(candidate.least) and candidate.ratio * moved**2 < 1 and candidate.call_ratio < 1


def _less_parallel(candidates: Sequence[Candidate]) -> list[Candidate]:
    """List tests that start fewer threads or processes, whose cost a look on one core hides."""
    fewer = (c for c in candidates if c.first[1].helpers < c.first[0].helpers and not c.is_aside)
    found = worst(fewer, lambda c: c.first[0].cpu_seconds * _brevity(c), _LESS_PARALLEL, 1)
    look_at(each for each in found if not each.least)
    return found


def _slower(candidates: Sequence[Candidate], moved: float) -> list[Candidate]:
    # A long test's first time says enough, if there was no time to look at it again.
    is_sure = (c for c in candidates if c.least or (c.run_seconds >= LONG and c.ratio > moved**3))
    longer = [each for each in is_sure if each.ratio > moved]
    # A body that has moved shows all that it and its fixtures would.
    bodies = {each.test for each in longer if not each.fixtures}
    longer = [each for each in longer if not (each.fixtures and each.test in bodies)]
    with_queries = (each for each in candidates if each.has_more_queries and not each.is_launched)
    found = worst(longer, lambda each: each.ratio * _brevity(each) ** 0.1, _SLOWER, 1)
    dear = [c for c in found if c.is_launched or c.run_seconds > _DEAR_SECONDS][_DEAR:]
    # Where a quick test is plainly slower, long or doubtful ones would add only time.
    quick = (c.ratio for c in found if c.run_seconds < _QUICK_SECONDS and _is_plain(c, moved))
    if best := max(quick, default=0):
        dear += (c for c in found if c.run_seconds > 3 * _QUICK_SECONDS and c.ratio < 2 * best)
        found = [each for each in found if each.ratio > moved**3][:_BESIDE_A_PLAIN_ONE]
    found = [each for each in found if each not in dear]
    found += worst(
        with_queries, lambda c: c.work[1].queries / (c.work[0].queries + 1), _WITH_QUERIES, 1
    )
    return list(dict.fromkeys(found))


def _is_plain(candidate: Candidate, moved: float) -> bool:
    """Say whether both its time and its calls have grown, and its time by well over the gate's."""
    is_alike = not (candidate.is_launched or candidate.test.is_longer)
    return is_alike and candidate.ratio > moved**3 and candidate.call_ratio > moved


def _still_moves(candidate: Candidate, moved: float) -> bool:
    if candidate.is_launched and not candidate.least:  # it has failed only after many runs
        candidate.look_in_fresh_workers()
    return candidate.ratio > moved or candidate.has_more_queries


def _is_cheap(candidate: Candidate) -> bool:
    return candidate.run_seconds < LONG and not candidate.is_launched


def _by_part(candidates: Sequence[Candidate], change: Change) -> dict[str, list[Candidate]]:
    """List the tests that run each part which both sides have, in their bodies if any does."""
    in_bodies, in_fixtures = (defaultdict[str, list[Candidate]](list) for _ in range(2))
    parts = set(change.parts) - change.new
    for each in (each for each in candidates if not each.fixtures):
        for key in each.test.target.whole.shares.keys() & parts:
            if key in each.test.target.body.shares:
                in_bodies[key].append(each)
            else:
                in_fixtures[key].append(
                    Candidate(each.test, ways.FIXTURES, is_launched=each.is_launched)
                )
    return {**in_fixtures, **in_bodies}


def _growth(key: str, candidates: Sequence[Candidate]) -> float:
    """Return by how much the time in this part grew in the survey, over all its tests."""
    before, after = (
        sum(each.first[side].seconds_in(key) for each in candidates) for side in (0, 1)
    )
    return after / before if before else 1


def _likeliest(key: str, candidates: Sequence[Candidate], most: int) -> list[Candidate]:
    """List the tests with the largest share in a part, and the quick one with most time in it."""
    usable = [each for each in candidates if not each.is_launched]
    quick = (each for each in usable if each.run_seconds < _QUICK_SECONDS)
    return [
        *worst(usable, lambda each: _share(key, each) * _brevity(each), most, 1),
        *worst(quick, lambda each: _seconds_in(key, each), int(most > 1), 1),
    ]


def _serve(key: str, vetted: Sequence[Candidate], picked: Picked, change: Change) -> None:
    """Take a part's best test, unless one is taken that serves it nearly as well."""

    def worth(candidate: Candidate) -> float:
        length = min(1, _seconds_in(key, candidate) / _ENOUGH_SECONDS)
        return _share(key, candidate) * _brevity(candidate) * length

    best = max(vetted, key=worth, default=None)
    if not best or (key in change.functions and _share(key, best) < _LEAST_SHARE):
        return
    near = (c for c in (*picked.moved, *picked.others) if worth(c) >= _NEARLY * worth(best))
    if not any(near) and _is_cheap(best):
        picked.others.append(best)
    is_shown = _share(key, best) >= _LARGE_SHARE and _seconds_in(key, best) >= _ENOUGH_SECONDS
    is_due = key in change.functions and not (is_shown and _is_cheap(best))
    inside = max(_alone_in(key, vetted, change), key=worth, default=None)
    if inside and inside.run_seconds < 2 * LONG and is_due and len(picked.inside) < _INSIDE:
        picked.inside[key] = inside


def _alone_in(key: str, vetted: Sequence[Candidate], change: Change) -> Iterator[Candidate]:
    """Yield the tests in which a function can be timed by itself.

    In the baseline they run no other changed function, since work may have moved between those.
    """
    for each in vetted:
        is_alone = each.work[0].shares.keys() & set(change.functions) == {key}
        if (
            is_alone
            and not each.test.is_longer
            and _LEAST_SHARE <= _share(key, each) < _LARGE_SHARE
        ):
            yield each


def _share(key: str, candidate: Candidate) -> float:
    return candidate.work[1].shares.get(key, 0)


def _seconds_in(key: str, candidate: Candidate) -> float:
    return _share(key, candidate) * candidate.seconds[1]


def _brevity(candidate: Candidate) -> float:
    """Return less than 1 for a long test, which takes more time to the same verdict."""
    return float((_QUICK_SECONDS / max(candidate.run_seconds, _QUICK_SECONDS)) ** 0.3)
