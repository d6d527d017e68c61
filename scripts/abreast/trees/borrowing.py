"""Brings the user's data into a tree: as a copy if it is small, and else as a protected link."""

import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from shlex import quote

from abreast.system import formatting
from abreast.system.errors import Refused
from abreast.trees.protection import Means, Protection, means_here, with_views
from abreast.trees.tree import Mirror

Choice = Callable[[Path], bool]
_MOST_SEARCHED, _SEARCH_SECONDS = 1_000_000, 2  # of the entries of linked data, for links
_MOST_FILES_WEIGHED = 100_000  # for the message that gives a folder's size


@dataclass
class Allowance:
    """How much may still be copied. Each entry gets at most half, so that small ones always fit."""

    files: int
    size: int

    @classmethod
    def for_the_checkout(cls) -> "Allowance":
        # Without an overlay a link cannot be written to, so more is worth copying.
        return cls(4_000, 128 << 20) if means_here() is Means.OVERLAY else cls(20_000, 512 << 20)

    @classmethod
    def for_neighbours(cls) -> "Allowance":
        # Few projects use them, and there may be a great many.
        return cls.for_the_checkout() if means_here() is Means.NONE else cls(400, 16 << 20)


class Borrower:
    def __init__(self, files: Mirror, top: Path, outside: Path, shared: Sequence[Path]) -> None:
        """`files` is the tree of the checkout at `top`, and `outside` the place for its views."""
        self._files, self._top, self._outside, self._shared = files, top, outside, shared
        self._places = {top: files(top)}  # of the real folders that the tree has
        self._linked = set[Path]()
        self._in_use = set[Path]()  # those of them that the checkout itself has
        self._links: dict[Path, Path] = {}  # the user's, with their real targets

    def borrow(self, path: Path, place: Path, allowance: Allowance, keeps: Choice = bool) -> None:
        """Give the tree a file or folder at `place`. `keeps` chooses among a folder's entries."""
        with suppress(PermissionError, FileNotFoundError):  # a side could not have read it either
            if path.is_symlink():
                self.follow(path, path.readlink(), place, allowance, keeps)
            elif any(map(path.is_relative_to, self._shared)):
                place.symlink_to(path)
            elif path.is_dir():
                self._borrow_folder(path, place, allowance, keeps)
            elif not path.is_file():  # a socket, a pipe or a device holds no data
                place.symlink_to(path)
            elif allowance.files > 0 and 2 * (size := path.stat().st_size) <= allowance.size:
                allowance.files, allowance.size = allowance.files - 1, allowance.size - size
                shutil.copy2(path, place)
            else:
                self.link(path, place)

    def follow(
        self, link: Path, text: Path, place: Path, allowance: Allowance, keeps: Choice = bool
    ) -> None:
        """Stand in for a link of the user's, which could lead a write out of the tree."""
        real = Path(os.path.realpath(link.parent / text))
        if link.is_symlink():
            self._links[link] = real
        if known := next(filter(real.is_relative_to, self._places), None):
            inside = self._places[known] / real.relative_to(known)
            place.symlink_to(os.path.relpath(inside, place.parent))
        elif real.exists():
            if real.is_dir():
                self._places[real] = place
            self.borrow(real, place, allowance, keeps)

    def _borrow_folder(
        self, folder: Path, place: Path, allowance: Allowance, keeps: Choice
    ) -> None:
        most = allowance.files // 2
        holds_more = any(each.is_relative_to(folder) for each in (self._top, *self._shared))
        if not holds_more and next(islice(_entries(folder), max(0, most), None), None):
            return self.link(folder, place)
        children = sorted(filter(keeps, folder.iterdir()))
        allowance.files -= 1
        place.mkdir()
        for child in children:
            if child == self._top:
                (place / child.name).symlink_to(os.path.relpath(self._files(child), place))
            else:
                self.borrow(child, place / child.name, allowance, keeps)
        return None

    def link(self, real: Path, place: Path) -> None:
        """Let the tree lead to the data itself. Raise Refused if nothing here can protect that."""
        if not os.access(real, os.R_OK):
            return
        if (means := means_here()) is Means.NONE:
            shown = os.path.relpath(real if real.is_relative_to(self._top) else real.parent)
            raise Refused(
                f"{real} holds {_size_of(real)}, which is too much to copy for each set, and this "
                "system has neither overlays nor Landlock to protect it. If the sets may use it "
                f"as it is, and write to it, give --share {quote(shown)}"
            )
        self._linked.add(real)
        if place.is_relative_to(self._files(self._top)):
            self._in_use.add(real)
        place.symlink_to(Mirror(self._outside)(real) if means is Means.OVERLAY else real)

    def protection(self, neighbours: Collection[Path]) -> Protection:
        """Return what protects all that was linked."""
        if not self._linked:
            return Protection()
        around = self._linked - self._in_use
        self._add_targets_of_links([*self._in_use], _MOST_SEARCHED)
        self._add_targets_of_links([*around], _MOST_SEARCHED // 50)
        if means_here() is Means.OVERLAY:
            preferred = [self._top.parent, self._top]
            return with_views(self._outside, self._linked, preferred, self._links)
        # Not only the linked data, since `data/../file` leads to what lies beside that.
        paths = {self._top, *neighbours, *self._linked, *self._links.values()}
        apart = (p for p in paths if paths.isdisjoint(p.parents) and (p.is_dir() or p.is_file()))
        return Protection(forbidden=tuple(sorted(map(str, apart))))

    def _add_targets_of_links(self, folders: list[Path], most: int) -> None:
        """Protect what links in these folders lead to, among so many of the shallowest entries."""
        waiting, deadline = deque(map(str, sorted(folders))), time.monotonic() + _SEARCH_SECONDS
        while waiting and most > 0 and time.monotonic() < deadline:
            with suppress(OSError), os.scandir(waiting.popleft()) as entries:
                for entry in islice(entries, most):
                    most -= 1
                    if entry.is_dir(follow_symlinks=False):
                        waiting += [entry.path] * (entry.name[0] != ".")
                    elif entry.is_symlink():
                        waiting += map(str, self._add_target(Path(entry.path)))

    def _add_target(self, link: Path) -> list[Path]:
        """Return the link's target, if that is data which was not protected yet."""
        real = Path(os.path.realpath(link))
        if real.is_relative_to("/dev") or any(map(real.is_relative_to, self._shared)):
            return []
        is_known = not self._linked.isdisjoint((real, *real.parents))
        if link.readlink().is_absolute() or not is_known:
            self._links[link] = real
        if is_known or real in self._top.parents or not os.access(real, os.R_OK):
            return []
        self._linked.add(real)
        return [real]


def _entries(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """Yield all that lies below a folder, without listing more than is asked for."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(entry.path)


def _size_of(path: Path) -> str:
    if not path.is_dir():
        return formatting.size(path.stat().st_size)
    entries = list(islice(_entries(path), _MOST_FILES_WEIGHED))
    size = formatting.size(sum(each.stat(follow_symlinks=False).st_size for each in entries))
    more = "over " * (len(entries) == _MOST_FILES_WEIGHED)
    return f"{more}{size} in {formatting.count(len(entries), 'file')}"
