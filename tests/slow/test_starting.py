"""`--against` starts in a project as it is, or says in its first line what to type."""

import re
import shlex
import signal
import sys

import pytest

import helpers
from direct import abreast
from helpers import BIN, call, commit, git, rows, snapshot, verdicts, write
from holding import started
from sets import environment

pytestmark = pytest.mark.slow
GATE = ("run", "--against", "main", "--fail-on", "worse")
CHECK = ("check", "--against", "main")
WORK = "def work():\n    return sum(range(20_000 * {}))\n\ndef main():\n    print('work', {})\n"
PYPROJECT = """\
[build-system]
requires = ["setuptools"]
[project]
name = "shop"
version = "1"
dependencies = [%s]
scripts = {shop = "shop.core:main"}
"""
TEST = "from shop.core import work\n\ndef test_work():\n    assert work()\n"
OF_UNITTEST = """
import unittest
from shop.core import work

class Work(unittest.TestCase):
    def test_work(self):
        self.assertTrue(work())
"""
NOISY = """
import random, time

def bench_noisy():
    pause = random.SystemRandom().random() / 50
    return lambda: time.sleep(pause)
"""
CASE = "tests.test_core.test_work"


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": PYPROJECT % "",
        "src/shop/__init__.py": "",
        "tests/test_core.py": TEST,
    }
    files |= {".gitignore": ".venv\n*.egg-info\nbuild", "src/shop/core.py": WORK.format(1, 1)}
    commit(tmp_path / "shop", files)
    return tmp_path / "shop"


def slow_down(project):
    write(project / "src/shop/core.py", WORK.format(5, 5))


def make_venv(project, *words):
    uv, install = (BIN / "uv", "--system-certs"), ("pip", "install", "--link-mode=copy", "-p.venv")
    for command in (("venv", "-p", sys.executable), (*install, *words)):
        done = call(*uv, *command, cwd=project)
        assert done.returncode == 0, done.said


def opening(done):
    """A refusal, or an answer's first line with the cause that follows it."""
    return re.search(r"(?m)^(abreast:|Not tested.*\n).*", done.said)[0]


def test_an_editable_venv_serves_both_sides_and_stays_as_it_is(project, tmp_path):
    commit(project, {"tests/test_core.py": f"import six\n{TEST}"})
    git(project, "switch", "--create", "topic")
    commit(project, {"notes.txt": ""})
    guilty = commit(project, {"src/shop/core.py": WORK.format(5, 5)})
    make_venv(project, "pytest", "six", "-e", ".")
    before, cache = snapshot(project / ".venv"), {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = helpers.abreast(*GATE, "--why", "--bisect", cwd=project, env=cache)
    assert (done.returncode, verdicts(project / "results/latest")[CASE]) == (1, "slower"), done.said
    assert f"packages come from the environment {project}/.venv" in done.stdout
    assert guilty in [row["after"] for row in rows(project / "results/latest", "causes")]
    assert "work (shop/core.py:2)" in done.stdout
    # Its own scripts, and a Python that is kept from every hint, get the side's code too.
    log, bare = tmp_path / "log", "env -i $(which python) -I -c 'import shop.core as c; c.main()'"
    text = f"pytest -q && shop >>{log} && {bare} >>{log}"
    done = abreast(*CHECK, "--command", text, cwd=project, env=cache)
    assert log.read_text().split()[1::2] == ["1", "1", "5", "5"], done.said
    assert snapshot(project / ".venv") == before
    assert not (tmp_path / "cache/abreast/abreast-conda").exists()


@pytest.mark.parametrize("how", [["-e", "."], ["."]])
def test_a_venv_needs_no_index_and_no_pytest(project, tmp_path, how):
    commit(project, {"tests/test_core.py": OF_UNITTEST})
    make_venv(project, *how)
    slow_down(project)
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "XDG_CACHE_HOME": tmp_path}
    done = abreast(*GATE, cwd=project, env=variables | {"UV_CACHE_DIR": tmp_path / "uv"})
    assert done.returncode == 1, done.said
    assert "the project is imported from its sources" in done.stdout


