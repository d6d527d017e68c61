"""Finds a benchmark's own lines in the files of its suite."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from abreast.suites.functions import PREFIX
from abreast.system.text import printable

_MOST_SOURCE = 100_000  # characters of one file


@dataclass(frozen=True)
class Excerpt:
    file: Path
    start: int  # the benchmark's lines, as a slice
    end: int


def read_source(file: Path) -> str:
    return printable(file.read_text(encoding="utf-8-sig", errors="replace")[:_MOST_SOURCE])


def definitions(lines: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each benchmark with its lines, by indentation, which serves all three languages."""
    for start, line in enumerate(lines):
        if found := re.match(rf"(\s*)(def |function )?{PREFIX}(\w+)\s*(\(|<-|=)", line):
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
