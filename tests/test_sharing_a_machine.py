"""Who may work beside whom on one machine, and how cards and cores are dealt."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from abreast.system import timing_lock
from abreast.system.machine import visible_cards
from abreast.workflow.seats import seats_of
from helpers import call, cpu_hog


@pytest.fixture
def kinds(tmp_path, monkeypatch):
    monkeypatch.setattr(timing_lock, "PATH", str(tmp_path / "machine"))
    monkeypatch.setattr(timing_lock, "_UNTIMED", str(tmp_path / "untimed"))
    return {
        "cpu": {"timing": True},
        "untimed": {"timing": False},
        "gpu of one run": {"timing": True, "team": tmp_path / "one"},
        "gpu of another": {"timing": True, "team": tmp_path / "another"},
    }


def test_only_those_of_one_kind_hold_the_machine_at_once_and_cpu_timing_alone(kinds):
    inside, seen = [], []

    def work(seed):
        rng = random.Random(seed)
        for kind in rng.choices(list(kinds), k=60):
            with timing_lock.hold(**kinds[kind]):
                inside.append(kind)
                time.sleep(rng.uniform(0, 0.002))
                seen.append(Counter(list(inside)))
                inside.remove(kind)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert len(seen) == 8 * 60
    assert all(len(together) == 1 and together["cpu"] <= 1 for together in seen)


@pytest.mark.parametrize("kind", ["untimed", "gpu of one run"])
def test_a_team_does_hold_it_at_once(kinds, kind):
    everyone = Barrier(3, timeout=30)

    def work(_):
        with timing_lock.hold(**kinds[kind]):
            return everyone.wait()

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(work, range(3))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("cards", "cores", "threads", "expected"),
    [
        ("ab", 8, 1, [("a", [6, 7]), ("b", [4, 5])]),
        ("ab", 2, 1, [("a", [1]), ("b", [0])]),
        ("abc", 5, 2, [("a", [3, 4]), ("b", [1, 2])]),
        ("ab", 3, 2, []),
        ("a", 8, 1, []),
    ],
)
def test_no_two_seats_share_a_card_or_a_core(cards, cores, threads, expected):
    assert seats_of(cards, range(cores), threads) == expected


@pytest.mark.parametrize(
    ("inherited", "cards"), [("5, 3", ["5", "3"]), ("1,1", ["1"]), ("0,-1,2", ["0"]), ("", [])]
)
def test_an_inherited_list_of_cards_is_read_as_cuda_reads_it(monkeypatch, inherited, cards):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", inherited)
    assert visible_cards("cuda") == cards


def test_free_time_leaves_out_what_other_programs_take_of_the_cores(tmp_path):
    code = """if True:
        import os, time
        from abreast.system.capacity import cores_to_pin
        from abreast.system.free_time import FreeTime
        os.sched_setaffinity(0, cores_to_pin()[-1:])
        began, clock = time.monotonic(), FreeTime()
        while clock() < 0.3:
            pass
        print(clock() / (time.monotonic() - began))
    """
    with cpu_hog(), cpu_hog():
        done = call(sys.executable, "-c", code, cwd=tmp_path)
    assert 0.15 < float(done.stdout) < 0.7, done.said
