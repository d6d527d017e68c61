"""Long calls that only compute run at once on one core, and all others take turns."""

import time
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import pytest

from abreast.engine.compare import compare
from abreast.engine.overlap import are_whole
from abreast.engine.pool import WorkerPool
from abreast.engine.process import Process
from abreast.engine.schedule import Schedule
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.turns import log_ratios
from abreast.engine.visit import VisitPlan, visit
from abreast.engine.ways import Way
from abreast.engine.worker import CallAtOnce, Launch, Place, Worker
from abreast.environments.activation import variables_for
from abreast.model.enums import Format
from abreast.model.keys import CaseKey
from abreast.model.suites import Case
from helpers import cpu_hog, write
from serving import Served

pytestmark = pytest.mark.slow
SUITE = """
import itertools, os, pathlib, threading, time

def work():
    end = time.thread_time() + 0.04 * int(os.environ["WORK"])
    while time.thread_time() < end:
        sum(range(1000))

def bench_computes():
    return work

def bench_sleeps():
    return lambda: (work(), time.sleep(0.001))

def bench_sleeps_later():
    calls = itertools.count()
    return lambda: (work(), next(calls) == 2 and time.sleep(0.001))

def bench_writes():
    return lambda: (work(), pathlib.Path("result").write_text("1"))

def bench_has_a_thread():
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    return work

def bench_watches_the_clock():
    def call():
        end = time.perf_counter() + 0.04
        while time.perf_counter() < end:
            pass
    return call

def bench_holds_a_name():
    import socket
    def call():
        with socket.socket(socket.AF_UNIX) as own:
            own.bind("\\0" + os.getcwd()[-80:])
            work()
    return call
"""
SCHEDULES = dict.fromkeys(("old", "new"), Schedule(0.04, 1))


@pytest.fixture
def spawn(here, python):
    launch = Served(write(here / "mine.py", SUITE), here, python).launch

    def spawn(name, place):
        variables = launch.variables | {"WORK": "5" if name == "new" else "1"}
        return Worker(replace(launch, set=name, variables=variables), place)

    return spawn


def task(name):
    key = CaseKey("", name, "cpu", 1)
    return Task(key, Case(name, {}), ["new"], 0.03, may_overlap=True, schedules=SCHEDULES)


@contextmanager
def workers(spawn):
    place = Place()
    with WorkerPool(lambda name: spawn(name, place)) as pool:
        yield pool.workers(["old", "new"])


def turns_of(spawn, name):
    plan = VisitPlan(SCHEDULES, Way.AT_ONCE, length=0, screens=True)
    with workers(spawn) as both:
        return visit(both, task(name), plan, time.monotonic).turns


def test_calls_at_once_are_each_timed_for_their_own_work(spawn):
    old, new = turns_of(spawn, "computes").values()
    assert all(turn.at_once for turn in old.one_by_one())
    assert np.median(old.per_call()) == pytest.approx(0.04, rel=0.03)
    assert np.exp(np.median(log_ratios(old, new))) == pytest.approx(5, rel=0.03)


@pytest.mark.parametrize("name", ["sleeps", "sleeps_later", "writes", "has_a_thread"])
def test_calls_whose_cpu_time_is_not_all_take_turns(spawn, name):
    assert not turns_of(spawn, name)["old"].overlapped


@pytest.mark.parametrize("load", [nullcontext, cpu_hog])
def test_a_call_that_watches_the_clock_keeps_its_time(spawn, load):
    with load():
        assert turns_of(spawn, "watches_the_clock")["old"].per_call().min() >= 0.04


@pytest.mark.parametrize(
    ("alone", "cpu", "wall", "whole"),
    [
        pytest.param(0.1, 0.1, 0.2, True, id="computes"),
        pytest.param(0.2, 0.1, 0.3, True, id="computes under load"),
        pytest.param(0.1, 0.05, 0.1, False, id="watches"),
        pytest.param(0.104, 0.035, 0.108, False, id="watches under load"),
        pytest.param(0.2, 0.1, 0.2, False, id="does either, as the load has ended"),
    ],
)
def test_a_call_must_show_that_it_has_done_its_work(alone, cpu, wall, whole):
    calls = dict.fromkeys(SCHEDULES, CallAtOnce(cpu, cpu, wall))
    assert are_whole(calls, dict.fromkeys(SCHEDULES, alone)) is whole


def test_calls_that_fail_at_once_get_their_verdict_in_turns(spawn):
    settings = EngineSettings("old")
    compared = compare([task("holds_a_name")], lambda _, *where: spawn(*where), settings)
    [case] = compared.evidence
    assert not compared.failures
    assert case.way is Way.IN_TURNS
    assert case.judgement("new").verdict == "slower"


@pytest.mark.parametrize(("waits", "overlapped"), [(0, True), (0.1, False)])
def test_imports_run_at_once_unless_they_wait(here, python, monkeypatch, waits, overlapped):
    monkeypatch.setattr(Process, "has_helpers", True)  # as before a launch's watcher is quite gone
    code = "import os, time\nwhile time.thread_time() < 0.2 * int(os.environ['WORK']): pass\n"
    write(here / "module.py", code + f"time.sleep({waits})")

    def spawn(name, place):
        variables = variables_for(python, {"WORK": "2" if name == "new" else "1"})
        launch = Launch(name, python, variables, "python", here, cwd=here, format=Format.IMPORTS)
        return Worker(launch, place)

    plan = VisitPlan(way=Way.AT_ONCE, length=1.5)
    with workers(spawn) as both:
        # One that a virtual machine's host holds up has waited too, and its visit takes turns.
        for _ in range(3):
            turns = visit(both, task("module"), plan, time.monotonic).turns
            if turns["old"].overlapped:
                break
    old, new = (np.median(each.per_call()) for each in turns.values())
    assert turns["old"].overlapped is overlapped
    assert new - old == pytest.approx(0.2, rel=0.2)
