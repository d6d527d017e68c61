"""The cache: folders that are built once, and that know who uses them."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from abreast.files import digest, write_text

# Holds a label, and its time is that of the last use.
COMPLETE = ".abreast-complete"
# Links to the claims of the runs that use the folder.
USERS = ".abreast-users"


class Cache:
    def __init__(self, folder: Path, claim: Path | None = None) -> None:
        """`claim` is the file that the calling run keeps locked while it lasts."""
        self.folder = folder
        self._claim = claim
        # For one job at a time: parallel calls of mamba fight over its packages.
        self.lock = FileLock(folder / "mamba.lock")

    def once(self, name: str, label: str, build: Callable[[Path], None]) -> Path:
        """Environments cannot be moved, so each is built in place and marked when it is whole."""
        folder = self.folder / name
        if not (folder / COMPLETE).exists():
            with self.lock:
                if not (folder / COMPLETE).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    build(folder)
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
