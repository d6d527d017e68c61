"""Knows which files in a run's copy of its suites git ignores. Those are never pushed or shown."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from abreast.store.run import RECORD, Run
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
    for run_folder in {found for file in files.values() if (found := _run_holding(file))}:
        _refuse_without_code(run_folder)
    if ignored := _ignored_among(files):
        save(folder / _LIST, sorted(ignored))


def ignored_in(run: Run) -> set[Path]:
    """Return the names below `suites` of the files that git ignored at the start, or does now."""
    folder, originals = run.folder / "suites", {}
    for suite in run.catalog.of_all_shards:
        kept, entry = run.kept(suite), Path(suite.entry)
        if run.request.repeats or not entry.parts:
            root = suite.source
        else:
            root = suite.source.parents[len(entry.parts) - 1]
        for copy in code_files(kept) if root != kept else ():
            if os.path.exists(original := root / copy.relative_to(kept)):  # noqa: PTH110
                originals[copy.relative_to(folder)] = original
    return _listed(folder) | _ignored_among(originals)


def is_ignored(copy: Path) -> bool:
    """Say whether git ignored the original of this file when its run started."""
    return any(copy.relative_to(folder) in _listed(folder) for folder in copy.parents)


def _listed(folder: Path) -> set[Path]:
    return set(load(folder / _LIST, list[Path])) if (folder / _LIST).is_file() else set()


def _run_holding(file: Path) -> Path | None:
    folders = (each.parent for each in file.parents if each.name == "suites")
    return next((each for each in folders if (each / RECORD).is_file()), None)


def _refuse_without_code(run_folder: Path) -> None:
    """Refuse to repeat a fetched run that lacks code, since both sides would skip its cases."""
    for name in sorted(_listed(folder := run_folder / "suites")):
        if name.suffix in _CODE and not (folder / name).exists():
            raise UsageError(
                f"git ignores {name}, so it was not pushed with the run, and its cases cannot be "
                f"repeated. Copy it to {folder / name}."
            )


def _ignored_among(files: Mapping[Path, Path]) -> set[Path]:
    """Return the names of those whose original is ignored, or is a copy of one that is."""
    runs = {name: _run_holding(file) for name, file in files.items()}
    # Git's word on a run's own files says nothing: results are mostly ignored.
    copies = {
        folder / "suites" / name
        for folder in filter(None, set(runs.values()))
        for name in ignored_in(Run.open(folder))
    }
    paths = {
        name: set(_paths_to(file, name))
        for name, file in files.items()
        if not runs[name] and not file.is_relative_to(ROOT / "suites")
    }
    ignored = _ask_git(path for own in paths.values() for path in own)
    return {name for name in files if files[name] in copies or ignored & paths.get(name, set())}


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
