"""The cache: folders that are built once, and that know who uses them."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from abreast.system.files import digest, save, write_text

# Holds a label, and its time is that of the last use.
COMPLETE = ".abreast-complete"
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
        self.lock = FileLock(folder / "mamba.lock")

    def once(self, name: str, label: str, build: Callable[[Path], None]) -> Path:
        """Environments cannot be moved, so each is built in place and marked when it is whole."""
        folder = self.folder / name
        if not (folder / COMPLETE).exists() or _damage(folder):
            with self.lock:
                if (folder / COMPLETE).exists() and (damage := _damage(folder)):
                    self.tell(f"the cache is damaged, and {folder} is built anew: {damage}")
                    (folder / COMPLETE).unlink()
                if not (folder / COMPLETE).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    build(folder)
                    save(folder / SIZES, dict(_sizes(folder)))
                    write_text(folder / COMPLETE, label)
        with suppress(OSError):  # someone else's cache can still be read
            self._use(folder)
        return folder

    def _use(self, folder: Path) -> None:
        (folder / COMPLETE).touch()
        for link in folder.glob(f"{USERS}/*"):
            if not link.exists():
                link.unlink()
        if self._claim:
            (folder / USERS).mkdir(exist_ok=True)
            (folder / USERS / digest(self._claim)).symlink_to(self._claim)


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
