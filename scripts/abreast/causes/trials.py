"""Runs a search's paired comparisons, and keeps them so that it can resume."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from statistics import median

from abreast.causes.candidates import Builder, Candidate
from abreast.causes.subjects import Subject
from abreast.engine.card import CardWatch
from abreast.engine.compare import compare
from abreast.engine.settings import EngineSettings
from abreast.engine.worker import Place, Worker
from abreast.model.causes import TrialRow
from abreast.model.enums import Level, Verdict
from abreast.model.findings import CaseError, Comparison, Judgement
from abreast.model.locks import SetError
from abreast.store.causes import read_by_pair, replace_rows
from abreast.system import formatting
from abreast.system.files import digest
from abreast.system.text import one_line

_BEFORE, _AFTER = "before", "after"
_AS_OF_TIME = {Verdict.WORSE: Verdict.SLOWER, Verdict.BETTER: Verdict.FASTER}


class Stop(Exception):
    """The search can go no further down, for this reason."""


class OutOfTime(Stop):
    """A larger budget would let it go on."""


class Trials:
    def __init__(
        self,
        builder: Builder,
        subjects: Sequence[Subject],
        budget: float | None,
        hold: Callable[[bool], AbstractContextManager[None]],
        tell: Callable[[str], None],
    ) -> None:
        """`hold` takes the machine: alone for timing if it is given True, and else for building."""
        self.builder, self.hold, self.tell = builder, hold, tell
        self._deadline = None if budget is None else time.monotonic() + budget
        earlier = read_by_pair(builder.run.folder, TrialRow)
        self._rows = {
            each.pair: [row for row in earlier.get(each.pair, ()) if row.resumable]
            for each in subjects
        }
        self._used = Counter[tuple[Subject, str]]()
        if count := sum(map(len, self._rows.values())):
            tell(f"Going on from {formatting.count(count, 'earlier trial')}.")

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def run(
        self,
        level: Level,
        before: Candidate,
        after: Candidate,
        least: dict[Subject, float],
        remark: str = "",
    ) -> dict[Subject, Judgement]:
        """Compare the two in fresh rounds. `least` is the log ratio that matters in each case.

        A search that is repeated gets the same answers, for as long as an earlier one has any.
        """
        sides, found = digest([before.key, after.key]), {}
        for subject in least:
            rows = [row for row in self._rows[subject.pair] if row.sides == sides]
            rows = [row for row in rows if row.measure is subject.measure]
            for row in rows[self._used[subject, sides] :][:1]:
                found[subject] = Judgement(
                    row.verdict, row.rounds, row.ratio, row.low, row.high, note=row.note
                )
            self._used[subject, sides] += 1
        new = {subject: size for subject, size in least.items() if subject not in found}
        if new and (left := self.seconds_left) is not None and left <= 0:
            raise OutOfTime("the budget ran out. The same command goes on from here")
        for subject, judged in self._measure(before, after, new):
            found[subject] = judged
            self._record(subject, level, (before.label, after.label), sides, judged, remark)
        return found

    def step_over(self, subject: Subject, level: Level, label: str, error: SetError) -> None:
        """Record a release or a commit of which no environment could be made."""
        if not any(row.sides == label for row in self._rows[subject.pair]):
            self._record(subject, level, ("", label), label, _failed(error), "")

    def close(self, subjects: Sequence[Subject]) -> None:
        """End these cases' searches, so that another call starts anew."""
        for each in subjects:
            self._rows[each.pair] = [replace(row, resumable=False) for row in self._rows[each.pair]]
        self._save()

    def _measure(
        self, before: Candidate, after: Candidate, least: dict[Subject, float]
    ) -> Iterator[tuple[Subject, Judgement]]:
        together: dict[object, dict[Subject, float]] = {}
        for subject, size in least.items():
            row = subject.row
            together.setdefault((row.suite, row.device, row.threads, subject.measure), {})[
                subject
            ] = size
        for own in together.values():
            try:
                yield from self._in_one_suite(before, after, own).items()
            except (SetError, CaseError) as error:
                yield from ((subject, _failed(error)) for subject in own)

    def _in_one_suite(
        self, before: Candidate, after: Candidate, least: dict[Subject, float]
    ) -> dict[Subject, Judgement]:
        with self.hold(False):
            sides = {_BEFORE: before, _AFTER: after}
            launches = {n: self.builder.launch(c, next(iter(least)), n) for n, c in sides.items()}

        def spawn(_threads: int, name: str, place: Place) -> Worker:
            return Worker(launches[name], place)

        tasks = {
            each.task(_AFTER, each.row.threshold if each.measured else math.expm1(size)): each
            for each, size in least.items()
        }
        with self.hold(True):
            alone = CardWatch(launches[_AFTER].device, [before.wanted, after.wanted]).exclusive
            compared = compare(list(tasks), spawn, EngineSettings(_BEFORE, one_at_a_time=alone))
        found = {
            tasks[case.task]: _judgement(tasks[case.task], each)
            for case in compared.evidence
            for each in case.comparisons()
        }
        return found | {tasks[task]: _failed(each.error) for task, each in compared.failures}

    def _record(
        self,
        subject: Subject,
        level: Level,
        labels: tuple[str, str],
        sides: str,
        found: Judgement,
        remark: str,
    ) -> None:
        facts = {name: vars(found)[name] for name in ("verdict", "rounds", "ratio", "low", "high")}
        facts |= {"before": labels[0], "after": labels[1], "sides": sides, "note": found.note}
        self._rows[subject.pair].append(TrialRow(**subject.columns, level=level, **facts))
        self._save()
        is_ratio = found.ratio and not subject.measured
        said = (
            formatting.change(found.ratio or 1, found.low, found.high) if is_ratio else found.note
        )
        self.tell(f"  {subject.row.case}: {' → '.join(filter(None, labels))}: {said}{remark}")

    def _save(self) -> None:
        rows = (row for own in self._rows.values() for row in own)
        replace_rows(self.builder.run.folder, TrialRow, self._rows, rows)


def _judgement(subject: Subject, compared: Comparison) -> Judgement:
    """Return the judgement of a time, or that of a measure in the same words, with its values."""
    if not subject.measured:
        return compared.judgement
    if not (own := next((each for each in compared.measures if each.readings), None)):
        return _failed(f"its {subject.measure.label} could not be read")
    values = (median(side) for side in zip(*own.readings, strict=True))
    verdict = _AS_OF_TIME.get(own.judgement.verdict, own.judgement.verdict)
    return replace(own.judgement, verdict=verdict, note=subject.measure.values(*values))


def _failed(cause: object) -> Judgement:
    return Judgement(Verdict.FAILED, 0, note=one_line(cause, 300))
