"""Asks the BLAS and OpenMP libraries in this process how many threads they will use."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from .doubts import library_pages

_LIBRARY = re.compile(r"/lib(\w*openblas|mkl_rt|blis|[gi]?omp)[^/]*$")
_QUERIES = (
    *(f"{a}openblas_get_num_threads{b}" for a in ("", "scipy_") for b in ("", "64_")),
    *("MKL_Get_Max_Threads", "bli_thread_get_num_threads", "omp_get_max_threads"),
)


def largest_pool() -> int:
    """Return the most threads that any has, or 0 if there is none, or no way to tell."""
    return max((query() for query in _queries(library_pages())), default=0)


@lru_cache(1)
def _queries(_library_pages: int) -> list[Callable[[], int]]:
    """Find the libraries' functions. That takes milliseconds, so only after one was loaded."""
    found = []
    with suppress(ImportError, OSError):
        import ctypes

        maps = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
        for path in filter(_LIBRARY.search, {line.split(maxsplit=5)[-1] for line in maps}):
            with suppress(OSError):
                library = ctypes.CDLL(path, os.RTLD_NOLOAD)
                # Only the first: a library also answers for those that it links to.
                if query := next((name for name in _QUERIES if hasattr(library, name)), None):
                    found.append(getattr(library, query))
    return found
