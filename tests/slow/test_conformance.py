"""One set of demands on the workers of all three languages."""

import math
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from abreast.engine.worker import Worker
from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.suites.functions import functions_in
from helpers import is_gone, wait_for, write
from sets import launch

pytestmark = pytest.mark.slow
SUITES = {
    "python": (
        "suite.py",
        """
        import os, time, unittest

        def note(word):
            with open("notes", "a") as file:
                print(word, file=file)

        def bench_sleep():
            return {"call": lambda: time.sleep(0.02), "before": lambda: time.sleep(0.2)}

        def bench_steps():
            yield {"call": lambda: note("call"), "before": lambda: note("before")}
            note("after")

        def bench_echo(device, data, text, shape, flag, rate):
            note(f"{device} {data['images']} {text} {sum(shape)} {int(flag)} {rate}")
            return lambda: print('{"status": "failed"}')

        def bench_numbers():
            return lambda: [n * n / 8 for n in range(100)]

        def bench_infinite():
            return lambda: float("inf")

        def bench_skips():
            raise unittest.SkipTest("not today")

        def bench_raises():
            return lambda: int('na\\u00efve "x"')

        def bench_wrong():
            return 5

        def bench_exits():
            return lambda: os._exit(7)

        def bench_hangs():
            note(os.getpid())
            return lambda: time.sleep(600)
        """,
    ),
    "r": (
        "suite.R",
        """
        note <- function(word) cat(word, "\\n", file = "notes", append = TRUE, sep = "")

        bench_sleep <- function() {
          list(call = function() Sys.sleep(0.02), before = function() Sys.sleep(0.2))
        }
        bench_steps <- function() {
          list(
            call = function() note("call"),
            before = function() note("before"),
            after = function() note("after")
          )
        }
        bench_echo <- function(device, data, text, shape, flag, rate) {
          note(paste(device, data$images, text, sum(shape), as.integer(flag), rate))
          function() cat('{"status": "failed"}\\n')
        }
        bench_numbers <- function() function() (0:99)^2 / 8
        bench_infinite <- function() function() Inf
        bench_skips <- function() skip("not today")
        bench_raises <- function() function() stop('na\\u00efve "x"')
        bench_wrong <- function() 5
        bench_exits <- function() function() quit(status = 7)
        bench_hangs <- function() {
          note(Sys.getpid())
          function() Sys.sleep(600)
        }
        """,
    ),
    "julia": (
        "suite.jl",
        """
        note(word) = open(file -> println(file, word), "notes", "a")

        bench_sleep() = (call = () -> Libc.systemsleep(0.02), before = () -> Libc.systemsleep(0.2))
        function bench_steps()
            (call = () -> note("call"), before = () -> note("before"), after = () -> note("after"))
        end
        function bench_echo(; device, data, text, shape, flag, rate)
            note("$device $(data["images"]) $text $(sum(shape)) $(Int(flag)) $rate")
            () -> println("{\\"status\\": \\"failed\\"}")
        end
        bench_numbers() = () -> [n * n / 8 for n in 0:99]
        bench_infinite() = () -> Inf
        bench_skips() = skip("not today")
        bench_raises() = () -> error("na\\u00efve \\"x\\"")
        bench_wrong() = 5
        bench_exits() = () -> exit(7)
        function bench_hangs()
            note(getpid())
            () -> sleep(600)
        end
        """,
    ),
}


@pytest.fixture(params=SUITES)
def how(request, tmp_path):
    name, source = SUITES[request.param]
    code = write(tmp_path / "a folder" / name, source)
    return lambda **more: launch(request.param, code, cwd=tmp_path, **more)


def started(how):
    worker = Worker(how)
    worker.await_start()
    return closing(worker)


def refusal(worker, benchmark):
    with pytest.raises(CaseError) as caught:
        worker.setup(Case(benchmark, {}))
    return caught.value.status, str(caught.value)


def test_the_planner_finds_the_same_benchmarks_in_each_language(how):
    assert " ".join(functions_in(how().code).required) == (
        "sleep steps echo numbers infinite skips raises wrong exits hangs"
    )


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_suite_that_windows_saved_runs_in_any_locale(how, locale):
    launched = how(variables={"LC_ALL": locale})
    text = f"{launched.code.read_text().lstrip()}# naïve\n"
    launched.code.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert len(functions_in(launched.code).required) == 10
    with started(launched) as worker:
        assert refusal(worker, "skips") == ("skipped", "not today")


def test_a_worker_sets_up_times_describes_and_cleans_up(how, tmp_path):
    notes = tmp_path / "notes"
    with started(how(data={"images": "/pictures"}, threads=2)) as worker:
        worker.setup(Case("sleep", {}))
        turn = worker.turn(2, warm=True)
        assert 0.019 < turn.seconds["wall"] < 0.19
        assert 0.005 < turn.overall["wall"] < 0.19  # less what other processes took
        assert turn.elapsed > 3 * 0.21
        worker.teardown()

        worker.setup(Case("steps", {}))
        worker.turn(2, warm=True)
        worker.describe()
        worker.teardown()
        assert notes.read_text().split() == ["before", "call"] * 5 + ["after"]

        notes.unlink()
        params = {"text": 'é "😀" \\ $(x)', "shape": [2, 3], "flag": True, "rate": 0.5}
        worker.setup(Case("echo", params))
        worker.teardown()
        assert notes.read_text() == 'cpu /pictures é "😀" \\ $(x) 5 1 0.5\n'

        worker.setup(Case("numbers", {}))
        described = worker.describe()
        peak_bytes, [part] = described.peak_bytes, described.output
        worker.teardown()
        mean = 99 * 199 / 6 / 8
        weighted = sum((n * n / 8 - mean) * math.sin(n * n) for n in range(100)) / 10
        assert (part.shape, part.numbers) == ((100,), pytest.approx((mean, 99**2 / 8, weighted)))
        assert part.tolerance == pytest.approx(2**-26)
        assert peak_bytes >= 0

        worker.setup(Case("infinite", {}))
        assert worker.describe().output[0].numbers[0] == math.inf


