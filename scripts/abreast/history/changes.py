"""The changes in the series: steps that have lasted, and paired verdicts that are new today."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abreast.history.causes import Causes
from abreast.history.ledger import Ledger
from abreast.history.series import Series
from abreast.model.enums import Verdict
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

    @property
    def is_machine_drift(self) -> bool:
        """Whether it only says that the machine has been faster or slower, which is no news."""
        return self.cause == "machine" and not (self.verdict or self.series.paired)


def find_changes(results: Path, ledger: Ledger, series: Sequence[Series]) -> list[Change]:
    """List the changes, the newest first and then the largest."""
    causes = Causes(results, ledger.entries, series)
    found = [*_steps(ledger, series, causes), *_new_verdicts(ledger, series, causes)]
    return sorted(found, key=lambda c: (-c.series.runs[c.place], -abs(np.log(c.ratio))))


def _steps(ledger: Ledger, series: Sequence[Series], causes: Causes) -> Iterator[Change]:
    days = np.unique([entry.day for entry in ledger.entries], return_inverse=True)[1]
    for each in series:
        runs = each.runs[each.measured]
        for before, after, ratio in find_steps(
            each.values[each.measured], days[runs], ledger.floor
        ):
            cause, detail = causes.of(each, runs[before], runs[after], ratio, each.baseline)
            run = ledger.entries[runs[after[0]]].name
            yield Change(each, int(each.measured[after[0]]), run, ratio, cause, detail, ratio > 1)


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
            if verdicts[row] in verdicts[each.rows[earlier]] and not gap > 1 + ledger.floor:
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
        yield Change(each, place, entry.name, float(ratios[row]), *why, moved > 1, verdict, past)

    for each in series:
        if entries[each.runs[-1]].day == newest[each.name.machine]:
            decided = np.flatnonzero(verdicts[each.rows] >= 0)
            for number in np.flatnonzero(decided >= len(each.rows) - LASTING):
                yield from news(each, int(decided[number]), decided[:number][-_REMEMBERED:])
