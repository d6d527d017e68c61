"""Reads this process's memory: its peak, and how much more it holds than before."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from time import sleep
from typing import Any

from .descendants import memory_of, reset_peak

# Its own mimalloc keeps freed pages, and gives 0 for all its statistics.
if _IS_FREE_THREADED := "t" in getattr(sys, "abiflags", ""):
    import tracemalloc

_MALLINFO = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
_WRAP = 1 << 32  # of mallinfo's counts. mallinfo2 has wider ones, but only from glibc 2.33.
# The resident size shows what other allocators keep, but moves by this much by itself.
_RESIDENT_NOISE = 1 << 20
_POLARS_DECAY = 1.5  # seconds, within which a thread of its jemalloc gives freed pages back


@contextmanager
def allocators_shown() -> Iterator[None]:
    """Get ready to weigh in spite of allocators that keep freed pages, and cannot be trimmed."""
    if "polars" in sys.modules:
        sleep(_POLARS_DECAY)
    is_traced = _IS_FREE_THREADED and not tracemalloc.is_tracing()
    if is_traced:
        tracemalloc.start()
    try:
        yield
    finally:
        if is_traced:
            tracemalloc.stop()


def watch_peak() -> Callable[[], int | None]:
    if pool := getattr(sys.modules.get("pyarrow"), "default_memory_pool", None):
        getattr(pool(), "release_unused", int)()  # which is new in pyarrow 5
    if _IS_FREE_THREADED:
        tracemalloc.reset_peak()
    traced = _traced()[0]
    if libc := _glibc():
        libc.malloc_trim(0)  # or the call would reuse pages that already count
    try:
        held = reset_peak("self")
    except OSError:
        return lambda: None
    return lambda: max(0, memory_of("self") - held, _traced()[1] - traced)


def watch_growth() -> Callable[[], int] | None:
    if not _glibc():
        return None
    resident, small, large = _held()

    def growth() -> int:
        now = _held()
        heap = now[1] - small + (now[2] - large + _WRAP // 2) % _WRAP - _WRAP // 2
        return max(heap, now[0] - resident) if now[0] - resident > _RESIDENT_NOISE else heap

    return growth


def _traced() -> tuple[int, int]:
    """Return the bytes that are traced now, and their peak."""
    return tracemalloc.get_traced_memory() if _IS_FREE_THREADED else (0, 0)


def _held() -> tuple[int, int, int]:
    """Return the resident bytes, and those in use from Python's allocator and from malloc."""
    resident, small, info = memory_of("self", "RssAnon"), _in_small_objects(), _glibc().mallinfo()
    return resident, small, info.uordblks + info.hblkhd


def _in_small_objects() -> int:
    """CPython only prints this number, and other Pythons have none."""
    if _IS_FREE_THREADED:  # less the tracer's own tables, which count in malloc's bytes
        return _traced()[0] - tracemalloc.get_tracemalloc_memory()
    with tempfile.TemporaryFile(buffering=0) as file:
        errors = os.dup(2)
        os.dup2(file.fileno(), 2)
        getattr(sys, "_debugmallocstats", int)()
        os.dup2(errors, 2)
        os.close(errors)
        file.seek(0)
        found = re.search(rb"(?:in allocated blocks|Allocated Bytes)\W+([\d,]+)", file.read())
    return int(found[1].replace(b",", b"")) if found else 0


@cache
def _glibc() -> Any:
    with suppress(ImportError, AttributeError):
        import ctypes

        libc, fields = ctypes.CDLL(None), [(name, ctypes.c_uint) for name in _MALLINFO.split()]
        libc.mallinfo.restype = type("Info", (ctypes.Structure,), {"_fields_": fields})
        return libc.malloc_trim and libc
    return None
