"""Makes a set's own copy of the checkout that holds the working directory."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.projects.members import INSIDE
from abreast.environments.repositories import check_out, split_address
from abreast.environments.worktree import is_foreign
from abreast.model.locks import Lock, Pin

OF_SUITES = re.compile(r"(^|[/_-])(tests?|testing|bench[a-z]*|perf|performance|speed)($|[/_-])")
CODE = (".py", ".pyc", ".so", ".R", ".jl")
_LEVELS_ABOVE = 2  # of the folders around a checkout, for paths such as ../data
_MOST_FILES_SEEN = 10_000  # in the search of a folder for code


@dataclass(frozen=True)
class LocalProject:
    pin: Pin
    top: Path  # of its repository
    folder: Path
    is_worktree: bool


def local_projects(wanted: Set, lock: Lock) -> list[LocalProject]:
    """List what a set has built from folders of this machine, also through its project files."""
    found, packages = [], {package.source: package for package in wanted.parsed}
    for pin in (each for each in lock.packages if each.commit and each.source):
        source, _, step = str(pin.source).partition(INSIDE)
        if (address := wanted.repositories.get(source, "")).startswith("/"):
            address = os.path.normpath(Path(address).parent / step) if step else address
            now = source in packages and not packages[source].revision
            found.append(LocalProject(pin, Path(split_address(address)[0]), Path(address), now))
    return found


def suite_paths(sources: Sequence[Path], top: Path) -> list[Path]:
    """Return these suites' paths in a checkout: the whole folder, if it is one for suites."""
    found = []
    for source in (each.resolve() for each in sources):
        folder = source if source.is_dir() else source.parent
        if top in folder.parents and _is_for_suites(folder, top):
            found.append(folder)
        elif top in source.parents and source.is_file():
            found.append(source)
    return found


def _is_for_suites(folder: Path, top: Path) -> bool:
    signs = ("pyproject.toml", "setup.py")
    above = (folder, *folder.parents)
    project = next(p for p in above if p == top or any((p / sign).exists() for sign in signs))
    named = OF_SUITES.search(str(folder.relative_to(project)).lower())
    return folder != project and bool(named or (folder / "suite.yaml").exists())


def make_copy(
    project: LocalProject,
    workdir: Path,
    suites: Sequence[Path],
    scratch: Path,
    cache: Path,
    own: Sequence[Path],
    *,
    links: bool,
) -> Path:
    """Check the project's commit out below `scratch`, and return the top of that copy.

    With `links`, what only the working tree has is linked, but for code and Abreast's `own`
    folders. The paths in `suites` are then the working tree's, with their code.
    """
    top = project.top.resolve()
    above = top.parents[:_LEVELS_ABOVE]
    copy = scratch / top.relative_to(above[-1] if above else top)
    copy.parent.mkdir(parents=True, exist_ok=True)
    check_out(str(project.top), str(project.pin.commit), copy, cache)
    if not links:
        _real_folder(copy, project.folder.resolve().relative_to(top))
        return copy

    def is_wanted(path: Path) -> bool:
        return path.name != ".git" and not (path.is_dir() and is_foreign(path, [scratch, *own]))

    def link(path: Path) -> None:
        """Give the copy what it lacks of this file or folder."""
        place = copy / path.relative_to(top)
        if place.is_symlink() or (place.exists() and not (place.is_dir() and path.is_dir())):
            return
        if place.exists() or (not path.is_symlink() and _has_code(path, suites)):
            place.mkdir(exist_ok=True)
            for child in filter(is_wanted, _children(path)):
                link(child)
        elif path.suffix not in CODE or any(map(path.is_relative_to, suites)):
            place.symlink_to(path)

    for path in suites:
        _remove(_real_folder(copy, path.parent.relative_to(top)) / path.name)
    _real_folder(copy, workdir.relative_to(top))
    link(top)
    for original, place in zip(above, copy.parents, strict=False):
        for neighbour in _children(original):
            with suppress(FileExistsError):
                (place / neighbour.name).symlink_to(neighbour)
    return copy


def _real_folder(copy: Path, inner: Path) -> Path:
    """Make a folder in the copy. No step of it may be a link, which could lead out of the copy."""
    for step in inner.parts:
        copy /= step
        if copy.is_symlink() or copy.is_file():
            copy.unlink()
        copy.mkdir(exist_ok=True)
    return copy


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _children(folder: Path) -> Iterator[Path]:
    with suppress(OSError):  # what cannot be listed could not be used either
        yield from list(folder.iterdir())


def _has_code(folder: Path, suites: Sequence[Path]) -> bool:
    """Say whether this is a folder with code in it, other than the suites'."""
    if any(map(folder.is_relative_to, suites)):
        return False
    names = (name for _, _, names in os.walk(folder) for name in names)
    return any(name.endswith(CODE) for name in islice(names, _MOST_FILES_SEEN))
