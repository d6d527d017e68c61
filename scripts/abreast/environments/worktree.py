"""Makes a commit of a working tree, in the cache. The user's repository is only read."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache as remembered
from functools import partial
from pathlib import Path

from abreast.environments.cache import Cache
from abreast.environments.leftovers import is_leftover
from abreast.model.locks import SetError
from abreast.store.results import holds_runs, is_run
from abreast.system.git import GitError, ask, commit_of, git, mirror, mirror_of

SUBJECT = "Working tree"  # of each such commit
# The first two would write into the user's .git, and so would git-lfs.
_SETTINGS = (
    *(("core.splitIndex", "false"), ("core.untrackedCache", "false"), ("core.safecrlf", "false")),
    ("core.ignoreStat", "false"),
    *(("filter.lfs.process", ""), ("filter.lfs.clean", ""), ("filter.lfs.required", "false")),
)
_NOT_THE_PROJECTS = ("pyvenv.cfg", "conda-meta")
_MOST_NEW_FILES, _MOST_NEW_BYTES = 1_000, 20_000_000  # of the data in one top-level file or folder
_SOURCES = (
    *("/", ".py", ".pyi", ".pyx", ".pxd", ".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".rs", ".f90"),
    *(".R", ".jl", ".toml", ".cfg", ".sql"),
)
_GITLINK = "160000"  # the mode of a repository inside another


def snapshots_of(top: Path, cache: Path) -> Path:
    """Return the folder of git objects that holds what a repository's snapshots add to it."""
    return mirror_of(cache, f"the working tree of {top}") / "objects"


def snapshot(top: Path, cache: Cache) -> str:
    """Return a commit of the files as they are: HEAD, or a child of it that they alone decide."""
    if not (head := commit_of(top, "HEAD")):
        raise SetError(f"{top} has no commit yet. Make one first.")
    is_bare = ask(top, "rev-parse", "--is-inside-work-tree") == "false"
    return head if is_bare else _snapshot(top, cache)


def is_foreign(folder: Path, own: Sequence[Path]) -> bool:
    """Say whether a folder is an environment, holds results or is one of Abreast's `own`."""
    made = folder in own or folder.name in ("__pycache__", ".snakemake")
    environment = any(os.path.exists(folder / sign) for sign in _NOT_THE_PROJECTS)  # noqa: PTH110
    return made or environment or holds_runs(folder) or is_run(folder)


def submodules_of(top: Path) -> list[str]:
    """List the submodules that are checked out."""
    entries = (each.partition("\t") for each in _names(top, "--stage"))
    linked = {name for facts, _, name in entries if facts.startswith(_GITLINK)}
    return sorted(name for name in linked if (top / name / ".git").exists())


def listed_files(folder: Path, *flags: str, ignored: bool = False) -> list[Path]:
    """List files as `git ls-files` does with these flags, and those of the submodules too."""
    names = ask(folder, "ls-files", "-z", *["--exclude-standard"] * (not ignored), *flags)
    inner = (
        Path(name, each)
        for name in submodules_of(folder)
        for each in listed_files(folder / name, *flags, ignored=ignored)
    )
    return [*map(Path, names.split("\0")[:-1]), *inner]


def _snapshot(top: Path, cache: Cache) -> str:
    """Each repository inside this one gets a snapshot of its own, to which this one points."""
    try:
        new = _new_files(top, (cache.folder, *cache.own_folders))
        nested = [*submodules_of(top), *(name[:-1] for name in new if name.endswith("/"))]
        links = [f"{_GITLINK} {_snapshot(top / name, cache)}\t{name}" for name in nested]
        with (
            mirror(cache.folder, f"the working tree of {top}") as store,
            tempfile.TemporaryDirectory(prefix="abreast-") as scratch,
        ):
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):
                # With its time, by which git tells an edit from the same second.
                shutil.copy2(top / git(top, "rev-parse", "--git-path", "index"), index)
            places = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(store / "objects")}
            # Where git can see an object that it is about to write, it sets that file's time.
            if ask(top, "config", "--bool", "index.sparse") == "true":  # which needs to see them
                objects = top / git(top, "rev-parse", "--git-path", "objects")
                places["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(objects)
            run = partial(git, top, settings=_SETTINGS, variables=places)

            def update(entries: Sequence[str], *flags: str) -> None:
                if entries:
                    run("update-index", "-z", *flags, stdin="\0".join([*entries, ""]))

            unwatched = _unwatched(top)
            update(unwatched, "--no-assume-unchanged", "--stdin")
            update(unwatched, "--no-skip-worktree", "--stdin")
            changed = git(top, "diff-files", "--name-only", "-z", "--ignore-submodules=dirty")
            names = (*changed.split("\0"), *unwatched, *new)
            files = [name for name in names if name and not name.endswith("/")]
            update(files, "--add", "--remove", "--replace", "--stdin")
            update(links, "--add", "--replace", "--index-info")
            tree, head = run("write-tree", "--missing-ok"), commit_of(top, "HEAD")
            if head and tree == git(top, "rev-parse", "HEAD^{tree}"):
                return head
            time = git(top, "log", "-1", "--no-show-signature", "--format=%ct") if head else 0
            who, parent = f"Abreast <> {time} +0000", head and f"parent {head}\n"
            text = f"tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{SUBJECT}\n"
            return run("hash-object", "-t", "commit", "--literally", "-w", "--stdin", stdin=text)
    except GitError as error:
        raise SetError(f"git cannot read the working tree of {top}: {error}") from None


def _names(top: Path, *flags: str) -> list[str]:
    return git(top, "ls-files", "-z", *flags).split("\0")[:-1]


def _unwatched(top: Path) -> list[str]:
    """List the files that git was told not to look at, but for those outside a sparse checkout."""
    tagged = ((each[0], each[2:]) for each in _names(top, "-v"))
    return [n for tag, n in tagged if tag == "h" or (tag in "Ss" and os.path.lexists(top / n))]


def _new_files(top: Path, own: Sequence[Path]) -> list[str]:
    """List what git neither tracks nor ignores. A name that ends in a slash is a repository.

    Environments, results, what builds left and the repository's other working trees are left out.
    """
    listed = git(top, "worktree", "list", "--porcelain").splitlines()
    trees = {line.removeprefix("worktree ") for line in listed}

    @remembered
    def is_left_out(folder: Path) -> bool:
        return folder != top and (
            is_left_out(folder.parent)
            or is_foreign(folder, own)
            or is_leftover(folder)
            or str(folder.resolve()) in trees
        )

    names = _names(top, "--others", "--exclude-standard")
    wanted = [name for name in names if not is_left_out(top / name.rpartition("/")[0])]
    return _without_bulk(top, wanted)


def _without_bulk(top: Path, names: Sequence[str]) -> list[str]:
    """Leave out large amounts of data, which git would take minutes to store.

    Each side's tree gets those as it gets ignored files.
    """
    by_folder = defaultdict[str, list[str]](list)
    for name in (each for each in names if not each.endswith(_SOURCES)):
        by_folder[name.partition("/")[0]].append(name)
    bulk = set[str]()
    for own in by_folder.values():
        if own[_MOST_NEW_FILES:] or sum(os.lstat(top / n).st_size for n in own) > _MOST_NEW_BYTES:
            bulk.update(own)
    return [name for name in names if name not in bulk]
