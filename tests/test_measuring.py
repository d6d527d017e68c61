"""The conductor with real workers, and no Snakemake."""

import os
import subprocess
import sys
import threading
from collections import Counter
from functools import partial
from itertools import pairwise, product
from statistics import median

import psutil
import pytest

from abreast.engine.compare import compare
from abreast.engine.pool import WorkerPool
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.worker import Launch, Place, Worker
from abreast.environments.activation import variables_for
from abreast.model.findings import CaseError
from abreast.model.keys import CaseKey
from abreast.model.suites import Case
from abreast.system.machine import allowed_cores
from helpers import WORK_SUITE, cpu_hog, is_gone, measure_alone, wait_for, write
from simulation import samples_of

HEALTHY = "\ndef bench_healthy():\n    return lambda: 1\n"


@pytest.fixture
def spawn(python, tmp_path):
    """Starts a worker of `source`, in which WORK is the set's name."""

    def spawn(source, threads, name, place=None, **more):
        # Written once, since the other set's worker may be reading it.
        if not (code := tmp_path / f"suite{threading.get_ident()}{hash(source):x}.py").exists():
            write(code, source)
        variables = variables_for(python, {"WORK": name})
        return Worker(
            Launch(
                name,
                python,
                variables,
                "python",
                code,
                threads=threads,
                **{"cwd": tmp_path, **more},
            ),
            place,
        )

    return spawn


@pytest.fixture
def alone(spawn):
    def alone(source, *benchmarks, looks=True, **more):
        cases = [Case(name, {}) for name in benchmarks]
        return measure_alone(
            partial(spawn, source, 1, **more), "1", cases, 1, may_start_slowly=looks
        )

    return alone


PARALLEL = """
import hashlib, sys, time
from concurrent.futures import ThreadPoolExecutor
DATA = bytes(30_000_000)
def at_once(work, items):
    with ThreadPoolExecutor(2) as pool:
        return len(list(pool.map(work, items)))
def bench_threads(): return lambda: at_once(hashlib.sha512, [DATA] * 4)
def bench_serial(): return lambda: len(list(map(hashlib.sha512, [DATA] * 4)))
def bench_waiting(): return lambda: at_once(time.sleep, [0.1] * 2)
def bench_children():
    one = f"{sys.executable} -Sc 'sum(range(10_000_000))'"
    return {"command": ["sh", "-c", f"{one} & {one}; wait"]}
def bench_child(): return {"command": [sys.executable, "-Sc", "sum(range(10_000_000))"]}
"""


def test_work_that_runs_at_once_is_seen_even_on_one_core(spawn):
    expected = {
        "threads": True,
        "serial": False,
        "waiting": False,
        "children": True,
        "child": False,
    }
    start = partial(spawn, PARALLEL, 1, place=Place([max(allowed_cores())]))
    outcomes, _ = measure_alone(start, "1", [Case(n, {}) for n in expected], 1, finds_cores=True)
    assert {each.case: each.parallelism.cores > 1 for each in outcomes} == expected


def test_a_compiler_or_a_thread_is_a_sign_of_a_slow_start(alone):
    source = f"""{HEALTHY}
import sys, threading, time
def bench_thread():
    (done := threading.Event(), thread := threading.Thread(target=done.wait))[1].start()
    yield int
    done.set(), thread.join()
def bench_compiler():
    sys.modules["numba"] = time
    return int
"""
    outcomes, _ = alone(source, "thread", "healthy", "compiler", looks=False)
    assert [each.may_warm_up for each in outcomes] == [True, False, True]


