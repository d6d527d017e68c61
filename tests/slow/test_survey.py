"""`--against` finds a slowdown wherever a test runs it, and passes what is harmless."""

import shlex
import socket

import pytest

from direct import abreast
from helpers import commit, git, rows, write

pytestmark = pytest.mark.slow
CORE = """
from shop.settings import ROUNDS

def work(n=5_000):
    for _ in range(1 * ROUNDS):
        total = sum(range(n))
    return total

def mean(numbers):
    return sum(numbers) / len(numbers)

def untested():
    return 1
"""
STORE = """
import pathlib, sqlite3

def connect():
    db = sqlite3.connect(":memory:")
    db.executescript(pathlib.Path(__file__).with_name("schema.sql").read_text())
    return db

def find(db, keys):
    marks = ",".join("?" * len(keys))
    return db.execute(f"select b from t where a in ({marks})", keys).fetchall()
"""
OF_STORE = """
import pytest
from shop import store

@pytest.fixture(scope="module")
def db():
    db = store.connect()
    db.executemany("insert into t values (?, ?)", ((n, n) for n in range(20_000)))
    return db

def test_find(db):
    assert len(store.find(db, range(12))) == 12
"""
OF_CORE = "from shop.core import work\n\ndef test_work():\n    assert work() == 12_497_500\n"
FILES = {
    "pyproject.toml": "[build-system]\nrequires = ['setuptools']\n[project]\nname = 'shop'\n"
    "version = '1'\n[tool.setuptools]\npackages = ['shop']\npackage-data = {shop = ['*.sql']}",
    ".gitignore": "results",
    ".gitattributes": "* text=auto",
    "shop/__init__.py": "",
    "shop/settings.py": "ROUNDS = 1",
    "shop/core.py": CORE,
    "shop/store.py": STORE,
    "shop/schema.sql": "create table t(a, b); create index by_a on t(a);",
    "tests/test_core.py": OF_CORE,
    "tests/test_mean.py": "from shop.core import mean\ndef test_mean(): assert mean([1, 3]) == 2",
    "tests/test_store.py": OF_STORE,
}
SLOWER = {"shop/core.py": CORE.replace("1 * ROUNDS", "100 * ROUNDS")}
WORK = "tests.test_core.test_work"


@pytest.fixture
def gate(here, own_cache):
    def gate(edits, before=None, *more):
        if not (here / ".git").exists():
            commit(here, FILES | (before or {}))
        for name, text in edits.items():
            write(here / name, text) if text else (here / name).unlink()
        status = git(here, "status", "--short")
        flags = ("--against", "main", "--fail-on", "worse", *more)
        done = abreast("run", *flags, cwd=here, env=own_cache | {"COLUMNS": "999"})
        assert git(here, "status", "--short") == status
        compared = rows(here / "results/latest", "comparison") if done.returncode != 2 else ()
        done.slower = {(r["suite"], r["case"]) for r in compared if r["verdict"] == "slower"}
        done.first = done.stdout.partition("\n")[0]
        return done

    return gate


def with_test(text):
    return {
        "tests/test_core.py": f"import subprocess, sys, pytest\nfrom shop.core import work\n{text}"
    }


IN_CHILD = "subprocess.run([sys.executable, '-c', 'from shop.core import *; work(50_000)'])"
IN_FIXTURE = (
    "@pytest.fixture(scope='module')\ndef total(): return work()\ndef test_work(total): ..."
)
ONCE = "SEEN = []\ndef test_work():\n    SEEN.append(work())\n    assert len(SEEN) == 1"


@pytest.mark.parametrize(
    ("edits", "before", "case"),
    [
        ({"shop/settings.py": "ROUNDS = 100"}, None, WORK),
        ({"shop/schema.sql": "create table t(a, b);"}, None, "tests.test_store.test_find"),
        (SLOWER, with_test(f"def test_work(): {IN_CHILD}"), WORK),
        (SLOWER, with_test(IN_FIXTURE), f"{WORK}[timed with=all fixtures]"),
        (SLOWER, with_test(ONCE), WORK),
        (SLOWER, with_test("def test_work(): work(600_000)"), WORK),
        ({"shop/core.py": CORE.replace("for _ in range(1 * ROUNDS)", "while True")}, None, WORK),
        (SLOWER | {"tests/test_core.py": None}, None, WORK),
        (SLOWER | {"tests/conftest.py": "import shop.extra", "shop/extra.py": "A = 1"}, None, WORK),
        (SLOWER, {"benchmarks/bench_it.py": "def bench_it(): return int"}, WORK),
    ],
    ids=[
        *("constant", "sql", "child", "fixture", "once", "long", "endless"),
        *("deleted test", "new conftest", "unrelated benchmark"),
    ],
)
def test_a_slowdown_is_found(gate, edits, before, case):
    done = gate(edits, before)
    assert (done.returncode, ("tests", case) in done.slower) == (1, True), done.said


