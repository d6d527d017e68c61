"""What real workloads need: a clean process, children, caches, waits and honest notes."""

from dataclasses import replace

import pytest

from abreast.engine.schedule import TURN_SECONDS, schedule_for
from abreast.environments.activation import variables_for
from direct import abreast
from helpers import rows, write, write_config
from serving import Served, results_of
from simulation import Machine, Noise, work
from simulation import Worker as Simulated


@pytest.fixture
def served(here, python):
    return lambda code: Served(write(here / "mine.py", code), here, python)


def test_no_case_sees_what_an_earlier_one_did_to_the_process(served):
    suite = served(
        """
        import ctypes, decimal, gc, os, sys, tempfile

        def bench_spoils():
            os.chdir(tempfile.mkdtemp())
            os.environ["LEFT"] = os.environ["HOME"] = "behind"
            gc.disable()
            decimal.getcontext().prec = 3
            sys.setrecursionlimit(500)
            towards_zero = 0xC00 if os.uname().machine == "x86_64" else 0xC00000
            assert ctypes.CDLL(None).fesetround(towards_zero) == 0
            return look

        def look(ten=10.0):
            settings = os.getcwd(), os.environ.get("LEFT"), os.environ["HOME"], gc.isenabled()
            numbers = decimal.Decimal(1) / 3, sys.getrecursionlimit(), (1 / ten).hex()
            return list(map(str, (*settings, *numbers)))

        def bench_looks():
            return look
        """
    )
    clean, later = suite.outcomes("looks")["looks"], suite.outcomes("spoils", "looks")
    assert later["looks"].output == clean.output
    assert all(a != b for a, b in zip(later["spoils"].output, clean.output, strict=True))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_child_processes_find_the_suites_functions_and_its_siblings(served, here, method):
    write(here / "sibling.py", "FACTOR = 3")
    suite = served(
        f"""
        import multiprocessing, sibling

        def triple(n):
            return n * sibling.FACTOR

        def bench_pool():
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                yield lambda: pool.apply(triple, [2])

        def bench_alone():
            return int
        """
    )
    pool, alone = suite.outcomes().values()
    assert (pool.error, pool.output[0].numbers[0]) == (None, 6)
    assert (pool.children, alone.children) == (True, False)


def test_a_wait_opens_a_device_that_the_runtime_lacks_only_to_its_own_case(served):
    suite = served(
        """
        def bench_waits(device):
            return {"call": lambda: device, "wait": len}

        def bench_does_not():
            return int
        """
    )
    suite.launch = replace(suite.launch, device="cuda", any_device=True, if_absent="skipped")
    assert results_of(suite.outcomes()) == {
        "waits": "ok",
        "does_not": "skipped: plain Python cannot use cuda",
    }


def test_workers_get_the_shells_settings_for_downloads_but_no_token(python, monkeypatch):
    wanted = ("HTTPS_PROXY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "HF_HOME", "HF_HUB_OFFLINE")
    for name in (*wanted, "HF_TOKEN"):
        monkeypatch.setenv(name, "set")
    assert {name for name, value in variables_for(python, {}).items() if value == "set"} == {
        *wanted
    }


def test_a_costly_set_up_is_made_once_in_a_process_and_gets_more_turns(monkeypatch):
    set_ups, setup = [], Simulated.setup
    monkeypatch.setattr(
        Simulated, "setup", lambda *a, **k: set_ups.append((a[0], a[1].name)) or setup(*a, **k)
    )
    cases = [work("model", seconds=1e-4, setting_up=0.3), work("cheap")]
    compared, _ = Machine(Noise(jitter=0.2)).pair(cases)
    most = {c.name: max(set_ups.count(s) for s in set_ups if s[1] == c.name) for c in cases}
    assert most["model"] == 1 < most["cheap"]
    rounds = next(compared.evidence[0].comparisons()).rounds
    assert min(each.pairs for each in rounds) > 2 * schedule_for(1e-4, TURN_SECONDS).pairs


DOUBTFUL = """
import functools, mmap, os, pathlib, random, tempfile

WORK = int(os.environ["WORK"])

def bench_lazy():
    return lambda: (n for n in range(9)) if WORK > 1 else [n for n in range(9000)]

@functools.cache
def squares(count):
    return sum(n * n for n in range(count * WORK)) > 0

def bench_cached():
    return lambda: squares(50_000)

def bench_spoiled():
    return [random.random() for _ in range(20_000)].sort

def bench_control():
    # A CPU learns the branches of a shorter sort, which then truly is slow at first.
    numbers, copy = [random.random() for _ in range(20_000)], []
    return {"call": copy.sort, "before": lambda: copy.__setitem__(slice(None), numbers)}

def bench_paged():
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(b"x" * 2**20)
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        pages = mmap.mmap(file.fileno(), 0)
    pages.madvise(mmap.MADV_RANDOM)
    return lambda: pages[::16384]

def bench_grows():
    queue = []
    return lambda: queue.insert(0, None)

def bench_compiles():
    file = pathlib.Path(os.environ["TORCHINDUCTOR_CACHE_DIR"], "kernel")
    assert " " not in str(file), "Inductor would not quote it"
    if not file.exists():
        file.parent.mkdir(parents=True)
        file.write_text(str(WORK))
        print(WORK, file=open("compiled", "a"))
    return lambda: sum(range(100))
"""


@pytest.fixture(scope="module")
def doubtful(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("doubtful") / "my work"
    write_config(folder, python, DOUBTFUL, threshold=0.5)
    done = abreast("run", "--configfile", "config.yaml", cwd=folder)
    assert done.returncode == 0, done.said
    return folder, {row["case"]: row for row in rows(folder / "results/latest", "comparison")}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("lazy", ["the call returns a lazy generator in new"]),
        ("cached", ["later calls skip work of the first", "takes longer in new"]),
        ("spoiled", ["later calls skip work of the first"]),
        ("grows", ["its time drifts"]),
    ],
)
def test_a_number_that_does_not_measure_the_work_gets_a_note(doubtful, case, words):
    assert all(each in doubtful[1][case]["note"] for each in words), doubtful[1][case]


def test_an_input_that_is_restored_gets_no_note(doubtful):
    assert (doubtful[1]["control"]["verdict"], doubtful[1]["control"]["note"]) == ("same", None)


def test_pages_that_a_first_call_reads_from_disk_are_no_cache(doubtful):
    assert "skip work" not in (doubtful[1]["paged"]["note"] or "")


def test_each_set_compiles_once_in_a_run(doubtful):
    assert sorted((doubtful[0] / "compiled").read_text().split()) == ["1", "3"]
    assert doubtful[1]["compiles"]["rounds"] > 1


def test_a_budget_that_is_too_small_names_one_that_would_do(here, python):
    suite = "import time\ndef bench_model():\n    time.sleep(0.3)\n    return int"
    write_config(here, python, suite, budget="0.5s")
    done = abreast("run", "--configfile", "config.yaml", cwd=here)
    assert all("Give --budget 1m, or none." in each for each in (done.stderr, done.stdout))
