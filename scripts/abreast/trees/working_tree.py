"""Chooses what a side's tree gets from the working tree and from the folders beside it."""

import filecmp
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from abreast.environments.left_out import is_local_setting
from abreast.environments.leftovers import is_leftover
from abreast.environments.worktree import is_foreign, listed_files
from abreast.suites.code import CODE
from abreast.trees.borrowing import Allowance, Borrower
from abreast.trees.protection import Means, means_here
from abreast.trees.tree import Mirror
from abreast.worker.restoring import remove

_OF_TOOLS = (".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox")
# These lie beside a checkout at /app, and programs name them by their absolute paths.
_OF_THE_SYSTEM = re.compile(r"/(s?bin|boot|dev|etc|home|lib\w*|opt|proc|root|run|sys|tmp|usr|var)")
_MOST_ENTRIES = 5_000  # of one folder, for each to be brought by itself


@dataclass
class WorkingTree:
    """All paths are real ones."""

    top: Path
    workdir: Path
    files: Mirror
    borrower: Borrower
    own_folders: Sequence[Path]  # Abreast's
    has_commit: bool  # whether the tree holds a commit. If not, the code is the working tree's too.
    packages: Collection[Path]  # whose code is the side's own in either case
    suites: Collection[Path]  # the folders that are the working tree's in either case
    named: Collection[str]  # the words of the suites and commands, and their scripts' paths

    def __post_init__(self) -> None:
        self.data: list[Path] = []
        self._tracked = self._listed("--cached")
        self._with_tracked = {folder for path in self._tracked for folder in path.parents}
        self._new = self._listed("--others", "--directory", "--no-empty-directory")
        # Apart, so that the new files that one side lacks do not decide how the rest is brought.
        self._allowances = {is_new: Allowance.for_the_checkout() for is_new in (True, False)}

    def _listed(self, *flags: str) -> set[Path]:
        return {
            self.top / name for name in (self.has_commit and listed_files(self.top, *flags)) or ()
        }

    def fill(self, folder: Path) -> None:
        """Give the tree what it lacks of this folder of the checkout."""
        children = self._children(folder)
        if children[_MOST_ENTRIES:] and self._holds_only_data(folder):
            remove(str(self.files(folder)))
            self.data.append(folder)
            return self.borrower.link(folder, self.files(folder))
        for path in children:
            place = self.files(path)
            if place.is_symlink() or place.exists():
                # A side's repository is whole, since it reads the user's objects in place.
                is_own = place.is_symlink() or path.name == ".git"
                if place.is_dir() and not is_own and path.is_dir():
                    self.fill(path)
            elif path in self._with_tracked:  # which may hold ignored files too
                place.mkdir()
                self.fill(path)
                with suppress(OSError):
                    place.rmdir()
            elif self._is_for_all_sides(path):
                self._borrow(path)
        return None

    def _borrow(self, path: Path) -> None:
        is_new = self._is_new(path)
        with_code = not is_new or self._is_of_suites(path)

        def keeps(child: Path) -> bool:
            is_left_out = child.suffix in CODE and not (with_code or str(child) in self.named)
            return not is_left_out and self._is_users(child)

        self.borrower.borrow(path, self.files(path), self._allowances[is_new], keeps)
        may_be_imported = path.is_dir() or (path.suffix in CODE and not is_local_setting(path))
        if self.has_commit and may_be_imported and not self._is_of_suites(path):
            self.data.append(path)

    def _is_for_all_sides(self, path: Path) -> bool:
        """Say whether a side that lacks this is to get it, as no part of the change."""
        if self._is_of_suites(path) or str(path) in self.named:
            return True
        if self._is_in_a_package(path):
            return not self._is_new(path) and (not _is_code(path) or is_local_setting(path))
        if not self._is_new(path):
            return not (self.has_commit and path.is_dir() and is_leftover(path))
        is_input = path.name in self.named or path.parent.name in self.named
        return not _is_code(path) and (path not in self._tracked or is_input)

    def _is_new(self, path: Path) -> bool:
        """Say whether git tracks this, or would, so that it may be a part of the change."""
        return path in self._tracked or not self._new.isdisjoint((path, *path.parents))

    def _is_of_suites(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.suites))

    def _is_in_a_package(self, path: Path) -> bool:
        folders = (each for each in path.parents if self.top in each.parents and self.has_commit)
        inits = (folder / "__init__.py" for folder in folders)
        is_package = (init in self._tracked or self.files(init).exists() for init in inits)
        return any(map(path.is_relative_to, self.packages)) or any(is_package)

    def _holds_only_data(self, folder: Path) -> bool:
        """Say whether the side's own files in this folder are the working tree's, and no code."""
        own = list(self.files(folder).iterdir())
        return not self.workdir.is_relative_to(folder) and all(
            file.suffix not in CODE
            and file.is_file()
            and not file.is_symlink()  # as a shared file is
            and (folder / file.name).is_file()
            and filecmp.cmp(file, folder / file.name, shallow=False)
            for file in own
        )

    def fill_around(self) -> list[Path]:
        """Give the tree what lies beside the checkout, and return those neighbours."""
        neighbours, allowance = self._beside(self.top), Allowance.for_neighbours()
        for path in sorted(neighbours, key=Path.is_dir):
            self._merge(path, allowance)
        # For `../../data`. Landlock would make all of that read-only, even by its absolute path.
        for path in self._beside(self.top.parent) if means_here() is Means.OVERLAY else ():
            self._merge(path, Allowance(0, 0))
        return neighbours

    def _merge(self, path: Path, allowance: Allowance) -> None:
        place = self.files(path)
        if not (place.is_symlink() or place.exists()):
            self.borrower.borrow(path, place, allowance, self._is_users)
        elif place.is_dir() and not place.is_symlink():  # it holds a suite, or a shared path
            for child in self._children(path):
                self._merge(child, allowance)

    def _beside(self, folder: Path) -> list[Path]:
        """List a folder's neighbours, but for hidden folders, which hold a home's caches."""
        others = (each for each in self._children(folder.parent) if each != folder)
        shown = (each for each in others if not (each.name[0] == "." and each.is_dir()))
        return list(shown) if folder != folder.parent else []

    def _children(self, folder: Path) -> list[Path]:
        with suppress(OSError):  # what cannot be listed could not be used either
            return sorted(filter(self._is_users, folder.iterdir()))
        return []

    def _is_users(self, path: Path) -> bool:
        with suppress(OSError):
            if not path.is_dir():
                return path.name != ".git"  # as a file, it would lead to the user's repository
            is_made = path.name in _OF_TOOLS or is_foreign(path, self.own_folders)
            return not (is_made or _OF_THE_SYSTEM.fullmatch(str(path)))
        return False


def _is_code(path: Path) -> bool:
    return path.suffix in CODE or (path / "__init__.py").exists()
