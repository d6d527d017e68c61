"""Keeps the locks of pinned sets from day to day.

A set must agree with the sets that it is compared with, so it has a lock for each comparison.
"""

import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.conda import specs_of
from abreast.environments.cuda import drivers_cuda
from abreast.model.locks import Lock
from abreast.system.errors import Damaged
from abreast.system.files import digest, load, save


class KeptLocks:
    def __init__(self, wanted: Set, sets: Sequence[Set], cache: Cache, *, cuda: bool) -> None:
        self._wanted, self._tell = wanted, cache.tell
        own: tuple[object, ...] = (
            sorted(wanted.parsed, key=repr),
            sorted(specs_of(wanted)),
            wanted.runtime,
        )
        own += tuple(
            each for each in (wanted.needs, wanted.build_variables, wanted.test_extras) if each
        )
        own += (wanted.basis, wanted.inferred) * wanted.inferred
        builds = cuda and (drivers_cuda() or True)  # a cache may serve machines with other cards
        where = (
            wanted.repositories,
            wanted.pip_index,
            platform.system(),
            platform.machine(),
            builds,
        )
        compared = sorted({str(each.interpreter or sorted(each.parsed, key=repr)) for each in sets})
        self._file = (
            cache.folder / "locks" / digest([own, where], 16) / f"{digest(compared, 16)}.json"
        )

    def for_this_comparison(self) -> Lock | None:
        return self._read(self._file)

    def latest(self) -> Lock | None:
        files = sorted(self._files(), key=lambda file: -file.stat().st_mtime)
        return next(filter(None, map(self._read, files)), None)

    def keep(self, lock: Lock, *, drop_others: bool) -> None:
        """Save the lock for this comparison, unless it has an error or follows a branch."""
        # A branch may be named like a commit, and it still moves.
        commits = {pin.source: pin.commit or "" for pin in lock.packages}
        named = [p for p in self._wanted.parsed if p.source and not p.tag]
        if lock.error or not all(
            commits[p.source].startswith(str(p.revision).lower()) for p in named
        ):
            return
        with suppress(OSError):  # someone else's cache can still be read
            for other in self._files() if drop_others else ():
                with suppress(Damaged):  # what is no lock may be the user's
                    load(other, Lock)
                    other.unlink()
            save(self._file, lock)

    def _files(self) -> list[Path]:
        return list(self._file.parent.glob("[0-9a-f]" * 16 + ".json"))

    def _read(self, file: Path) -> Lock | None:
        try:
            return replace(
                load(file, Lock), set=self._wanted.name, requested=self._wanted.requested
            )
        except Damaged as error:
            self._tell(f"{error}. {self._wanted.name} may get other builds than it had.")
        except OSError:
            pass
        return None
