"""Which outputs hold work that nobody has run."""

import asyncio
import csv
import functools
import io
import itertools
import sqlite3
from collections import OrderedDict, deque
from concurrent.futures import Future
from dataclasses import make_dataclass
from unittest.mock import MagicMock

import numpy as np
import pytest

from abreast.worker.dropped import dropped_by
from abreast.worker.lazy import lazy_kind
from helpers import write


def numbers():
    yield 1


async def awaited_numbers():
    yield 1


class Rows:
    def __iter__(self):
        return self

    def __next__(self):
        return 1


class Dice(Rows):
    def roll(self): ...


class Client:
    def __await__(self):
        yield

    def get(self): ...


class Graph:
    def __init__(self, graph):
        self.__dask_graph__ = lambda: graph

    def __dask_graph__(self): ...


def wrapping(inner):
    (outer := Dice()).inner = inner
    return outer


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        (numbers(), "generator"),
        (awaited_numbers(), "async_generator"),
        (map(str, [1]), "map"),
        (csv.reader(["a"]), "reader"),
        ((1, {"rows": [*range(500), numbers()]}), "generator"),
        (make_dataclass("Result", ["rows"])(numbers()), "generator"),
        (Future(), "Future"),
        (Rows(), "Rows"),
        (wrapping(numbers()), "generator"),
        (Graph({"task": 1}), "Graph"),
    ],
)
def test_undone_work_is_found_wherever_the_output_holds_it(output, kind):
    assert lazy_kind(output) == kind


def test_what_holds_no_undone_work_is_not_lazy():
    list(exhausted := numbers())
    (finished := Future()).set_result(1)
    (circle := []).append(circle)
    loop, database = asyncio.new_event_loop(), sqlite3.connect(":memory:")
    (task := loop.create_future()).set_result(1)
    containers = [[1], (1,), {1: 1}, {1: 1}.items(), {1}, range(1), "a", "é", b"a", deque([1])]
    outputs = [
        *map(iter, [*containers, OrderedDict(a=1), range(2**70)]),
        *map(reversed, [[1], (1,), {1: 1}.values(), deque([1])]),
        *(exhausted, finished, task, circle, io.StringIO("a"), itertools.count(), np.ones(3)),
        itertools.cycle([1]),
        *(database.execute("create table a (b)"), Dice(), Client(), MagicMock(), Graph(None)),
    ]
    assert [each for each in outputs if lazy_kind(each)] == []
    loop.close()
    database.close()


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("self.__work()", "generator"),
        ("for _ in range(3): unread = map(str, 'a')", "map"),
        ("list(self.__work())", None),
        ("rows = self.__work(); next(rows)", None),
        ("with ThreadPoolExecutor() as pool: pool.map(str, 'a'); pool.submit(int)", None),
    ],
)
def test_undone_work_is_found_where_the_benchmark_throws_it_away(tmp_path, body, kind):
    code = f"""
    from concurrent.futures import ThreadPoolExecutor

    class Suite:
        def __work(self):
            yield 1

        def time_it(self):
            super().__init__()
            {body}
    """
    file = write(tmp_path / "mine.py", code)
    exec(compile(file.read_text(), file, "exec"), module := {})
    call = module["Suite"]().time_it
    plain = call.__code__
    with dropped_by(call, tmp_path) as dropped:
        call()
    assert (lazy_kind(dropped), call.__code__ is plain) == (kind, True)


def test_a_function_that_torch_has_compiled_keeps_its_code(tmp_path):
    file = write(tmp_path / "mine.py", "def step():\n    int()")
    exec(compile(file.read_text(), file, "exec"), module := {})
    plain = (step := module["step"]).__code__
    compiled = functools.wraps(step)(lambda: None)
    compiled._torchdynamo_orig_callable = step
    with dropped_by(functools.partial(compiled), tmp_path):
        assert step.__code__ is plain