@pytest.fixture
def paired(spawn):
    def paired(source, *targets, cases=("work",), threshold=0.03, free=False, **settings):
        task = partial(Task, targets=targets, threshold=threshold, seconds=0.1, shares_nothing=free)
        tasks = [task(CaseKey("", name, "cpu", 1), Case(name, {})) for name in cases]
        compared = compare(tasks, partial(spawn, source), EngineSettings("1", **settings))
        return compared, [each for case in compared.evidence for each in case.comparisons()]

    return paired


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("raise ValueError('no good')", "failed", "ValueError: no good"),
        ("return lambda: 1 / 0", "failed", "ZeroDivisionError"),
        ("return lambda: ctypes.string_at(0)", "failed", "killed by SIGSEGV"),
        ("return lambda: os._exit(7)", "failed", "exited with status 7"),
        ("return lambda: sys.exit(0)", "failed", "SystemExit"),
        ("return lambda: time.sleep(600)", "failed", "timed out after 1 s"),
        ("return lambda: time.sleep(0.4)", "failed", "a process makes several: raise `timeout`"),
        ("while True: print('x' * 1000)", "failed", "timed out after 1 s"),
        ("return lambda: bytearray(1 << 60)", "failed", "MemoryError"),
        ("os.kill(os.getpid(), 9)", "failed", "SIGKILL (Killed), as when memory runs out"),
        ("raise OSError(open('/proc/self/oom_score_adj').read())", "failed", "OSError: 1000"),
        ("while True: os.write(int(sys.argv[-1]), bytes(1 << 20))", "failed", "longer than 10 MB"),
        ("os.write(int(sys.argv[-1]), b'[]\\n')", "failed", "wrote to a pipe that belongs to"),
        ("return input", "failed", "EOFError"),
        ("return lambda: (yield)", "failed", "its body never runs"),
        ("return 5", "failed", "must return or yield the function to time"),
        ("raise unittest.SkipTest('too old')", "skipped", "too old"),
        ("raise NotImplementedError", "skipped", "NotImplementedError"),
    ],
)
def test_a_bad_case_costs_only_its_own_rows(alone, body, status, cause):
    source = f"import ctypes, os, sys, time, unittest\ndef bench_bad():\n    {body}\n{HEALTHY}"
    (bad, healthy), samples = alone(source, "bad", "healthy", timeout=1)
    assert (bad.status, healthy.status) == (status, "ok")
    assert cause in bad.error
    assert {sample.case for sample in samples} == {"healthy"}


def test_calls_that_are_too_long_fail_in_the_second_but_a_long_first_one_does_not(alone, tmp_path):
    source = """
    import time
    def bench_long():
        return lambda: (time.sleep(1.5), print(file=open("calls", "a")))
    def bench_compiles():
        seconds = iter([1.5])
        return lambda: time.sleep(next(seconds, 0))
    """
    (long, compiles), _ = alone(source, "long", "compiles", timeout=5)
    assert "raise `timeout` in the config from 5 s to 1" in long.error
    assert ((tmp_path / "calls").read_text(), compiles.status) == ("\n", "ok")


def test_a_case_may_print_a_lot_and_its_log_stays_small(alone, capsys):
    source = """
    def bench_loud():
        print("first words")
        return lambda: print('{"status": "failed"}' * 10_000)
    """
    [outcome], _ = alone(source, "loud")
    log = capsys.readouterr().out
    assert outcome.status == "ok"
    assert "first words" in log
    assert "bytes left out" in log
    assert len(log) < 20_000


def test_a_suite_that_cannot_be_imported_fails_each_case_with_the_cause(alone):
    outcomes, _ = alone("import absent_package", "a", "b")
    assert [each.error for each in outcomes] == [
        "ModuleNotFoundError: No module named 'absent_package'"
    ] * 2


@pytest.mark.parametrize("if_absent", ["failed", "skipped"])
def test_an_absent_device_is_named(alone, if_absent):
    [outcome], _ = alone(HEALTHY, "healthy", device="cuda", if_absent=if_absent)
    assert (outcome.status, outcome.error) == (if_absent, "plain Python cannot use cuda")


def test_before_runs_ahead_of_every_call_and_clean_up_after_the_last(alone, tmp_path):
    source = """
    def bench_steps():
        steps = []
        yield {"call": lambda: steps.append("c"), "before": lambda: steps.append("b")}
        with open("steps", "w") as file:
            file.write("".join(steps))
    """
    alone(source, "steps")
    steps = (tmp_path / "steps").read_text()
    assert len(steps) > 20
    assert steps == "bc" * (len(steps) // 2)


def test_a_worker_sees_nothing_of_the_workflows_environment(alone, monkeypatch, tmp_path):
    for folder in ("path", "working"):
        write(tmp_path / folder / "stowaway.py", "")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))
    monkeypatch.setenv("SECRET_TOKEN", "x")
    source = """
    import importlib.util, os

    def bench_look():
        assert "SECRET_TOKEN" not in os.environ
        for name in ("abreast", "pandas", "stowaway", "serve", "timing"):
            assert importlib.util.find_spec(name) is None, name
        return int
    """
    [outcome], _ = alone(source, "look", cwd=tmp_path / "working")
    assert outcome.error is None


