"""The suite of beside_time.py. With the variable PLANTED, each benchmark has its fault."""

import ctypes
import functools
import os
import subprocess
import sys
from collections.abc import Callable

PLANTED = "PLANTED" in os.environ
PEAK = 60_000_000 if PLANTED else 40_000_000
Call = Callable[[], object]


def bench_peak() -> Call:
    return lambda: bool(b"x" * PEAK)


def bench_peak_in_child() -> Call:
    code = f"b'x' * {PEAK - 8_000_000}"  # the interpreter has the rest
    return lambda: subprocess.run([sys.executable, "-S", "-c", code], check=True)


def bench_leak_in_python() -> Call:
    kept: list[bytes] = []
    keep = kept.append if PLANTED else id
    return lambda: keep(bytes(59)) and None  # 100 bytes with its header and its place in the list


def bench_leak_in_c() -> Call:
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    return lambda: libc.free([libc.malloc(100), None][PLANTED])


def bench_first_call() -> Call:
    return functools.cache(lambda: sum(range(3_000_000 if PLANTED else 1_000_000)) > 0)
