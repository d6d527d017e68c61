"""A side's tree, which nothing writes to, and the scratch copies in which its processes run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from abreast.trees.protection import Protection
from abreast.worker.restoring import restore

_restoring = threading.Lock()  # two threads at once would mostly hand Python's lock back and forth


@dataclass(frozen=True)
class Mirror:
    """A folder that holds files under their whole real paths, so that `..` leads nowhere else."""

    root: Path

    def __call__(self, real: Path) -> Path:
        return self.root / real.relative_to("/")


@dataclass(frozen=True)
class Tree:
    """All paths but `folder` are the real ones that the tree's files stand for."""

    folder: Path  # in the cache
    top: Path  # of the checkout, or else the working directory
    project: Path | None  # the folder of the project that the side has its own version of
    import_roots: tuple[Path, ...]
    packages: tuple[Path, ...]  # whose files are those that the side has installed
    suites: tuple[Path, ...]  # the folders that belong to its suites alone
    data: tuple[Path, ...]  # what it has from the working tree, and so must import nothing from
    protection: Protection

    @property
    def files(self) -> Mirror:
        return Mirror(self.folder / "tree")

    @contextmanager
    def scratch_copy(self) -> Iterator[Mirror]:
        """Yield a fresh copy that no other process uses. The next one gets it again, restored."""
        for number in count():
            copy = Mirror(self.folder / f"{number:04}")
            lock = FileLock(copy.root.with_suffix(".lock"), thread_local=False)
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
        try:
            with _restoring:
                restore(*self.to_restore(copy))
            yield copy
        finally:
            lock.release()

    def to_restore(self, copy: Mirror) -> tuple[str, str, str]:
        """Return the arguments of worker/restoring.py for this copy."""
        record = copy.root.with_name(f"{copy.root.name}-record") / "files.json"
        record.parent.mkdir(exist_ok=True)
        return str(self.files.root), str(copy.root), str(record)