def test_memory_and_output_are_recorded(alone):
    source = "def bench_big():\n    return lambda: [len(b'x' * 50_000_000), 0.5]"
    [outcome], _ = alone(source, "big")
    assert outcome.peak_bytes == pytest.approx(50_000_000, rel=0.1)
    assert [part.numbers[0] for part in outcome.output] == [50_000_000, 0.5]


@pytest.mark.parametrize("loops", [1, 3, 10])
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("before", ["", ", 'before': lambda: spend(0.02)"])
def test_5_ms_of_work_reads_5_ms_at_any_loop_count(spawn, loops, warm, before):
    source = f"""
    import sys

    now = [0]
    sys.modules["_abreast_worker.timing"].perf_counter = lambda: now[0]

    def spend(seconds):
        now[0] += seconds

    def bench_five():
        return {{"call": lambda: spend(0.005){before}}}
    """
    with WorkerPool(partial(spawn, source, 1)) as pool:
        [worker] = pool.workers(["1"])
        worker.setup(Case("five", {}))
        assert worker.turn(loops, warm=warm).seconds == {"wall": pytest.approx(0.005)}


def test_a_first_call_and_a_slow_start_are_no_samples_of_one_set(spawn):
    source = """
    import time

    def bench_compiled():
        calls = []

        def call():
            calls.append(time.monotonic())
            time.sleep(0.5 if len(calls) == 1 else 0.05 if calls[-1] - calls[1] < 0.3 else 0.001)

        return call
    """
    cases = [Case("compiled", {})]
    [outcome], samples = measure_alone(partial(spawn, source, 1), "1", cases, 1, brief=False)
    assert outcome.first_call_seconds >= 0.5
    assert median(sample.turn.seconds["wall"] for sample in samples) < 0.05


@pytest.mark.parametrize(
    "body",
    [
        "sum(range(50_000 * (10 if target and next(calls) % 10 == 0 else 1)))",
        # Both sides make as many lists. Only those that hold themselves are left to collect.
        "for n in range(1000): a = [*heap]; a.append(a if n % 2 or target else None)",
    ],
)
def test_stalls_and_garbage_are_not_called_same(paired, body):
    source = f"""
    import itertools, os

    def bench_work():
        target, calls, heap = os.environ["WORK"] == "2", itertools.count(), [[]] * 100

        def call():
            {body}

        return call
    """
    _, [found] = paired(source, "2")
    assert found.judgement.verdict in ("slower", "inconclusive")
    assert found.judgement.ratio > 1.03 or "total time" in found.judgement.note


def test_time_that_another_process_took_is_left_out_of_the_total_but_sleep_is_not(spawn):
    source = """
    import time

    def bench_busy():
        def call():
            end = time.process_time() + 0.05
            while time.process_time() < end: pass
            time.sleep(0.05)
        return call
    """
    with WorkerPool(partial(spawn, source, 1)) as pool, cpu_hog():
        [worker] = pool.workers(["1"])
        worker.setup(Case("busy", {}))
        turn = worker.turn(4, warm=False)
    assert 0.095 < turn.overall["wall"] < 0.9 * turn.seconds["wall"]


def test_a_waiting_workers_threads_take_no_cpu(spawn):
    source = """
    import threading

    def spin():
        while True: pass

    def bench_spinning():
        threading.Thread(target=spin, daemon=True).start()
        return int
    """
    with WorkerPool(partial(spawn, source, 1)) as pool:
        [idle] = pool.workers(["1"])
        [process] = (c for c in psutil.Process().children() if "start.py" in c.cmdline()[1])
        idle.setup(Case("spinning", {}))
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        before = process.cpu_times()
        _, timed = pool.workers(["1", "2"])
        timed.setup(Case("spinning", {}))
        timed.turn(3_000_000, warm=False)
        assert process.cpu_times() == before


EXCLUSIVE = """
import fcntl

def take_the_card():
    fcntl.flock(card := open("card", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    return card
"""


@pytest.mark.parametrize(
    "rest",
    [
        "card = take_the_card()\ndef bench_work(): return int",
        "def bench_work():\n    with take_the_card(): yield int",
    ],
    ids=["at start", "in set-up"],
)
def test_sets_that_cannot_be_alive_at_once_run_one_after_the_other_and_say_why(paired, rest):
    compared, [found] = paired(EXCLUSIVE + rest, "2", threshold=0.9)
    assert (compared.failures, found.judgement.rounds >= 4) == ([], True)
    assert found.judgement.low < found.judgement.ratio < found.judgement.high
    assert "one after the other" in found.judgement.note
    assert "BlockingIOError" in found.judgement.note


