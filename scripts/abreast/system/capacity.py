"""How much of this machine a process may use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from abreast.system.machine import allowed_cores


@dataclass(frozen=True)
class Capacity:
    cores: Sequence[Sequence[int]]  # for each physical core, its threads that this process may use
    cpus: float  # the CPU time that cgroups allow, in cores
    memory_bytes: float  # that is free, within what cgroups allow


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
    return Capacity(cores, cpus, memory)


def physical_cores() -> list[int]:
    """Return one thread of each core that this process may use."""
    return [threads[0] for threads in _threads_by_core(Path("/"))]


def cores_to_pin() -> list[int]:
    """Return all that it may use, so that the last ones lie on distinct physical cores."""
    physical = physical_cores()
    return [*(cpu for cpu in allowed_cores() if cpu not in physical), *physical]


def _threads_by_core(root: Path) -> list[list[int]]:
    cores: dict[str, list[int]] = {}
    for cpu in allowed_cores():
        siblings = _words(root / f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings[0] if siblings else str(cpu), []).append(cpu)
    return list(cores.values())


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
