"""Turns each side's profiles of one round into amounts, under names that both sides share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from abreast.model.enums import ProfileKind
from abreast.model.profiles import Entry, Profile
from abreast.stats.profiles import shares_without_overhead, stacks_of

K = TypeVar("K")


class Name(NamedTuple):
    kind: ProfileKind
    file: str
    name: str


Stack = tuple[Name, ...]  # from the outermost frame on
# From the surest on. A function may move to another file, and before Python 3.11 it has no class.
_LIKENESSES: tuple[Callable[[Name], object], ...] = (
    lambda name: (name.file, name.name.rpartition(".")[2]),
    lambda name: (bool(name.file), name.name),
)


@dataclass(frozen=True)
class Spent:
    """Where one side's call went in one round. The stacks hold no amount twice."""

    whole: float
    stacks: Mapping[Stack, float]
    entries: Mapping[Name, Entry]
    beside: Mapping[Name, float] = field(default_factory=dict)  # what the stacks hold once more
    calls: Mapping[Name, float] = field(default_factory=dict)
    folders: Sequence[str] = ()

    def renamed(self, names: Mapping[Name, Name]) -> "Spent":
        return replace(
            self,
            stacks=added(
                (tuple(names.get(n, n) for n in s), own) for s, own in self.stacks.items()
            ),
            entries={names.get(name, name): own for name, own in self.entries.items()},
            calls={names.get(name, name): own for name, own in self.calls.items()},
        )


def name_of(entry: Entry) -> Name:
    return Name(entry.kind, entry.file, entry.name)


def added(amounts: Iterable[tuple[K, float]]) -> dict[K, float]:
    found = defaultdict[K, float](float)
    for key, amount in amounts:
        found[key] += amount
    return dict(found)


def spent_in(profiles: Sequence[Profile], whole: float, *, is_scaled: bool) -> Spent:
    """Take the median of a round's profiles, since one that another process cut into blames anyone.

    If it `is_scaled`, they add up to the `whole` that a call takes without a profiler.
    """
    stacks = _medians([_stacks(each) for each in profiles])
    scale = whole / (sum(stacks.values()) or 1) if is_scaled else 1
    beside = _medians([_beside(each) for each in profiles])
    every = [(*p.functions, *p.operators, *filter(None, (p.garbage, p.faults))) for p in profiles]
    calls = [added((name_of(each), each.calls) for each in own) for own in every]
    return Spent(
        whole,
        {stack: scale * own for stack, own in stacks.items() if own},
        {name_of(each): each for own in every for each in own},
        {name: whole * share for name, share in beside.items()},
        {name: fmean(c.get(name, 0) for c in calls) for own in calls for name in own},
        profiles[0].folders,
    )


def _stacks(profile: Profile) -> dict[Stack, float]:
    found: Iterable[tuple[tuple[int, ...], float]] = profile.stacks
    names, more = list(map(name_of, profile.functions)), {}
    if garbage := profile.garbage:
        own = max(profile.amount - garbage.seconds, profile.amount / 100)
        shares = shares_without_overhead(profile.functions, own)
        found = stacks_of(profile.functions, [own / profile.amount * each for each in shares])
        more = {(name_of(garbage),): garbage.seconds / profile.amount}
    return added((tuple(names[n] for n in stack), own) for stack, own in found) | more


def _beside(profile: Profile) -> dict[Name, float]:
    operators, faults = profile.operators, profile.faults
    shares = shares_without_overhead(operators, profile.amount) if operators else []
    found = added((name_of(e), s) for e, s in zip(operators, shares, strict=True) if e.name)
    return found | ({name_of(faults): faults.seconds / profile.amount} if faults else {})


def _medians(passes: Sequence[Mapping[K, float]]) -> dict[K, float]:
    keys = dict.fromkeys(key for each in passes for key in each)
    return {key: median(each.get(key, 0) for each in passes) for key in keys}


def matches(old: Collection[Name], new: Collection[Name]) -> dict[Name, Name]:
    """Give each function that only the baseline has its name in the target, if just one fits."""
    found: dict[Name, Name] = {}
    old, new = ({n for n in side if n.kind is ProfileKind.FUNCTION} for side in (old, new))
    for likeness in _LIKENESSES:
        gone = [name for name in old if name not in new and name not in found]
        come = [name for name in new if name not in old and name not in found.values()]
        counts = Counter(map(likeness, gone)), Counter(map(likeness, come))
        unique = {
            likeness(n): n for n in come if counts[0][likeness(n)] == counts[1][likeness(n)] == 1
        }
        found |= {name: unique[likeness(name)] for name in gone if likeness(name) in unique}
    return found
