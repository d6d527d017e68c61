"""Whole runs on a machine with several cards. NVML and CuPy are stand-ins, and all else is real."""

import json
from itertools import combinations
from pathlib import Path

import pytest
import yaml

from helpers import abreast, call, rows, write, write_config

pytestmark = pytest.mark.slow
CUPY = """
from unittest.mock import MagicMock

class Idle:
    def __init__(self, *_): pass
    __enter__ = __exit__ = use = synchronize = record = lambda *_: None

class ndarray: pass
cuda = MagicMock(Device=Idle, Event=Idle, MemoryHook=Idle, get_elapsed_time=lambda *_: 1.0)
random = fft = get_default_memory_pool = get_default_pinned_memory_pool = MagicMock()
"""
# On a card, it waits for up to PATIENCE seconds for another job to come.
SUITE = """
import glob, json, os, time

def bench_watch(device):
    began = time.time()
    open(f"{device}-{os.getpid()}.here", "w").close()
    while len(glob.glob("cuda-*.here")) < 2 and device == "cuda":
        if time.time() > began + int(os.environ["PATIENCE"]):
            break
        time.sleep(0.05)
    yield int
    card, cores = os.environ.get("CUDA_VISIBLE_DEVICES"), sorted(os.sched_getaffinity(0))
    with open("seen", "a") as file:
        print(json.dumps([device, card, cores, began, time.time()]), file=file)
"""


@pytest.fixture
def run_on_cards(python, tmp_path):
    library = ("-shared", "-fPIC", "-o", "libnvidia-ml.so.1", Path(__file__).with_name("nvml.c"))
    assert call("gcc", *library, cwd=tmp_path).returncode == 0
    write(tmp_path / "fake/cupy.py", CUPY)
    for name in ("one.py", "two.py"):
        write(tmp_path / name, SUITE)

    def run_on_cards(*flags, patience, sets, **env):
        variables = {"PYTHONPATH": str(tmp_path / "fake"), "PATIENCE": patience}
        entries = [
            {"name": runtime, "prefix": str(python), "runtime": runtime, "variables": variables}
            for runtime in sets
        ]
        write(
            tmp_path / "c.yaml", yaml.safe_dump({"sets": entries, "suites": ["one.py", "two.py"]})
        )
        env["LD_LIBRARY_PATH"] = str(tmp_path)
        done = abreast("run", "--configfile", "c.yaml", *flags, cwd=tmp_path, env=env)
        # No two of these runtimes share a device, and so nothing is compared.
        assert done.returncode == (3 if sets[1:] else 0), done.said
        assert "Failed" not in done.stdout
        seen = [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]
        together = [(a, b) for a, b in combinations(seen, 2) if a[3] < b[4] and b[3] < a[4]]
        return done.stdout, seen, together

    return run_on_cards


def test_two_gpu_jobs_run_at_once_on_their_own_cards_and_cores_and_cpu_jobs_alone(
    run_on_cards, tmp_path
):
    flags = ("--resources", "gpu=2", "--cores", "8")
    said, seen, together = run_on_cards(
        *flags, patience=60, sets=["cupy", "python"], CUDA_VISIBLE_DEVICES="2,1"
    )
    assert sorted(device for device, *_ in seen) == ["cpu", "cpu", "cuda", "cuda"]
    [(one, other)] = together
    assert (one[0], other[0], {one[1], other[1]}) == ("cuda", "cuda", {"1", "2"})
    assert not set(one[2]) & set(other[2])

    assert "Fake X1 (GPU-2) was also in use by process 4242, and throttled by heat." in said
    assert "GPU-1" not in said
    plan = json.loads((tmp_path / "results/latest/run.json").read_text())
    assert plan["cards"] == ["Fake X1 (GPU-1)", "Fake X1 (GPU-2)"]
    assert [(each["gpus"], each["driver"]) for each in plan["timed_on"]] == [
        (["Fake X1"] * 3, "580.1")
    ]


def test_without_the_flag_no_two_jobs_share_a_card(run_on_cards):
    said, seen, together = run_on_cards(
        "--device", "cuda", "--cores", "8", patience=2, sets=["cupy"]
    )
    assert ([card for _, card, *_ in seen], together) == ([None, None], [])
    assert "was timed" not in said


def test_a_name_that_is_no_text_does_not_stop_a_run_on_the_cpu(run_on_cards, tmp_path):
    run_on_cards("--device", "cpu", patience=0, sets=["python"], WSL="1")
    assert (
        json.loads((tmp_path / "results/latest/run.json").read_text())["machine"]["gpus"]
        == ["NVIDIA GPU"] * 3
    )


@pytest.mark.usefixtures("run_on_cards")
def test_a_card_that_allows_one_context_gets_one_process_at_a_time_and_intervals(python, tmp_path):
    context = "from fcntl import *\nflock(held := open('context', 'w'), LOCK_EX | LOCK_NB)"
    write(tmp_path / "fake/cupy.py", CUPY + context)
    config = yaml.safe_load(
        write_config(tmp_path, python, devices=["cuda"], threshold="25%").read_text()
    )
    for each in config["sets"]:
        each |= {
            "runtime": "cupy",
            "variables": each["variables"] | {"PYTHONPATH": str(tmp_path / "fake")},
        }
    write(tmp_path / "config.yaml", yaml.safe_dump(config))
    env = {"LD_LIBRARY_PATH": str(tmp_path), "EXCLUSIVE": "1"}
    done = abreast("run", "--configfile=config.yaml", "--why", "--bisect", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.said
    assert all("exclusive-process mode" in text for text in (done.stderr, done.stdout))
    [row] = rows(tmp_path / "results/latest", "comparison")
    assert (row["verdict"], 1.25 < row["low"] < row["ratio"] < row["high"]) == ("slower", True)
    assert all(part in done.stdout for part in ("$WORK 1 → 3", "sum: each call takes"))