IN_A_POOL = """
import hashlib
from concurrent.futures import ThreadPoolExecutor
from shop.settings import ROUNDS

def work(n=5_000):
    with ThreadPoolExecutor(ROUNDS) as pool:
        list(pool.map(hashlib.sha512, [bytes(20_000_000)] * 2))
    return sum(range(n))
"""


@pytest.mark.parametrize("more", [(), ("--", "python", "-c", "import shop.core as c; c.work()")])
def test_lost_parallelism_never_passes(gate, here, more):
    """Other tests may keep the cores busy, and the run must then say so."""
    core = IN_A_POOL.replace("] * 2", "] * 12") if more else IN_A_POOL
    before = {"shop/core.py": core, "shop/settings.py": "ROUNDS = 2"}
    done = gate({"shop/settings.py": "ROUNDS = 1"}, before, *more)
    wide = [row for row in rows(here / "results/latest", "comparison") if row["cores"]]
    endings = {(row["verdict"] == "slower", row["doubt"]) for row in wide}
    assert {(True, None), (False, "cores")} >= endings != set(), done.said
    assert done.returncode == (3 if (False, "cores") in endings else 1), done.said


def test_each_side_runs_its_own_test_where_the_result_has_changed(gate, own_cache):
    core = SLOWER["shop/core.py"].replace("return total", "return total + 1")
    done = gate({"shop/core.py": core, "tests/test_core.py": OF_CORE.replace("500", "501")})
    assert (done.returncode, done.slower) == (1, {("tests-own", WORK)}), done.said
    assert "calls `sum` 100 times, where it called it once" in done.stdout
    again = abreast("rerun", "latest", "--fail-on", "worse", cwd=".", env=own_cache)
    assert again.returncode == 1, again.said
    assert "That covers 1 of 1 changed function." in again.said


def test_tests_that_hold_a_port_are_surveyed_one_side_at_a_time(gate):
    with socket.create_server(("127.0.0.1", 0)) as free:
        serving = f"__import__('socket').create_server({free.getsockname()})"
    tests = f"@pytest.fixture(scope='session')\ndef server(): return {serving}\n"
    tests += "".join(f"def test_idle{n}(server): ...\n" for n in range(5))
    done = gate(SLOWER, with_test(f"{tests}def test_work(server): work()"))
    assert (done.returncode, ("tests", WORK) in done.slower) == (1, True), done.said


def test_a_test_that_grew_and_can_be_neither_repeated_nor_run_alone_is_no_pass(gate):
    test = "LEFT = []\ndef test_first(): LEFT.append(1)\ndef test_work(): work(LEFT.pop() + 5_000)"
    done = gate(SLOWER, with_test(test))
    assert done.returncode == 3, done.said
    assert done.first.startswith(f"Not tested: {WORK} looked slower in the survey")


def test_a_harmless_edit_passes_though_its_only_test_cannot_run_alone(gate):
    test = "SEEN = []\ndef test_first(): SEEN.append(1)\ndef test_work(): work(SEEN[0] * 50)"
    core = CORE.replace("    return total", "    del n\n    return total")
    done = gate({"shop/core.py": core}, with_test(test))
    assert done.returncode == 0, done.said


def test_a_filter_times_the_tests_that_it_names_though_none_has_moved(gate, here):
    done = gate({"shop/core.py": CORE.replace("return 1", "return 2")}, None, "--filter", "mean")
    assert done.returncode == 0, done.said
    assert [row["case"] for row in rows(here / "results/latest", "comparison")] == [
        "tests.test_mean.test_mean"
    ]


def test_a_new_test_that_works_on_both_sides_is_compared(gate):
    test = "from shop.core import untested\ndef test_it(): untested()"
    core = CORE.replace("return 1", "return sum(range(5_000))")
    done = gate({"shop/core.py": core, "tests/test_new.py": test})
    assert done.slower == {("tests-new", "tests.test_new.test_it")}, done.said


def test_the_import_of_a_changed_module_is_timed(gate):
    done = gate({"shop/core.py": f"{CORE}\nTABLE = [str(n) for n in range(500_000)]"})
    assert (done.returncode, done.slower) == (1, {("imports", "shop.core")}), done.said


@pytest.mark.parametrize(
    ("package", "added", "is_timed"),
    [("", "", False), ("; shop.core.mean([1])", "", True), ("", "import decimal", True)],
    ids=["untouched", "runs the function", "gains an import"],
)
def test_a_packages_import_is_timed_if_the_change_can_touch_it(
    gate, here, package, added, is_timed
):
    core = added + CORE.replace("    return sum(n", "    assert numbers\n    return sum(n")
    before = {"shop/__init__.py": f"import shop.core{package}"}
    done = gate({"shop/core.py": core}, before, "--grow=0")
    suites = {row["suite"] for row in rows(here / "results/latest", "comparison")}
    assert (done.returncode, "tests" in suites, "imports" in suites) == (0, True, is_timed), (
        done.said
    )


