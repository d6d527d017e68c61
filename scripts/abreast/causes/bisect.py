"""Descends from the sets to a package, a release and a commit, for each slower case."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from abreast.causes.candidates import Candidate
from abreast.causes.commits import commit_causes
from abreast.causes.copies import copy_of
from abreast.causes.lines import Cause, Move, sizes_of
from abreast.causes.packages import PackageSearch
from abreast.causes.releases import release_causes
from abreast.causes.remedies import try_remedies
from abreast.causes.subjects import Subject
from abreast.causes.trials import OutOfTime, Stop, Trials
from abreast.model.causes import CauseRow
from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.findings import CaseError, Judgement
from abreast.model.locks import SetError
from abreast.stats.search import least_step, size_of
from abreast.store.causes import replace_of_measure
from abreast.system.errors import UsageError
from abreast.system.git import GitError
from abreast.system.text import one_line

# Another case has the same cause if that gives this part of its log ratio.
_EXPLAINED = 0.75
_MOST_TRIES = 3  # to see a slowdown again, while it is neither shown nor ruled out
_OBSTACLES = (Stop, SetError, CaseError, GitError, UsageError)


class Bisection:
    """The search for the cases of one target."""

    def __init__(self, trials: Trials, repositories: Mapping[str, str]) -> None:
        self._trials, self._repositories = trials, repositories
        self._out_of_time = False

    def run(self, subjects: Sequence[Subject]) -> None:
        """Write the causes of each case as they are found. SetError if a set cannot be used."""
        row, builder = subjects[0].row, self._trials.builder
        with self._trials.hold(False):
            old, new = builder.side(row.baseline), builder.side(row.target)
            builder.environment(old)
            builder.environment(new)
        try:
            slower = self._reproduce(subjects, old, new, "")
            if slower and old.wanted.interpreter != new.wanted.interpreter:
                subjects = list(slower)
                with self._trials.hold(False):
                    old, new = copy_of(old, builder.mamba), copy_of(new, builder.mamba)
                slower = self._reproduce(subjects, old, new, " in copies of the environments")
        except _OBSTACLES as error:
            self._out_of_time |= isinstance(error, OutOfTime)
            slower = {}
            for each in subjects:
                self._write(each, [_unfound(CauseStatus.RANGE, old, new, each.judgement, error)])
        while slower:
            subject = next(iter(slower))
            causes = self._search(subject, old, new, slower.pop(subject))
            for other, shared in (sharing := self._share(causes, slower)).items():
                self._write(other, shared)
                del slower[other]
            try:
                try_remedies(self._trials, [subject, *sharing], causes, old, new)
            except _OBSTACLES as error:
                self._out_of_time |= isinstance(error, OutOfTime)
                self._trials.tell(f"No remedy was tried: {error}")

    @property
    def finished(self) -> bool:
        return not self._out_of_time

    def _reproduce(
        self, subjects: Sequence[Subject], old: Candidate, new: Candidate, where: str
    ) -> dict[Subject, Judgement]:
        """Return the cases that are slower in fresh rounds, and record that the others are not."""
        least = {
            each: max(size_of(each.judgement) / 3, math.log1p(each.row.threshold) / 2)
            for each in subjects
        }
        found: dict[Subject, Judgement] = {}
        for _ in range(_MOST_TRIES):
            found |= self._trials.run(Level.PACKAGE, old, new, least)
            least = {
                each: size
                for each, size in least.items()
                if _is_undecided(found[each], each.judgement, size)
            }
        for each in (each for each in subjects if found[each].verdict is not Verdict.SLOWER):
            own, status = found[each], CauseStatus.NOT_REPRODUCED
            why = f"it is {own.verdict}" if own.ratio else f"it did not run: {own.note}"
            if each in least:
                status, why = CauseStatus.RANGE, f"{_MOST_TRIES} tries have left it undecided"
            self._write(each, [_unfound(status, old, new, own, f"in fresh rounds{where}, {why}")])
        return {each: found[each] for each in subjects if found[each].verdict is Verdict.SLOWER}

    def _search(
        self, subject: Subject, old: Candidate, new: Candidate, found: Judgement
    ) -> list[Cause]:
        def packages() -> Iterator[Cause]:
            builder = self._trials.builder
            with self._trials.hold(False):
                files = {builder.launch(side, subject, side.label).code for side in (old, new)}
            if len(files) > 1:
                raise Stop("the two sets run different code, each for its own runtime")
            return PackageSearch(self._trials, subject, old, new).causes(found)

        self._trials.tell(f"{subject.row.suite} {subject.row.case}")
        causes = []
        for cause in self._descend(
            subject, packages, _unfound(CauseStatus.RANGE, old, new, found, "")
        ):
            causes.append(cause)
            self._write(subject, causes)
        return causes

    def _descend(
        self, subject: Subject, search: Callable[[], Iterator[Cause]], otherwise: Cause
    ) -> Iterator[Cause]:
        """Yield what one level finds, each followed by what lies below it."""
        causes: list[Cause] = []
        try:
            causes.extend(search())
        except _OBSTACLES as error:
            self._out_of_time |= isinstance(error, OutOfTime)
            causes.append(replace(otherwise, detail=one_line(error, 500)))
        for cause in causes:
            yield cause
            for lead in cause.leads:
                old, new = lead.old, lead.new
                facts = self._trials, subject, lead, cause.found
                if cause.level is Level.PACKAGE and not old.build == new.build == "git":
                    level, below = Level.RELEASE, partial(release_causes, *facts)
                else:
                    level, below = Level.COMMIT, partial(commit_causes, *facts, self._repositories)
                move = Move(new.name, old.commit or old.version, new.commit or new.version)
                known = Cause(
                    level, CauseStatus.RANGE, [move], lead.before, lead.after, cause.found
                )
                yield from self._descend(subject, below, known)

    def _share(
        self, causes: Sequence[Cause], others: Mapping[Subject, Judgement]
    ) -> dict[Subject, list[Cause]]:
        """Return the other cases that these causes explain, with their own ratios.

        All of them take part in one trial for each cause, from the narrowest level up.
        """
        measured: dict[tuple[str, str], dict[Subject, Judgement]] = {}
        sharing = list(others)
        try:
            for level in reversed(Level):
                own = [(c.before, c.after) for c in causes if c.level is level]
                for before, after in own:
                    if sharing and (before.key, after.key) not in measured:
                        least = {each: least_step(size_of(others[each])) for each in sharing}
                        found = self._trials.run(level, before, after, least)
                        measured[before.key, after.key] = found
                sharing = [
                    each
                    for each in sharing
                    if not own
                    or _explains([measured[b.key, a.key][each] for b, a in own], others[each])
                ]
        except OutOfTime:
            return {}
        return {
            each: [replace(c, found=measured[c.before.key, c.after.key][each]) for c in causes]
            for each in sharing
            if any(cause.status is CauseStatus.FOUND for cause in causes)
        }

    def _write(self, subject: Subject, causes: Sequence[Cause]) -> None:
        rows = [
            CauseRow(
                **subject.columns,
                level=cause.level,
                status=cause.status,
                package=move.name or None,
                before=move.before,
                after=move.after,
                **sizes_of(subject, cause.found, cause.detail),
            )
            for cause in causes
            for move in cause.moves
        ]
        folder = self._trials.builder.run.folder
        replace_of_measure(folder, subject.pair, subject.measure, CauseRow, rows)


def _is_undecided(again: Judgement, original: Judgement, least: float) -> bool:
    """Say whether it is not slower, though its interval holds a slowdown that the run found.

    A log ratio below the `least` that the trial looks for is no slowdown.
    """
    holds = (again.high or 0) >= (original.ratio or 1) > math.exp(least)
    return holds and again.verdict is not Verdict.SLOWER


def _explains(steps: Sequence[Judgement], whole: Judgement) -> bool:
    slower = all(step.verdict is Verdict.SLOWER for step in steps)
    return slower and sum(map(size_of, steps)) >= _EXPLAINED * size_of(whole)


def _unfound(
    status: CauseStatus, old: Candidate, new: Candidate, found: Judgement, why: object
) -> Cause:
    """Return a cause that names nothing."""
    return Cause(Level.PACKAGE, status, [Move("", None, None)], old, new, found, str(why))
