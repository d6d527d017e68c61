"""Runs code in a fork that can change nothing outside itself, with limits on time and memory."""
# ruff: noqa: PTH123, PTH208

from __future__ import annotations

import ctypes
import gc
import os
import random
import re
import resource
import signal
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from json import dumps, loads
from mmap import PROT_READ
from os import _exit, fork, pipe, read, waitpid, write  # by name, since a test may patch `os`
from select import select
from typing import Any, NoReturn

from ..confining import libc, prctl
from ..descendants import memory_of
from . import system_calls

MOST_MEMORY = 10**9  # bytes, beyond those that the worker has
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
_DEATHS = {
    signal.SIGSYS: "it writes, connects, sleeps or starts something",
    -signal.SIGPROF: "stopped",
    -signal.SIGKILL: "blocked",
}
_SHARED = re.compile(r"(?m)^(\w+)-(\w+) rw.s")


class Unavailable(Exception):
    """This machine cannot confine a process."""


class Inside:
    """What the confined code can ask for."""

    def __init__(self, replies: int) -> None:
        self._replies = replies
        self._peak_file = os.open("/proc/self/clear_refs", os.O_WRONLY)

    def tell(self, **facts: Any) -> None:
        """Send these at once, since the process may be ended at any moment."""
        line = memoryview(f"{dumps(facts)}\n".encode())
        while line:
            line = line[write(self._replies, line) :]

    def give_up(self, cause: str) -> NoReturn:
        """End the process, since the test might catch an exception."""
        self.tell(died=cause[:200])
        _exit(0)

    def limit(self, seconds: float) -> None:
        """Have the kernel end the process after that much more CPU time, even in native code."""
        signal.setitimer(signal.ITIMER_PROF, seconds)

    def watch_peak(self) -> Callable[[], int]:
        write(self._peak_file, b"5")
        held = memory_of("self")
        return lambda: max(0, memory_of("self") - held)


Task = Callable[[Inside], None]


class Sandbox:
    """It knows the files and the memory that the process shared when it was made."""

    def __init__(self) -> None:
        try:
            system_calls.compiled()
        except OSError as error:
            raise Unavailable(error) from None
        with open("/proc/self/maps", errors="replace") as maps:
            self._shared = [(int(a, 16), int(b, 16)) for a, b in _SHARED.findall(maps.read())]
        self._most_memory = memory_of("self", "VmSize") + MOST_MEMORY

    def run(self, tasks: Sequence[Task], patience: float) -> list[dict[str, Any]]:
        """Return what each task has told. The last may have `died`, and the rest are then not run.

        `patience` is in seconds of silence on the wall clock, for a task that waits for ever.
        """
        ours, theirs = pipe()
        seeds = random.getstate()
        if not (child := fork()):
            try:
                self._live(tasks, theirs, seeds)
            finally:
                _exit(0)
        os.close(theirs)
        try:
            told = b"".join(_chunks(ours, patience))
        finally:
            os.close(ours)
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(waitpid(child, 0)[1])
        found: list[dict[str, Any]] = [{}]
        for facts in map(loads, told.split(b"\n")[:-1]):
            found[-1].update(facts) if facts else found.append({})
        if cause := found[0].get("unavailable"):
            raise Unavailable(cause)
        found[-1].setdefault("died", _DEATHS.get(status, "it crashed"))
        return found[: len(tasks)]

    def _live(self, tasks: Sequence[Task], replies: int, seeds: Any) -> None:
        _let_go_of_files(but=replies)
        try:
            inside = Inside(replies)
            self._confine()
        except (OSError, ValueError) as error:
            write(replies, f"{dumps({'unavailable': str(error)})}\n".encode())
            return
        for task in tasks:
            random.setstate(seeds)  # which a fork draws anew
            try:
                task(inside)
            except BaseException as error:
                inside.give_up(f"{type(error).__name__}: {error}")
            inside.tell()  # nothing, which ends a task

    def _confine(self) -> None:
        gc.freeze()  # or a collection would copy every page, and might finalize what is shared
        sys.dont_write_bytecode = True
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for start, end in self._shared:
            libc.mprotect(*map(ctypes.c_size_t, (start, end - start)), PROT_READ)
        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < self._most_memory:
            resource.setrlimit(resource.RLIMIT_AS, (self._most_memory, self._most_memory))
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        prctl(_PR_SET_DUMPABLE, 0)
        system_calls.forbid_all_others()


def _let_go_of_files(but: int) -> None:
    """Open each file that is only read anew, for a position of its own. All else goes nowhere."""
    descriptors = {*map(int, os.listdir("/proc/self/fd"))} - {but}
    nowhere = os.open(os.devnull, os.O_RDWR)
    for each in descriptors:
        own = nowhere
        with suppress(OSError):
            is_read = fcntl(each, F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if is_read and stat.S_ISREG(os.fstat(each).st_mode):
                own = os.open(f"/proc/self/fd/{each}", os.O_RDONLY)
                os.lseek(own, os.lseek(each, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(own, each)


def _chunks(descriptor: int, patience: float) -> Iterator[bytes]:
    while select([descriptor], [], [], patience)[0]:
        if not (chunk := read(descriptor, 1 << 16)):
            return
        yield chunk
