"""Lists the ways in which the sides of `--against` may get their packages, in the order to try."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

from abreast.config.addresses import absolute
from abreast.config.against import LOCKS, files_of_project, lock_of
from abreast.config.packages import parse_package
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.repositories import history_of
from abreast.model.locks import Basis, ForTests
from abreast.suites.needs import TEST_GROUPS
from abreast.system.git import ask

# Workers need Python 3.9 and pytest 6, for which earlier releases have no wheels.
_EARLIEST = date(2021, 1, 1)


def bases_of(baseline: Set, cache: Cache) -> Iterator[Basis]:
    """Yield them all. Whether one is worth trying depends on how those before it have failed."""
    if baseline.basis.python:
        yield baseline.basis
        return
    assert baseline.project
    address = str(baseline.project_folder)
    users = [Basis(python) for python in baseline.environments]
    yield from () if (locked := bool(lock_of(baseline))) else users
    yield Basis()
    days = dict.fromkeys([None, day_of(address, str(baseline.project.revision), cache)])
    for without_lock in (False, True)[: 1 + locked]:
        yield from users if without_lock else ()
        for amount in ForTests:
            yield from (Basis(None, day, without_lock, amount) for day in days)


def day_of(address: str, commit: str, cache: Cache) -> str | None:
    """Return the day whose releases suit a commit, or None if that is today."""
    with history_of(address, cache.folder, commit) as history:
        seconds = ask(history, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--")
    day = max(_EARLIEST, datetime.fromtimestamp(int(seconds or 0), UTC).date())
    return day.isoformat() if day < datetime.now(UTC).date() else None


def on_basis(wanted: Set, basis: Basis) -> Set:
    """Return the set as it is solved and built on this basis."""
    if basis == wanted.basis:
        return wanted
    wanted, project = replace(wanted, basis=basis), wanted.project
    if basis.for_tests is not ForTests.USUAL:
        names = (*TEST_GROUPS, "dev", "optional") * (basis.for_tests is ForTests.ALL)
        wanted = replace(wanted, test_extras=names)
    if not (basis.without_lock and project):
        return wanted
    folder, commit = wanted.project_folder, project.revision
    others = (t for t in wanted.packages if Path(parse_package(t).source or "").name not in LOCKS)
    declared = [str(absolute(each)) for each in files_of_project(folder, commit, locks=False)]
    packages = (*others, *(file + (f"#{commit}" if commit else "") for file in declared))
    repositories = wanted.repositories | {file: file for file in declared}
    return replace(wanted, packages=packages, repositories=repositories)
