"""CSV in which no text can become a formula."""

import csv
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import chain, islice
from typing import TextIO

import pyarrow as pa

from abreast.system.text import printable

# Where a cell may begin: at the start, and after what some spreadsheets take for a separator.
_FORMULA = re.compile(r"""(^|[;\t\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def write_csv(file: TextIO, schema: pa.Schema, parts: Iterable[pa.Table]) -> None:
    writer, parts = csv.writer(file), iter(parts)
    first = list(islice(parts, 1))  # so that a damaged table is refused before anything is printed
    writer.writerow(schema.names)
    for part in chain(first, parts):
        writer.writerows([_cell(row[n]) for n in schema.names] for row in part.to_pylist())


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return _FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else value
