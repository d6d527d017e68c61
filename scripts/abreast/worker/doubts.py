"""Finds signs in one call that its time is not that of its work."""

from __future__ import annotations

import re
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .launching import last_lines


def library_pages() -> int:
    """Return the size of the shared libraries that are loaded. MKL loads one at its first call."""
    with suppress(OSError):
        if found := re.search(r"VmLib:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024 // resource.getpagesize()
    return 0


def page_faults() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt


def disk_faults() -> int:
    """Return the page faults that waited for the disk, which may take any time."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_majflt


def living_children() -> set[Any]:
    """Return those that multiprocessing has started, as for a DataLoader's workers."""
    module = sys.modules.get("multiprocessing")
    return set(module.active_children()) if module else set()


def ended_children() -> int:
    """Return a number that grows whenever a child has ended."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def child_error(output: Any) -> str | None:
    """Word the failure of the child whose `subprocess.run` the call returns, if it failed."""
    if type(output).__name__ != "CompletedProcess" or not output.returncode:
        return None
    said = last_lines(output.stderr or output.stdout or "")
    return f"its child exited with status {output.returncode}\n{said}".strip()
