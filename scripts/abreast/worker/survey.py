"""Sums up the work of a stretch of code: its times, its calls, and the changed code in it."""

from __future__ import annotations

import marshal
import os
import re
import resource
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import counting
from .children import start_in_children
from .clocks import perf_counter, process_time
from .neighbours import Neighbours
from .queries import is_query
from .reach import Reach

if TYPE_CHECKING:
    from .counting import Entry

_OPENED = 0.001  # the share of a changed file that is only read, since its own cannot be known
_NATIVE_NAME = re.compile(r"<(?:method '|built-in method (?:\w+\.)*|function (?:\S+\.)?)(\w+)")
_STARTS = re.compile(r"<built-in method \w+\.(start_\w+_thread|fork|fork_exec|posix_spawnp?)>")
_WORKER = str(Path(__file__).parent)


class Work:
    """What one stretch has done. It has entries only if it was counted."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self.entries: list[Entry] = []
        self.opened: set[str] = set()


class Survey:
    def __init__(self, top: Path, keys: Collection[str]) -> None:
        """`keys` are the parts of the change, as for Reach."""
        self.reach, self._counter = Reach(top, keys), counting.Counter()
        self._folder = start_in_children(counting)
        self._counter.follow_forks(str(self._folder))
        self._open: list[Work] = []  # the stretches that are being counted, each inside the last
        self._neighbours = [Neighbours(), Neighbours()]  # for a stretch, and one inside it
        self._depth = 0
        self._data = {key for key in keys if not re.search(r"\.py(:|$)", key)}
        if self._data:
            sys.addaudithook(self._on_event)

    @contextmanager
    def watching(self, work: Work, *, counted: bool) -> Iterator[None]:
        """Add what happens meanwhile to `work`, less the time that other processes take."""
        neighbours, self._depth = self._neighbours[self._depth], self._depth + 1
        if counted:
            self._hand_out_counts()
            self._open.append(work)
            (self._folder / counting.SWITCH).touch()
        neighbours.watch()
        worked = _cpu_seconds()
        if counted:
            self._counter.start()
        began = perf_counter()
        try:
            yield
        finally:
            elapsed, self._depth = perf_counter() - began, self._depth - 1
            work.seconds = elapsed * (1 - neighbours.share_of(elapsed))
            work.cpu_seconds = _cpu_seconds() - worked
            if counted:
                self._hand_out_counts()
                self._open.pop()
                self._counter.start() if self._open else (self._folder / counting.SWITCH).unlink()

    def _hand_out_counts(self) -> None:
        entries = self._counter.stop() if self._counter.is_on else []
        for name in set(os.listdir(self._folder)) - {counting.SWITCH}:  # noqa: PTH208
            with suppress(EOFError, ValueError):  # it is still being written
                entries += marshal.loads((self._folder / name).read_bytes())
                (self._folder / name).unlink()
        for work in self._open:
            work.entries += entries

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._open and isinstance(arguments[0], (str, os.PathLike)):
            for work in self._open:
                work.opened.add(str(arguments[0]))

    def summary(self, work: Work) -> dict[str, Any]:
        """Return the fields of model/survey.py's Work."""
        calls = queries = helpers = 0
        spent: dict[tuple[str, int, str], float] = {}
        for file, line, name, count, seconds in work.entries:
            calls += count * (not file.startswith(_WORKER))
            queries += count * is_query(file, name)
            helpers += count * bool(_STARTS.match(name))
            if self.reach.keys_of(file, line, name):
                spent[file, line, name] = spent.get((file, line, name), 0) + seconds
        shares = dict.fromkeys(self._data & set(map(self.reach.path_of, work.opened)), _OPENED)
        for place, seconds in spent.items():
            for key in self.reach.keys_of(*place):
                shares[key] = max(shares.get(key, 0), min(1, seconds / work.seconds))
        times = {"seconds": work.seconds, "cpu_seconds": work.cpu_seconds}
        return {**times, "calls": calls, "queries": queries, "helpers": helpers, "shares": shares}

    def files_in(self, work: Work) -> list[str]:
        """List the project's files whose code has run."""
        return list(filter(None, map(self.reach.path_of, {entry[0] for entry in work.entries})))


def calls_by_name(work: Work) -> dict[str, int]:
    """Count the calls by their functions' plain names, which are alike on both sides."""
    counts: dict[str, int] = {}
    for file, _, name, calls, *_ in work.entries:
        if native := _NATIVE_NAME.match(name):
            name = native[1]
        if name.isidentifier() and not file.startswith(_WORKER):
            counts[name] = counts.get(name, 0) + calls
    return counts


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime
