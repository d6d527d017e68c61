"""How many lanes a machine gets, and on which cores."""

import pytest

from abreast.engine.lanes import choose_lanes
from abreast.engine.worker import Place
from abreast.system import capacity
from abreast.system.capacity import Capacity, find_capacity
from helpers import write

GB = 10**9


def machine(cores, threads=1, cpus=None, memory=100 * GB):
    siblings = [[core + cores * n for n in range(threads)] for core in range(cores)]
    return Capacity(siblings, cpus or cores, memory)


@pytest.mark.parametrize(
    ("capacity", "width", "wanted", "expected"),
    [
        (machine(2), 1, None, [[1], [0]]),
        (machine(2, threads=2), 1, 4, [[1], [0]]),
        (machine(1, threads=2), 1, None, [[1, 0]]),
        (machine(2), 2, None, [[0, 1]]),
        (machine(2), 1, 1, [[0, 1]]),
        (machine(6), 1, None, [[5], [4], [3]]),
        (machine(64), 2, None, [[62, 63], [60, 61], [58, 59], [56, 57]]),
        (machine(6), 1, 5, [[5], [4], [3], [2], [1]]),
        (machine(64, cpus=2.5), 1, 8, [[63], [62]]),
        (machine(8, memory=3.5 * GB), 1, None, [[7], [6]]),
    ],
)
def test_lanes_are_on_distinct_physical_cores_and_fit(capacity, width, wanted, expected):
    assert choose_lanes(capacity, width, GB, wanted) == expected


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step",
            "sys/fs/cgroup/job/step/cpu.max": "max 100000",
            "sys/fs/cgroup/job/cpu.max": "150000 100000",
            "sys/fs/cgroup/job/memory.max": "3000",
            "sys/fs/cgroup/job/memory.stat": "anon 1000\nfile 1500",
        },
        {
            "proc/self/cgroup": "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "150000",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "3000",
            "sys/fs/cgroup/memory/memory.stat": "total_cache 1500\ntotal_rss 1000",
        },
    ],
)
def test_cgroup_limits_and_shared_cores_are_read(tmp_path, monkeypatch, files):
    monkeypatch.setattr("abreast.system.capacity.allowed_cores", lambda: [0, 1, 2])
    for cpu, siblings in enumerate(["0,2", "1,3", "0,2"]):
        write(tmp_path / f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", siblings)
    for name, text in files.items():
        write(tmp_path / name, text)
    assert find_capacity(tmp_path) == Capacity([[0, 2], [1]], 1.5, 2000)


def test_hyperthreads_of_one_core_are_pinned_last(monkeypatch):
    monkeypatch.setattr(capacity, "allowed_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(capacity, "_threads_by_core", lambda _: [[0, 1], [2, 3]])
    assert (capacity.physical_cores(), Place().cores[-2:]) == ([0, 2], [0, 2])


@pytest.mark.parametrize(
    "files",
    [
        {"cpu_core/cpus": "0-2,3"},
        {
            f"system/cpu/cpu{cpu}/cpu_capacity": str(speed)
            for cpu, speed in enumerate([1024, 1024, 1005, 1005, 600, 600])
        },
    ],
)
def test_efficiency_cores_time_only_what_the_others_have_no_room_for(tmp_path, monkeypatch, files):
    for name, text in files.items():
        write(tmp_path / "sys/devices" / name, text)
    words = capacity._words
    monkeypatch.setattr(capacity, "_words", lambda file: words(tmp_path / file.relative_to("/")))
    monkeypatch.setattr(capacity, "allowed_cores", lambda: list(range(6)))
    assert choose_lanes(find_capacity(), 1, 0, 6) == [[3], [2], [1], [0]]
    assert choose_lanes(find_capacity(), 5, 0, None) == [[4, 5, 0, 1, 2, 3]]
    assert capacity.cores_to_pin() == [4, 5, 0, 1, 2, 3]
    monkeypatch.setattr(capacity, "allowed_cores", lambda: [4, 5])
    assert choose_lanes(find_capacity(), 1, 0, None) == [[5], [4]]
