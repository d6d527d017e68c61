"""The suites of pytest-benchmark and pytest-codspeed, in real workers with real pytest."""

import sys
from pathlib import Path

import pytest

from abreast.model.findings import CaseError
from helpers import write
from serving import Served, results_of
from trees import Side

SETTINGS = """
[project]
name = "packaging"

[tool.pytest.ini_options]
addopts = "--strict-markers --benchmark-disable --benchmark-columns min,max -n 2 -m 'not benchmark'"
filterwarnings = ["error"]
setting_of_a_plugin = 1
"""
CONFTEST = """
import os
import pytest

@pytest.fixture(scope="session")
def note():
    def note(*words):
        with open(os.environ["NOTES"], "a") as file:
            print(*words, file=file)
    yield note
    note("end")

def pytest_benchmark_update_json(config, benchmarks, output_json): ...
"""


@pytest.fixture
def served(here):
    def served(code, **more):
        write(here / "pyproject.toml", SETTINGS)
        write(here / "tests/conftest.py", CONFTEST)
        write(here / "tests/speed/test_it.py", code)
        return Served("tests/speed", here, NOTES=str(here / "notes"), **more)

    return served


def test_every_way_to_write_a_benchmark_is_found_and_runs(served, here):
    write(here / "tests/speed/test_ordinary.py", "import absent_package")
    suite = served(
        """
        import pytest

        def test_no_benchmark(): ...

        def test_call(benchmark):
            benchmark.group = "sums"
            benchmark.extra_info["n"] = 3
            assert benchmark(sum, [1, 2], start=3) == 6

        def test_decorator(benchmark):
            @benchmark
            def result():
                return 7
            assert result == 7

        @pytest.mark.of_an_absent_plugin
        @pytest.mark.benchmark(group="marked")
        def test_marked(tmp_path):
            assert tmp_path.is_dir()

        def test_codspeed(codspeed_benchmark):
            codspeed_benchmark(int)

        @pytest.fixture(params=[1, 2])
        def size(request):
            return request.param

        class TestClass:
            @pytest.mark.parametrize("word", ["a"])
            def test_plain(self, benchmark, size, word):
                benchmark(lambda: word * size)

            @pytest.mark.parametrize("kind", [list, set])
            def test_objects(self, benchmark, kind):
                benchmark.pedantic(kind, args=("ab",), rounds=5, iterations=2)
        """
    )
    outcomes = suite.outcomes()
    names = [
        *("test_call", "test_decorator", "test_marked", "test_codspeed"),
        *(f"TestClass.test_plain[size={size},word=a]" for size in (1, 2)),
        *(f"TestClass.test_objects[id={kind}]" for kind in ("list", "set")),
    ]
    assert results_of(outcomes) == {f"test_it.{name}": "ok" for name in names}
    assert outcomes["test_it.TestClass.test_plain[size=2,word=a]"].output[0].shape == (2,)


def test_fixtures_and_pedantic_steps_run_in_their_order_and_scope(served, here):
    suite = served(
        """
        import pytest

        @pytest.fixture(scope="module")
        def shared(note):
            note("module")

        @pytest.fixture
        def own(note):
            note("own")
            yield
            note("/own")

        def test_steps(benchmark, shared, own, note):
            def setup():
                note("setup")
                return ("call",), {}
            benchmark.pedantic(note, setup=setup, teardown=lambda word: note("/" + word))
        """
    )
    [case] = suite.cases().values()
    with suite.worker() as worker:
        for _ in range(2):
            worker.setup(case)
            worker.teardown()
    # The last call gives the test its result.
    visit = ["own", *["setup", "call", "/call"] * 2, "/own"]
    assert (here / "notes").read_text().split() == ["module", *visit, *visit, "end"]


def test_skips_and_failures_are_pytests_own(served, here):
    write(here / "tests/speed/test_broken.py", "import absent_package\ndef test_a(benchmark): ...")
    suite = served(
        """
        import pytest

        def test_wrong(benchmark):
            assert benchmark(lambda: 1) == 2

        def test_raises(benchmark):
            benchmark(lambda: 1 / 0)

        @pytest.mark.skipif(True, reason="not today")
        def test_skipped(benchmark): ...

        @pytest.mark.xfail(reason="known")
        def test_expected(benchmark):
            benchmark(lambda: 1 / 0)

        def test_unused(benchmark): ...

        def test_after_them(benchmark):
            benchmark(int)
        """
    )
    found = results_of(suite.outcomes())
    assert "No module named 'absent_package'" in found.pop("test_broken")
    assert found.pop("test_it.test_wrong").startswith("failed: assert 1 == 2")
    assert found == {
        "test_it.test_raises": "failed: ZeroDivisionError: division by zero",
        "test_it.test_skipped": "skipped: not today",
        "test_it.test_expected": "skipped: it is expected to fail: known",
        "test_it.test_unused": "skipped: the test never calls its benchmark fixture",
        "test_it.test_after_them": "ok",
    }


@pytest.mark.parametrize("installable", [True, False])
def test_the_library_comes_from_the_environment_and_helpers_from_the_project(
    served, here, installable
):
    write(here / "jinja2/__init__.py", "raise SystemExit('this is the checkout')")
    write(here / "tests/__init__.py", "")
    write(here / "tests/speed/__init__.py", "")
    write(
        here / "tests/shared.py",
        "from pathlib import Path\nN = (Path(__file__).parent / 'n.txt').read_text()",
    )
    write(here / "tests/n.txt", "4")
    code = "import jinja2\nfrom ..shared import N\ndef test_it(benchmark):\n    benchmark(int, N)"
    suite = served(code)
    if not installable:
        write(here / "pyproject.toml", SETTINGS.replace("[project]", "[tool.other]"))
        suite = Served("tests/speed", here)
    suite.launch = Side(Path(sys.executable), [], here / ".cache", suites=["tests/speed"]).launch
    assert suite.outcomes()["test_it.test_it"].output[0].numbers[0] == 4


def test_an_existing_environment_without_pytest_says_so(served, python):
    suite = served("def test_it(benchmark): ...", python=python)
    with pytest.raises(CaseError, match="No module named 'pytest'"):
        suite.cases()
