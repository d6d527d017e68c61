"""Adds up the profiles of two sides, and matches their functions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, TypeVar

from abreast.model.causes import ProfileRow, StackRow
from abreast.model.enums import ProfileKind
from abreast.model.profiles import Entry, Profile
from abreast.stats.profiles import shares_without_overhead, stacks_of

K = TypeVar("K")
Name = tuple[str, str]  # a function's file and name, or an operator's shapes and name
_LEAST_SHARE = 1e-4  # of the longer side's call, for a row
# From the surest on. A function may move to another file, and before Python 3.11 it has no class.
_LIKENESSES: tuple[Callable[[Name], object], ...] = (
    lambda name: (name[0], name[1].rpartition(".")[2]),
    lambda name: (bool(name[0]), name[1]),
)


@dataclass(frozen=True)
class _Spent:
    seconds: float = 0
    calls: float = 0
    location: str = ""


class Side:
    """One set's profiles, scaled to the time that the run measured for a call."""

    def __init__(self, profiles: Sequence[Profile], seconds: float) -> None:
        self.seconds = seconds
        functions, operators, stacks = [], [], []
        for each in profiles:
            own = max(each.seconds - each.garbage.seconds, each.seconds / 100)
            shares = [s * own / each.seconds for s in shares_without_overhead(each.functions, own)]
            stacks.append(_stacks(each, shares))
            shares += [e.seconds / each.seconds for e in (each.garbage, each.faults)]
            functions.append(
                [*zip((*each.functions, each.garbage, each.faults), shares, strict=True)]
            )
            shares = shares_without_overhead(each.operators, each.seconds) if each.operators else []
            operators.append(
                [pair for pair in zip(each.operators, shares, strict=True) if pair[0].name]
            )
        self.functions = self._typical(functions, _name_of)
        self.operators = self._typical(operators, lambda entry: (entry.location, entry.name))
        self.stacks = {stack: seconds * share for stack, share in _medians(stacks).items()}

    def _typical(
        self, passes: Sequence[Sequence[tuple[Entry, float]]], name_of: Callable[[Entry], Name]
    ) -> dict[Name, _Spent]:
        """Take the median share, since a pass in which another process cut in blames anyone."""
        shares, calls = ([defaultdict[Name, float](float) for _ in passes] for _ in range(2))
        locations = {}
        for number, entries in enumerate(passes):
            for entry, share in entries:
                shares[number][name_of(entry)] += share
                calls[number][name_of(entry)] += entry.calls
                locations[name_of(entry)] = entry.location
        return {
            name: _Spent(
                self.seconds * share, fmean(c.get(name, 0) for c in calls), locations[name]
            )
            for name, share in _medians(shares).items()
        }


def rows_of(
    old: Side, new: Side, columns: Mapping[str, Any]
) -> tuple[list[ProfileRow], list[StackRow]]:
    """Return the rows of both tables, with what grew the most first."""
    renamed = _matches(old.functions.keys(), new.functions.keys())
    functions = {renamed.get(name, name): spent for name, spent in old.functions.items()}
    least = _LEAST_SHARE * max(old.seconds, new.seconds)
    rows = [
        *_rows(ProfileKind.FUNCTION, functions, new.functions, columns),
        *_rows(ProfileKind.OPERATOR, old.operators, new.operators, columns),
    ]
    rows = [row for row in rows if max(row.baseline_seconds, row.target_seconds) >= least]
    before = {
        tuple(renamed.get(name, name) for name in stack): s for stack, s in old.stacks.items()
    }
    stacks = [
        StackRow(
            **columns,
            stack="\n".join(f"{name} ({file})" if file else name for file, name in stack),
            baseline_seconds=before.get(stack, 0),
            target_seconds=new.stacks.get(stack, 0),
        )
        for stack in sorted(before.keys() | new.stacks.keys())
        if max(before.get(stack, 0), new.stacks.get(stack, 0)) >= least
    ]
    return sorted(rows, key=lambda row: -row.growth), stacks


def _rows(
    kind: ProfileKind,
    old: Mapping[Name, _Spent],
    new: Mapping[Name, _Spent],
    columns: Mapping[str, Any],
) -> Iterator[ProfileRow]:
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name, _Spent()), new.get(name, _Spent())
        yield ProfileRow(
            **columns,
            kind=kind,
            name=name[1],
            location=after.location or before.location or None,
            baseline_seconds=before.seconds,
            target_seconds=after.seconds,
            baseline_calls=before.calls,
            target_calls=after.calls,
        )


def _matches(old: Collection[Name], new: Collection[Name]) -> dict[Name, Name]:
    """Give each function that only the baseline has its name in the target, if just one fits."""
    found: dict[Name, Name] = {}
    for likeness in _LIKENESSES:
        gone = [name for name in old if name not in new and name not in found]
        come = [name for name in new if name not in old and name not in found.values()]
        counts = Counter(map(likeness, gone)), Counter(map(likeness, come))
        unique = {
            likeness(n): n for n in come if counts[0][likeness(n)] == counts[1][likeness(n)] == 1
        }
        found |= {name: unique[likeness(name)] for name in gone if likeness(name) in unique}
    return found


def _name_of(entry: Entry) -> Name:
    return entry.file, entry.name


def _stacks(profile: Profile, shares: Sequence[float]) -> dict[tuple[Name, ...], float]:
    found = defaultdict[tuple[Name, ...], float](float)
    for stack, share in stacks_of(profile.functions, shares):
        found[tuple(_name_of(profile.functions[place]) for place in stack)] += share
    found[(_name_of(profile.garbage),)] = profile.garbage.seconds / profile.seconds
    return found


def _medians(passes: Sequence[Mapping[K, float]]) -> dict[K, float]:
    keys = dict.fromkeys(key for each in passes for key in each)
    return {key: median(each.get(key, 0) for each in passes) for key in keys}
