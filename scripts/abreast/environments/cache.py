"""Builds each entry of the cache once, and records which runs use it.

The cache folder may hold the user's files too, so nothing is changed without a marker that
proves it to be Abreast's.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from abreast.model.locks import Lock, Pin, SetError, key_of
from abreast.system.errors import Damaged
from abreast.system.files import digest, load, save, write_text
from abreast.worker.restoring import remove

# Marks a finished entry. It holds a label, and its time is that of the last use.
COMPLETE = ".abreast-complete"
# Marks an entry that is being built or removed. It is the suffix of a file beside the entry,
# because mamba refuses to create an environment in a folder that holds anything.
_UNFINISHED = ".abreast-unfinished"
# Links to the claims of the runs that use the folder.
USERS = ".abreast-users"
# Each file's size when it was built, which shows what a cleaner or a power cut has done since.
SIZES = ".abreast-sizes"
# When each folder had last changed, as of the last check of all files. Its time is that check's.
CHECKED = ".abreast-checked"
# The folder of the entries that last only as long as a run uses them.
TREES = "trees"
_CHECK_EVERY_SECONDS = 86_400
_REMOVING_THREADS = 16
# In the key of each wheel, and of each environment with one. Raise it when a build is mended.
BUILD_FORMAT = 2
_SOLUTION = ".abreast-solution"
SOLUTIONS_LAST = 12 * 3600  # seconds, for those who want a solver's answer again
# Folders whose files change in use. Activating R rewrites its `etc`; the last three are Julia's.
_CHANGED_BY_USE = {"__pycache__", "cache", "etc", "compiled", "logs", "scratchspaces"}


class Cache:
    def __init__(
        self,
        folder: Path,
        claim: Path | None = None,
        tell: Callable[[str], None] = print,
        *,
        thorough: bool = False,
        own_folders: Sequence[Path] = (),
        solutions_last: float | None = None,
    ) -> None:
        """`claim` is the file that the calling run keeps locked while it lasts.

        With `thorough`, every file of an entry is checked, however recently that was done.
        `own_folders` are the run's, and no part of a working tree that holds them. For
        `solutions_last` seconds, a solver's answer is used again.
        """
        self.folder = folder
        self.tell = tell
        self.claim = claim
        self._thorough = thorough
        self.own_folders = own_folders
        self._solutions_last = solutions_last
        # One job at a time holds this, since parallel calls of mamba share its downloads.
        self.lock = FileLock(folder / ".abreast-lock")

    def once(self, name: str, label: str, build: Callable[[Path], None]) -> Path:
        """Return the entry's folder, and call `build` on it first if it is missing or damaged.

        Environments cannot be moved, so each is built in place and marked when it is whole.
        """
        folder = self._place(name)
        if not (folder and is_complete(folder)) or not self._is_intact(folder):
            with self.lock:
                if not (folder := self._place(name)):
                    raise SetError(
                        f"Abreast needs the folder {self.folder / name}, but did not make what is "
                        "there. Move it away, or set `cache` to another folder."
                    )
                if damage := is_complete(folder) and _damage(folder):
                    self.tell(f"the cache is damaged, and {folder} is built anew: {damage}")
                if damage or not is_complete(folder):
                    _build(folder, label, build)
        with suppress(OSError):  # someone else's cache can still be read
            self._use(folder)
        return folder

    def holds(self, name: str) -> bool:
        return bool((folder := self._place(name)) and is_complete(folder))

    def solution(self, question: object, solve: Callable[[], Sequence[Pin]]) -> tuple[Pin, ...]:
        """Return a solver's recent answer to the same question, or else a new one."""
        if self._solutions_last is None:
            return tuple(solve())
        file = self.folder / "locks" / f"{digest(question, 16)}{_SOLUTION}"
        with suppress(OSError, Damaged):
            if 0 <= time.time() - file.stat().st_mtime < self._solutions_last:
                return load(file, tuple[Pin, ...])
        pins = tuple(solve())
        with suppress(OSError):  # someone else's cache can still be read
            for old in file.parent.glob(f"*{_SOLUTION}"):
                if time.time() - old.stat().st_mtime > _CHECK_EVERY_SECONDS:
                    old.unlink()
            save(file, pins)
        return pins

    def doubt(self, lock: Lock) -> None:
        """Have every file of the lock's environment checked at its next use."""
        rest = lock.without_repositories
        for key in (key_of(lock.conda), rest.key, layer_key(lock), top_key(lock)):
            if folder := self._place(f"environments/{key}"):
                with suppress(OSError):
                    (folder / CHECKED).unlink()

    def _place(self, name: str) -> Path | None:
        """Choose the entry's folder. It has a second name, in case the user has taken the first."""
        places = (self.folder / name, self.folder / f"{name}-abreast")
        free = (place for place in places if not os.path.lexists(place))
        return next(filter(is_entry, places), None) or next(free, None)

    def _is_intact(self, folder: Path) -> bool:
        return (not self._thorough and _unchanged_since_check(folder)) or not _damage(folder)

    def _use(self, folder: Path) -> None:
        (folder / COMPLETE).touch()
        for link in folder.glob(f"{USERS}/*"):
            if not link.exists():
                link.unlink()
        if self.claim:
            (folder / USERS).mkdir(exist_ok=True)
            (folder / USERS / digest(self.claim)).symlink_to(self.claim)


