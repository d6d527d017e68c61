"""Finds the project files that differ between two sides, though the sets do not use them."""

from collections.abc import Iterator
from pathlib import Path

from abreast.config.packages import PROJECT_FILES
from abreast.config.sets import Set
from abreast.environments.repositories import split_address
from abreast.environments.worktree import snapshots_of
from abreast.model.locks import Lock
from abreast.system.git import GitError, git

# pyproject.toml counts through the wheel that is built from it.
_PATTERNS = (*PROJECT_FILES[:-2], "requirements*.txt")


def ignored_files(sides: list[tuple[Set, Lock]], cache: Path) -> Iterator[str]:
    """Yield a remark for the target's lock. `sides` are the baseline and the target."""
    if any(package.revision for wanted, _ in sides for package in wanted.files):
        return
    old, new = (
        {wanted.repositories.get(pin.source or "", ""): pin for pin in lock.packages if pin.commit}
        for wanted, lock in sides
    )
    for address in (each for each in old if each in new and each.startswith("/")):
        before, after = str(old[address].commit), str(new[address].commit)
        store = snapshots_of(Path(split_address(address)[0]), cache)
        seeing = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(store)} if store.is_dir() else {}
        words = ("diff", "--name-only", "--relative", before, after, "--", *_PATTERNS)
        try:
            names = git(Path(address), *words, variables=seeing).splitlines()
        except GitError:
            continue
        if names:
            yield (
                f"{' and '.join(names)} changed since {sides[0][0].name}, and that is NOT tested. "
                f"To give each side its own, add {names[0]}#REV to each set, or use --against"
            )