def test_more_queries_are_worse(gate, here):
    one_by_one = (
        '    return [db.execute("select b from t where a = ?", [k]).fetchone() for k in keys]'
    )
    done = gate({"shop/store.py": STORE[: STORE.index("    marks")] + one_by_one})
    assert done.returncode == 1, done.said
    assert "makes 12 queries, where it made 1" in done.stdout
    [row] = [r for r in rows(here / "results/latest", "measures") if r["measure"] == "queries"]
    assert (row["baseline_value"], row["target_value"], row["verdict"]) == (1, 12, "worse")


def test_changes_below_the_floors_pass_until_a_threshold_is_given(gate):
    core = CORE.replace("    return sum(n", "    assert numbers is not None\n    return sum(n")
    edits = {"shop/core.py": core, "shop/__init__.py": "import time; time.sleep(0.003)"}
    done = gate(edits)
    assert done.returncode == 0, done.said
    assert "below the floor of 10.0 ms" in done.said
    assert ("imports", "shop") in gate({}, None, "--threshold", "0.25").slower


def test_code_that_nothing_runs_fails_the_gate_until_it_is_accepted_or_benchmarked(gate):
    done = gate({"shop/core.py": CORE.replace("return 1", "return 2")})
    assert done.returncode == 3, done.said
    assert done.first.startswith("Not tested: no test or benchmark runs shop/core.py:untested")
    *_, advised = shlex.split(done.stdout.splitlines()[-1])
    for flag in (advised, "--accept=^untested$", "--disable=tests"):
        assert gate({}, None, flag).returncode == 0
    benchmark = "from shop.core import untested\ndef bench_it(): return untested"
    assert "That covers 1 of 1" in gate({"benchmarks/bench_it.py": benchmark}).stdout


def test_new_code_and_a_fix_with_its_longer_test_pass(gate):
    core = CORE.replace("range(n)", "range(n + 1)") + "\ndef double(x): return 2 * x"
    test = OF_CORE.replace("import work", "import double, work").replace("497", "502")
    test += "    assert work(2_500)"
    done = gate({"shop/core.py": core, "tests/test_core.py": test, "tools/new.py": "print(1)"})
    assert done.returncode == 0, done.said


def test_a_test_that_runs_the_change_and_is_too_long_for_the_survey_is_no_pass(gate):
    test = with_test("def test_work():\n    work()\n    __import__('time').sleep(60)")
    edits = {"shop/core.py": CORE.replace("total", "result"), "short.yaml": "timeout: 4"}
    done = gate(edits, test, "--configfile", "short.yaml")
    assert done.returncode == 3, done.said
    assert "no time for all the tests that may run shop/core.py:work" in done.first


def test_the_next_edit_leaves_out_a_long_module_that_runs_none_of_it(gate):
    long = {"tests/test_long.py": "import time\ndef test_long(): time.sleep(10.5)"}
    assert "4 tests ran in both sets." in gate({"shop/store.py": f"{STORE}    pass"}, long).stdout
    done = gate({"shop/store.py": STORE} | SLOWER)
    assert (done.returncode, done.slower) == (1, {("tests", WORK)}), done.said
    assert "known to run none of the change" in done.stdout


def test_an_application_with_nothing_to_time_gets_its_answer_from_the_survey(
    here, own_cache, open_page
):
    files = {"app.py": "def work(): return 1", "test_other.py": "def test_it(): pass"}
    commit(here, files | {".gitignore": "results"})
    flags = ("--against", "main", "--fail-on", "worse")
    for text, status, said in (
        ("def work(): return 2", 3, "Not tested: no test or benchmark runs app.py:work"),
        ("def work(): return 1\ndef new(): pass", 0, "No test moved."),
    ):
        write(here / "app.py", text)
        done = abreast("run", *flags, cwd=here, env=own_cache)
        assert (done.returncode, done.stdout.startswith(said)) == (status, True), done.said
        page = open_page(here / "results/latest/report.html")
        assert said in page.inner_text(".headline")
        for shown in (done.stdout, page.inner_text("body")):
            assert "1 test ran in both sets." in shown


def test_tests_that_the_settings_name_by_their_file_are_surveyed(gate):
    done = gate(SLOWER, {"pytest.ini": "[pytest]\ntestpaths = tests/test_core.py"}, "--grow=0")
    assert (done.returncode, done.slower) == (1, {("tests", WORK)}), done.said


def test_tests_that_cannot_be_listed_do_not_pass(gate):
    hook = (
        "def pytest_collection_modifyitems(items):\n    if not items: raise pytest.UsageError('0')"
    )
    done = gate(SLOWER, {"conftest.py": f"import pytest\n{hook}"})
    assert (done.returncode, "tests could not start" in done.first) == (3, True), done.said
