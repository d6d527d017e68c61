"""Words what `why` and `bisect` have found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from abreast.model.causes import CauseRow, LeadRow, RemedyRow
from abreast.model.enums import CauseStatus, Level
from abreast.model.measures import Measure
from abreast.system import formatting

_MOST_PACKAGES = 4
_NOTABLE = 1.1  # times as many calls, or as long a call
_HASH = 40  # characters or more


@dataclass(frozen=True)
class Finding:
    level: str  # or the kind of a profile's row
    what: str
    size: str = ""
    note: str = ""
    found: bool = True  # or else it says why a search has named nothing


def findings_of(causes: Sequence[CauseRow]) -> Iterator[Finding]:
    """Yield one for each cause. The packages of a group are rows that are otherwise alike."""
    for _, group in groupby(causes, lambda row: (row.level, row.status, row.ratio, row.detail)):
        row = (rows := list(group))[0]
        moves = [move for each in rows if (move := _move(each))]
        what = formatting.listed(moves, _MOST_PACKAGES)
        size = formatting.change(row.ratio, row.low, row.high) if row.ratio else ""
        of = "" if row.measure is Measure.TIME else row.measure.label
        note = " ".join(filter(None, (of, row.detail)))
        if row.status is CauseStatus.FOUND:
            yield Finding(row.level, what, size, note)
        elif row.status is CauseStatus.RANGE:
            note = "; ".join(filter(None, (note, what and f"it lies within {what}")))
            yield Finding(row.level, "not found", note=note, found=False)
        else:
            yield Finding(row.level, row.status, size, note, found=False)


def narrowest(causes: Sequence[CauseRow]) -> str:
    """Say in a few words what is known for sure, at the lowest level that has found anything."""
    found = [row for row in causes if row.status is CauseStatus.FOUND]
    lowest = max((row.level for row in found), key=list(Level).index, default=None)
    return " and ".join(
        f"{each.what} ({each.note})" if lowest is Level.COMMIT else each.what
        for each in findings_of([row for row in found if row.level is lowest])
    )


def _move(row: CauseRow) -> str | None:
    before, after = (_short(each or "absent") for each in (row.before, row.after))
    if row.level is Level.COMMIT and row.status is CauseStatus.FOUND:
        return f"{row.package} {after}"
    return row.package and f"{row.package} {before} → {after}"


def _short(value: str) -> str:
    return value[:10] if len(value) >= _HASH and value.isalnum() else value


def of_leads(leads: Sequence[LeadRow]) -> Iterator[Finding]:
    for row in leads:
        of = "slowdown" if row.measure is Measure.TIME else f"growth in {row.measure.label}"
        what = f"{row.name} ({row.location})" if row.location else row.name
        yield Finding(row.kind, what, f"{row.share:.0%} of the {of}" if row.share else "", row.note)


def of_remedies(remedies: Sequence[RemedyRow]) -> Iterator[Finding]:
    for row in remedies:
        size = formatting.change(row.ratio, row.low, row.high) if row.ratio else ""
        said = f"it works: {row.command}" if row.works else "it does not help"
        said = said if row.works or row.ratio or row.measure is not Measure.TIME else "not tried"
        note = "; ".join(filter(None, (row.detail, said)))
        yield Finding(row.kind, f"{row.package} {row.version}", size, note)


def how_it_changed(amounts: Sequence[float], calls: Sequence[float]) -> str:
    """Word the baseline's and the target's calls and time, if the calls were counted."""
    counts = " → ".join(f"{n:,.0f}" if n >= 100 else f"{n:.2g}" for n in calls)
    if not all(calls):
        return f"{'newly' if calls[1] else 'no longer'} called ({counts} calls)" * any(calls)
    often = calls[1] / calls[0]
    each = amounts[0] and amounts[1] / amounts[0] / often
    said = []
    if max(often, 1 / often) > _NOTABLE:
        said.append(f"called {_times(often)} as often ({counts})")
    # The time of one of very many calls is too near the profiler's own to tell a small change.
    if each and (not said or max(each, 1 / each) > 2):
        said.append(f"each call takes {_times(each)} as long")
    return ", and ".join(said)


def _times(factor: float) -> str:
    if factor >= 10:
        return f"{factor:,.0f}×"
    return f"{factor:.2g}×" if abs(factor - 1) > 0.5 else f"{factor:.2f}×"
