"""Makes a commit of a working tree, in the cache. The user's repository is only read."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache as remembered
from functools import partial
from pathlib import Path

from abreast.environments.cache import Cache
from abreast.model.locks import SetError
from abreast.store.results import holds_runs, is_run
from abreast.system.git import GitError, ask, commit_of, git, mirror, mirror_of

# The first two would write into the user's .git, and so would git-lfs.
_SETTINGS = (
    *(("core.splitIndex", "false"), ("core.untrackedCache", "false"), ("core.safecrlf", "false")),
    *(("filter.lfs.process", ""), ("filter.lfs.clean", ""), ("filter.lfs.required", "false")),
)
_NOT_THE_PROJECTS = ("pyvenv.cfg", "conda-meta")


def snapshots_of(top: Path, cache: Path) -> Path:
    """Return the folder of git objects that holds what a repository's snapshots add to it."""
    return mirror_of(cache, f"the working tree of {top}") / "objects"


def snapshot(top: Path, cache: Cache) -> str:
    """Return a commit of the files as they are: HEAD, or a child of it that they alone decide."""
    if not (head := commit_of(top, "HEAD")):
        raise SetError(f"{top} has no commit yet. Make one first.")
    try:
        with (
            mirror(cache.folder, f"the working tree of {top}") as store,
            tempfile.TemporaryDirectory(prefix="abreast-") as scratch,
        ):
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):
                # With its time, by which git tells an edit from the same second.
                shutil.copy2(top / git(top, "rev-parse", "--git-path", "index"), index)
            new = _new_files(top, (cache.folder, *cache.own_folders))
            places = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(store / "objects")}
            # Where git can see an object that it is about to write, it sets that file's time.
            if ask(top, "config", "--bool", "index.sparse") == "true":  # which needs to see them
                objects = top / git(top, "rev-parse", "--git-path", "objects")
                places["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(objects)
            run = partial(git, top, settings=_SETTINGS, variables=places)
            changed = git(top, "diff-files", "--name-only", "-z", "--ignore-submodules=dirty")
            run(
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                stdin=changed + new,
            )
            tree = run("write-tree", "--missing-ok")
            if tree == git(top, "rev-parse", "HEAD^{tree}"):
                return head
            who = f"Abreast <> {git(top, 'log', '-1', '--no-show-signature', '--format=%ct')} +0000"
            text = f"tree {tree}\nparent {head}\nauthor {who}\ncommitter {who}\n\nWorking tree\n"
            return run("hash-object", "-t", "commit", "--literally", "-w", "--stdin", stdin=text)
    except GitError as error:
        raise SetError(f"git cannot read the working tree of {top}: {error}") from None


def _new_files(top: Path, own: Sequence[Path]) -> str:
    """List the files that git neither tracks nor ignores, but for environments and results."""

    @remembered
    def is_foreign(folder: Path) -> bool:
        if folder == top:
            return False
        made = folder in own or folder.name in ("__pycache__", ".snakemake")
        environment = any(os.path.exists(folder / sign) for sign in _NOT_THE_PROJECTS)  # noqa: PTH110
        return (
            is_foreign(folder.parent) or made or environment or holds_runs(folder) or is_run(folder)
        )

    names = git(top, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    # A name that ends in a slash is another repository.
    kept = (n for n in names if n and not n.endswith("/") and not is_foreign((top / n).parent))
    return "".join(f"{name}\0" for name in kept)


def edited_submodules(top: Path) -> list[str]:
    """List the submodules with edits, of which a snapshot has only the commit."""
    if not (top / ".gitmodules").exists():
        return []
    lines = ask(top, "status", "--porcelain=v2", "--untracked-files=no").splitlines()
    fields = (line.split(" ", 8) for line in lines if line.startswith("1 "))
    return [each[8] for each in fields if each[2].startswith("S") and "M" in each[2]]