def test_a_conda_environment_can_be_named_until_a_dependency_differs(project, own_cache):
    prefix = environment("numpy").interpreter.parents[1]
    commit(project, {"tests/test_core.py": f"import numpy, os\nos.environ['CONDA_PREFIX']\n{TEST}"})
    slow_down(project)
    done = abreast(*CHECK, "--python", prefix, cwd=project, env=own_cache)
    assert (done.returncode, done.stdout) == (0, "2 calls worked.\n"), done.said
    for flags, said in (
        (("--python", prefix, "--with", "six"), "would lack six"),
        (("--python", "nowhere"), "is no Python interpreter"),
    ):
        assert said in abreast(*CHECK, *flags, cwd=project, env=own_cache).said
    write(project / "pyproject.toml", PYPROJECT % "'numpy>=2'")
    done = abreast(*GATE, "--python", prefix, cwd=project, env=own_cache)
    assert (done.returncode, "the sets differ in numpy" in done.said) == (2, True), done.said


def test_a_venv_that_lacks_a_requirement_or_would_hide_a_bump_is_passed_over(project, own_cache):
    commit(project, {"requirements.txt": "six==1.16.0"})
    make_venv(project, "pytest", "six==1.17.0")
    slow_down(project)
    done = abreast("setup", "--against", "main", cwd=project, env=own_cache)
    assert ".venv is not used: it lacks six==1.16.0" in done.said
    write(project / "requirements.txt", "six==1.17.0")
    done = abreast("setup", "--against", "main", cwd=project, env=own_cache)
    assert ".venv is not used: the sets differ in six" in done.said


def test_an_unchanged_lock_that_cannot_be_read_gives_way_and_a_changed_one_fails(
    project, own_cache
):
    commit(project, {"uv.lock": "not a lock"})
    slow_down(project)
    done = abreast(*CHECK, cwd=project, env=own_cache)
    assert (done.returncode, "neither set takes the lock" in done.said) == (0, True), done.said
    make_venv(project, "pytest")
    done = abreast(*CHECK, "--refresh", cwd=project, env=own_cache)
    assert (done.returncode, "come from the environment" in done.said) == (0, True), done.said
    write(project / "uv.lock", "no lock either")
    assert abreast(*CHECK, cwd=project, env=own_cache).returncode in (2, 3)


