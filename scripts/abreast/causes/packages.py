"""Finds the smallest group of changed packages and variables that carries a slowdown."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from abreast.causes.candidates import Candidate
from abreast.causes.installed import name_of
from abreast.causes.lines import Cause, Lead, Line, Move
from abreast.causes.mixing import Mixer, Names
from abreast.causes.subjects import Subject
from abreast.causes.trials import Stop, Trials
from abreast.environments.conda import CORE
from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.findings import Judgement
from abreast.stats.search import size_of
from abreast.system import formatting

_MOST_NAMED = 3  # in a label


class PackageSearch:
    def __init__(self, trials: Trials, subject: Subject, old: Candidate, new: Candidate) -> None:
        self._trials, self._subject = trials, subject
        with trials.hold(False):
            self._mixer = Mixer(trials.builder, old, new)
        asked = (package for side in (old, new) for package in side.wanted.parsed)
        self._requested = {name_of(package.name) for package in asked if not package.source}

    def causes(self, ends: Judgement) -> Iterator[Cause]:
        if not (groups := self._mixer.groups()):
            raise Stop("the two sets have the same packages and variables, as far as locks show")
        changes = formatting.count(len(self._mixer.changed), "change")
        self._trials.tell(f"Packages: {changes}, in {formatting.count(len(groups), 'group')}")
        line = self._line(frozenset(), groups)
        if not (steps := line.search(ends)):
            raise Stop(f"no single one of the {changes} explains enough of the slowdown")
        guilty = [_union(groups[step.before : step.after]) for step in steps]
        for step, own in zip(steps, guilty, strict=True):
            if step.after - step.before > 1:
                detail = "no environment with only some of these could be built and run"
                sides = line[step.before], line[step.after]
                yield Cause(
                    Level.PACKAGE, CauseStatus.RANGE, self._moves(own), *sides, step.found, detail
                )
            else:
                yield self._smallest(own, groups[: step.before], _union(guilty), step.found)

    def _smallest(
        self, culprit: Names, earlier: Sequence[Names], others: Names, found: Judgement
    ) -> Cause:
        """Find which of the `earlier` changes the culprit is not slow without."""
        parts, size, closure = [culprit], size_of(found), self._mixer.closure
        while True:
            made = closure(_union(parts))
            earlier = [group for group in earlier if not group & made]
            if not earlier and len(parts) == 1:  # the search has just compared these two
                return self._cause(parts, made, found)
            alone = self._line(made - _union(parts), [_union(parts)]).compare_ends(size)
            if alone.verdict is Verdict.SLOWER and size_of(alone) > size / 2:
                return self._cause(parts, made, alone)
            steps = self._line(made, earlier).search(found) if earlier else []
            partners = [s for s in steps if not _union(earlier[s.before : s.after]) & others]
            if not partners:
                return self._cause(parts, made | _union(earlier), found)
            parts.append(_union(earlier[partners[-1].before : partners[-1].after]))
            earlier = earlier[: partners[-1].before]

    def _cause(self, parts: Sequence[Names], made: Names, found: Judgement) -> Cause:
        """Describe the parts as the cause, in an environment where those changes are `made`."""
        own, mixer = _union(parts), self._mixer
        label, rest = self._label(own), made - own
        sides = mixer.mix(rest, f"the old {label}"), mixer.mix(made, "the new")
        details = (
            len(parts) > 1 and "they are slow only together",
            len(own) > len(parts)
            and f"{'some' if parts[1:] else 'these'} can only be upgraded together",
            rest and f"measured with the target's {self._label(rest)} in both sets",
        )
        detail = "; ".join(each for each in details if each) or None
        leads = [lead for part in parts for lead in self._lead(part, made)]
        return Cause(
            Level.PACKAGE, CauseStatus.FOUND, self._moves(own), *sides, found, detail, leads
        )

    def _lead(self, part: Names, made: Names) -> Iterator[Lead]:
        """Yield the part's leading package, if one has another version or commit on each side."""
        mixer = self._mixer
        for name in self._ranked(part & mixer.old.keys() & mixer.new.keys()):
            old, new = mixer.old[name], mixer.new[name]
            if (old.version, old.commit) != (new.version, new.commit):
                yield Lead(old, new, part, mixer.mix(made - part, ""), mixer.mix(made, ""))
                return

    def _line(self, given: Names, groups: Sequence[Names]) -> Line:
        """Line up the environments that start with the `given` changes, and add each group."""
        first = f"the new {self._label(given)}" if given else "the baseline"
        added = (_union(groups[: place + 1]) for place in range(len(groups)))
        labels = [first, *(f"with the new {self._label(names)}" for names in added)]

        def make(place: int) -> Candidate:
            return self._mixer.mix(given | _union(groups[:place]), labels[place])

        return Line(self._trials, self._subject, Level.PACKAGE, labels, make)

    def _ranked(self, names: Collection[str]) -> list[str]:
        """Order the names: first those that the sets ask for, and last those that are rebuilt."""
        old, new = self._mixer.old, self._mixer.new
        needed = {name for owner, name in self._mixer.depends if owner in names}
        rebuilt = {n for n in old.keys() & new.keys() if old[n].version == new[n].version}
        return sorted(
            names,
            key=lambda n: (n not in self._requested, n in rebuilt, n in needed, n not in CORE, n),
        )

    def _moves(self, names: Names) -> list[Move]:
        return list(map(self._mixer.move, self._ranked(names)))

    def _label(self, names: Names) -> str:
        return formatting.listed(self._ranked(names), _MOST_NAMED)


def _union(groups: Iterable[Names]) -> Names:
    return frozenset().union(*groups)