def test_workers_take_turns_in_a_ring(how, tmp_path):
    with started(how()) as one, started(replace(how(), set="other")) as other:
        for worker in (one, other):
            worker.setup(Case("steps", {}))
        turns = Worker.take_turns([one, other], {one.set: [1, 2], other.set: [4]}, 5)
        assert [each.spent["wall"].shape for each in turns.values()] == [(5, 2), (5, 1)]
        starts = np.transpose([each.started_at for each in turns.values()]).ravel()
        assert (np.diff(starts) > 0).all()
        assert (tmp_path / "notes").read_text().split() == ["before", "call"] * (2 + 5 * 7)

        one.setup(Case("sleep", {}))
        [slept] = Worker.take_turns([one], {one.set: [2]}, 1).values()
        assert 0.019 < slept.per_call()[0] < 0.19
        assert slept.elapsed[0] > 2 * 0.21


def test_a_worker_says_why_a_case_has_no_time(how):
    with started(how()) as worker:
        assert refusal(worker, "skips") == ("skipped", "not today")
        assert refusal(worker, "absent")[0] == "skipped"
        for benchmark, cause in (("wrong", "must return"), ("raises", 'naïve "x"')):
            status, error = refusal(worker, benchmark)
            assert (status, cause in error) == ("failed", True), error
        assert "exited with status 7" in refusal(worker, "exits")[1]


def test_a_worker_names_a_device_that_it_lacks(how):
    worker = Worker(how(device="cuda", if_absent="skipped"))
    with closing(worker), pytest.raises(CaseError, match="cuda") as caught:
        worker.await_start()
    assert caught.value.status == "skipped"


def test_a_hanging_worker_dies_with_its_conductor(how, tmp_path):
    launched = how(if_absent="failed", format="native")
    script = f"""
    from pathlib import Path, PosixPath
    from abreast.engine.worker import Launch, Worker
    from abreast.model.suites import Case
    worker = Worker({launched!r})
    worker.await_start()
    worker.setup(Case("hangs", {{}}))
    """
    with subprocess.Popen([sys.executable, write(tmp_path / "c.py", script)]) as conductor:
        notes = tmp_path / "notes"
        pid = int(wait_for(lambda: notes.exists() and notes.read_text()))
        conductor.kill()
    wait_for(lambda: is_gone(pid))


# Each call starts a process, which works on after the call has returned.
WAITING = {
    "python": """
    import os, subprocess

    def bench_waits():
        return {"call": lambda: subprocess.Popen(["sleep", "0.3"]), "wait": lambda p: p.wait()}

    def bench_spoils():
        os.chdir("/")
        os.environ["LEFT"] = "behind"
        return int

    def bench_looks():
        return lambda: len(os.getcwd() + os.environ.get("LEFT", ""))

    bench_assigned = bench_looks
    """,
    "r": """
    bench_waits <- function() list(call = function() pipe("sleep 0.3", "r"), wait = function(p) {
      readLines(p)
      close(p)
    })
    bench_spoils <- function() {
      setwd("/")
      Sys.setenv(LEFT = "behind")
      function() 0
    }
    bench_looks <- function() function() nchar(paste0(getwd(), Sys.getenv("LEFT")))
    bench_assigned <- bench_looks
    """,
    "julia": """
    bench_waits() = (call = () -> run(`sleep 0.3`; wait = false), wait = wait)
    function bench_spoils()
        cd("/")
        ENV["LEFT"] = "behind"
        () -> 0
    end
    bench_looks() = () -> length(pwd() * get(ENV, "LEFT", ""))
    const bench_assigned = bench_looks
    """,
}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("language", WAITING)
def test_a_benchmarks_own_wait_gives_it_wall_and_submit(language, device, tmp_path):
    code = write(tmp_path / SUITES[language][0], WAITING[language])
    with started(launch(language, code, device=device, any_device=True)) as worker:
        worker.setup(Case("waits", {}))
        [turns] = Worker.take_turns([worker], {worker.set: [1]}, 3).values()
        assert turns.per_call("wall").min() >= 0.3
        assert turns.per_call("submit").min() < 0.15


@pytest.mark.parametrize("language", WAITING)
def test_a_worker_discovers_its_cases_and_keeps_them_apart(language, tmp_path):
    code = write(tmp_path / SUITES[language][0], WAITING[language])
    with started(launch(language, code, cwd=tmp_path)) as worker:
        names = {each["name"] for each in worker.discover()["benchmarks"]}
        assert names == {"waits", "spoils", "looks", "assigned"}
        worker.setup(Case("spoils", {}))
        worker.teardown()
        worker.setup(Case("assigned", {}))
        assert worker.describe().output[0].numbers[0] == len(str(tmp_path))
