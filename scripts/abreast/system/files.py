"""Whole-or-nothing writes, records as JSON, and file names made from users' text."""

import dataclasses
import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from abreast.system.errors import Damaged

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write, which takes the place of `path` only if all goes well."""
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
    """Those of writers that were killed."""
    for scrap in folder.rglob(".*.partial"):
        scrap.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def to_json(record: object, indent: int | None = 1) -> str:
    """Without an indent it is several times faster."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value)
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    return json.dumps(record, default=plain, indent=indent) + "\n"


def from_json(text: str | bytes, kind: type[T]) -> T:
    record: T = _adapter(kind).validate_python(json.loads(text))
    return record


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
    """A name that is safe in a path, a shell and a wildcard, and that no other name shares."""
    safe = re.sub(r"[^a-z0-9_.]+", "-", name.lower())[:40].strip("-.")
    return name if safe == name else f"{safe or 'x'}-{digest(name, 6)}"