def test_an_old_commit_gets_the_tools_and_the_python_of_its_day(project, own_cache, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-11-01T12:00:00Z")
    setup = "import pkg_resources, setuptools\n"
    setup += (
        "setuptools.setup(name='shop', version='1', packages=['shop'], package_dir={'': 'src'})"
    )
    (project / "pyproject.toml").unlink()
    commit(project, {"setup.py": setup, "conftest.py": "def pytest_ignore_collect(path): ..."})
    git(project, "switch", "--create", "topic")
    commit(project, {"notes.txt": ""})
    guilty = commit(project, {"src/shop/core.py": WORK.format(5, 5)})
    done = abreast(*GATE, "--bisect", cwd=project, env=own_cache)
    assert done.returncode == 1, done.said
    assert "both sets take the releases of 2021-11-01" in done.stdout
    assert guilty in [row["after"] for row in rows(project / "results/latest", "causes")]
    lock = (project / "results/latest/locks/target.json").read_text()
    assert re.search(r'"pytest",\s+"version": "6\.2\.5"', lock)
    assert re.search(r'"python",\s+"version": "3\.9\.', lock)
    done = abreast("setup", "--against", "main", "--import", "shop", cwd=project, env=own_cache)
    assert "Python 3.9." in call(done.stdout.split()[-1], "-V", cwd=project).stdout


def test_what_only_development_declares_is_added_when_the_tests_need_it(project, own_cache):
    files = {"requirements-test.txt": "idna", "requirements-dev.txt": "six"}
    commit(project, files | {"tests/test_core.py": f"import six\n{TEST}"})
    slow_down(project)
    done = abreast(*CHECK, cwd=project, env=own_cache)
    assert (done.returncode, done.stdout) == (0, "2 calls worked.\n"), done.said


@pytest.mark.parametrize("file", ["tests/conftest.py", "tests/test_core.py"])
def test_a_missing_module_is_named_with_the_flag_that_adds_it(project, own_cache, file):
    commit(project, {file: f"import yaml\n{TEST}"})
    slow_down(project)
    done = abreast(*GATE, cwd=project, env=own_cache | {"COLUMNS": "999"})
    assert done.returncode in (2, 3)
    flag = re.search(r"no module named `yaml`. Add it with `(.*?)`", opening(done))[1]
    assert abreast(*CHECK, *shlex.split(flag), cwd=project, env=own_cache).returncode == 0


def test_a_named_environment_is_told_what_to_install_and_which_plugin_to_leave_out(
    project, tmp_path, own_cache
):
    commit(project, {"tests/conftest.py": "import six"})
    make_venv(project, "pytest")
    [site] = project.glob(".venv/lib/*/site-packages")
    write(site / "bad-1.dist-info/METADATA", "Name: bad\nVersion: 1")
    write(site / "bad-1.dist-info/entry_points.txt", "[pytest11]\nbad = bad")
    write(site / "bad.py", "1 / 0")
    slow_down(project)
    words, variables = [*GATE, "--python", ".venv"], own_cache | {"COLUMNS": "999"}
    said = opening(abreast(*words, cwd=project, env=variables))
    words += shlex.split(re.search(r"plugin bad failed: ZeroDivisionError.*`(.*)`", said)[1])
    said = opening(abreast(*words, cwd=project, env=variables))
    command = re.search(r"no module named `six`. Install it with `(.*?)`", said)[1]
    shell = {"PATH": f"{BIN}:/usr/bin:/bin", "UV_SYSTEM_CERTS": "1"}
    assert call("sh", "-c", command, cwd=project, env=shell).returncode == 0
    assert abreast(*words, cwd=project, env=variables).returncode == 1


def test_a_requirement_that_cannot_be_had_is_named_with_its_file(project, tmp_path, own_cache):
    commit(project, {"requirements.txt": "six==0.0.1"})
    slow_down(project)
    done = abreast(*GATE, cwd=project, env=own_cache | {"COLUMNS": "999"})
    assert done.returncode == 3
    assert "requirements.txt requires six==0.0.1, which cannot be installed" in opening(done)


def test_awkward_benchmarks_are_listed_and_the_rest_are_judged(project, own_cache):
    benchmarks = """
    import sys, time
    import pytest, six
    from shop.core import work

    if "--codspeed" not in sys.argv:
        pytest.skip("needs its flag", allow_module_level=True)

    def test_work(benchmark):
        benchmark(work)

    def test_rival(benchmark):
        import of_no_side

    def test_sleeps(benchmark):
        benchmark(time.sleep, 100)
    """
    groups = "[dependency-groups]\ntests = ['six']"
    commit(project, {"tests/test_bench.py": benchmarks, "pyproject.toml": PYPROJECT % "" + groups})
    write(project / "src/shop/core.py", WORK.format(3, 1))
    done = abreast(*GATE, cwd=project, env=own_cache | {"COLUMNS": "999"})
    assert done.returncode == 1, done.said
    assert "note: test_bench test_bench.test_sleeps is left out, since its first" in done.stderr
    assert "  trying test_bench on cpu in baseline" in done.stderr
    assert "fails alike in both sets: ModuleNotFoundError" in done.stdout
    assert abreast(*GATE, "--filter", "rival|work", cwd=project, env=own_cache).returncode == 3


def test_an_import_that_fails_on_both_sides_and_a_change_to_the_docs_pass(project, own_cache):
    files = {"src/shop/__init__.py": "import os; os.environ['URL']", "README.md": "Old."}
    commit(project, files | {"tests/conftest.py": "import os; os.environ['URL'] = ''"})
    write(project / "README.md", "New.")
    done = abreast(*GATE, cwd=project, env=own_cache)
    assert (done.returncode, "fails alike in both sets" in done.stdout) == (0, True), done.said
    write(project / "src/shop/__init__.py", "1 / 0")
    assert abreast(*GATE, cwd=project, env=own_cache).returncode in (2, 3)
    git(project, "rm", "--force", "src/shop/__init__.py")
    commit(project, {})
    write(project / "README.md", "Newer.")
    done = abreast(*GATE, cwd=project, env=own_cache)
    assert (done.returncode, "No code or package has changed" in done.said) == (0, True), done.said


def test_a_run_that_is_stopped_prints_the_verdicts_that_it_has(here, python):
    helpers.write_config(here, python, helpers.WORK_SUITE + NOISY, budget="5m")
    with started(here, BIN / "abreast", "run", "--configfile", "config.yaml") as run:
        assert any("found slower" in line for line in run.stdout)
        run.send_signal(signal.SIGTERM)
        said = run.stdout.read()
    assert run.returncode == 128 + signal.SIGTERM
    assert re.search(r"what it had decided:\n  slower: mine work \S+ slower", said), said
