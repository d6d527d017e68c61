"""Ordinary tests in real workers, and the choice among them for a change."""

import textwrap
from dataclasses import replace

import pytest

from abreast.choice.change import Change, changed_in, may_be_run
from abreast.choice.picking import aims_of, pick
from abreast.choice.trials import Trial, Trier, Trouble
from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.suites.ordinary import BY_CHANGE
from abreast.suites.own import own_suites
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

class Ring:
    def __init__(self):
        self.me = self

    def __del__(self):
        abs(0)

def test_garbage():
    [Ring() for _ in range(300)]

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

def test_own_generator():
    [abs(n) for n in range(random.SystemRandom().randrange(1000))]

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


@pytest.fixture(scope="module")
def trials(served):
    with Trier(served.launch, (), {}, 0.3) as trier:
        return {c.name.removeprefix("test_all."): trier.vetted(c) for c in trier.listed()[0]}


def test_only_tests_that_are_unfit_for_timing_are_left_out(trials):
    assert {name: each.trouble for name, each in trials.items() if each.trouble} == {
        "test_once": "unrepeatable",
        "test_sleeps": "waits",
        "test_own_generator": "random",
        "test_fails": "fails",
        "Parts.test_subtest_fails": "fails",
        "test_crashes": "fails",
        "test_long": "long",
        "test_skipped": "skipped",
    }
    assert {"test_sizes[size=1]", "test_sizes[size=2]", "test_seeded"} <= trials.keys()
    assert trials["test_fails"].cause == "ValueError: as written"


def test_the_finalizers_of_garbage_do_not_make_a_test_random(served, trials):
    with Trier(served.launch, (), {}, 0.3) as trier:
        assert not any(trier.vetted(trials["test_garbage"].case).trouble for _ in range(5))


@pytest.mark.parametrize("name", ["test_fresh", "Old.test_set_up"])
def test_fixtures_are_fresh_and_untimed(served, trials, name):
    with served.worker() as worker:
        worker.setup(trials[name].case)
        turn = worker.turn(3, warm=False)
    assert turn.elapsed > 0.06
    assert turn.seconds["wall"] < 0.01


@pytest.mark.parametrize("name", ["test_async", "Awaiting.test_awaits"])
def test_an_async_body_is_timed_to_its_end(trials, name):
    assert trials[name].seconds > 100e-6


def test_what_pytest_keeps_of_each_call_is_no_leak(served, trials):
    with served.worker() as worker:
        worker.setup(trials["TestPlain.test_instance"].case)
        assert worker.weigh(retained=True)["retained_memory"] == 0


def test_a_crash_costs_a_traced_module_only_that_test(served):
    with Trier(served.launch, (), {}, 0.1) as trier:
        cases = [c for c in trier.listed()[0] if c.name.endswith(("_fresh", "crashes", "seeded"))]
        assert [each.trouble for each in trier.traced(cases, 60)] == [None, None, "fails"]


def test_pytest_args_reach_pytest(served):
    with Trier(replace(served.launch, pytest_args=["-m", "slow"]), (), {}, 0) as trier:
        assert [case.name for case in trier.listed()[0]] == ["test_all.test_long"]


def test_pytests_own_error_for_args_in_typographic_quotes_is_shown(served):
    launch = replace(served.launch, pytest_args=["-m", "“not", "slow”"])
    with pytest.raises(CaseError, match="Wrong expression"), Trier(launch, (), {}, 0) as trier:
        trier.listed()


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
    assert Trier.modules_in(launch) == {"check_a": "check_a.py", "shop.tests": "shop/tests.py"}


def test_a_project_whose_benchmarks_can_get_no_verdict_is_judged_by_its_tests(here):
    write(here / "asv.conf.json", "{}")
    write(here / "benchmarks/__init__.py", "def track_size(): return 1")
    write(here / "tests/test_it.py", "def test_it(): pass")
    assert own_suites(here) == [f"{BY_CHANGE}{here}"]
    write(here / "benchmarks/more.py", "def time_it(): pass")
    assert own_suites(here) == [f"asv:{here / 'benchmarks'}"]


def test_the_error_of_a_conftest_is_shown(here):
    write(here / "tests/conftest.py", "import of_no_set")
    write(here / "tests/test_it.py", "def test_it(): pass")
    with pytest.raises(CaseError, match="No module named 'of_no_set'"):
        Served(f"tests:{here / 'tests'}", here).cases()


def test_a_test_whose_module_a_set_cannot_import_fails_there_with_that_error(here):
    write(here / "tests/test_it.py", "import of_no_set\ndef test_it(): pass")
    write(here / "tests/test_other.py", "def test_it(): pass")
    with Trier(Served(f"tests:{here / 'tests'}", here).launch, (), {}, 0) as trier:
        trial = trier.vetted(Case("test_it.test_it", {}))
    assert trial.trouble == "fails"
    assert "No module named 'of_no_set'" in trial.cause


