"""Has a lock's own tool export it. The cache keeps the export, since a tool takes seconds."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.environments.projects.base import Needs, ProjectFile
from abreast.environments.projects.requirements import needs_of
from abreast.environments.uv import tool
from abreast.suites.code import file_hash
from abreast.system.files import digest, write_text


def program_of(file: ProjectFile, requirements: Sequence[str]) -> Path:
    """Return the program that the first requirement names. It is installed on first use."""
    folder = tool(file.cache, Path(sys.executable), *requirements)
    return folder / "bin" / requirements[0].partition("==")[0]


def kept_export(file: ProjectFile, question: object, export: Callable[[], str]) -> str:
    """Return what `export` does. `question` is all that this depends on, beside the files."""
    key = digest([file.path, question, *map(file_hash, file.inputs())], 16)
    folder = file.cache.once(
        f"wheels/{key}",
        f"an export of {file.path.name}",
        lambda folder: write_text(folder / "export", export()),
    )
    return (folder / "export").read_text("utf-8")


def locked_needs(file: ProjectFile, lines: list[str]) -> Needs:
    """Sort the lines of an export, which are whole even where some have no hash."""
    return replace(needs_of(lines, file.path), locked=True)
