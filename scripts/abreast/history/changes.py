"""The changes in the series: steps that have lasted, and paired verdicts that are new today."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abreast.history.causes import Cause, Causes
from abreast.history.ledger import Ledger
from abreast.history.series import Series, current
from abreast.model.enums import Verdict
from abreast.model.measures import Measure
from abreast.stats.steps import LASTING, find_steps
from abreast.store.samples import Array

_DECIDED = tuple(verdict for verdict in Verdict if verdict.is_decided)
# A case at the threshold flickers between two verdicts, which is news only once in these runs.
_REMEMBERED = 7
# A large ratio wavers by more than the threshold. With no cause, a move under this part of it is
# left for a step to show.
_WAVERING = 0.25


@dataclass(frozen=True)
class Change:
    series: Series
    place: int  # in the series: the first run after it
    run: str
    ratio: float  # new against old; for a verdict, the target against its baseline
    cause: Cause
    upward: bool
    verdict: Verdict | None = None  # if it is no lasting step, but a new verdict
    past: bool = False  # a verdict of a run or two ago, which the page has dropped
    values: str = ""  # for a measure beside time: what it was and is
    previous: float | None = None  # for a verdict: the ratio of the change that it follows

    @property
    def is_machine_drift(self) -> bool:
        """Whether it only says that the machine has been faster or slower, which is no news."""
        return self.cause.kind == "machine" and not (self.verdict or self.series.paired)


def find_changes(results: Path, ledger: Ledger, series: Sequence[Series]) -> list[Change]:
    """List the changes, the newest first and then the largest."""
    causes = Causes(results, ledger.entries, series)
    steps = list(_steps(ledger, series, causes))
    found = _without_echoes([*steps, *_new_verdicts(ledger, series, causes, steps)])
    return sorted(found, key=lambda c: (-c.series.runs[c.place], -abs(np.log(c.ratio))))


def _without_echoes(changes: Sequence[Change]) -> list[Change]:
    """Leave out the step of a first call that has moved along with all calls.

    First calls are noisy, so their step may be dated a few runs off.
    """

    def place(change: Change, off: int = 0) -> tuple[object, ...]:
        return *change.series.name[:6], change.series.runs[change.place] + off, change.upward

    timed = {
        place(change, off)
        for change in changes
        if change.series.name.measure is Measure.TIME
        for off in range(-LASTING, LASTING + 1)
    }
    firsts = (each for each in changes if each.series.name.measure is Measure.FIRST_CALL)
    echoes = {id(each) for each in firsts if not each.verdict and place(each) in timed}
    return [each for each in changes if id(each) not in echoes]


def _steps(ledger: Ledger, series: Sequence[Series], causes: Causes) -> Iterator[Change]:
    days = np.unique([entry.day for entry in ledger.entries], return_inverse=True)[1]
    for each in series:
        runs, values, floor = (
            each.runs[each.measured],
            each.values[each.measured],
            each.floor(ledger.floor),
        )
        if not len(values) or values.max() < values.min() * (1 + floor):
            continue
        for before, after, ratio in find_steps(values, days[runs], floor):
            cause = causes.of(each, runs[before], runs[after], ratio, each.baseline)
            run = ledger.entries[runs[after[0]]].name
            step = Change(each, int(each.measured[after[0]]), run, ratio, cause, ratio > 1)
            yield _with_values(step, *(float(np.median(values[own])) for own in (before, after)))


def _with_values(change: Change, *padded: float) -> Change:
    if (measure := change.series.name.measure) is Measure.TIME:
        return change
    values = measure.values(*(max(0, each - measure.padding()) for each in padded))
    return replace(change, values=f"{measure.label} {values}")


def _is_about(ratio: float, other: float) -> bool:
    """Say whether a change is between half and one and a half times another, on a log scale."""
    return bool(abs(np.log(ratio / other)) < abs(np.log(other)) / 2)


def _new_verdicts(
    ledger: Ledger, series: Sequence[Series], causes: Causes, steps: Sequence[Change]
) -> Iterator[Change]:
    """Yield the verdicts of the last few runs that say something which no step says."""
    points, entries = ledger.points, ledger.entries
    verdicts = pc.index_in(points["verdict"], pa.array(_DECIDED)).fill_null(-1).to_numpy()
    ratios, lows, highs = (points[name].to_numpy() for name in ("change", "low", "high"))
    last_steps = {step.series.name: step for step in steps if not step.is_machine_drift}

    def news(each: Series, place: int, earlier: Array) -> Iterator[Change]:
        row, entry = each.rows[place], entries[each.runs[place]]
        verdict, moved, previous = _DECIDED[verdicts[row]], ratios[row], None
        # Without an earlier verdict, a run that decided nothing still shows what the set held.
        since, is_repeated = max(0, place - 1), False
        if len(earlier):
            before = each.rows[since := earlier[-1]]
            gap = max(lows[row] / highs[before], lows[before] / highs[row])
            was_seen = verdicts[row] in verdicts[each.rows[earlier]]
            if was_seen and not gap > 1 + each.floor(ledger.floor):
                return
            moved, is_repeated = moved / ratios[before], verdicts[row] == verdicts[before]
            previous = float(ratios[before]) if _DECIDED[verdicts[before]].is_change else None
        elif verdict == Verdict.SAME:
            return
        step = last_steps.get(each.name)
        if step and (since < step.place or not len(earlier)) and _is_about(moved, step.ratio):
            return
        runs = (each.runs[[since]], each.runs[[place]])
        cause = causes.of(each, *runs, moved, each.cell("against", place))
        wavers = is_repeated and abs(np.log(moved)) < _WAVERING * abs(np.log(ratios[row]))
        if wavers and not cause.detail:
            return
        if not len(earlier):
            cause = replace(cause, detail=cause.detail or "its first verdict")
        past = entry.day != entries[each.runs[-1]].day
        change = Change(each, place, entry.name, float(ratios[row]), cause, bool(moved > 1))
        change = replace(change, verdict=verdict, past=past, previous=previous)
        yield _with_values(change, each.seconds[place] / ratios[row], each.seconds[place])

    for each in current(ledger, series):
        decided = np.flatnonzero(verdicts[each.rows] >= 0)
        for number in np.flatnonzero(decided >= len(each.rows) - LASTING):
            yield from news(each, int(decided[number]), decided[:number][-_REMEMBERED:])