def test_a_crash_that_comes_only_once_is_still_a_failure(paired):
    once = "if os.environ['WORK'] == '2' and not os.path.exists('x'): os.mkdir('x'); os._exit(9)"
    compared, found = paired(WORK_SUITE + once, "2")
    assert [each.error for _, each in compared.failures] == ["the process exited with status 9"]
    assert found == []


@pytest.mark.parametrize(
    ("side", "fails", "failed"),
    [
        pytest.param("2", "earlier == 0", [], id="once in the target"),
        # Two set-ups follow each error, to see whether it comes again.
        pytest.param("2", "earlier % 3 == 0", ["2"], id="in each round of the target"),
        pytest.param("1", "earlier == 0", ["1"], id="once in the baseline"),
    ],
)
def test_a_test_is_not_dropped_for_an_error_that_only_the_target_had(spawn, side, fails, failed):
    source = f"""
    import os

    def bench_work():
        with open(work := os.environ["WORK"], "a") as file:
            earlier = file.tell()
            file.write("x")
        assert not (work == "{side}" and {fails})
        return lambda: sum(range(20_000 * int(work))) > 0
    """
    task = Task(CaseKey("", "work", "cpu", 1), Case("work", {}), ["2"], 0.1, may_be_disturbed=True)
    compared = compare([task], partial(spawn, source), EngineSettings("1"))
    assert [outcome.set for _, outcome in compared.failures] == failed
    found = [each.judgement.verdict for each in compared.evidence[0].comparisons()]
    assert found == ([] if failed else ["slower"])


def test_each_target_is_judged_against_the_baseline(paired):
    _, found = paired(WORK_SUITE, "2", "4")
    assert [(each.target, each.judgement.verdict) for each in found] == [
        ("2", "slower"),
        ("4", "slower"),
    ]
    assert found[0].judgement.high < found[1].judgement.low


def test_rounds_are_fresh_processes_on_one_core_that_take_turns(paired, tmp_path):
    source = WORK_SUITE + (
        "with open('started', 'a') as file: print(os.getpid(), file=file)\n"
        "work = bench_work\n"
        "def bench_work():\n"
        "    with open('cores', 'a') as file: print(*os.sched_getaffinity(0), file=file)\n"
        "    return work()\n"
    )
    compared, [found] = paired(source, "3")
    assert len(set((tmp_path / "started").read_text().split())) == 2 * found.judgement.rounds
    assert set((tmp_path / "cores").read_text().split()) == {str(max(os.sched_getaffinity(0)))}

    samples = sorted(samples_of(compared), key=lambda sample: sample.turn.started_at)
    for earlier, later in pairwise(samples):
        assert earlier.turn.started_at + earlier.turn.elapsed <= later.turn.started_at
    order = "".join(sample.set for sample in samples)
    assert {order[at : at + 2] for at in range(0, len(order), 2)} <= {"13", "31"}
    assert order.count("11") + order.count("33") < len(order) / 10  # only between two visits


def test_a_target_that_fails_in_a_round_leaves_the_others_their_verdict(paired):
    source = WORK_SUITE + "assert os.environ['WORK'] != '2', 'not in this set'"
    compared, found = paired(source, "2", "3")
    assert [(each.set, each.error) for _, each in compared.failures] == [
        ("2", "AssertionError: not in this set")
    ]
    assert [(each.target, each.judgement.verdict) for each in found] == [("3", "slower")]


def test_a_spent_budget_is_inconclusive_and_says_so(paired):
    _, [found] = paired(WORK_SUITE, "3", budget=0.001)
    assert found.judgement.verdict == "inconclusive"
    assert "the budget had no room" in found.judgement.note


def test_what_a_case_started_ends_with_its_worker(alone, tmp_path):
    source = """
    import pathlib, subprocess

    def bench_parent():
        pathlib.Path("child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        return int
    """
    alone(source, "parent")
    wait_for(lambda: is_gone(int((tmp_path / "child").read_text())))


