"""The files that make up a suite's code."""

import hashlib
import os
from pathlib import Path

from abreast.system.errors import UsageError
from abreast.system.files import digest


def code_files(source: Path, results: Path | None = None) -> list[Path]:
    """All files of a suite but hidden ones, caches, environments and results."""
    if source.is_file():
        return [source]
    found = []
    for folder, subfolders, names in os.walk(source):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith((".", "__pycache__"))
            and (path := Path(folder, name)) != results
            and not any((path / sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))
        ]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.is_file())


def code_hash(source: Path, results: Path | None = None) -> str:
    """The same for a suite and for each run's copy of it."""
    files = code_files(source, results)
    return digest([(str(file.relative_to(source.parent)), file_hash(file)) for file in files])


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