def test_a_librarys_own_modules_are_not_taken_for_tests(tmp_path):
    here = tmp_path / "tests"  # as a run calls its copy of the whole project
    tests = ["lib/testing/tests/test_a.py", "lib/ab_testing/b_test.py", "tests/unit/test_c.py"]
    helpers = ["conftest.py", "tests/unit/data.csv", "tests/helpers.py"]
    code = ["lib/testing/asserts.py", "lib/ab_testing/t_test.py", "lib/test/client.py"]
    shown = write(here / "lib/testimonials.py", "class Testimonial: pass")
    files = [write(here / name, "def test_it(): pass") for name in tests]
    files += [write(here / name, "def t_test(): pass") for name in (*helpers, *code)]
    assert files_of_tests([*files, shown], here) == {here / name for name in (*tests, *helpers)}


@pytest.mark.parametrize(
    "path",
    [
        *("README.md", "src/lib/README.md", "logo.png", "docs/conf.py", "news/12.bugfix.rst"),
        *("LICENSE-MIT", "CHANGES.txt", "src/lib/api.pyi", "requirements/dev.txt", "uv.lock"),
    ],
)
def test_docs_and_locks_need_no_test(path):
    assert not may_be_run(path, "lib")


@pytest.mark.parametrize(
    "path",
    [
        *("src/lib/prompt.md", "static/map.svg", "lib/data/requirements.txt", "history.csv"),
        *("news/views.py", "newspaper/parse.py", "changes.c", "license.py", "examples/core.py"),
    ],
)
def test_data_and_code_are_not_taken_for_docs(path):
    assert may_be_run(path, "examples")


OLD = '''
from math import pi
LIMIT = 3

class Shape:
    def area(self):
        """Old words."""
        return pi

    def __hash__(self):
        return 0

def outer():
    def inner():
        return 1
    return inner
'''


@pytest.mark.parametrize(
    ("old", "new", "functions", "has_more"),
    [
        ('"""Old words."""', '"""New."""  # more', [], False),
        ("return pi", "return (\n pi)", [], False),
        ("return pi", "return 2 * pi", ["Shape.area"], False),
        ("return 1", "return 2", ["outer.inner"], False),
        ("def outer", "@cache\ndef outer", ["outer"], False),
        ("pi\nLIMIT = 3", "pi, e\nLIMIT = 3\ndef new(): return e", ["new"], False),
        ("from math", "from cmath", [], True),
        ("LIMIT = 3", "LIMIT = 4", [], True),
        ("def __hash__(self):\n        return 0", "", [], True),
        ("class Shape", "class Shape[", [], True),
    ],
)
def test_a_change_is_traced_to_its_functions(old, new, functions, has_more):
    edited = textwrap.dedent(OLD).replace(old, new, 1)
    assert changed_in(OLD.encode(), edited.encode()) == (functions, has_more)


def picked_for(change, shares, baseline={}, target={}):  # noqa: B006
    trials = [Trial(name, {}, seconds=0.001, shares=own) for name, own in shares.items()]
    aims = aims_of(change, trials)

    def vet(trial):
        return [replace(trial, trouble=side.get(trial.benchmark)) for side in (baseline, target)]

    picked = pick(trials, aims, vet, spreads=bool(change.files))
    return picked, {aim.name: [t.benchmark for t in own] for aim, own in picked.by_aim.items()}


SHARES = {f"t{n}": {"lib.py:f": n / 10, "package yaml": 1 - n / 10} for n in range(1, 9)}


def test_the_tests_with_the_largest_share_are_taken_and_an_unfit_one_is_replaced():
    picked, names = picked_for(Change(["lib.py:f"]), SHARES, {"t7": Trouble.RANDOM})
    assert names == {"lib.py:f": ["t8", "t6", "t5"]}
    assert [each.benchmark for each in picked.left_out] == ["t7"]
    assert not picked.spread


def test_what_only_the_target_does_is_never_a_reason_to_leave_a_test_out():
    troubles = {"t8": Trouble.WAITS, "t7": Trouble.LONG, "t6": Trouble.FAILS, "t5": Trouble.RANDOM}
    picked, names = picked_for(Change(["lib.py:f"]), SHARES, target=troubles)
    assert names == {"lib.py:f": ["t8", "t7", "t5"]}
    assert [each.benchmark for each in picked.broken] == ["t6"]


def test_a_bumped_package_gets_the_tests_that_spend_most_in_it():
    assert picked_for(Change(packages=["pyyaml"]), SHARES)[1] == {"pyyaml": ["t1", "t2", "t3"]}


@pytest.mark.parametrize("change", [Change(["lib.py:unreached"]), Change(files=["fast.c"])])
def test_a_change_that_no_test_is_known_to_reach_gets_a_spread(change):
    picked, names = picked_for(change, SHARES)
    assert not names
    assert len(picked.spread) == len(SHARES)


@pytest.mark.parametrize(
    ("shares", "inside"),
    [
        ({"a": {"lib.py:f": 0.02}, "b": {"lib.py:f": 0.01}}, ["a"]),
        ({"a": {"lib.py:f": 0.02}, "b": {"lib.py:f": 0.3}}, []),
        ({"a": {"lib.py:f": 0.001}}, []),
        ({"a": {"lib.py:f": 0.02, "lib.py:g": 0.9}, "b": {"lib.py:f": 0.01}}, ["b"]),
    ],
)
def test_a_small_part_of_a_test_is_timed_by_itself_if_no_work_can_have_moved_into_it(
    shares, inside
):
    picked, _ = picked_for(Change(["lib.py:f", "lib.py:g"]), shares)
    assert [trial.benchmark for trial in picked.inside.values()] == inside
