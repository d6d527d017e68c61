"""The files of a suite's folder, and their hash."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from abreast.store.results import holds_runs
from abreast.system.errors import UsageError
from abreast.system.files import digest

CODE = (".py", ".pyc", ".so", ".R", ".jl")
OF_SUITES = re.compile(r"(^|[/_-])(tests?|testing|bench[a-z]*|perf|performance|speed)($|[/_-])")
_NO_CODE = ("pyvenv.cfg", "conda-meta")  # signs of an environment


def code_files(source: Path, results: Path | None = None, suffix: str = "") -> list[Path]:
    """List a suite's files with that suffix, but no hidden ones, caches, environments or results.

    With a suffix, it passes quickly over a project's data.
    """
    found = _walk(source, results, suffix, frozenset()) if source.is_dir() else [source]
    return sorted(file for file in found if file.name.endswith(suffix))


def _walk(
    folder: Path, results: Path | None, suffix: str, above: frozenset[Path]
) -> Iterator[Path]:
    above |= {folder.resolve(), *folder.resolve().parents}
    names = []
    with suppress(PermissionError), os.scandir(folder) as entries:
        kept = (e for e in entries if e.name.endswith(suffix) or e.is_symlink() or e.is_dir())
        names = [entry.name for entry in kept if not entry.name.startswith(".")]
    for path in (folder / name for name in names):
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in above and is_code(path, results):
            yield from _walk(path, results, suffix, above)


def is_code(path: Path, results: Path | None) -> bool:
    """Say whether a file or folder could belong to a suite."""
    made = path.name.startswith((".", "__pycache__")) or path == results or holds_runs(path)
    return not made and not any(os.path.exists(path / sign) for sign in _NO_CODE)  # noqa: PTH110


def code_hash(kept: Path) -> str:
    """Hash a run's copy of a suite."""
    files = code_files(kept) if kept.exists() else []
    return files_hash({file.relative_to(kept.parent): file for file in files})


def files_hash(files: Mapping[Path, Path]) -> str:
    """Hash the files, each with the name that it has in a run's `suites` folder."""
    return digest([(str(name), file_hash(files[name])) for name in sorted(files)])


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
