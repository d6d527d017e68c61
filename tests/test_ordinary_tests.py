"""Ordinary tests in real workers."""

from dataclasses import replace

import pytest

from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.suites.ordinary import BY_CHANGE
from abreast.suites.own import own_suites
from abreast.survey.runner import Runner
from abreast.worker.formats import ways
from abreast.worker.formats.layout_of_tests import files_of_tests
from helpers import write
from serving import Served, results_of

TESTS = """
import asyncio, logging, os, random, time, unittest, warnings
import pytest

SEEN = []

@pytest.fixture
def items():
    time.sleep(0.02)
    yield [3, 1, 2]

def test_fresh(items):
    assert items.pop() == 2

def test_builtin_fixtures(tmp_path, caplog, capsys, monkeypatch):
    (tmp_path / "made").mkdir()
    logging.warning("once")
    print("once")
    assert "ABREAST_SET" not in os.environ
    monkeypatch.setenv("ABREAST_SET", "1")
    assert (caplog.messages, capsys.readouterr().out) == (["once"], "once\\n")

class TestPlain:
    def test_instance(self):
        assert not vars(self)
        self.used = True

class Old(unittest.TestCase):
    def setUp(self):
        time.sleep(0.02)
        self.items = [1]

    def test_set_up(self):
        self.assertEqual(self.items.pop(), 1)

class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def test_awaits(self):
        await asyncio.sleep(0)
        sum(range(100_000))

async def test_async():
    await asyncio.sleep(0)
    sum(range(100_000))

@pytest.mark.parametrize("size", [1, 2])
def test_sizes(size):
    pass

def test_seeded():
    [abs(n) for n in range(random.randrange(1000))]

class Parts(unittest.TestCase):
    def test_subtest_fails(self):
        with self.subTest():
            raise ValueError

    def test_subtest_skips(self):
        with self.subTest():
            self.skipTest("one part")

def test_once():
    SEEN.append(1)
    assert len(SEEN) == 1

def test_sleeps():
    time.sleep(0.01)

def test_fails():
    raise ValueError("as written")

def test_crashes():
    os._exit(7)

@pytest.mark.slow
def test_long():
    while True:
        pass

@pytest.mark.skip
def test_skipped():
    pass
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder / "pytest.ini", "[pytest]\naddopts = --doctest-modules --cov=lib -n 4 -v docs")
    write(folder / "tests/test_all.py", TESTS)
    return Served(f"tests:{folder / 'tests'}", folder)


def repeated(launch):
    """What each test shows when it is run a few times, and then counted."""
    with Runner(launch) as runner:
        tests = runner.tests()[0]
        return {c.name: runner.run(c, repeats=3, seconds=1, counted=True, limit=0.5) for c in tests}


@pytest.fixture(scope="module")
def seen(served):
    return {name.removeprefix("test_all."): each for name, each in repeated(served.launch).items()}


def case(name, **ways):
    return Case(f"test_all.{name}", {}, unnamed=ways)


def test_each_test_ends_as_it_would_if_a_user_repeated_it(seen):
    assert {name: each.status for name, each in seen.items() if not each.has_passed} == {
        "test_once": "failed",
        "test_fails": "failed",
        "Parts.test_subtest_fails": "failed",
        "test_crashes": "failed",
        "test_long": "stopped",
        "test_skipped": "skipped",
    }
    assert {"test_sizes[size=1]", "test_sizes[size=2]", "test_sleeps"} <= seen.keys()
    assert (seen["test_fails"].cause, seen["test_once"].runs) == ("ValueError: as written", 2)


def test_a_seeded_test_makes_the_same_calls_each_time(served, seen):
    with Runner(served.launch) as runner:
        counts = {runner.run(case("test_seeded"), counted=True).body.calls for _ in range(3)}
    assert counts == {seen["test_seeded"].body.calls}


@pytest.mark.parametrize("name", ["test_fresh", "Old.test_set_up"])
def test_fixtures_are_fresh_and_untimed_unless_the_case_has_them(served, seen, name):
    with served.worker() as worker:
        worker.setup(case(name))
        turn = worker.turn(3, warm=False)
        worker.teardown()
        whole = worker.setup(case(name, **{ways.WITH: ways.FIXTURES}))
    assert turn.elapsed > 0.06
    assert max(turn.seconds["wall"], seen[name].body.seconds) < 0.01
    assert min(whole.seconds["wall"], seen[name].whole.seconds) > 0.015


@pytest.mark.parametrize("name", ["test_async", "Awaiting.test_awaits"])
def test_an_async_body_is_timed_to_its_end(seen, name):
    assert seen[name].body.seconds > 100e-6


def test_what_pytest_keeps_of_each_call_is_no_leak(served):
    with served.worker() as worker:
        worker.setup(case("TestPlain.test_instance"))
        assert worker.weigh(retained=True)["retained_memory"] == 0


def test_a_test_that_runs_only_once_is_launched_and_an_endless_one_is_stopped(served):
    launched = {ways.CALLS: ways.LAUNCHED}
    with served.worker() as worker:
        worker.setup(case("test_once", **launched))
        assert worker.turn(2, warm=False).seconds["wall"] < 0.05
        worker.teardown()
        worker.setup(case("test_long", **launched, **{ways.LIMIT: "0.2"}))
        assert worker.turn(1, warm=False).seconds["wall"] == 0.2
        worker.teardown()
        worker.setup(case("test_fails", **launched))
        with pytest.raises(CaseError, match="ValueError: as written"):
            worker.turn(1, warm=False)


def test_a_round_collects_only_the_tests_that_it_times(served):
    names = ["test_all.test_sizes", "test_all.TestPlain.test_instance"]
    with Runner(replace(served.launch, benchmarks=names)) as runner:
        collected = {each.benchmark for each in runner.tests()[0]}
    assert {*names} <= collected
    assert "test_all.test_fresh" not in collected


def test_pytest_args_reach_pytest(served):
    with Runner(replace(served.launch, pytest_args=["-m", "slow"])) as runner:
        assert [each.name for each in runner.tests()[0]] == ["test_all.test_long"]


def test_pytests_own_error_for_args_in_typographic_quotes_is_shown(served):
    launch = replace(served.launch, pytest_args=["-m", "“not", "slow”"])
    with pytest.raises(CaseError, match="Wrong expression"), Runner(launch) as runner:
        runner.tests()


def test_an_option_of_an_absent_plugin_is_dropped_alone_unless_the_user_gave_it(here):
    write(here / "pytest.ini", "[pytest]\naddopts = --of-a-plugin 3 -k 'not afar'")
    file = write(
        here / "test_it.py", "def test_it(benchmark): benchmark(int)\ndef test_afar(): ..."
    )
    for served in (Served(file, here), Served(f"tests:{file}", here)):
        assert results_of(served.outcomes()) == {"test_it.test_it": "ok"}
    served.launch = replace(served.launch, pytest_args=["--misspelt"])
    with pytest.raises(CaseError, match=r"does not know the options .*--misspelt"):
        served.cases()


def test_the_runner_says_which_modules_hold_tests_and_imports_none_for_that(here):
    write(here / "pytest.ini", "[pytest]\npython_files = check_*.py\nnorecursedirs = old .*")
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): ...\n1 / 0"
    for name in ("check_a.py", "old/check_b.py", "shop/tests.py", "shop/helpers.py"):
        write(here / name, case)
    write(here / "shop/testimonials.py", "class Testimonial: ...")
    launch = replace(Served(f"tests:{here}", here).launch, code=here)
    assert Runner(launch).modules() == {"check_a": "check_a.py", "shop.tests": "shop/tests.py"}


def test_a_project_whose_benchmarks_can_get_no_verdict_is_judged_by_its_tests_alone(here):
    write(here / "asv.conf.json", "{}")
    write(here / "benchmarks/__init__.py", "def track_size(): return 1")
    write(here / "tests/test_it.py", "def test_it(): pass")
    assert own_suites(here) == [f"{BY_CHANGE}{here}"]
    write(here / "benchmarks/more.py", "def time_it(): pass")
    assert own_suites(here) == [f"asv:{here / 'benchmarks'}", f"{BY_CHANGE}{here}"]


def test_the_error_of_a_conftest_is_shown(here):
    write(here / "tests/conftest.py", "import of_no_set")
    write(here / "tests/test_it.py", "def test_it(): pass")
    with pytest.raises(CaseError, match="No module named 'of_no_set'"):
        Served(f"tests:{here / 'tests'}", here).cases()


def test_a_test_whose_module_a_set_cannot_import_fails_there_with_that_error(here):
    write(here / "tests/test_it.py", "import of_no_set\ndef test_it(): pass")
    write(here / "tests/test_other.py", "def test_it(): pass")
    with Runner(Served(f"tests:{here / 'tests'}", here).launch) as runner:
        seen = runner.run(Case("test_it.test_it", {}), repeats=1)
    assert seen.status == "failed"
    assert "No module named 'of_no_set'" in seen.cause


def test_a_librarys_own_modules_are_not_taken_for_tests(tmp_path):
    here = tmp_path / "tests"  # as a run calls its copy of the whole project
    tests = ["lib/testing/tests/test_a.py", "lib/ab_testing/b_test.py", "tests/unit/test_c.py"]
    helpers = ["conftest.py", "tests/unit/data.csv", "tests/helpers.py"]
    code = ["lib/testing/asserts.py", "lib/ab_testing/t_test.py", "lib/test/client.py"]
    shown = write(here / "lib/testimonials.py", "class Testimonial: pass")
    files = [write(here / name, "def test_it(): pass") for name in tests]
    files += [write(here / name, "def t_test(): pass") for name in (*helpers, *code)]
    assert files_of_tests([*files, shown], here) == {here / name for name in (*tests, *helpers)}
