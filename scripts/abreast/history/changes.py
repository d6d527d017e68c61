"""The changes in the series: steps that have lasted, and paired verdicts that are new today."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abreast.history.causes import Causes
from abreast.history.ledger import Ledger
from abreast.history.series import Series
from abreast.model.enums import Verdict
from abreast.model.measures import Measure
from abreast.stats.steps import LASTING, find_steps
from abreast.store.samples import Array

_DECIDED = tuple(verdict for verdict in Verdict if verdict.is_decided)
# A case at the threshold flickers between two verdicts, which is news only once in these runs.
_REMEMBERED = 7


@dataclass(frozen=True)
class Change:
    series: Series
    place: int  # in the series: the first run after it
    run: str
    ratio: float  # new against old; for a verdict, the target against its baseline
    cause: str
    detail: str
    upward: bool
    verdict: Verdict | None = None  # if it is no lasting step, but a new verdict
    past: bool = False  # a verdict of a run or two ago, which the page has dropped
    values: str = ""  # for a measure beside time: what it was and is

    @property
    def is_machine_drift(self) -> bool:
        """Whether it only says that the machine has been faster or slower, which is no news."""
        return self.cause == "machine" and not (self.verdict or self.series.paired)


def find_changes(results: Path, ledger: Ledger, series: Sequence[Series]) -> list[Change]:
    """List the changes, the newest first and then the largest."""
    causes = Causes(results, ledger.entries, series)
    found = [*_steps(ledger, series, causes), *_new_verdicts(ledger, series, causes)]
    found = _without_echoes(found)
    return sorted(found, key=lambda c: (-c.series.runs[c.place], -abs(np.log(c.ratio))))


def _without_echoes(changes: Sequence[Change]) -> list[Change]:
    """Leave out the step of a first call that has moved along with all calls."""

    def place(change: Change) -> tuple[object, ...]:
        return *change.series.name[:6], change.run, change.upward

    timed = {place(each) for each in changes if each.series.name.measure is Measure.TIME}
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
            cause, detail = causes.of(each, runs[before], runs[after], ratio, each.baseline)
            run = ledger.entries[runs[after[0]]].name
            step = Change(each, int(each.measured[after[0]]), run, ratio, cause, detail, ratio > 1)
            yield _with_values(step, *(float(np.median(values[own])) for own in (before, after)))


def _with_values(change: Change, *padded: float) -> Change:
    if (measure := change.series.name.measure) is Measure.TIME:
        return change
    values = measure.values(*(max(0, each - measure.padding()) for each in padded))
    return replace(change, values=f"{measure.label} {values}")


def _new_verdicts(ledger: Ledger, series: Sequence[Series], causes: Causes) -> Iterator[Change]:
    points, entries = ledger.points, ledger.entries
    by_age = sorted(series, key=lambda each: each.runs[-1])
    newest = {each.name.machine: entries[each.runs[-1]].day for each in by_age}
    verdicts = pc.index_in(points["verdict"], pa.array(_DECIDED)).fill_null(-1).to_numpy()
    ratios, lows, highs = (points[name].to_numpy() for name in ("change", "low", "high"))

    def news(each: Series, place: int, earlier: Array) -> Iterator[Change]:
        row, entry = each.rows[place], entries[each.runs[place]]
        verdict, moved = _DECIDED[verdicts[row]], ratios[row]
        if len(earlier):
            before = each.rows[earlier[-1]]
            gap = max(lows[row] / highs[before], lows[before] / highs[row])
            if verdicts[row] in verdicts[each.rows[earlier]] and not gap > 1 + each.floor(
                ledger.floor
            ):
                return
            moved, runs = moved / ratios[before], (each.runs[earlier[-1:]], each.runs[[place]])
            why = causes.of(each, *runs, moved, each.cell("against", place))
        elif verdict == Verdict.SAME:
            return
        else:  # a run that decided nothing still shows what the set held
            runs = (each.runs[[max(0, place - 1)]], each.runs[[place]])
            cause, detail = causes.of(each, *runs, moved, each.cell("against", place))
            why = cause, "; ".join(filter(None, (detail, "its first verdict")))
        past = entry.day != newest[each.name.machine]
        change = Change(each, place, entry.name, float(ratios[row]), *why, moved > 1, verdict, past)
        yield _with_values(change, each.seconds[place] / ratios[row], each.seconds[place])

    for each in series:
        if entries[each.runs[-1]].day == newest[each.name.machine]:
            decided = np.flatnonzero(verdicts[each.rows] >= 0)
            for number in np.flatnonzero(decided >= len(each.rows) - LASTING):
                yield from news(each, int(decided[number]), decided[:number][-_REMEMBERED:])
