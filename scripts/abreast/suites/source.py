"""Finds a benchmark's own lines in the files of its suite."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from abreast.suites.functions import PREFIX
from abreast.suites.ignored import is_ignored
from abreast.system.text import printable

# Patterns of a benchmark's function, whose group is the benchmark's name or its last part.
NATIVE_NAME = rf"{PREFIX}(\w+)"
FOREIGN_NAME = r"(?<=def )((?:time|timeraw|peakmem|mem|track|test)_\w+)"
_MOST_SOURCE = 100_000  # characters of one file


@dataclass(frozen=True)
class Excerpt:
    file: Path
    start: int  # the benchmark's lines, as a slice
    end: int


def read_source(file: Path) -> str:
    """Return the text that a report may show of a file in a run's copy."""
    if is_ignored(file):
        return "This file is not shown, since git ignores it."
    return printable(file.read_text(encoding="utf-8-sig", errors="replace")[:_MOST_SOURCE])


def definitions(lines: Sequence[str], name: str = NATIVE_NAME) -> Iterator[tuple[str, int, int]]:
    """Yield each benchmark with its lines, by indentation, which serves all three languages."""
    for start, line in enumerate(lines):
        if found := re.match(rf"(\s*)(def |function )?{name}\s*(\(|<-|=)", line):
            inside = re.compile(rf"$|{found[1]}(\s|[)}}]|end\b)")
            rest = (n for n in range(start + 1, len(lines)) if not inside.match(lines[n]))
            yield found[3], start, next(rest, len(lines))


def find_source(implementation: Path, benchmark: str, *, in_folder: bool) -> Excerpt:
    """A neighbour may hold shared code."""
    neighbours = (
        sorted(implementation.parent.glob(f"*{implementation.suffix}")) if in_folder else []
    )
    for file in (implementation, *(n for n in neighbours if not n.name.startswith("on_"))):
        for name, start, end in definitions(read_source(file).split("\n")):
            if name == benchmark:
                return Excerpt(file, start, end)
    return Excerpt(implementation, 0, 0)


def module_of(code: Path, benchmark: str) -> Path | None:
    """Return the file of an asv or pytest benchmark, whose name starts with its module's."""
    parts = benchmark.split(".")
    paths = (code.joinpath(*parts[:count]) for count in range(len(parts), -1, -1))
    files = (file for path in paths for file in (f"{path}.py", path / "__init__.py"))
    return next((Path(file) for file in (code, *files) if os.path.isfile(file)), None)  # noqa: PTH113


def names_in(code: Path, module: str) -> Iterator[str]:
    """Yield the names that the text of an asv or pytest module gives its benchmarks."""
    file, owner = module_of(code, module), ""
    for line in file.read_text("utf-8-sig", "replace").split("\n") if file else ():
        if found := re.match(r"class (\w+)", line):
            owner = f"{found[1]}."
        elif found := re.match(rf"(\s*)def {FOREIGN_NAME}", line):
            yield f"{module}.{owner if found[1] else ''}{found[2]}"


def find_foreign_source(code: Path, benchmark: str) -> Excerpt | None:
    if not (file := module_of(code, benchmark)):
        return None
    lines, (*_, owner, function) = read_source(file).split("\n"), ["", *benchmark.split(".")]
    opening = re.compile(rf"\s*class {re.escape(owner)}\b")
    first = next((number for number, line in enumerate(lines) if opening.match(line)), 0)
    own = [
        Excerpt(file, a, b) for name, a, b in definitions(lines, FOREIGN_NAME) if name == function
    ]
    return next(
        (each for each in own if each.start >= first), own[-1] if own else Excerpt(file, 0, 0)
    )
