"""Sets the rounds of two sides against each other, function by function."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Generic, TypeVar

from abreast.causes.profiles import Name, Spent, Stack, added, matches
from abreast.model.causes import ProfileRow, StackRow
from abreast.model.profiles import Entry
from abreast.stats.profiles import interval_of

K = TypeVar("K")
_LEAST_SHARE = 1e-4  # of the longer side's call, for a row
_ENDINGS = (8, 4, 2, 1)  # the numbers of last frames by which stacks are matched


@dataclass(frozen=True)
class Amounts(Generic[K]):
    """The amount of each key, in each round of each side."""

    old: Sequence[Mapping[K, float]]
    new: Sequence[Mapping[K, float]]

    @property
    def keys(self) -> list[K]:
        return list(dict.fromkeys(key for each in (*self.new, *self.old) for key in each))

    def means(self, key: K) -> tuple[float, float]:
        before, after = (fmean(each.get(key, 0) for each in side) for side in (self.old, self.new))
        return before, after

    def growth(self, key: K) -> float:
        before, after = self.means(key)
        return after - before

    def steps(self, key: K) -> list[float]:
        return [b.get(key, 0) - a.get(key, 0) for a, b in zip(self.old, self.new, strict=True)]


class Difference:
    def __init__(self, rounds: Sequence[tuple[Spent, Spent]]) -> None:
        old, new = ({n: e for r in rounds for n, e in r[side].entries.items()} for side in (0, 1))
        names = matches(old, new)
        self._sides = [each.renamed(names) for each, _ in rounds], [each for _, each in rounds]
        self.before: dict[Name, Entry] = {names.get(name, name): e for name, e in old.items()}
        self.entries = self.before | new
        own = (e.path.removesuffix(e.file) for e in old.values() if e.path)
        self.old_folders = {*own, *rounds[0][0].folders}  # in which the baseline's files lie
        self.whole = self._of(lambda spent: {"": spent.whole})
        self.stacks = _on_the_targets_paths(self._of(lambda spent: spent.stacks))
        self.beside = self._of(lambda spent: spent.beside)
        self.calls = self._of(lambda spent: spent.calls)
        self.inclusive = self.by(set)

    def by(self, keys_of: Callable[[Stack], Iterable[K]]) -> Amounts[K]:
        """Add each stack's amount to each of the keys that it has."""
        keys = {stack: list(keys_of(stack)) for stack in self.stacks.keys}
        return Amounts(
            *(
                [added((k, n) for stack, n in own.items() for k in keys[stack]) for own in side]
                for side in (self.stacks.old, self.stacks.new)
            )
        )

    def _of(self, amounts: Callable[[Spent], Mapping[K, float]]) -> Amounts[K]:
        return Amounts(*([amounts(each) for each in side] for side in self._sides))

    def rows(self, columns: Mapping[str, Any]) -> Iterator[ProfileRow]:
        """Yield a row with the own amount of each function and operator."""
        least = _LEAST_SHARE * max(self.whole.means(""))
        for amounts in (self.by(lambda stack: stack[-1:]), self.beside):
            for name in (name for name in amounts.keys if max(amounts.means(name)) >= least):
                (before, after), calls = amounts.means(name), self.calls.means(name)
                low, high = interval_of(amounts.steps(name))
                yield ProfileRow(
                    **columns,
                    kind=name.kind,
                    name=name.name,
                    location=self.entries[name].location or None,
                    baseline_seconds=before,
                    target_seconds=after,
                    baseline_calls=calls[0],
                    target_calls=calls[1],
                    low=low,
                    high=high,
                )

    def stack_rows(self, columns: Mapping[str, Any]) -> Iterator[StackRow]:
        least = _LEAST_SHARE * max(self.whole.means(""))
        for stack in (each for each in self.stacks.keys if max(self.stacks.means(each)) >= least):
            before, after = self.stacks.means(stack)
            lines = (f"{n.name} ({n.file})" if n.file else label_of(n) for n in stack)
            yield StackRow(
                **columns, stack="\n".join(lines), baseline_seconds=before, target_seconds=after
            )


def _on_the_targets_paths(stacks: Amounts[Stack]) -> Amounts[Stack]:
    """Move each stack that only the baseline has to those that end alike and have grown.

    Else a new wrapper, or a renamed caller, would seem to have added all the work below it.
    """
    means = {stack: stacks.means(stack) for stack in stacks.keys}
    grown = defaultdict[Stack, dict[Stack, float]](dict)
    for stack, (before, after) in means.items():
        for depth in _ENDINGS if after > before else ():
            grown[stack[-depth:]][stack] = after - before

    def heirs(stack: Stack) -> dict[Stack, float]:
        alike = (grown.get(stack[-depth:]) for depth in _ENDINGS if not means[stack][1])
        found = next(filter(None, alike), {stack: 1})
        whole = sum(found.values())
        return {heir: growth / whole for heir, growth in found.items()}

    parts = {stack: heirs(stack).items() for stack in means}
    old = [
        added((heir, part * n) for stack, n in own.items() for heir, part in parts[stack])
        for own in stacks.old
    ]
    return Amounts(old, stacks.new)


def label_of(name: Name) -> str:
    return f"import {name.name}" if name.kind == "import" else name.name
