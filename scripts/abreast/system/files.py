"""Whole-or-nothing writes, records as JSON, and file names made from users' text."""

import dataclasses
import hashlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from abreast.system.errors import Damaged

T = TypeVar("T")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        if not scratch.is_symlink():
            # Or a power cut could leave an empty file under the final name.
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def remove_scraps(folder: Path) -> None:
    """Remove the temporary files that killed writers left behind."""
    for scrap in folder.rglob(f".{'[0-9a-f]' * 32}.partial"):
        scrap.unlink(missing_ok=True)


def scratch_folder() -> Path:
    """Return a temporary folder that lasts as long as this process."""
    return Path(_scratch_of(os.getpid(), tempfile.gettempdir()).name).resolve()


@cache
def _scratch_of(_process: int, parent: str) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="abreast-", dir=parent, ignore_cleanup_errors=True)


def missing_parents(path: Path) -> list[Path]:
    """List the folders that writing `path` would create, the innermost first."""
    return [folder for folder in path.parents if not os.path.lexists(folder)]


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def to_json(record: object, indent: int | None = 1) -> str:
    """Return a record as JSON. Without an indent that is several times faster."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value)
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    return json.dumps(record, default=plain, indent=indent) + "\n"


def _new_adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


_adapter: Callable[[Any], Any] = cache(_new_adapter)


def validated(document: object, kind: type[T]) -> T:
    record: T = _adapter(kind).validate_python(document)
    return record


def from_json(text: str | bytes, kind: type[T]) -> T:
    return validated(json.loads(text), kind)


def save(path: Path, record: object) -> None:
    write_text(path, to_json(record))


def load(path: Path, kind: type[T]) -> T:
    try:
        return from_json(path.read_bytes(), kind)
    except ValueError as error:
        raise Damaged(path, error) from None


def digest(record: object, length: int = 12) -> str:
    return hashlib.sha256(to_json(record).encode()).hexdigest()[:length]


def slug(name: str) -> str:
    """Return a name that is safe in a path, a shell and a wildcard, and is no other name's."""
    safe = re.sub(r"[^a-z0-9_.]+", "-", name.lower())[:40].strip("-.")
    return name if safe == name else f"{safe or 'x'}-{digest(name, 6)}"