def test_a_stopped_worker_dies_with_its_conductor(python, tmp_path):
    conductor = f"""
    import sys, time
    from pathlib import Path
    from abreast.engine.worker import Launch, Place, Worker

    worker = Worker(Launch("a", Path({str(python)!r}), {{}}, "python", Path(sys.argv[1])))
    worker.await_start()
    print("started", flush=True)
    time.sleep(600)
    """
    command = [sys.executable, write(tmp_path / "c.py", conductor), write(tmp_path / "s.py", "")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"TMPDIR": tmp_path}) as process:
        try:
            assert process.stdout.readline() == b"started\n"
            [worker] = psutil.Process(process.pid).children()
            wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
        finally:
            process.kill()
    wait_for(lambda: is_gone(worker.pid))


TWO_LANES = [[cpu] for cpu in sorted(os.sched_getaffinity(0))[:2]]
SPINNER = """
import os, threading, time

def spin():
    while True: pass

def bench_work():
    if os.environ["WORK"] == "2":
        threading.Thread(target=spin, daemon=True).start()
    return lambda: time.sleep(0.02)
"""


def test_a_worker_with_threads_is_stopped_while_another_takes_its_turn(spawn):
    with WorkerPool(partial(spawn, SPINNER, 1)) as pool:
        workers = pool.workers(["1", "2"])
        for worker in workers:
            worker.setup(Case("work", {}))
        Worker.take_turns(workers, {"1": [8], "2": [1]}, 4)
        used = [sum(psutil.Process(each._process.pid).cpu_times()[:2]) for each in workers]
    assert max(used) < 0.45  # of the 0.64 s for which the other one slept


@pytest.mark.parametrize("order", ["12", "21"])
@pytest.mark.parametrize(
    ("trouble", "said"),
    [("time.sleep(600)", "timed out"), ("1 / 0", "ZeroDiv"), ("os._exit(7)", "status 7")],
)
def test_trouble_amid_the_turns_is_laid_at_the_right_door(spawn, order, trouble, said):
    source = f"""
    import itertools, os, time

    def bench_work():
        calls = itertools.count()
        return lambda: next(calls) == 5 and os.environ["WORK"] == "2" and {trouble}
    """
    with WorkerPool(partial(spawn, source, 1, timeout=0.3)) as pool:
        workers = pool.workers(order)
        for worker in workers:
            worker.setup(Case("work", {}))
        with pytest.raises(CaseError, match=said) as caught:
            Worker.take_turns(workers, {"1": [1], "2": [1]}, 10)
    assert caught.value.set == "2"


def test_the_sets_of_a_round_share_a_layout_which_no_other_round_has(paired, tmp_path):
    source = WORK_SUITE + "open('seen', 'a').write(f'{hash(\"text\")},{id(object())}\\n')"
    _, [found] = paired(source, "3")
    seen = Counter((tmp_path / "seen").read_text().split())
    hashes = Counter(line.split(",")[0] for line in seen.elements())
    assert list(hashes.values()) == [2] * found.judgement.rounds
    if subprocess.run(["setarch", "-R", "true"]).returncode == 0:  # containers may refuse it
        assert set(seen.values()) == {2}
        assert len({line.split(",")[1] for line in seen}) > 1


def test_a_passing_object_has_another_place_in_its_pool_from_process_to_process(spawn, tmp_path):
    source = """
    def bench_work(large=10**6):
        seen = [0]
        yield lambda: seen.__setitem__(0, id(large + 1))
        print(seen[0] % 4096, file=open("seen", "a"))
    """
    for _ in range(20):
        with WorkerPool(partial(spawn, source, 1)) as pool:
            [worker] = pool.workers(["1"])
            worker.setup(Case("work", {}))
            Worker.take_turns([worker], {"1": [1]}, 5)
            worker.teardown()
    assert len(set((tmp_path / "seen").read_text().split())) >= 8


def test_a_profile_keeps_like_functions_of_two_files_apart(spawn, tmp_path):
    for name in ("one", "two"):
        write(tmp_path / f"{name}.py", "def work():\n    return sum(range(100))")
    source = """
    import one, two
    def bench_work():
        return lambda: (one.work(), two.work(), two.work())
    """
    with WorkerPool(partial(spawn, source, 1)) as pool:
        [worker] = pool.workers(["1"])
        worker.watch_children()
        worker.setup(Case("work", {}))
        functions = worker.profile("traced", 3).functions
    assert {f.file: f.calls for f in functions if f.name == "work"} == {"one.py": 1, "two.py": 2}
    [caller] = (each for each in functions if each.name.endswith("<lambda>"))
    assert sorted(functions[place].file for place, _ in caller.callees) == ["one.py", "two.py"]


