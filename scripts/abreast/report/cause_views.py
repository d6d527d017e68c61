"""What the page shows of a case's cause: the findings, the search's steps and the profile."""

from collections.abc import Mapping
from typing import Any

from abreast.model.causes import ProfileRow, StackRow, TrialRow
from abreast.report.answer import Answer
from abreast.report.causes import how_it_changed
from abreast.store.causes import read_by_pair
from abreast.store.run import Run
from abreast.system import formatting

_MOST_ROWS = 12  # of a profile


def cause_views(run: Run, answer: Answer) -> Mapping[str, Any]:
    """Return them by the id of each case's row."""
    trials, stacks = read_by_pair(run.folder, TrialRow), read_by_pair(run.folder, StackRow)
    profiles = read_by_pair(run.folder, ProfileRow)
    return {
        explained.line.id: {
            "findings": [vars(each) for each in explained.findings],
            "trials": list(map(_trial, trials.get(pair, ()))),
            "profile": [
                [row.name, row.location, _times(row), how_it_changed(row)]
                for row in sorted(profiles.get(pair, ()), key=lambda r: -abs(r.growth))[:_MOST_ROWS]
            ],
            "stacks": [
                [row.stack.split("\n"), row.baseline_seconds, row.target_seconds]
                for row in stacks.get(pair, ())
            ],
        }
        for pair, explained in answer.causes.items()
    }


def _trial(row: TrialRow) -> list[object]:
    change = formatting.change(row.ratio, row.low, row.high) if row.ratio else row.note
    return [row.level, " → ".join(filter(None, (row.before, row.after))), change, row.rounds]


def _times(row: ProfileRow) -> str:
    sides = (row.baseline_seconds, row.target_seconds)
    return " → ".join(formatting.durations(each) if each else "0" for each in sides)
