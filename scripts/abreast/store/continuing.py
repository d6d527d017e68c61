"""What a run that continues another starts from."""

import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from abreast.model.causes import MeasureRow, ReadingRow
from abreast.model.enums import Verdict
from abreast.model.findings import Rounds
from abreast.model.keys import CaseKey, Pair
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow
from abreast.store.causes import carry_over, read_by_pair, replace_rows
from abreast.store.run import Run
from abreast.store.schemas import COMPARISON
from abreast.store.survey import copy_survey
from abreast.store.tables import read_comparison, read_rounds, table_of
from abreast.system.files import load, save
from abreast.system.parquet import write_table


@dataclass(frozen=True)
class Earlier:
    rows: dict[Pair, ComparisonRow]
    rounds: dict[Pair, Rounds]
    measures: dict[Pair, list[MeasureRow]]
    readings: dict[Pair, list[ReadingRow]]
    reopened: frozenset[Pair]  # those that get more rounds, for their time or another measure

    @property
    def undecided(self) -> int:
        """How many comparisons could still raise a false alarm, in this call or a later one."""
        return sum(row.verdict is Verdict.INCONCLUSIVE for row in self.rows.values())

    @property
    def last_round(self) -> int:
        return max((each.number for own in self.rounds.values() for each in own.rounds), default=0)

    def decided(self, pair: Pair) -> set[Measure]:
        """Return the measures that are not read again, time among them."""
        found = {row.measure for row in self.measures.get(pair, ()) if row.verdict.is_decided}
        return found | ({Measure.TIME} if self.rows[pair].verdict.is_decided else set())

    def needs(self, key: CaseKey, name: str) -> bool:
        """Say whether this set runs the case again."""
        return (key, name) in self._sides

    @cached_property
    def _sides(self) -> set[tuple[CaseKey, str]]:
        rows = (self.rows[pair] for pair in self.reopened)
        return {(row.key, name) for row in rows for name in (row.baseline, row.target)}


def write_earlier(
    draft: Run,
    original: Run,
    rows: Iterable[ComparisonRow],
    measures: Iterable[MeasureRow],
    reopened: Collection[Pair],
) -> None:
    """Give a new run all that it takes from the original, with these rows for its verdicts."""
    draft.take_suites_of(original)
    copy_survey(original, draft)
    draft.write_locks(original.read_locks().values())
    carry_over(original.folder, draft.folder, draft.name)
    renamed = (replace(row, run=draft.name) for row in rows)
    write_table(draft.earlier.table("comparison"), table_of(renamed, COMPARISON))
    replace_rows(draft.earlier.folder, MeasureRow, (), measures)
    readings = chain.from_iterable(read_by_pair(original.folder, ReadingRow).values())
    replace_rows(draft.earlier.folder, ReadingRow, (), readings)
    for name in ("samples", "summary", "rounds"):
        shutil.copyfile(original.table(name), draft.earlier.table(name))
    if original.request.repeats:
        shutil.copyfile(original.original, draft.original)
    save(draft.reopened, list(reopened))


def read_earlier(run: Run) -> Earlier | None:
    if not run.request.continues:
        return None
    rows = {row.pair: row for row in read_comparison(run.earlier)}
    return Earlier(
        rows,
        read_rounds(run.earlier),
        read_by_pair(run.earlier.folder, MeasureRow),
        read_by_pair(run.earlier.folder, ReadingRow),
        load(run.reopened, frozenset[Pair]),
    )
