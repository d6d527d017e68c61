"""cupy-performance's CSV: a row for each sample, or in old files for all GPU samples of a case."""

import csv
import io
import re
from collections.abc import Iterator, Mapping

from abreast.exchange.records import Contents, Timing, name_of, number_or_text, reading, time_of
from abreast.model.enums import Clock
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Case, Plot
from abreast.system.errors import UsageError

_COLUMNS = {"backend", "name", "key", "time"}
_BACKEND = re.compile(r"(?:(.+)-)?(cupy|numpy)-(cpu|gpu)", re.IGNORECASE)
# The backend's last word is the clock: for CuPy, `cpu` is the time that it takes to submit.
_DEVICES_AND_CLOCKS = {
    "numpy-cpu": ("cpu", Clock.WALL),
    "numpy-gpu": ("cpu", Clock.DEVICE),
    "cupy-cpu": ("cuda", Clock.SUBMIT),
    "cupy-gpu": ("cuda", Clock.DEVICE),
}
_LINES_ABOVE_THE_HEADER = 20


def header_of(text: str) -> tuple[int, str] | None:
    """How many lines lie above it, and its separator, which a spreadsheet may have changed."""
    for number, line in enumerate(text[:100_000].splitlines()[:_LINES_ABOVE_THE_HEADER]):
        for separator in ",;\t":
            cells = {cell.strip(' "').lower() for cell in line.split(separator)}
            if "backend" in cells and len(_COLUMNS - cells) < 2:  # its rows name the one it lacks
                return number, separator
    return None


def read(text: str, suite: str) -> Contents:
    timings: list[Timing] = []
    locks: dict[str, Lock] = {}
    for place, row in _rows(text):
        with reading(place):
            if not (backend := _BACKEND.fullmatch(name_of("backend", row["backend"]))):
                raise UsageError(f'backend is "{row["backend"]}", and not like cupy-gpu')
            commit, library = backend[1], backend[2].lower()
            device, clock = _DEVICES_AND_CLOCKS[f"{library}-{backend[3].lower()}"]
            name = commit or library
            pin = Pin("cupy" if commit else library, commit or "unknown", "imported")
            locks[name] = Lock(name, pin.name, (pin,))
            params = {"key": _key(name_of("key", row["key"]))} if row["key"] else {}
            case = Case(name_of("name", row["name"]), params)
            timings += [Timing(name, suite, case, device, t, clock) for t in _times(row["time"])]
    numeric = all(type(each.case.params.get("key")) in (int, float) for each in timings)
    numpy_first = sorted(locks.values(), key=lambda lock: lock.set != "numpy")
    plot = Plot("lines", "key") if numeric else Plot()
    return Contents("cupy-performance", timings, numpy_first, plot)


def _rows(text: str) -> Iterator[tuple[str, Mapping[str, str]]]:
    above, separator = header_of(text) or (0, ",")
    lines = io.StringIO(text, newline=None).readlines()[above:]
    reader, line = csv.reader(lines, delimiter=separator, strict=True), above + 1
    try:
        columns = [cell.strip().lower() for cell in next(reader)]
        for number, cells in enumerate(reader, above + 2):
            # A spreadsheet counts rows and an editor lines, and a cell may span several.
            place = f"row {number}" + (f" (line {line + 1})" if line + 1 != number else "")
            line, cells = above + reader.line_num, [cell.strip() for cell in cells]
            if not any(cells):
                continue
            if any(cells[len(columns) :]) or len(cells) < len(columns) - 1:
                raise UsageError(f"{place}: it has {len(cells)} cells for {len(columns)} columns")
            row = dict(zip(columns, cells, strict=False))
            if separator != "," and re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", row.get("key", "")):
                row["key"] = row["key"].replace(",", ".")
            yield place, row
    except csv.Error as error:
        raise UsageError(f"line {line + 1}: {error}") from None


def _key(text: str) -> int | float | str:
    return text.capitalize() if text in ("TRUE", "FALSE") else number_or_text(text)


def _times(cell: str) -> list[float | None]:
    if not cell:  # how pandas writes NaN
        return [None]
    if not cell.startswith("["):
        return [time_of(cell.replace(",", "."))]  # a time has no thousands, so that is its point
    if "..." in cell or "…" in cell or not cell.endswith("]"):
        raise UsageError(
            "its array of times was cut short when it was printed, so some are lost. "
            "Delete the row to import the others."
        )
    if cell.count("[") > 2:
        raise UsageError("its array holds the times of several cards")
    return [time_of(word) for word in re.findall(r"[^][,\s]+", cell)] or [None]
