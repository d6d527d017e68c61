"""Lists what the cache holds, and removes what has not been used for a while."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from abreast.environments.cache import COMPLETE, USERS, Cache


@dataclass(frozen=True)
class Entry:
    folder: Path
    label: str
    idle_seconds: float
    complete: bool


def entries(cache: Cache) -> list[Entry]:
    """The most recently used first."""
    found = []
    for kind in ("environments", "wheels", "repositories"):
        for folder in filter(Path.is_dir, cache.folder.glob(f"{kind}/*")):
            marker = folder / COMPLETE
            if marker.exists():
                label, used = marker.read_text(encoding="utf-8"), marker
            else:
                label, used = "git objects" if kind == "repositories" else "unfinished", folder
            idle = time.time() - used.stat().st_mtime
            found.append(Entry(folder, label, idle, marker.exists() or kind == "repositories"))
    return sorted(found, key=lambda entry: entry.idle_seconds)


def size(folder: Path) -> int:
    """In bytes, with each file once, however many hard links it has."""
    found = (Path(top, name).lstat() for top, _, names in os.walk(folder) for name in names)
    return sum({file.st_ino: file.st_size for file in found}.values())


def prune(cache: Cache, idle_seconds: float) -> Iterator[Entry]:
    """Yields what it removes. Locks stay, so a pinned set is rebuilt as it was."""
    with cache.lock:
        for entry in entries(cache):
            if (entry.idle_seconds >= idle_seconds or not entry.complete) and not _in_use(entry):
                (entry.folder / COMPLETE).unlink(missing_ok=True)
                shutil.rmtree(entry.folder)
                yield entry
        shutil.rmtree(
            cache.folder / "packages" / "cache", ignore_errors=True
        )  # the channel's index
        needed = {file.stem for file in cache.folder.glob("environments/*/conda-meta/*.json")}
        for package in list(_packages(cache.folder / "packages")):
            if package.name not in needed:
                shutil.rmtree(package)
            for archive in (f"{package.name}.conda", f"{package.name}.tar.bz2"):
                package.with_name(archive).unlink(missing_ok=True)


def _in_use(entry: Entry) -> bool:
    for claim in (*entry.folder.glob(f"{USERS}/*"), entry.folder.with_suffix(".lock")):
        try:
            if claim.exists():
                FileLock(claim.resolve()).acquire(blocking=False).lock.release()
        except (Timeout, PermissionError):
            return True
    return False


def _packages(folder: Path) -> Iterator[Path]:
    """Mamba's unpacked packages, which its releases keep at different depths."""
    for child in filter(Path.is_dir, folder.glob("*")):
        if (child / "info" / "index.json").exists():
            yield child
        else:
            yield from _packages(child)
