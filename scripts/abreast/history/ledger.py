"""All runs' entries and points. They are kept in a file, so that only new runs must be read."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from abreast import __version__
from abreast.config.settings import DEFAULT_FLOOR
from abreast.history.points import POINTS, Entry, read_run, stamp_of
from abreast.store.results import Results
from abreast.system.files import from_json, to_json
from abreast.system.parquet import read_footer, read_table, write_table

_FOOTER = b"abreast.ledger"


@dataclass(frozen=True)
class Ledger:
    entries: list[Entry]  # the oldest first
    points: pa.Table
    floor: float


@dataclass(frozen=True)
class _Footer:
    version: str
    entries: list[Entry]
    floor: float


def read_ledger(results: Results, floor: float | None) -> Ledger:
    """Update the ledger, and return it. Without a `floor`, that of the last time stays."""
    file = results.history / ".ledger.parquet"
    footer, points = _Footer(__version__, [], DEFAULT_FLOOR), POINTS.empty_table()
    with suppress(OSError, ValueError):  # it holds nothing that the runs do not
        footer, points = from_json(read_footer(file, _FOOTER), _Footer), read_table(file)
    usable = footer.version == __version__ and points.schema.equals(POINTS)
    known = {entry.name: entry for entry in footer.entries} if usable else {}
    kept, fresh = [], []
    for folder in results.folders():
        entry = known.get(f"{folder.parent.name}/{folder.name}")
        if entry and entry.stamp == stamp_of(folder) and entry.state != "unreadable":
            kept.append(entry)
        else:
            fresh.append(read_run(folder))
    entries = sorted([*kept, *(entry for entry, _ in fresh)], key=lambda entry: entry.order)
    old = [_of(points, kept).replace_schema_metadata()] if kept else []
    points = pa.concat_tables([POINTS.empty_table(), *old, *(table for _, table in fresh)])
    footer = _Footer(__version__, entries, floor or footer.floor)
    write_table(file, points.replace_schema_metadata({_FOOTER: to_json(footer, None)}))
    continued = {entry.continues for entry in entries}
    entries = _without_joined([entry for entry in entries if entry.name not in continued])
    return Ledger(entries, _of(points, entries), footer.floor)


def _of(points: pa.Table, entries: Iterable[Entry]) -> pa.Table:
    wanted = pc.is_in(points["run"], pa.array([entry.name for entry in entries], pa.string()))
    return points if pc.all(wanted).as_py() else points.filter(wanted)


def _without_joined(entries: list[Entry]) -> list[Entry]:
    """Count a shard's rows once: in the fullest run that joins it, if there is one."""
    counted: set[str] = set()
    dropped = set()
    for entry in sorted(entries, key=lambda e: (e.name in e.shards, -len(e.shards))):
        if counted & set(entry.shards):
            dropped.add(entry.name)
        else:
            counted |= set(entry.shards)
    return [entry for entry in entries if entry.name not in dropped]
