"""Tries many ways to grow one call in few forks, and keeps those that make it do more work."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import filterfalse, islice

from abreast.survey.growing.lead import Lead
from abreast.survey.growing.site import Pair, Site
from abreast.worker.growing.recipe import OF_A_PATTERN, Recipe

_COUNTED_AT, _MORE_LINES = 16, 8  # times, and how many more changed lines must be run then
_MOST_WITHOUT_SIGN = 6  # of a batch
_SIZES = (64, 1024, 16384)
_INVALID_FROM = 1024  # times, from which an input that is refused at once is given up
_GROWN, _LIMIT = 0.001, 0.025  # seconds beyond those of the plain test
_GROWN_BYTES, _FEW_STEPS = 100_000, 20
_LOOKED_AT, _SAME_STEPS = 64, 0.02  # times, for a second count; and the difference that needs none


def screened(
    site: Site, recipes: Sequence[Recipe], parts: Collection[str], has_time: Callable[[], bool]
) -> list[Lead]:
    """List a lead for each recipe that makes the test cost more. `parts` are the change's."""
    limit = _LIMIT + 2 * site.plain_seconds
    plain, *counted = site.run_together([site.nothing, *recipes], _COUNTED_AT, 4 * limit, "lines")
    leads = [
        Lead(
            site,
            recipe,
            _COUNTED_AT,
            loops=new.lines >= plain[1].lines + _MORE_LINES,
            steps=_steps((old, new)) / _steps(plain),
        )
        for recipe, (old, new) in zip(recipes, counted, strict=True)
        if new.died in ("", "stopped") or "make that call" in new.died
    ]
    if any("blocked" in (old.died, new.died) for old, new in counted):
        site.recipes.clear()
    site.runs_changed_lines |= any(new.lines for _, new in (plain, *counted))
    # Counting is cheap, and what moves no count can only be dearer in native code.
    kept = [
        *filter(_has_a_sign, leads),
        *islice(filterfalse(_has_a_sign, leads), _MOST_WITHOUT_SIGN),
    ]
    grown = list(_dearer(site, kept, limit, parts, has_time))
    # A difference that is small at a few copies may be one that grows with their square.
    if (apart := [*filter(_are_apart, grown)]) and has_time():
        pairs = site.run_together([each.recipe for each in apart], _LOOKED_AT, 4 * limit, "lines")
        for lead, pair in zip(apart, pairs, strict=True):
            lead.steps = _steps(pair) / _steps(plain) if all(t.steps for t in pair) else lead.steps
    return grown


def _has_a_sign(lead: Lead) -> bool:
    return lead.loops or _are_apart(lead) or OF_A_PATTERN in lead.recipe.kind


def _are_apart(lead: Lead) -> bool:
    return abs(lead.steps - 1) > _SAME_STEPS


def _dearer(
    site: Site,
    leads: list[Lead],
    limit: float,
    parts: Collection[str],
    has_time: Callable[[], bool],
) -> Iterator[Lead]:
    """Yield those that cost more, each at the first size at which it does."""
    for times in _SIZES:
        if not (leads and has_time()):
            return
        own = [site.nothing, site.nothing, *(each.recipe for each in leads)]
        _, plain, *pairs = site.run_together(own, times, limit, "samples")
        waiting, leads = leads, []
        for lead, pair in zip(waiting, pairs, strict=True):
            if _has_grown(plain, pair):
                lead.begin_at(times, pair, parts)
                yield lead
            elif not (pair[1].died or (pair[1].raised and times >= _INVALID_FROM)):
                leads += [lead] * (pair[1].making_seconds < _GROWN)


def _steps(pair: Pair) -> float:
    old, new = (each.steps for each in pair)
    return (new + _FEW_STEPS) / (old + _FEW_STEPS) if old and new else 1


def _has_grown(plain: Pair, pair: Pair) -> bool:
    is_longer = (b.seconds > 1.3 * a.seconds + _GROWN for a, b in zip(plain, pair, strict=True))
    is_larger = (pair[1].peak_bytes or 0) > (pair[0].peak_bytes or 0) + _GROWN_BYTES
    return not any(each.died for each in pair) and (any(is_longer) or is_larger)
