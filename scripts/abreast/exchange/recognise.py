"""Finds the files to import, and tells by its text which tool wrote each."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from abreast.exchange import asv, benchtorch, cupy_performance, fluxml, pytest_benchmark
from abreast.exchange.records import Contents, name_of
from abreast.store.results import Results, runs_below
from abreast.system.errors import UsageError
from abreast.system.text import decoded

_TOOLS = "asv, pytest-benchmark, benchtorch, cupy-performance or FluxMLBenchmarks"
_MOST_BYTES = 200_000_000


class Unrecognised(UsageError):
    def __init__(self) -> None:
        super().__init__(f"not a result of {_TOOLS}")


def find_files(paths: Sequence[Path], results: Results) -> Iterator[Path]:
    """Yield the named files, and in folders the JSON and CSV files that are no run's own."""
    for path in paths:
        if path.is_dir():
            runs = runs_below(path)
            for file in sorted(path.rglob("*")):
                hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
                ours = runs & {*file.parents} or file.resolve().is_relative_to(results.history)
                if file.suffix.lower() in (".json", ".csv") and file.is_file():
                    yield from [] if hidden or ours or file.name in asv.OTHER_FILES else [file]
        elif path.is_file():
            yield path
        else:
            raise UsageError(f'there is no file or folder "{path}"')


def read_file(file: Path) -> Contents:
    if file.stat().st_size > _MOST_BYTES:
        raise UsageError(f"it is larger than {_MOST_BYTES // 10**6} MB")
    try:
        contents = _read(_text(file.read_bytes()), file)
    except RecursionError:
        raise UsageError("it is nested too deeply") from None
    if not contents.timings:
        raise UsageError("it holds no results")
    return contents


def _text(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError("it is a workbook or an archive. Save it as CSV, or unpack it.")
    return decoded(data)


def _read(text: str, file: Path) -> Contents:
    if cupy_performance.header_of(text):
        return cupy_performance.read(text, name_of("the file's name", file.stem))
    if not text.lstrip().startswith(("[", "{")):
        raise Unrecognised
    try:
        document = json.loads(text)
    except ValueError as error:
        raise UsageError(f"its JSON is broken or cut short: {error}") from None
    if benchtorch.recognises(document):
        return benchtorch.read(document)
    if fluxml.recognises(document):
        return fluxml.read(document, file.stem)
    if asv.recognises(document):
        return asv.read(document, file)
    if pytest_benchmark.recognises(document):
        return pytest_benchmark.read(document)
    raise Unrecognised
