"""What differs between two sets, and the environments between them that a solver accepts."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import product

from abreast.causes.candidates import Builder, Candidate
from abreast.causes.installed import Need, name_of, python_of
from abreast.causes.lines import Move
from abreast.config.runtimes import marked_runtime
from abreast.environments.conda import CORE
from abreast.model.locks import Lock, Pin
from abreast.system.formatting import listed

Names = frozenset[str]
_VARIABLE = "$"  # in front of its name, to tell it from a package
_MOST_NAMED = 4


def by_name(pins: Iterable[Pin]) -> dict[str, Pin]:
    """Return the pin that a program sees for each name: a layer's hides conda's."""
    return {name_of(pin.name): pin for pin in sorted(pins, key=lambda pin: not pin.from_conda)}


def for_any_python(pin: Pin) -> Pin:
    """Return a pin that names only a version, since its file may be for one Python."""
    return Pin(pin.name, pin.version, "pip") if pin.build == "pip" and not pin.commit else pin


def python_series(lock: Lock) -> list[str]:
    return python_of(lock).split(".")[:2]


def moved_along(name: str, before: Candidate, after: Candidate) -> str:
    """Say which other packages have another version beside that one's, since it needs that."""
    old, new = by_name(before.lock.packages), by_name(after.lock.packages)
    others = sorted((old.keys() & new.keys()) - {name}, key=lambda each: (each not in CORE, each))
    moved = [
        f"{n} {old[n].version} → {new[n].version}"
        for n in others
        if old[n].version != new[n].version
    ]
    return f"with it came {listed(moved, _MOST_NAMED)}" if moved else ""


class Mixer:
    def __init__(self, builder: Builder, old: Candidate, new: Candidate) -> None:
        self._ends = old, new
        self._pins = [list(side.lock.packages) for side in self._ends]
        if python_series(old.lock) != python_series(new.lock):
            self._pins = [list(map(for_any_python, pins)) for pins in self._pins]
        self.old, self.new = map(by_name, self._pins)
        before, after = ({(name_of(p.name), p.identity) for p in pins} for pins in self._pins)
        packages = {name for name, _ in before ^ after}
        one, other = map(_variables, self._ends)
        self.changed = frozenset({*packages, *(name for name, _ in one.items() ^ other.items())})
        # For each change, those that must have been made with it.
        self._takes: dict[str, set[str]] = {name: set() for name in self.changed}
        needs = [list(builder.installed(side).needs()) if packages else [] for side in self._ends]
        self.depends = {(need.owner, need.name) for need in needs[1] if not need.optional}
        for name, taken in (*self._required(*needs), *self._tied(packages)):
            if name in packages and taken in packages:
                self._takes[name].add(taken)

    def closure(self, names: Iterable[str]) -> Names:
        """Return these changes, with all that they cannot be made without."""
        found, waiting = set[str](), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._takes[name]
        return frozenset(found)

    def groups(self) -> list[Names]:
        """List the changes that cannot be parted, in an order in which they can be made."""
        alike: dict[Names, set[str]] = {}
        for name in sorted(self.changed):
            alike.setdefault(self.closure([name]), set()).add(name)
        return [frozenset(alike[closure]) for closure in sorted(alike, key=len)]

    def mix(self, made: Collection[str], label: str) -> Candidate:
        """Return the baseline with these changes made."""
        old, new = self._ends
        if not made or set(made) == self.changed:
            return replace(new if made else old, label=label)
        pins = [pin for pin in self._pins[0] if name_of(pin.name) not in made]
        pins += [pin for pin in self._pins[1] if name_of(pin.name) in made]
        variables = {name: value for name, value in _variables(old).items() if name not in made}
        variables |= {name: value for name, value in _variables(new).items() if name in made}
        builds_as = new if any(self.new[n].build == "git" for n in self.new.keys() & made) else old
        wanted = replace(
            new.wanted,
            variables={name[1:]: value for name, value in variables.items() if value is not None},
            passed=tuple(name[1:] for name, value in variables.items() if value is None),
            repositories=old.wanted.repositories | new.wanted.repositories,
            pip_index=new.wanted.pip_index or old.wanted.pip_index,
            build_variables=builds_as.wanted.build_variables,
        )
        if wanted.interpreter:  # then only variables differ
            return Candidate(wanted, new.lock, label)
        lock = replace(new.lock, variables={})  # which are now among the set's own
        if old.lock.runtime != lock.runtime:  # as when the target has come to need NumPy
            lock = replace(lock, runtime=marked_runtime(by_name(pins), wanted.language).name)
        return Candidate(wanted, lock, label).holding(pins, label)

    def move(self, name: str) -> Move:
        if name.startswith(_VARIABLE):
            values = (_variables(side) for side in self._ends)
            return Move(name, *(v[name] or "the shell's" if name in v else None for v in values))
        old, new = self.old.get(name), self.new.get(name)
        same_version = bool(old and new and old.version == new.version)
        shown = (
            (pin.commit or f"{pin.version} {pin.build * same_version}".strip()) if pin else None
            for pin in (old, new)
        )
        return Move((new or self.old[name]).name, *shown)

    def _required(self, old: Iterable[Need], new: Iterable[Need]) -> Iterator[tuple[str, str]]:
        """Yield each change with one that a requirement makes it take along."""
        for need in new:
            if not need.is_met_by(self.old.get(need.name)):
                yield need.owner, need.name
        for need in old:
            if not need.is_met_by(self.new.get(need.name)):
                yield need.name, need.owner

    def _tied(self, packages: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield the pairs that move together although no requirement is known to say so."""
        pins = [pin for side in self._pins for pin in side if name_of(pin.name) in packages]
        unread = {name_of(pin.name) for pin in pins if pin.registry in ("cran", "julia")}
        yield from product(unread and unread | {"r-base", "julia"}, repeat=2)
        if len({repr(side.wanted.build_variables) for side in self._ends}) > 1:
            yield from product({name_of(p.name) for p in pins if p.build == "git"}, repeat=2)


def _variables(side: Candidate) -> dict[str, str | None]:
    """Return a set's variables. Those from the shell have no value here."""
    given = {**side.lock.variables, **side.wanted.variables, **dict.fromkeys(side.wanted.passed)}
    return {_VARIABLE + name: value for name, value in given.items()}
