"""How much of this machine a process may use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from abreast.system.machine import allowed_cores

_CPUS = "sys/devices/system/cpu"
_ALIKE = 0.9  # of the highest capacity: cores of one kind differ a little in their top frequency


@dataclass(frozen=True)
class Capacity:
    cores: Sequence[Sequence[int]]  # for each fast core, its threads that this process may use
    cpus: float  # the CPU time that cgroups allow, in cores
    memory_bytes: float  # that is free, within what cgroups allow
    slow: Sequence[int] = ()  # the threads of its efficiency cores


def find_capacity(root: Path = Path("/")) -> Capacity:
    """`root` is where /proc and /sys lie."""
    import psutil

    cores = _threads_by_core(root)
    cpus, memory = float(len(cores)), float(psutil.virtual_memory().available)
    for group in _cgroups(root):
        # The second of each pair is the first version of cgroups' spelling.
        quota = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(
            group / "cpu.cfs_period_us"
        )
        if quota and quota[0].isdecimal():
            cpus = min(cpus, int(quota[0]) / int(quota[1]))
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdecimal():
            words = _words(group / "memory.stat")
            held = dict(zip(words[::2], words[1::2], strict=True))  # file caches give way
            memory = min(
                memory, int(limit[0]) - int(held.get("anon") or held.get("total_rss") or 0)
            )
    return Capacity(cores, cpus, memory, _slow_threads(root))


def physical_cores() -> list[int]:
    """Return one thread of each fast core that this process may use."""
    return [threads[0] for threads in _threads_by_core(Path("/"))]


def cores_to_pin() -> list[int]:
    """Return all that it may use, so that the last ones lie on distinct fast cores."""
    slow, physical = _slow_threads(Path("/")), physical_cores()
    return [*slow, *(cpu for cpu in allowed_cores() if cpu not in (*slow, *physical)), *physical]


def _threads_by_core(root: Path) -> list[list[int]]:
    cores: dict[str, list[int]] = {}
    slow = _slow_threads(root)
    for cpu in (each for each in allowed_cores() if each not in slow):
        siblings = _words(root / _CPUS / f"cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings[0] if siblings else str(cpu), []).append(cpu)
    return list(cores.values())


def _slow_threads(root: Path) -> tuple[int, ...]:
    """Return those on efficiency cores, unless this process may use no others."""
    allowed = allowed_cores()
    # Intel's hybrid CPUs list their performance cores, and ARM's rate each core.
    spans = re.findall(r"(\d+)(?:-(\d+))?", " ".join(_words(root / "sys/devices/cpu_core/cpus")))
    fast = {cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)}
    if fast.isdisjoint(allowed):
        rated = {cpu: _words(root / _CPUS / f"cpu{cpu}/cpu_capacity") for cpu in allowed}
        speeds = {cpu: int(words[0]) if words else 0 for cpu, words in rated.items()}
        least = _ALIKE * max(speeds.values())
        fast = {cpu for cpu in allowed if speeds[cpu] >= least}
    return tuple(cpu for cpu in allowed if cpu not in fast)


def _cgroups(root: Path) -> Iterator[Path]:
    """Yield this process's groups and all above them, since each of those may set a limit."""
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, own = line.partition(":")[2].partition(":")
        group = Path(own.lstrip("/"))
        yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def _words(file: Path) -> list[str]:
    try:
        return file.read_text().split()
    except OSError:
        return []
