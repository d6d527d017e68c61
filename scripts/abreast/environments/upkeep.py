"""Lists what the cache holds, and removes what has not been used for a while."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from abreast.environments.cache import (
    COMPLETE,
    TREES,
    USERS,
    Cache,
    is_complete,
    is_entry,
    remove_entry,
)
from abreast.environments.mamba import downloads
from abreast.system.files import digest
from abreast.system.git import is_mirror, mirror_lock, remove_mirror

_ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Entry:
    folder: Path
    label: str
    idle_seconds: float
    complete: bool


def entries(cache: Cache, kinds: Sequence[str] = ("environments", "wheels", TREES)) -> list[Entry]:
    """List what Abreast made, the most recently used first."""

    def entry(folder: Path, label: str, used: Path, *, complete: bool = True) -> Entry:
        return Entry(folder, label, time.time() - used.stat().st_mtime, complete)

    mirrors = filter(is_mirror, cache.folder.glob("repositories/*"))
    found = [entry(folder, "git objects", folder) for folder in mirrors]
    for folder in (each for kind in kinds for each in cache.folder.glob(f"{kind}/*")):
        if is_complete(folder):
            marker = folder / COMPLETE
            found.append(entry(folder, marker.read_text(encoding="utf-8"), marker))
        elif is_entry(folder):
            found.append(entry(folder, "unfinished", folder, complete=False))
    return sorted(found, key=lambda entry: entry.idle_seconds)


def sizes(cache: Cache, held: Sequence[Entry]) -> tuple[list[int], int]:
    """Return the bytes in each entry and in the whole cache, from one walk of its many files.

    A file with several hard links counts once in each.
    """
    by_entry = {str(entry.folder): dict[int, int]() for entry in held}
    whole, depth = dict[int, int](), len(cache.folder.parts) + 2
    for top, _, names in os.walk(cache.folder):
        found = (os.lstat(f"{top}/{name}") for name in names)
        whole |= (files := {file.st_ino: file.st_size for file in found})
        by_entry.get(str(Path(*Path(top).parts[:depth])), {}).update(files)
    return [sum(each.values()) for each in by_entry.values()], sum(whole.values())


def prune(cache: Cache, idle_seconds: float) -> Iterator[Entry]:
    """Remove and yield the entries that are unfinished, or have been idle for that long.

    Locks stay, so that a pinned set is rebuilt as it was.
    """
    with cache.lock:
        for entry in entries(cache):
            if (entry.idle_seconds >= idle_seconds or not entry.complete) and not _in_use(entry):
                (remove_mirror if is_mirror(entry.folder) else remove_entry)(entry.folder)
                yield entry
        if not (packages := downloads(cache)):
            return
        shutil.rmtree(packages / "cache", ignore_errors=True)  # the channel's index
        needed = {file.stem for file in cache.folder.glob("environments/*/conda-meta/*.json")}
        for package in list(_packages(packages)):
            if package.name not in needed:
                shutil.rmtree(package)
            for archive in (f"{package.name}.conda", f"{package.name}.tar.bz2"):
                package.with_name(archive).unlink(missing_ok=True)


def discard_trees(cache: Cache) -> None:
    """Remove the trees that only this run uses, and those that killed runs have left behind."""
    with suppress(OSError):  # the next run will try again
        for entry in entries(cache, [TREES]):
            is_own = (own := entry.folder / USERS / digest(cache.claim)).is_symlink()
            if is_own:
                own.unlink()
            is_due = is_own or entry.idle_seconds > _ABANDONED_SECONDS
            if is_due and entry.folder.parent.name == TREES and not _in_use(entry):
                remove_entry(entry.folder)


def _in_use(entry: Entry) -> bool:
    for claim in (*entry.folder.glob(f"{USERS}/*"), mirror_lock(entry.folder)):
        try:
            if claim.exists():
                FileLock(claim.resolve()).acquire(blocking=False).lock.release()
        except (Timeout, PermissionError):
            return True
    return False


def _packages(folder: Path) -> Iterator[Path]:
    """Yield mamba's unpacked packages, which its releases keep at different depths."""
    for child in (each for each in folder.glob("*") if each.is_dir() and not each.is_symlink()):
        if (child / "info" / "index.json").exists():
            yield child
        else:
            yield from _packages(child)
