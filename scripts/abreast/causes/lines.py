"""Searches a line of candidates for one case, and describes what a level has found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from abreast.causes.candidates import Candidate
from abreast.causes.subjects import Subject
from abreast.causes.trials import Trials
from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.findings import Judgement
from abreast.model.locks import Pin, SetError
from abreast.stats.search import Step, find_slowdowns, least_step, size_of
from abreast.system import formatting
from abreast.system.text import one_line


@dataclass(frozen=True)
class Move:
    """A package or a variable, with its value on each side."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Lead:
    """A package to follow further down, and two candidates that differ in it."""

    old: Pin
    new: Pin
    group: frozenset[str]  # it, and the packages that must move with it
    before: Candidate
    after: Candidate


@dataclass(frozen=True)
class Cause:
    level: Level
    status: CauseStatus
    moves: Sequence[Move]
    before: Candidate
    after: Candidate
    found: Judgement
    detail: str | None = None
    leads: Sequence[Lead] = field(default=(), repr=False)


def sizes_of(subject: Subject, found: Judgement, detail: str | None) -> dict[str, Any]:
    """Return a row's ratio, interval and detail. A measure has its two values in their place."""
    if subject.measured:
        return {"detail": "; ".join(filter(None, (found.note, detail))) or None}
    return {"ratio": found.ratio, "low": found.low, "high": found.high, "detail": detail}


class Line:
    """Candidates in order, each made when it is first needed."""

    def __init__(
        self,
        trials: Trials,
        subject: Subject,
        level: Level,
        labels: Sequence[str],
        make: Callable[[int], Candidate],
    ) -> None:
        self._trials, self._subject, self._level = trials, subject, level
        self._labels, self._make = labels, make
        self._made: dict[int, Candidate] = {}

    def __getitem__(self, place: int) -> Candidate:
        if place not in self._made:
            with self._trials.hold(False):
                made = self._make(place)
            self._made[place] = Candidate(made.wanted, made.lock, self._labels[place])
        return self._made[place]

    def search(self, ends: Judgement) -> list[Step]:
        """Return the steps, given the comparison of the ends."""
        if len(self._labels) == 2:
            return [Step(0, 1, ends)]
        return find_slowdowns(len(self._labels) - 1, size_of(ends), self._trial)

    def compare_ends(self, size: float) -> Judgement:
        """Compare the first and the last, which are expected to differ by that log ratio."""
        return self._trial(0, len(self._labels) - 1, least_step(size), None)

    def _trial(self, low: int, high: int, least: float, steps_left: int | None) -> Judgement:
        sides = []
        for place in (low, high):
            try:
                sides.append(self[place])
            except SetError as error:
                self._trials.step_over(self._subject, self._level, self._labels[place], error)
                return Judgement(Verdict.FAILED, 0, note=one_line(error, 300))
        remark = f", about {formatting.count(steps_left, 'step')} left" if steps_left else ""
        found = self._trials.run(self._level, sides[0], sides[1], {self._subject: least}, remark)
        return found[self._subject]
