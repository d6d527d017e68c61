"""Makes the solutions of several sets agree wherever the solver lets them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from abreast.model.locks import Pin, SetError

# Returns the spec that makes another set match a pin, or None if the step ignores that pin.
Step = Callable[[Pin], str | None]
# Solves a set again, with further specs.
Solver = Callable[[Sequence[str]], tuple[Pin, ...]]


@dataclass
class Side:
    """One set's solution, while it is being aligned with those of the other sets."""

    pins: tuple[Pin, ...]
    solve: Solver | None = None  # None for a set that must stay as it is
    # The versions of what the user varied. They never give way, or a new release could be missed.
    varied: Mapping[str, str] = field(default_factory=dict)
    held: frozenset[str] = frozenset()  # the specs that earlier steps have agreed on
    refused: set[str] = field(default_factory=set)  # specs that the solver has turned down

    def specs(self, step: Step) -> dict[str, str]:
        return {pin.name: spec for pin in self.pins if (spec := step(pin))}

    def shares(self, other: "Side", step: Step) -> set[str]:
        return set(self.specs(step).values()) & set(other.specs(step).values())

    def lacks(self, other: "Side", step: Step) -> dict[str, str]:
        """Return the other's specs for the packages that both hold and that differ."""
        own = self.specs(step)
        return {name: s for name, s in other.specs(step).items() if own.get(name, s) != s}

    def follow(self, other: "Side", step: Step) -> None:
        """Solve again to match the other, dropping each package that the solver's error names."""
        versions = {pin.name: pin.version for pin in other.pins}
        wanted = {
            name: spec
            for name, spec in self.lacks(other, step).items()
            if self.varied.get(name, versions[name]) == versions[name]
            and f"{name}=={versions[name]}" not in self.refused  # then no build of it will do
        }
        kept = [f"{name}=={version}" for name, version in self.varied.items()]
        kept += sorted(self.held | self.shares(other, step))
        while wanted and self.solve:
            try:
                self.pins = self.solve([*kept, *wanted.values()])
                return
            except SetError as error:
                named = set(re.findall(r"[\w.-]+", str(error).lower()))
                rest = {name: spec for name, spec in wanted.items() if name.lower() not in named}
                self.refused |= set(wanted.values()) - set(rest.values())
                wanted = rest if rest != wanted else {}


def align(sides: Sequence[Side], steps: Sequence[Step]) -> None:
    """Align the sides with the first, step by step. No step undoes what an earlier one agreed."""
    baseline, *targets = sides
    for step in steps:
        for target in targets:
            target.follow(baseline, step)
        for target in targets:
            _meet(sides, target, step)
        for target in targets:
            for side in (baseline, target):
                side.held |= target.shares(baseline, step)


def _meet(sides: Sequence[Side], target: Side, step: Step) -> None:
    """Where a target could not follow the baseline, move the others to it, if that is better."""
    baseline = sides[0]

    def disagreements() -> int:
        return sum(len(side.lacks(baseline, step)) for side in sides)

    before, solutions = disagreements(), [side.pins for side in sides]
    baseline.follow(target, step)
    if baseline.pins != solutions[0]:
        for side in sides[1:]:
            side.follow(baseline, step)
    if disagreements() >= before:
        for side, pins in zip(sides, solutions, strict=True):
            side.pins = pins
