"""What the page shows of a case's cause: the findings, the search's steps and the profile."""

from collections.abc import Mapping, Sequence
from typing import Any

from abreast.model.causes import ProfileRow, StackRow, TrialRow
from abreast.model.measures import Measure
from abreast.report.answer import Answer
from abreast.report.causes import how_it_changed
from abreast.store.causes import read_by_pair
from abreast.store.run import Run
from abreast.system import formatting

_MOST_ROWS = 12  # of a profile


def cause_views(run: Run, answer: Answer) -> Mapping[str, Any]:
    """Return them by the id of each case's row."""
    trials, stacks = read_by_pair(run.folder, TrialRow), read_by_pair(run.folder, StackRow)
    profiles = answer.ruling.explained.profiles
    return {
        explained.line.id: {
            "findings": [vars(each) for each in explained.findings],
            "trials": list(map(_trial, trials.get(pair, ()))),
            "profile": [
                _profile(row)
                for row in sorted(profiles.get(pair, ()), key=lambda r: -abs(r.growth))[:_MOST_ROWS]
            ],
            "stacks": [
                [row.stack.split("\n"), row.baseline_seconds, row.target_seconds]
                for row in stacks.get(pair, ())
                if row.measure is _timed(stacks[pair])
            ],
        }
        for pair, explained in answer.causes.items()
    }


def _trial(row: TrialRow) -> list[object]:
    is_ratio = row.ratio and row.measure is Measure.TIME
    change = formatting.change(row.ratio or 1, row.low, row.high) if is_ratio else row.note
    return [row.level, " → ".join(filter(None, (row.before, row.after))), change, row.rounds]


def _timed(stacks: Sequence[StackRow]) -> Measure:
    """Choose the measure whose flame graph is drawn, which is one of time."""
    return Measure.TIME if any(r.measure is Measure.TIME for r in stacks) else Measure.FIRST_CALL


def _profile(row: ProfileRow) -> list[object]:
    amounts, calls = (
        (row.baseline_seconds, row.target_seconds),
        (row.baseline_calls, row.target_calls),
    )
    is_noise = row.low is not None and row.high is not None and row.low <= 0 <= row.high
    how = "within noise" if is_noise else how_it_changed(amounts, calls)
    values = " → ".join(row.measure.values(each) if each else "0" for each in amounts)
    return [row.name, row.location, values, how]
