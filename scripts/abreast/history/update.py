"""Brings results/history up to date with the runs beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from abreast.history import page
from abreast.history.changes import Change, find_changes
from abreast.history.failures import Failure, find_failures
from abreast.history.ledger import read_ledger
from abreast.history.points import Entry
from abreast.history.series import series_of
from abreast.model.measures import Measure
from abreast.store.results import Results, hide_from_git
from abreast.store.schemas import CHANGES, HISTORY, HISTORY_OF_MEASURES
from abreast.system.files import remove_scraps, write_text
from abreast.system.parquet import write_table


@dataclass(frozen=True)
class History:
    page: Path
    entries: list[Entry]
    changes: list[Change]
    past: list[Change]  # verdicts that were new a run or two ago, and may not have been told
    failures: list[Failure]

    @property
    def unreadable(self) -> list[str]:
        return [entry.note for entry in self.entries if entry.state == "unreadable"]


def update(results: Results, floor: float | None = None) -> History:
    """Write the history's files. `floor`, the least step that counts, defaults to the last one."""
    folder = results.history
    with FileLock(folder / ".lock"):
        remove_scraps(folder)
        hide_from_git(folder)
        ledger = read_ledger(results, floor)
        series = series_of(ledger)
        found = find_changes(results.folder, ledger, series)
        changes = [change for change in found if not change.past]
        failures = find_failures(ledger, series)
        is_time = pc.field("measure") == Measure.TIME
        times, others = ledger.points.filter(is_time), ledger.points.filter(~is_time)
        write_table(folder / "history.parquet", times.select(HISTORY.names))
        write_table(folder / "measures.parquet", others.select(HISTORY_OF_MEASURES.names))
        steps = [each for each in changes if not (each.verdict or each.values)]
        write_table(folder / "changes.parquet", _table(steps))
        # A measure beside time gets a chart only where it has changed.
        moved = {each.series.name.of_all_sets for each in changes}
        shown = [s for s in series if s.name.measure is Measure.TIME or s.name.of_all_sets in moved]
        write_text(folder / "index.html", page.render(ledger, shown, changes, failures))
    past = [change for change in found if change.past]
    return History(folder / "index.html", ledger.entries, changes, past, failures)


def _table(steps: Sequence[Change]) -> pa.Table:
    rows = [
        step.series.name._asdict()
        | {name: step.series.cell(name, step.place) for name in ("benchmark", "clock", "date")}
        | {"baseline": step.series.baseline}
        | {"run": step.run, "ratio": step.ratio, "cause": step.cause.kind}
        | {"detail": step.cause.words}
        for step in steps
    ]
    return pa.Table.from_pylist(rows, CHANGES)