def test_the_full_collection_that_imports_leave_due_falls_into_no_profile(spawn):
    source = """
    import gc
    gc.disable()  # as while a library is imported
    HELD = [[] for _ in range(500_000)]
    gc.freeze(), gc.unfreeze(), gc.enable()

    def bench_lists():
        def call():
            [[] for _ in range(3000)]
            seen.add(gc.get_stats()[2]["collections"])
            assert len(seen) == 1, "a full collection"
        seen = set()
        return call
    """
    with WorkerPool(partial(spawn, source, 1)) as pool:
        [worker] = pool.workers(["1"])
        worker.watch_children()
        worker.prepare(Case("lists", {}))
        assert worker.profile("traced", 100).garbage.calls >= 1


def test_arithmetic_that_is_kept_from_its_core_is_not_sampled_as_waiting(spawn):
    source = """
    import time
    def bench_adds(): return lambda: sum(n * n for n in range(200_000))
    def bench_sleeps(): return lambda: time.sleep(0.01)
    """
    waiting = {}
    with cpu_hog(), cpu_hog(), WorkerPool(partial(spawn, source, 1)) as pool:
        [worker] = pool.workers(["1"])
        worker.watch_children()
        for name in ("adds", "sleeps"):
            worker.setup(Case(name, {}))
            seen = worker.profile("sampled", 30)
            waits = (own for s, own in seen.stacks if seen.functions[s[-1]].name == "waiting")
            waiting[name] = sum(waits) / sum(own for _, own in seen.stacks)
            worker.teardown()
    assert waiting["adds"] < 0.1 < 0.7 < waiting["sleeps"]


def test_lanes_time_at_once_on_their_own_cores_but_never_one_case(paired, tmp_path):
    source = """
    import os, time

    def bench_a(name="a"):
        began = time.time()
        yield lambda: sum(range(20_000 * int(os.environ["WORK"])))
        with open("seen", "a") as file:
            print(name, *os.sched_getaffinity(0), began, time.time(), file=file)

    def bench_b():
        return bench_a("b")
    """
    _, found = paired(source, "3", cases="ab", lanes=TWO_LANES)
    assert [each.judgement.verdict for each in found] == ["slower"] * 2
    seen = [line.split() for line in (tmp_path / "seen").read_text().splitlines()]
    together = {
        (a[0] == b[0], a[1] == b[1])
        for a, b in product(seen, seen)
        if float(a[2]) < float(b[3]) and float(b[2]) < float(a[3])
    }
    assert together == {(True, True), (False, False)}


def test_a_case_that_shares_nothing_is_visited_in_both_lanes_at_once(paired):
    source = """
    import os, time

    def bench_work():
        open(f"core {os.sched_getaffinity(0)}", "w").close()
        while sum(name.startswith("core") for name in os.listdir()) < 2:
            time.sleep(0.01)
        return lambda: sum(range(20_000 * int(os.environ["WORK"])))
    """
    compared, [found] = paired(source, "3", free=True, lanes=TWO_LANES)
    assert (compared.failures, found.judgement.verdict) == ([], "slower")


def test_sets_that_cannot_be_alive_in_two_lanes_go_on_in_one(paired):
    own_card = EXCLUSIVE.replace('"card"', 'os.environ["WORK"]') + "card = take_the_card()"
    compared, [found] = paired(WORK_SUITE + own_card, "3", lanes=TWO_LANES)
    assert (compared.failures, found.judgement.verdict) == ([], "slower")
    assert "BlockingIOError" in str(compared.lanes_clashed)


def test_on_a_card_the_calling_thread_has_a_core_to_itself(python, tmp_path):
    source = """
    import threading

    def bench_waiting():
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        return {"call": int, "wait": id}
    """
    code, variables = write(tmp_path / "s.py", source), variables_for(python, {})
    launch = Launch("a", python, variables, "python", code, device="cuda", any_device=True)
    cores = allowed_cores()[:2]
    with WorkerPool(lambda _: Worker(launch, Place(cores))) as pool:
        [worker] = pool.workers(["a"])
        worker.setup(Case("waiting", {}))
        threads = sorted(map(int, os.listdir(f"/proc/{worker.pid}/task")))  # noqa: PTH208
        assert [os.sched_getaffinity(each) for each in threads] == [{cores[-1]}, {cores[0]}]
