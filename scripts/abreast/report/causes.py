"""Words what `why` and `bisect` have found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from abreast.model.causes import CauseRow, ProfileRow
from abreast.model.enums import CauseStatus, Level, ProfileKind
from abreast.model.rows import ComparisonRow
from abreast.system import formatting
from abreast.worker.profiling import WHOLE_CALL

_MOST_PACKAGES = 4
_MOST_ROWS = {ProfileKind.OPERATOR: 2, ProfileKind.FUNCTION: 3}
_LEAST_SHARE = 0.1  # of the slowdown
_NOTABLE = 1.1  # times as many calls, or as long a call
_HASH = 40  # characters or more


@dataclass(frozen=True)
class Finding:
    level: str  # or the kind of a profile's row
    what: str
    size: str = ""
    note: str = ""


def findings_of(causes: Sequence[CauseRow]) -> Iterator[Finding]:
    """Yield one for each cause. The packages of a group are rows that are otherwise alike."""
    for _, group in groupby(causes, lambda row: (row.level, row.status, row.ratio, row.detail)):
        row = (rows := list(group))[0]
        moves = [move for each in rows if (move := _move(each))]
        what = formatting.listed(moves, _MOST_PACKAGES)
        if row.status is not CauseStatus.FOUND:
            nothing = "unknown" if row.status is CauseStatus.RANGE else row.status
            what = f"within {what}" if what else nothing
        size = formatting.change(row.ratio, row.low, row.high) if row.ratio else ""
        yield Finding(row.level, what, size, row.detail or "")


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


def what_grew(profile: Sequence[ProfileRow], compared: ComparisonRow) -> Iterator[Finding]:
    """Yield the operators and functions that carry the most of the difference."""
    whole = (compared.target_seconds or 0) - (compared.baseline_seconds or 0)
    ranked = sorted(profile, key=lambda row: -row.growth / (whole or 1))
    large = [row for row in ranked if whole and row.growth / whole >= _LEAST_SHARE]
    # That entry has the native code which cProfile cannot see, and an operator says more.
    large = [row for row in large if row.name != WHOLE_CALL] or large
    of = "slowdown" if whole > 0 else "gain"
    for kind, most in _MOST_ROWS.items():
        for row in [row for row in large if row.kind is kind][:most]:
            where = f" ({row.location})" if row.location else ""
            share = f"{min(1, row.growth / whole):.0%} of the {of}"
            yield Finding(kind, row.name + where, share, how_it_changed(row))
    if profile and not large:
        yield Finding(ProfileKind.FUNCTION, f"none has a tenth of the {of}")


def how_it_changed(row: ProfileRow) -> str:
    calls = [
        f"{n:,.0f}" if n >= 100 else f"{n:.2g}" for n in (row.baseline_calls, row.target_calls)
    ]
    if not (row.baseline_calls and row.target_calls):
        return f"calls: {' → '.join(calls)}, so it is {'new' if row.target_calls else 'gone'}"
    often = row.target_calls / row.baseline_calls
    each = row.baseline_seconds and row.target_seconds / row.baseline_seconds / often
    said = []
    if max(often, 1 / often) > _NOTABLE:
        said.append(f"called {_times(often)} as often ({' → '.join(calls)})")
    # The time of one of very many calls is too near the profiler's own to tell a small change.
    if each and (not said or max(each, 1 / each) > 2):
        said.append(f"each call takes {_times(each)} as long")
    return ", and ".join(said)


def _times(factor: float) -> str:
    if factor >= 10:
        return f"{factor:,.0f}×"
    return f"{factor:.2g}×" if abs(factor - 1) > 0.5 else f"{factor:.2f}×"
