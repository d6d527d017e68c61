"""Looks for signs that a case could be slow at first, and get quicker by itself."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress

_COMPILERS = ("torch._dynamo", "jax", "numba", "tensorflow", "__pypy__")


def count_threads() -> int:
    with suppress(OSError):  # a test may have replaced the file system
        return len(os.listdir("/proc/self/task"))  # noqa: PTH208
    return 0


def may_warm_up(threads_before: int) -> bool:
    """Say whether this process has a compiler, or a thread that could be preparing something."""
    scripts = getattr(sys.modules.get("torch.jit._state"), "_python_cu", None)
    has_compiler = any(name in sys.modules for name in _COMPILERS)
    has_compiler |= bool(getattr(scripts, "get_functions", list)())
    return has_compiler or threading.active_count() > 1 or count_threads() > threads_before
