"""Finds what has changed since a run locked its sets, so that no old verdict passes for new."""

import math
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from abreast.config.packages import in_words
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.existing import changes_since
from abreast.environments.over_users import changes_in_users
from abreast.environments.repositories import find_commit
from abreast.model.locks import Lock, SetError
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.suites.code import code_hash, files_hash
from abreast.suites.keeping import with_files
from abreast.system.files import slug
from abreast.system.text import shortened


def changes_of_run(run: Run, cache: Path) -> Iterator[str]:
    """Name what is not as it was in the run's sets and its suites."""
    yield from changes_of_shell(run)
    for lock in (each for each in run.read_locks().values() if not each.error):
        try:
            yield from changes_of_set(run, lock, cache)
        except (SetError, OSError) as error:
            yield f"{lock.set} is gone or broken ({error})"
    for suite in run.catalog.suites:
        hashes = {code_hash(run.kept(suite))}
        if suite.source.exists() and not (suite.traits.bundled or run.request.repeats):
            hashes.add(files_hash(with_files(suite, run.config.results)[1]))
        if hashes != {run.catalog.code_hashes.get(suite.name)}:
            yield f"the code of {suite.name} has changed"


def changes_of_shell(run: Run) -> Iterator[str]:
    for each in run.config.sets:
        if each.passed and each.shell_hash != run.request.shell.get(each.name):
            yield f"the shell has other values of {', '.join(each.passed)}"
            return


def changes_of_set(run: Run, lock: Lock, cache_folder: Path) -> Iterator[str]:
    """Name what has changed on this machine. A remote's branch or a new release does not count."""
    own = [each for each in (Results.holding(run).folder, run.config.locks) if each]
    wanted, cache = run.sets[slug(lock.set)], Cache(cache_folder, own_folders=own)
    locked_at = _locked_at(run, wanted)
    if wanted.interpreter:
        moved = changes_since(lock, wanted.interpreter, wanted.all_variables)
        if moved := moved or _edited_in_place(wanted.interpreter, locked_at):
            yield f"the environment of {wanted.name} has changed ({', '.join(moved)})"
    if moved := changes_in_users(lock):
        yield f"the environment {lock.basis.python} has changed ({', '.join(moved)})"
    commits = {pin.commit for pin in lock.packages}
    for package in (each for each in wanted.parsed if each.source):
        address = wanted.repositories[str(package.source)]
        if package.registry == "file":
            if not package.revision and Path(address).stat().st_mtime > locked_at:
                yield f"{package.source} has been edited"
        elif address.startswith("/") and find_commit(package, address, cache) not in commits:
            if package.revision and wanted.name == run.config.baseline and not run.finished:
                continue  # what the targets are judged against stays as the run found it
            moved_on = f"#{package.revision} has moved" if package.revision else " has been edited"
            source = str(package.source)
            yield (source if package.revision else in_words(source)) + moved_on


def _locked_at(run: Run, wanted: Set) -> float:
    """Return when the set was locked. In a copy of the run, the lock's own time is too late."""
    finished = run.result.finished_at
    latest = datetime.fromisoformat(finished).timestamp() + 1 if finished else math.inf
    return min(latest, run.lock(slug(wanted.name)).stat().st_mtime)


def _edited_in_place(interpreter: Path, since: float) -> list[str]:
    """Name a module that is newer than that. No list of packages shows such an edit."""
    files = (
        Path(folder, name)
        for packages in interpreter.parents[1].glob("lib/python3*/site-packages")
        for folder, _, names in os.walk(packages)
        for name in names
        if name.endswith((".py", ".so"))
    )
    edited = next((file for file in files if file.lstat().st_mtime > since), None)
    return [f"{shortened(edited)} has been edited"] if edited else []
