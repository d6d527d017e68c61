"""Reads and writes tables: whole or not at all, and with checksums that show damage."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from abreast.system.errors import Damaged
from abreast.system.files import replacing

_BATCH_ROWS = 250_000


def write_tables(path: Path, schema: pa.Schema, parts: Iterable[pa.Table]) -> None:
    with (
        replacing(path) as scratch,
        pq.ParquetWriter(scratch, schema, write_page_checksum=True) as writer,
    ):
        for part in parts:
            writer.write_table(part)


def write_table(path: Path, table: pa.Table) -> None:
    write_tables(path, table.schema, [table])


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with _opened(path) as file:
        return file.read(columns)


def read_parts(
    path: Path, columns: Sequence[str] | None = None, coded: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Read a table that may not fit in memory. The `coded` texts come as dictionaries."""
    with _opened(path, coded) as file:
        for batch in file.iter_batches(_BATCH_ROWS, columns=columns):
            yield pa.Table.from_batches([batch])


def column_names(path: Path) -> list[str]:
    with _opened(path) as file:
        return list(file.schema_arrow.names)


def read_footer(path: Path, key: bytes) -> bytes:
    with _opened(path) as file:
        if key not in (footer := file.schema_arrow.metadata or {}):
            raise Damaged(path, "its footer is incomplete")
        return bytes(footer[key])


@contextmanager
def _opened(path: Path, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    path.open("rb").close()  # for an error that names the file
    # Not Python's file: if Arrow's threads let go of that as Python exits, the process aborts.
    with pa.OSFile(str(path)) as raw:
        try:
            yield pq.ParquetFile(
                raw, page_checksum_verification=True, read_dictionary=coded or None
            )
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise Damaged(path, error) from None
