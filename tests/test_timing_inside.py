"""The clock around one function, on a simulated time that only `work` moves."""

import asyncio
import runpy

import pytest

from abreast.worker import inside
from helpers import write

MODULE = """
import functools

class Base:
    def run(self):
        work(1)

class Child(Base):
    @functools.lru_cache(0)
    def run(self):
        "Words."
        super().run()
        work(2)
        raise KeyError

def recursive(n=2):
    work(1)
    return n and recursive(n - 1)

def outer(size=3):
    work(100)
    def generator():
        work(size)
        assert (yield 7) is None
        work(size)
        yield
    for each in generator():
        work(100)

async def coroutine():
    work(5)

def everything(run):
    work(100)
    try:
        Child().run()
    except KeyError:
        work(100)
    recursive(), outer(), run(coroutine())
"""


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("Child.run", 3), ("recursive", 3), ("outer.generator", 6), ("coroutine", 5), ("absent", 0)],
)
def test_only_the_time_in_the_function_counts(tmp_path, monkeypatch, name, seconds):
    spent = []
    monkeypatch.setattr(inside, "perf_counter", lambda: sum(spent))
    file = write(tmp_path / f"of_{name}.py", MODULE)
    everything = runpy.run_path(str(file), {"work": spent.append})["everything"]
    with inside.clocked(f"src/{file.name}:{name}") as clock, clock.counting():
        everything(asyncio.run)
    assert clock.seconds == seconds
    with clock.counting():
        everything(asyncio.run)
    assert clock.seconds == 0
