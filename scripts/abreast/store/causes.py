"""Reads and writes a run's measures and doubts, and the rows that `why` and `bisect` add to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from abreast.model.causes import (
    CauseRow,
    DoubtRow,
    FoundRow,
    LeadRow,
    MeasureRow,
    OutputRow,
    PairRow,
    ProfileRow,
    ReadingRow,
    RemedyRow,
    StackRow,
    TrialRow,
)
from abreast.model.keys import Pair
from abreast.model.measures import Measure
from abreast.store.schemas import (
    CAUSES,
    DOUBTS,
    LEADS,
    MEASURES,
    OUTPUTS,
    PROFILE,
    READINGS,
    REMEDIES,
    STACKS,
    TRIALS,
)
from abreast.store.tables import read_rows, table_of
from abreast.system.parquet import column_names, write_table

R = TypeVar("R", bound=PairRow)
F = TypeVar("F", bound=FoundRow)
_TABLES = {
    LeadRow: ("leads.parquet", LEADS),
    RemedyRow: ("remedies.parquet", REMEDIES),
    MeasureRow: ("measures.parquet", MEASURES),
    ReadingRow: ("readings.parquet", READINGS),
    DoubtRow: ("doubts.parquet", DOUBTS),
    OutputRow: ("outputs.parquet", OUTPUTS),
    ProfileRow: ("profile.parquet", PROFILE),
    CauseRow: ("causes.parquet", CAUSES),
    StackRow: ("stacks.parquet", STACKS),
    TrialRow: ("trials.parquet", TRIALS),
}


def read_by_pair(folder: Path, kind: type[R]) -> dict[Pair, list[R]]:
    """Return the rows of that kind in a run's folder. Most runs have none."""
    name, schema = _TABLES[kind]
    found: dict[Pair, list[R]] = {}
    if not (file := folder / name).exists():
        return found
    if issubclass(kind, FoundRow) and "measure" not in column_names(file):  # as in format 2
        added = {"measure", *(("low", "high") if kind is ProfileRow else ())}
        schema = pa.schema(field for field in schema if field.name not in added)
    for row in read_rows(file, schema, kind):
        found.setdefault((row.key, row.target), []).append(row)
    return found


@dataclass(frozen=True)
class Explained:
    """What `why` and `bisect` have found in a run, by pair."""

    causes: dict[Pair, list[CauseRow]]
    leads: dict[Pair, list[LeadRow]]
    remedies: dict[Pair, list[RemedyRow]]
    profiles: dict[Pair, list[ProfileRow]]

    @classmethod
    def read(cls, folder: Path) -> "Explained":
        return cls(
            read_by_pair(folder, CauseRow),
            read_by_pair(folder, LeadRow),
            read_by_pair(folder, RemedyRow),
            read_by_pair(folder, ProfileRow),
        )


def replace_rows(folder: Path, kind: type[R], pairs: Collection[Pair], rows: Iterable[R]) -> None:
    """Put these rows in the place of those that the pairs had."""
    name, schema = _TABLES[kind]
    others = (own for pair, own in read_by_pair(folder, kind).items() if pair not in pairs)
    write_table(folder / name, table_of([*(row for own in others for row in own), *rows], schema))


def replace_of_measure(
    folder: Path, pair: Pair, measure: Measure, kind: type[F], rows: Iterable[F]
) -> None:
    """Put these rows in the place of those that one measure of the pair had."""
    others = (row for row in read_by_pair(folder, kind).get(pair, ()) if row.measure != measure)
    replace_rows(folder, kind, [pair], [*others, *rows])


def carry_over(source: Path, folder: Path, run_name: str) -> None:
    """Give a run the rows of one that it continues or joins."""
    for kind in _TABLES:
        found: dict[Pair, list[PairRow]] = read_by_pair(source, kind)
        if rows := [replace(row, run=run_name) for own in found.values() for row in own]:
            replace_rows(folder, kind, (), rows)
