"""`--against` in a project that has tests and no benchmarks, with real environments."""

import re
from textwrap import dedent

import pytest

import helpers
from direct import abreast
from helpers import commit, git, library, rows, write

pytestmark = pytest.mark.slow
PROJECT = f"""{dedent(library(1)["pyproject.toml"])}
[dependency-groups]
test = ["six"]

[tool.pytest.ini_options]
addopts = "--import-mode=importlib -m 'not network'"
"""
WORK = """
def total():
    return sum(range(20_000))

def other():
    return sorted(range(5_000))

def unused():
    return 1

def large():
    return sum(range(200_000)) + sum(Small().parts())

class Small:
    def parts(self):
        def part():
            yield sum(range(1_000))
            sum(range(3_000))
            raise KeyError

        try:
            for each in part():
                yield each
        except KeyError:
            yield 0
"""
TESTS = """
import pathlib, time
import pytest, six
from ..work import large, other, total

def test_total():
    assert total() > 0

def test_total_after_a_wait():
    time.sleep(0.01)
    total()

@pytest.mark.network
def test_total_afar():
    total()
    raise AssertionError("the project deselects it")

def test_other():
    pathlib.Path("out/written").write_text("by a test")
    other()

def test_large():
    large()

def test_never_worked():
    total()
    assert False
"""
FILES = {
    "pyproject.toml": PROJECT,
    "README.md": "Old words.",
    ".gitignore": "results\nout/written",
    "out/kept": "",
    "src/lib/__init__.py": "",
    "src/lib/work.py": WORK,
    "src/lib/tests/__init__.py": "",
    "src/lib/tests/test_work.py": TESTS,
}
CASE = "src.lib.tests.test_work.test_total"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    commit(folder := tmp_path_factory.mktemp("project"), FILES)
    write(folder / "out/written", "by the user")
    return folder


@pytest.fixture
def gate(project, own_cache):
    def gate(files, *more):
        git(project, "checkout", ".")
        for name, text in files.items():
            write(project / name, text)
        flags = ("--against", "main", "--fail-on", "worse", *more)
        done = abreast("run", *flags, cwd=project, env=own_cache | {"COLUMNS": "999"})
        assert done.returncode != 2, done.said
        done.rows = {row["case"]: row for row in rows(project / "results/latest", "comparison")}
        return done

    return gate


def test_a_slower_function_is_found_through_its_test_and_named(gate, project):
    work = WORK.replace("20_000", "40_000").replace("return 1", "return 2")
    done = gate({"src/lib/work.py": work})
    assert done.returncode == 1, done.said
    assert [case for case, row in done.rows.items() if row["verdict"] == "slower"] == [CASE]
    assert done.rows[CASE]["ratio"] == pytest.approx(2, rel=0.2)
    assert done.rows[CASE]["threshold"] == 0.25
    for words in (
        "% of its time is in src/lib/work.py:total ",
        "4 tests ran in both sets. That covers 1 of 2 changed functions.",
        "No test or benchmark runs src/lib/work.py:unused.",
        "1 as failing",
    ):
        assert words in " ".join(done.said.split())
    latest = project / "results/latest"
    covered = [(row["name"], row["status"], row["tests"]) for row in rows(latest, "coverage")]
    assert covered == [("total", "compared", 2), ("unused", "unreached", 0)]
    surveyed = {(row["case"], row["set"]): row for row in rows(latest, "survey")}
    assert len(surveyed) == 10
    waiting = surveyed[f"{CASE}_after_a_wait", "target"]
    assert waiting["cpu_seconds"] + 0.005 < waiting["seconds"]


def test_a_function_that_is_a_small_part_of_its_test_is_timed_by_itself(gate):
    done = gate({"src/lib/work.py": WORK.replace("3_000", "7_000")}, "--why")
    assert done.returncode == 1, done.said
    part = CASE.replace("total", "large") + "[time in=src/lib/work.py:Small.parts.part]"
    assert [case for case, row in done.rows.items() if row["verdict"] == "slower"] == [part]
    assert done.rows[part]["ratio"] == pytest.approx(2, rel=0.25)
    assert "this case times that function alone" in done.said
    assert "That covers 1 of 1 changed function." in done.said
    assert done.rows[part]["threshold"] == 0.5


def test_why_profiles_only_a_tests_body(gate, project):
    done = gate({"src/lib/work.py": WORK.replace("20_000", "60_000")}, "--why")
    assert done.returncode == 1, done.said
    profile = rows(project / "results/latest", "profile")
    assert max(profile, key=lambda row: row["target_seconds"])["name"] == "sum"
    assert re.search(r"function +total \(lib/work.py:\d+\) .* edited", done.stdout), done.said
    assert not [row for row in profile if "pluggy" in (row["location"] or "")]


def test_tests_never_write_in_the_checkout(gate, project):
    done = gate({"src/lib/work.py": WORK.replace("5_000", "5_001")})
    assert done.rows[CASE.replace("total", "other")]["ratio"]
    assert (project / "out/written").read_text() == "by the user"


def test_a_change_to_the_docs_compares_only_the_imports(gate):
    done = gate({"README.md": "New words.", "src/lib/work.py": f"# A comment.\n{WORK}"})
    assert (done.returncode, [*done.rows]) == (0, ["lib"]), done.said
    assert "No code or package has changed" in done.said


@pytest.mark.parametrize("edit", [("return sum", "return -sum"), ("def other", "def renamed")])
def test_a_test_that_only_the_target_fails_fails_the_run(gate, edit):
    done = gate({"src/lib/work.py": WORK.replace(*edit)})
    assert done.returncode == 3, done.said
    assert "failed" in [row["verdict"] for case, row in done.rows.items() if case != "lib"]


@pytest.mark.parametrize(("code", "tests"), [("", "tests"), ("tools", "tools")])
def test_an_application_is_timed_on_each_sides_own_code(here, own_cache, code, tests):
    test = "import six\nfrom app import total\n\ndef test_total():\n    total()\n"
    app = write(here / code / "app.py", WORK)
    commit(here, {f"{tests}/test_app.py": test, "requirements-test.txt": "six"})
    write(app, WORK.replace("20_000", "60_000"))
    done = helpers.abreast(
        "run", "--against", "main", "--fail-on", "worse", cwd=here, env=own_cache
    )
    assert done.returncode == 1, done.said
    [row] = rows(here / "results/latest", "comparison")
    assert row["case"] == f"{tests}.test_app.test_total"
    assert row["ratio"] == pytest.approx(3, rel=0.2)
