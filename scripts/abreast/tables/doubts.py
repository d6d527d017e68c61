"""Finds the doubts about a case that both sides have run, each with the note that explains it."""

from collections.abc import Iterator, Sequence

from abreast.model.doubts import Doubt, highest_pass
from abreast.model.enums import Verdict
from abreast.model.findings import Comparison, FirstCall, Outcome
from abreast.model.formats import Traits
from abreast.system import formatting
from abreast.tables.remarks import allocations_moved

# A first call did other work if it took this many times a later one, and this long.
_FIRST_FACTOR, _FIRST_SECONDS = 8, 0.0005
_FAULT_SECONDS = 20e-6  # at most, for a page that it is the first to touch
# One such call may have been held up. A cache may also have been filled by an earlier case.
_LEAST_SIGHTINGS, _LEAST_SHARE = 2, 0.2
_DEARER = 1.4
_NARROWER = 1.3  # times fewer threads at once, which noise does not make


def doubts(
    sides: Sequence[Outcome], found: Comparison, *, traits: Traits
) -> Iterator[tuple[Doubt, str]]:
    """Yield the doubts. `sides` are the baseline and the target."""
    if found.drift and not traits.stateless:  # of whose thousands a few seem to, by chance
        yield Doubt.DRIFT, found.drift
    # A test is known to run the changed code in later calls too, and returns nothing.
    if not (traits.stateless or traits.ordinary_tests):
        yield from _of_the_work(sides, found)
    if note := allocations_moved(*sides):
        yield Doubt.ALLOCATIONS, note
    if note := _hidden_by_few_cores(sides, found):
        yield Doubt.CORES, note


def _hidden_by_few_cores(sides: Sequence[Outcome], found: Comparison) -> str | None:
    """Say what free cores would show, if that is a slowdown which the rounds have not found."""
    old, new = (side.parallelism for side in sides)
    if not (old and new and old.seconds) or found.judgement.verdict is Verdict.SLOWER:
        return None
    ratio = new.seconds / old.seconds
    if old.width < _NARROWER * new.width or ratio < highest_pass(found.threshold or 0):
        return None
    return (
        f"{old.width:.1f} threads or processes work at once in {sides[0].set} and {new.width:.1f} "
        f"in {sides[1].set}, which on enough free cores would be about {formatting.change(ratio)}"
    )


def _of_the_work(sides: Sequence[Outcome], found: Comparison) -> Iterator[tuple[Doubt, str]]:
    for kind in dict.fromkeys(filter(None, (side.lazy for side in sides))):
        names = [side.set for side in sides if side.lazy == kind]
        where = "" if len(names) == len(sides) else f" in {names[0]}"
        yield Doubt.LAZY, f"the call returns a lazy {kind}{where}, whose work is not timed"
    if any(side.children and side.threads == 1 and not side.parallelism for side in sides):
        note = "its child processes had no cores of their own, which `threads` would give them"
        yield Doubt.CHILDREN, note
    if found.baseline_seconds and found.judgement.ratio:
        later = (found.baseline_seconds, found.baseline_seconds * found.judgement.ratio)
        yield from ((Doubt.CACHED, note) for note in _skipped_work(sides, found, later))


def _skipped_work(
    sides: Sequence[Outcome], found: Comparison, later: Sequence[float]
) -> Iterator[str]:
    calls = {
        side.set: [*filter(None, [side.first_call]), *found.first_calls.get(side.set, ())]
        for side in sides
    }
    dear = {
        name: [call.seconds for call in own if _did_other_work(call, seconds)]
        for (name, own), seconds in zip(calls.items(), later, strict=True)
    }
    sightings, chances = (sum(map(len, each.values())) for each in (dear, calls))
    if sightings < max(_LEAST_SIGHTINGS, _LEAST_SHARE * chances):
        return
    first = {name: min(own) for name, own in dear.items() if own}  # since noise only adds
    note = f"later calls skip work of the first, which took {formatting.durations(*first.values())}"
    if len(first) == 1:
        note += f" in {min(first)}"
    elif max(first.values()) > _DEARER * min(first.values()):
        note += f" and takes longer in {max(first, key=first.__getitem__)}"
    yield note


def _did_other_work(call: FirstCall, later_seconds: float) -> bool:
    worked = call.seconds - call.faults * _FAULT_SECONDS
    return worked > max(_FIRST_SECONDS, _FIRST_FACTOR * later_seconds)
