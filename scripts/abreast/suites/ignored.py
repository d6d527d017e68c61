"""Knows which files in a run's copy of its suites git ignores. Those are never pushed or shown."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from abreast.store.archive import ARCHIVE, SUITES
from abreast.store.run import Run
from abreast.suites.code import code_files
from abreast.system.bundle import ROOT
from abreast.system.errors import UsageError
from abreast.system.files import load, save
from abreast.system.git import GitError, git, top_of

# It lies among the copies, so that it goes wherever they do.
_LIST = ".ignored.json"
_CODE = (".py", ".R", ".jl", ".so")


def list_ignored(files: Mapping[Path, Path], folder: Path) -> None:
    """Record in a run's `suites` folder which of the files that it is to get are ignored."""
    if ignored := _ignored_among(files):
        save(folder / _LIST, sorted(ignored))


def ignored_in(run: Run) -> set[Path]:
    """Return the names below `suites` of the files that git ignored at the start, or does now."""
    folder, originals = run.kept_suites, {}
    for suite in run.catalog.of_all_shards:
        for copy in code_files(kept := run.kept(suite)):
            if os.path.exists(original := suite.origin / copy.relative_to(kept)):  # noqa: PTH110
                originals[copy.relative_to(folder)] = original
    return _listed(folder) | _ignored_among(originals)


def is_ignored(copy: Path) -> bool:
    """Say whether git ignored the original of this file when its run started."""
    return any(copy.relative_to(folder) in _listed(folder) for folder in copy.parents)


def _listed(folder: Path) -> set[Path]:
    return set(load(folder / _LIST, list[Path])) if (folder / _LIST).is_file() else set()


def refuse_without_code(run: Run) -> None:
    """Refuse to repeat a fetched run that lacks code, since both sides would skip its cases."""
    for name in sorted(_listed(folder := run.kept_suites)):
        if name.suffix in _CODE and not (folder / name).exists():
            raise UsageError(
                f"git ignores {name}, so it was not pushed with the run, and its cases cannot be "
                f"repeated. Add it to {run.folder / ARCHIVE} as {SUITES / name}."
            )


def _ignored_among(files: Mapping[Path, Path]) -> set[Path]:
    """Return the names of those whose original is ignored."""
    paths = {
        name: set(_paths_to(file, name))
        for name, file in files.items()
        if not file.is_relative_to(ROOT / "suites")
    }
    ignored = _ask_git(path for own in paths.values() for path in own)
    return {name for name, own in paths.items() if ignored & own}


def _paths_to(file: Path, name: Path) -> Iterator[Path]:
    """Yield the file, and the links and inner repositories by which the suite reaches it."""
    yield file.resolve()
    for path in (file, *file.parents[: max(0, len(name.parts) - 2)]):
        if path.is_symlink() or (path / ".git").exists():
            yield path.parent.resolve() / path.name


def _ask_git(paths: Iterable[Path]) -> set[Path]:
    by_folder, by_top = defaultdict[Path, list[str]](list), defaultdict[Path, list[str]](list)
    for path in paths:
        by_folder[path.parent].append(str(path))
    for folder, own in by_folder.items():
        if top := top_of(folder):
            by_top[top] += own
    ignored = []
    for top, own in by_top.items():
        try:
            ignored += git(top, "check-ignore", "-z", "--stdin", stdin="\0".join(own)).split("\0")
        except GitError as error:  # without a word if it ignores none; otherwise nobody can tell
            ignored += own if str(error) else []
    return set(map(Path, filter(None, ignored)))
