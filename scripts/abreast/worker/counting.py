"""Counts the calls of a process in all its threads, with cProfile's own profiler.

Child processes run this text too, so it imports as little as it can.
"""
# ruff: noqa: PTH123

import _lsprof
import _signal  # type: ignore[import-not-found]
import atexit
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # A function's file, first line and name, its calls, and its seconds with its callees.
    # Native code has no file.
    Entry = tuple[str, int, str, int, float]

SWITCH = "on"  # the file whose presence in their folder has child processes counted
_SEES_ALL_THREADS = sys.version_info >= (3, 12)


class Counter:
    """Counts between `start` and `stop`. Before Python 3.12 it misses threads that are older."""

    def __init__(self) -> None:
        self._main, self._of_threads = _new_profiler(), []  # type: Any, list[Any]
        self.is_on = False

    def start(self) -> None:
        if not _SEES_ALL_THREADS:
            import threading

            threading.setprofile(self._enter_thread)
        self.is_on = True
        self._main.enable(subcalls=False)

    def stop(self) -> "list[Entry]":
        """Return what was called since the start."""
        self._main.disable()
        self.is_on = False
        if not _SEES_ALL_THREADS:
            sys.modules["threading"].setprofile(None)
        entries = []
        for profiler in (self._main, *self._of_threads):
            for row in profiler.getstats():
                code = row.code
                place = ("", 0, code)
                if not isinstance(code, str):
                    place = code.co_filename, code.co_firstlineno, code.co_name
                entries.append((*place, row.callcount, row.totaltime))
            profiler.clear()
        # A thread that has ended no longer holds its profiler.
        self._of_threads = [each for each in self._of_threads if sys.getrefcount(each) > 3]
        return entries

    def _enter_thread(self, *_: object) -> None:
        self._of_threads.append(profiler := _new_profiler())
        profiler.enable(subcalls=False)

    def follow_forks(self, folder: str) -> None:
        def in_child() -> None:
            if self.is_on:
                self.stop()
                self.count_until_exit(folder)

        os.register_at_fork(after_in_child=in_child)

    def count_until_exit(self, folder: str) -> None:
        """Leave this process's counts in the folder, also if multiprocessing ends it."""
        leave = getattr(os._exit, "__wrapped__", os._exit)
        writing = []

        def write() -> None:
            if self.is_on:
                writing.append(True)
                try:
                    with open(f"{folder}/{os.getpid()}", "wb") as file:
                        marshal.dump(self.stop(), file)
                except (OSError, ValueError):  # the worker has gone
                    pass
                writing.clear()

        def write_and_leave(status: int) -> None:
            write()
            leave(status)

        def write_and_die(number: int, _frame: object) -> None:
            if not writing:  # or else it is ending already
                write()
                _signal.signal(number, _signal.SIG_DFL)
                os.kill(os.getpid(), number)

        atexit.register(write)
        write_and_leave.__wrapped__ = leave  # type: ignore[attr-defined]
        os._exit = write_and_leave  # type: ignore[assignment]
        if _signal.getsignal(_signal.SIGTERM) == _signal.SIG_DFL:
            _signal.signal(_signal.SIGTERM, write_and_die)
        self.start()


def _new_profiler() -> "Any":
    return _lsprof.Profiler()


def start_in_child(folder: str) -> None:
    if os.access(f"{folder}/{SWITCH}", os.F_OK):
        (counter := Counter()).follow_forks(folder)
        counter.count_until_exit(folder)
