"""Tells a case that cannot run here from one that is broken."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any
from unittest import SkipTest

import torch

# torch raises most of these as a plain RuntimeError or TypeError.
_CANNOT_RUN = re.compile(
    r"not implemented for '\w+'"  # a dtype
    r"|aspect fp\d+ is not supported"  # xpu
    r"|out of memory|can't allocate memory"
)


def skipping(bench: Callable[..., Any]) -> Callable[..., Any]:
    """Makes one call in set-up, since only that may skip, and only a call shows what is missing."""

    @wraps(bench)
    def set_up(**params: Any) -> Any:
        try:
            made = bench(**params)
            (made["call"] if isinstance(made, dict) else made)()
        except (RuntimeError, TypeError) as error:
            if _CANNOT_RUN.search(str(error)):
                raise SkipTest(str(error)) from None
            raise
        return made

    return set_up


def require_memory(device: str, elements: int, dtype: str = "float32") -> None:
    """A GPU refuses what it cannot hold, but Linux grants it and later kills the process."""
    needed = elements * torch.finfo(getattr(torch, dtype)).bits // 8
    if device == "cpu" and needed > (free := _free_bytes()):
        raise SkipTest(f"needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} is free")


def _free_bytes() -> float:
    """Within the limits of a container or a cluster's job. Infinite where there is no telling."""
    free = [float("inf")]
    with suppress(OSError):
        found = re.findall(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
        free += [int(each) * 1024 for each in found]
        for own in re.findall(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE):
            for group in (Path(own), *Path(own).parents):
                with suppress(OSError, ValueError):  # no limit, or "max"
                    folder = "/sys/fs/cgroup" / group
                    held = re.findall(r"^anon (\d+)", (folder / "memory.stat").read_text(), re.M)
                    free.append(int((folder / "memory.max").read_text()) - sum(map(int, held)))
    return min(free)