def layer_key(lock: Lock) -> str:
    """Return the key of the folder that holds all that a lock adds to conda's packages."""
    return lock.key if lock.without_repositories == lock else digest([BUILD_FORMAT, lock.key], 16)


def top_key(lock: Lock) -> str:
    """Return the key of the venv that holds only a lock's repositories, over its other packages."""
    return digest([layer_key(lock)], 16)


def is_complete(folder: Path) -> bool:
    return not folder.is_symlink() and (folder / COMPLETE).is_file()


def is_entry(folder: Path) -> bool:
    """Say whether Abreast made this folder, finished or not. A link is always the user's."""
    marked = is_complete(folder) or _unfinished(folder).is_file()
    return marked and folder.is_dir() and not folder.is_symlink()


def remove_entry(folder: Path) -> None:
    """Remove an entry so that, if this is killed, the rest is still known to be Abreast's."""
    write_text(_unfinished(folder), "")
    (folder / COMPLETE).unlink(missing_ok=True)
    _remove_side_by_side(folder)
    _unfinished(folder).unlink()


def _remove_side_by_side(folder: Path) -> None:
    """Remove a folder in several threads, since the time goes in waiting for the disk."""
    folders = [folder]
    for parent in folders:
        parent.chmod(0o700)
        folders += (Path(e) for e in os.scandir(parent) if e.is_dir(follow_symlinks=False))

    def empty(own: Path) -> None:
        for entry in list(os.scandir(own)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)  # noqa: PTH108

    with ThreadPoolExecutor(_REMOVING_THREADS) as threads:
        list(threads.map(empty, folders))
    remove(str(folder))


def _unfinished(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}{_UNFINISHED}")


def _build(folder: Path, label: str, build: Callable[[Path], None]) -> None:
    if is_entry(folder):
        remove_entry(folder)
    write_text(_unfinished(folder), "")
    try:
        build(folder)
        save(folder / SIZES, dict(_sizes(folder)))
        write_text(folder / COMPLETE, label)
    finally:
        if is_complete(folder) or not folder.exists():
            _unfinished(folder).unlink()


def _sizes(folder: Path) -> Iterator[tuple[str, int]]:
    for top, subfolders, names in os.walk(folder):
        if Path(top).name in _CHANGED_BY_USE and "__init__.py" not in names:
            subfolders.clear()
            continue
        for file in (Path(top, name) for name in names):
            yield str(file.relative_to(folder)), file.lstat().st_size


def _unchanged_since_check(folder: Path) -> bool:
    """Say whether all files were checked recently, and no folder has gained or lost one since.

    This misses a file that was cut short in place. A power cut does that, so a check from before
    the last boot, where the monotonic clock starts, does not count.
    """
    try:
        age = time.time() - (folder / CHECKED).stat().st_mtime
        changed = json.loads((folder / CHECKED).read_bytes())
        recent = 0 <= age < min(_CHECK_EVERY_SECONDS, time.monotonic())
        return recent and changed == _change_times(folder, changed)
    except (OSError, ValueError):
        return False


def _change_times(folder: Path, names: Iterable[str]) -> dict[str, int]:
    # Not the mtime, which cleaners such as systemd-tmpfiles put back after they remove a file.
    return {name: os.lstat(f"{folder}/{name}").st_ctime_ns for name in names}


def _damage(folder: Path) -> str | None:
    """Check every file, and describe the first that is gone or has another size."""
    try:
        sizes = json.loads((folder / SIZES).read_bytes())
        # The top folder changes with Abreast's own markers, so its files stand in for it.
        changed = _change_times(folder, {name.rpartition("/")[0] or name for name in sizes})
        for name, size in sizes.items():
            if (found := os.lstat(f"{folder}/{name}").st_size) != size:
                return f"{folder / name} has {found:,} bytes, and had {size:,}"
    except (FileNotFoundError, NotADirectoryError) as error:
        return f"{error.filename} is gone"
    except ValueError:
        return f"{folder / SIZES} cannot be read"
    with suppress(OSError):  # someone else's cache can still be read
        save(folder / CHECKED, changed)
    return None
