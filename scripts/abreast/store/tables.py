"""Reads and writes a run's tables, and names one with the wrong columns as damaged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from enum import EnumType
from pathlib import Path
from typing import TypeVar, get_args

import pyarrow as pa

from abreast.model.findings import Round, Rounds
from abreast.model.growth import GrowthRow
from abreast.model.keys import CaseKey, Pair
from abreast.model.rows import ComparisonRow, Row, SummaryRow
from abreast.model.survey import CoverageRow
from abreast.store.doubts import with_doubts
from abreast.store.run import Run
from abreast.store.schemas import COMPARISON, ROUNDS, SUMMARY
from abreast.system import parquet
from abreast.system.errors import Damaged
from abreast.system.files import save

R = TypeVar("R", bound=Row | CoverageRow | GrowthRow)
_ADDED = ("doubt", "cores", "at_once")  # in formats 3 and 4, and so empty in older runs


def read_table_parts(
    file: Path, schema: pa.Schema, columns: Sequence[str] | None = None, coded: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Read a table that may not fit in memory. The `coded` texts come as dictionaries."""
    present = parquet.column_names(file)
    if missing := [name for name in schema.names if name not in (*present, *_ADDED)]:
        raise Damaged(file, f"it lacks the columns {', '.join(missing)}")
    wanted = pa.schema(map(schema.field, columns or schema.names))
    for part in parquet.read_parts(file, [n for n in wanted.names if n in present], coded):
        for place, field in enumerate(wanted):
            if field.name not in present:
                part = part.add_column(place, field, pa.nulls(len(part), field.type))
        try:
            yield part if coded else part.cast(wanted)
        except pa.ArrowException as error:
            raise Damaged(file, error) from None


def read_summary(run: Run) -> list[SummaryRow]:
    return read_rows(run.table("summary"), SUMMARY, SummaryRow)


def read_comparison(run: Run) -> list[ComparisonRow]:
    rows = read_rows(file := run.table("comparison"), COMPARISON, ComparisonRow)
    has_doubts = "doubt" in parquet.column_names(file)
    return rows if has_doubts else list(with_doubts(run, rows, read_summary(run)))


def read_original(run: Run) -> list[ComparisonRow]:
    """Read the verdicts of the run that this one repeats."""
    return read_rows(run.original, COMPARISON, ComparisonRow)


def write_rows(
    run: Run, summary: Sequence[SummaryRow], comparison: Sequence[ComparisonRow]
) -> None:
    """Write both tables, and each set's rows of the summary as JSON."""
    parquet.write_table(run.table("summary"), table := table_of(summary, SUMMARY))
    parquet.write_table(run.table("comparison"), table_of(comparison, COMPARISON))
    rows = table.to_pylist()
    for name, path in run.result_files.items():
        save(path, [row for row in rows if row["set"] == name])


def table_of(rows: Iterable[object], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist(list(map(vars, rows)), schema)


def read_rows(file: Path, schema: pa.Schema, kind: type[R]) -> list[R]:
    rows = []
    types = ((f.name, each) for f in fields(kind) for each in get_args(f.type) or [f.type])
    enums = {
        name: each for name, each in types if isinstance(each, EnumType) and name in schema.names
    }
    optional = {f.name for f in fields(kind) if f.default is None}
    for part in read_table_parts(file, schema):
        columns = part.to_pydict()
        for name, enum in enums.items():
            try:
                values = set(columns[name]) - ({None} if name in optional else set())
                members: dict[str, object] = {value: enum(value) for value in values}
            except ValueError as error:
                raise Damaged(file, error) from None
            columns[name] = list(map(members.get, columns[name]))
        cells = zip(*columns.values(), strict=True)
        rows += [kind(**dict(zip(columns, row, strict=True))) for row in cells]
    return rows


def write_rounds(run: Run, judged: Iterable[tuple[ComparisonRow, Rounds]]) -> None:
    rows = [
        vars(row) | vars(each) | {"round": each.number, "starts_slowly": found.starts_slowly}
        for row, found in judged
        for each in found.rounds
    ]
    parquet.write_table(run.rounds, pa.Table.from_pylist(rows, ROUNDS))


def read_rounds(run: Run) -> dict[Pair, Rounds]:
    """Return the rounds of each case and target. Runs of format 1 and imports have none."""
    found: dict[tuple[Pair, bool | None], list[Round]] = {}
    columns = [*CaseKey._fields, "target", "starts_slowly", "round"]
    columns += [each.name for each in fields(Round)[1:]]
    for part in read_table_parts(run.rounds, ROUNDS, columns) if run.rounds.exists() else ():
        for row in zip(*part.to_pydict().values(), strict=True):
            found.setdefault(((CaseKey(*row[:4]), row[4]), row[5]), []).append(Round(*row[6:]))
    return {pair: Rounds(tuple(own), slowly) for (pair, slowly), own in found.items()}
