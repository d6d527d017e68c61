"""The survey sees a test's calls, its queries and the changed code, wherever those run."""

import sys
from pathlib import Path

import pytest

from abreast.config.settings import make_config
from abreast.environments.cache import Cache
from abreast.environments.uv import tool
from abreast.model.enums import Verdict
from abreast.model.measures import Measure, Reading
from abreast.model.suites import Case
from abreast.stats.measures import judge_measure
from abreast.survey.runner import Runner, Watched
from helpers import write
from serving import Served
from sets import environment

LIBRARY = """
import pathlib

def work(times=500):
    for _ in range(times):
        abs(0)

def maker():
    return lambda: abs(0)

def text():
    return pathlib.Path(__file__).with_name("query.sql").read_text()
"""
TESTS = """
import json, multiprocessing, sqlite3, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
import pytest
import shop

POOL, MADE = ThreadPoolExecutor(1), shop.maker()

def test_plain(): shop.work()
def test_nothing(): pass
def test_thread(): POOL.submit(shop.work).result()
def test_thread_of_an_earlier_test(): POOL.submit(shop.work).result()
def test_child(): subprocess.run([sys.executable, "-c", "import shop; shop.work()"], check=True)
def test_lambda(): MADE()
def test_file(): shop.text()

@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_pool(start):
    with multiprocessing.get_context(start).Pool(1) as pool:
        pool.apply(shop.work)

@pytest.fixture
def worked():
    yield
    shop.work()

def test_fixture(worked): pass

def test_queries():
    db = sqlite3.connect(":memory:")
    db.execute("create table t(a)")
    db.executemany("insert into t values (?)", [(1,), (2,)])
    for _ in range(5):
        db.cursor().execute("select a from t").fetchall()
"""
WORK = "shop.py:work"


# From 3.12 on, Python's profiler works in another way.
@pytest.fixture(scope="module", params=[None, pytest.param("python", marks=pytest.mark.slow)])
def served(request, tmp_path_factory):
    python = Path(sys.executable)
    if request.param:
        newer = environment(request.param).interpreter
        python = tool(Cache(make_config([]).cache), newer, "pytest==9.2.0") / "bin/python"
    folder = tmp_path_factory.mktemp("project")
    write(folder / "shop.py", LIBRARY)
    write(folder / "query.sql", "select 1")
    return Served(f"tests:{write(folder / 'tests/test_it.py', TESTS).parent}", folder, python)


@pytest.fixture(scope="module")
def seen(served):
    watched = Watched(".", [WORK, "shop.py:maker", "query.sql"])
    with Runner(served.launch, watched) as runner:
        tests = runner.tests()[0]
        seen = {t.name.split(".")[1]: runner.run(t, counted=True, named=True) for t in tests}
        assert runner.loaded_modules() == {"shop.py": "shop"}
    assert [each.cause for each in seen.values() if not each.has_passed] == []
    return seen


@pytest.mark.parametrize(
    "name",
    [
        *("plain", "thread", "thread_of_an_earlier_test", "child"),
        *("pool[start=fork]", "pool[start=spawn]"),
    ],
)
def test_calls_count_in_threads_and_children(seen, name):
    body = seen[f"test_{name}"].body
    assert body.shares.keys() == {WORK}
    assert 500 <= body.callees["abs"] < 600


def test_a_fixtures_work_counts_for_the_whole_and_not_for_the_body(seen):
    test, idle = seen["test_fixture"], seen["test_nothing"]
    assert (test.whole.shares.keys(), test.body.shares, idle.whole.shares) == ({WORK}, {}, {})
    assert test.body.calls == idle.body.calls < 20
    assert "shop.py" in test.files


def test_a_lambda_belongs_to_its_function_and_a_file_to_the_test_that_opens_it(seen):
    assert seen["test_lambda"].body.shares.keys() == {"shop.py:maker"}
    assert seen["test_file"].body.shares.keys() == {"query.sql"}


def test_the_survey_and_the_measure_count_each_statement_once(served, seen):
    with served.worker() as worker:
        worker.setup(Case("test_it.test_queries", {}))
        assert worker.weigh(retained=False)["queries"] == seen["test_queries"].body.queries == 7


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([(3, 8)] * 2, Verdict.WORSE),
        ([(100, 125)] * 2, Verdict.WORSE),
        ([(41, 3)] * 2, Verdict.BETTER),
        ([(3, 7)] * 2, Verdict.SAME),
        ([(100, 124)] * 2, Verdict.SAME),
        ([(3, 41)], Verdict.INCONCLUSIVE),
        ([(3, 41), (9, 30)], Verdict.INCONCLUSIVE),
        ([(3, 41), (9, 30)] * 4, Verdict.WORSE),
        ([(3, 41), (40, 30)], Verdict.SAME),
    ],
)
def test_queries_are_worse_at_a_quarter_more_and_five_more(counts, verdict):
    readings = [Reading(*each) for each in counts]
    assert judge_measure(Measure.QUERIES, readings, 0.25, 10).verdict is verdict
