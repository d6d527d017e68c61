"""Reads this process's memory: its peak, and how much more it holds than before."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from .descendants import memory_of, reset_peak

_MALLINFO = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
_WRAP = 1 << 32  # of mallinfo's counts. mallinfo2 has wider ones, but only from glibc 2.33.
# The resident size shows what other allocators keep, but moves by this much by itself.
_RESIDENT_NOISE = 1 << 20


def watch_peak() -> Callable[[], int | None]:
    if libc := _glibc():
        libc.malloc_trim(0)  # or the call would reuse pages that already count
    try:
        held = reset_peak("self")
    except OSError:
        return lambda: None
    return lambda: max(0, memory_of("self") - held)


def watch_growth() -> Callable[[], int] | None:
    if not _glibc():
        return None
    resident, small, large = _held()

    def growth() -> int:
        now = _held()
        heap = now[1] - small + (now[2] - large + _WRAP // 2) % _WRAP - _WRAP // 2
        return max(heap, now[0] - resident) if now[0] - resident > _RESIDENT_NOISE else heap

    return growth


def _held() -> tuple[int, int, int]:
    """Return the resident bytes, and those in use from Python's allocator and from malloc."""
    resident, small, info = memory_of("self", "RssAnon"), _in_small_objects(), _glibc().mallinfo()
    return resident, small, info.uordblks + info.hblkhd


def _in_small_objects() -> int:
    """CPython only prints this number, and other Pythons have none."""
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
