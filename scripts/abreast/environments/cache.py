"""Builds each entry of the cache once, and records which runs use it.

The cache folder may hold the user's files too, so nothing is changed without a marker that
proves it to be Abreast's.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from abreast.model.locks import SetError
from abreast.system.files import digest, save, write_text

# Marks a finished entry. It holds a label, and its time is that of the last use.
COMPLETE = ".abreast-complete"
# Marks an entry that is being built or removed. It is the suffix of a file beside the entry,
# because mamba refuses to create an environment in a folder that holds anything.
_UNFINISHED = ".abreast-unfinished"
# Links to the claims of the runs that use the folder.
USERS = ".abreast-users"
# Each file's size when it was built, which shows what a cleaner or a power cut has done since.
SIZES = ".abreast-sizes"
# Folders whose files change in use. Activating R rewrites its `etc`; the last three are Julia's.
_CHANGED_BY_USE = {"__pycache__", "cache", "etc", "compiled", "logs", "scratchspaces"}


class Cache:
    def __init__(
        self, folder: Path, claim: Path | None = None, tell: Callable[[str], None] = print
    ) -> None:
        """`claim` is the file that the calling run keeps locked while it lasts."""
        self.folder = folder
        self.tell = tell
        self._claim = claim
        # For one job at a time: parallel calls of mamba fight over its packages.
        self.lock = FileLock(folder / ".abreast-lock")

    def once(self, name: str, label: str, build: Callable[[Path], None]) -> Path:
        """Return the entry's folder, and call `build` on it first if it is missing or damaged.

        Environments cannot be moved, so each is built in place and marked when it is whole.
        """
        folder = self._place(name)
        if not (folder and is_complete(folder)) or _damage(folder):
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

    def _place(self, name: str) -> Path | None:
        """Choose the entry's folder. It has a second name, in case the user has taken the first."""
        places = (self.folder / name, self.folder / f"{name}-abreast")
        free = (place for place in places if not os.path.lexists(place))
        return next(filter(is_entry, places), None) or next(free, None)

    def _use(self, folder: Path) -> None:
        (folder / COMPLETE).touch()
        for link in folder.glob(f"{USERS}/*"):
            if not link.exists():
                link.unlink()
        if self._claim:
            (folder / USERS).mkdir(exist_ok=True)
            (folder / USERS / digest(self._claim)).symlink_to(self._claim)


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
    shutil.rmtree(folder)
    _unfinished(folder).unlink()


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


def _damage(folder: Path) -> str | None:
    try:
        for name, size in json.loads((folder / SIZES).read_bytes()).items():
            if (found := os.lstat(f"{folder}/{name}").st_size) != size:
                return f"{folder / name} has {found:,} bytes, and had {size:,}"
    except FileNotFoundError as error:
        # An entry of an earlier release has no sizes.
        return None if error.filename == str(folder / SIZES) else f"{error.filename} is gone"
    except ValueError:
        return f"{folder / SIZES} cannot be read"
    return None
