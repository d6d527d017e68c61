"""Projects as they are, with real git, pip and uv."""

import json
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.config.sets import Set
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.projects.uv_lock import UvLock
from abreast.environments.resolve import resolve
from abreast.model.locks import SetError
from direct import abreast
from helpers import BIN, call, commit, git, library, rows, snapshot, verdicts, wheel, write

pytestmark = pytest.mark.slow
PYTHON = "python@3.13"
SUITE = "import lib\ndef bench_work():\n    return lib.work\n"
GATE = ("--fail-on", "slower", "--device", "cpu", "--threshold", "25%")
PROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.12"
dependencies = ["six>=1.15", "colorama; sys_platform == 'win32'"]

[project.optional-dependencies]
fast = ["idna==3.7"]

[dependency-groups]
bench = ["iniconfig==2.0.0"]
dev = ["pluggy"]
"""


@pytest.fixture
def run(tmp_path, own_cache):
    """Runs Abreast in a folder, and keeps the results outside it."""

    def run(*words, cwd=tmp_path / "project", **variables):
        results = ("--results", tmp_path / "results")
        return abreast(*words, *results, cwd=cwd, env=own_cache | variables)

    run.latest = tmp_path / "results/latest"
    return run


def interpreters(done):
    assert done.returncode == 0, done.said
    return [line.rpartition(": ")[2] for line in done.stdout.splitlines()]


def versions(python, *names):
    code = f"""
import importlib.metadata as m, json, platform
held = {{d.name.lower(): d.version for d in reversed(list(m.distributions()))}}
print(json.dumps([held.get(name) for name in {names!r}] + [platform.python_version()[:4]]))"""
    return json.loads(call(python, "-I", "-c", code, cwd="/").stdout)


def test_edits_that_are_not_committed_are_caught_and_the_checkout_stays_as_it_was(tmp_path, run):
    project = tmp_path / "project"
    commit(project, library(1) | {"benchmarks/speed.py": SUITE, ".gitignore": "ignored"})
    git(project, "switch", "--create", "mine")
    write(project / "lib.py", "# stashed")
    git(project, "stash")
    write(project / "lib.py", library(5)["lib.py"])
    git(project, "add", "lib.py")
    write(project / "lib.py", library(4)["lib.py"])
    before = snapshot(project)
    done = run("run", "--against", "main", *GATE)
    assert (done.returncode, verdicts(run.latest)) == (1, {"work": "slower"}), done.said
    assert snapshot(project) == before
    assert rows(run.latest, "comparison")[0]["ratio"] == pytest.approx(4, rel=0.1)
    assert "uncommitted" not in done.said

    original = run.latest.resolve()
    write(project / "lib.py", "raise SystemExit('a later edit')")
    cache = Path(json.loads((original / "run.json").read_text())["config"]["cache"])

    def forget_builds():
        for marker in cache.glob("*/*/.abreast-complete"):
            if "working tree" in marker.read_text() or "lib " in marker.read_text():
                shutil.rmtree(marker.parent)

    forget_builds()
    assert run("rerun", original, "--fail-on", "slower").returncode == 1
    forget_builds()
    shutil.rmtree(cache / "repositories")
    done = run("rerun", original)
    assert (done.returncode, "so it cannot be rebuilt" in done.stdout) == (3, True), done.said


def test_a_bump_in_an_applications_requirements_is_caught(tmp_path, run):
    project, index = tmp_path / "project", tmp_path / "index"
    for version, work in (("1", 1), ("2", 4), ("3", 1)):
        wheel(index, "dependency", version, code=library(work)["lib.py"])
    requirements = f"--extra-index-url {index.as_uri()}\ndependency==%s"
    files = {"lib.py": "from dependency import work", "bench_app.py": SUITE}
    commit(project, files | {"requirements.txt": requirements % 1})
    git(project, "switch", "--create", "bot")
    commit(project, {"requirements.txt": requirements % 2})
    done = run("run", "--against", "main", "--with", PYTHON, *GATE)
    assert (done.returncode, verdicts(run.latest)) == (1, {"work": "slower"}), done.said
    report = (run.latest / "report.md").read_text()
    assert "dependencies come from requirements.txt at " in report.replace("\\", "")


def test_a_run_that_would_not_test_the_change_is_refused_and_leaves_nothing(tmp_path, run):
    project = tmp_path / "project"
    commit(project, library(1) | {"bench.py": SUITE, "requirements.txt": "six==1.15.0"})
    git(project, "switch", "--create", "bot")
    commit(project, {"requirements.txt": "six==1.16.0"})
    for sets, said in (
        (("--baseline", ".#main", "--target", "."), ": requirements.txt differs between"),
        (("--against", "bot"), "give --against HEAD~1"),
    ):
        done = run("run", *sets, "--with", PYTHON, "--suite", "bench.py", *GATE)
        assert (done.returncode, said in done.stderr) == (2, True), done.said
        assert not (tmp_path / "results").exists()


@pytest.fixture
def solve(tmp_path, own_cache, monkeypatch):
    """Returns the locks of `--against main` in the project."""

    def solve(*packages, **settings):
        monkeypatch.chdir(tmp_path / "project")
        monkeypatch.setenv("XDG_CACHE_HOME", own_cache["XDG_CACHE_HOME"])
        sets = SetFlags(against="main")
        config = Flags(sets=sets, packages=(PYTHON, *packages), settings=settings).config()
        mamba = Mamba(Cache(config.cache, solutions_last=3600))
        locks = resolve(config, {}, mamba, cuda=False)
        assert locks[0].error is None
        solve.build_target = lambda: build(config.sets[1], locks[1], mamba)
        return locks

    return solve


def held(locks, *names):
    found = ({pin.name: pin.version for pin in lock.packages} for lock in locks)
    return [" ".join(own.get(name, "-") for name in names) for own in found]


def test_setup_py_gives_its_extras_and_a_limit_that_it_drops_is_not_held_equal(tmp_path, solve):
    project, index = tmp_path / "project", tmp_path / "index"
    for name, version in (("a", "1"), ("b", "1"), ("c", "1"), ("d", "1"), ("d", "2")):
        wheel(index, name, version)
    script = """
    import setuptools
    extras = {"fast": ["a"], "more": ["b"], "other": ["c"]}
    setuptools.setup(name="lib", install_requires=["d%s"], extras_require=extras)
    """
    lines = f"--index-url {index.as_uri()}\n-e .[more]"
    commit(project, {"setup.py": script % "<2", "requirements.txt": lines})
    write(project / "setup.py", script % "")
    locks = solve(extras=["fast"])
    assert held(locks, "a", "b", "c", "d") == ["1 1 - 1", "1 1 - 2"]
    assert locks[0].extras == ("fast", "more", "other")


def test_uvs_sources_are_followed_without_a_lock(tmp_path, solve):
    project = tmp_path / "project"
    wheel(tmp_path / "index", "six", "0.1")
    wheel(project / "wheels", "iniconfig", "0.2")
    sources = f"""
    [tool.uv]
    index = [{{name = "mine", url = "{(tmp_path / "index").as_uri()}", explicit = true}}]
    sources.six.index = "mine"
    sources.iniconfig.path = "wheels/iniconfig/iniconfig-0.2-py3-none-any.whl"
    sources.idna.path = "fork"
    """
    fork = library(1)["pyproject.toml"].replace('"lib"', '"idna"')
    files = library(1, ["six", "iniconfig", "idna"]) | {"fork/idna.py": ""}
    files["pyproject.toml"] += sources
    commit(project, files | {"fork/pyproject.toml": fork})
    assert held(solve(), "six", "iniconfig", "idna") == ["0.1 0.2 1.0"] * 2

    write(project / "fork/idna.py", "EDITED = 1")
    wheel(project / "wheels", "iniconfig", "0.2", code="EDITED = 2")
    solve()
    code = "import idna, iniconfig, six; print(idna.EDITED, iniconfig.EDITED, six.__version__)"
    python = solve.build_target().interpreter
    assert call(python, "-c", code, cwd="/").said == "1 2 indexed 0.1\n"


def test_an_environment_file_gives_its_variables_and_loses_its_limit(tmp_path, solve):
    project = tmp_path / "project"
    commit(project, {"environment.yml": "dependencies: [pip, six<1.17]"})
    write(project / "environment.yml", "dependencies: [pip, python-dateutil]")
    assert held(solve(), "six") == ["1.16.0", "1.17.0"]
    write(project / "environment.yml", "dependencies: [pip, six<1.17]\nvariables: {WORK: 4}")
    assert solve()[0].variables == {}
    assert solve.build_target().variables["WORK"] == "4"


def test_a_uv_lock_is_stale_when_setup_py_requires_what_it_does_not_hold(tmp_path, solve):
    project = tmp_path / "project"
    settings = """
    build-system.requires = ["setuptools"]
    project = {name = "lib", version = "1", requires-python = ">=3.11", dynamic = ["dependencies"]}
    """
    script = "import setuptools; setuptools.setup(install_requires=['six==%s'])"
    commit(project, {"pyproject.toml": settings, "setup.py": script % "1.16.0"})
    lock_with_uv(project, "lock")
    commit(project, {".gitignore": "*.egg-info"})
    write(project / "setup.py", script % "1.17.0")
    assert "requires six==1.17.0, and it holds 1.16.0" in solve()[1].error


def test_a_uv_lock_is_stale_when_an_extra_a_source_or_a_dependency_differs(tmp_path, own_cache):
    project, cache = tmp_path / "project", Cache(Path(own_cache["XDG_CACHE_HOME"], "abreast"))
    for name in "abcde":
        wheel(tmp_path / "index", name, "1")
    named = "[project]\nname = '%s'\nversion = '1'\n"
    commit(tmp_path / "other", {"pyproject.toml": named % "g", "in/pyproject.toml": named % "h"})
    other = (tmp_path / "other").as_uri()
    text = named % "App" + textwrap.dedent(f"""
    requires-python = ">=3.11"
    dependencies = [
        "A>=1.0", "f", "g", "e; python_version < '3'", "h @ git+{other}@main#subdirectory=in"
    ]
    optional-dependencies = {{Fast_x = ["b"], all = ["app[fast-x]"]}}
    [dependency-groups]
    bench = ["d", {{include-group = "more"}}]
    more = ["c"]
    [tool.uv]
    index = [{{name = "mine", url = "../index", default = true}}]
    sources.b.index = "mine"
    sources.f.path = "./fork"
    sources.g = {{git = "{other}", branch = "main"}}
    """)
    forks = {f"{each}/pyproject.toml": named % "f" for each in ("fork", "spoon")}
    commit(project, forks | {"pyproject.toml": text})
    lock_with_uv(project, "lock", "--offline")
    # A folder gives no hashes, which an export needs.
    lock = (project / "uv.lock").read_text()
    write(project / "uv.lock", lock.replace('.whl" }', f'.whl", hash = "sha256:{"0" * 64}" }}'))

    def needs(text, side="target"):
        write(project / "pyproject.toml", text)
        return UvLock(project / "uv.lock", Set(side), cache).needs(Path(sys.executable))

    assert [pin.name for pin in needs(text.replace("1.0", "0.5")).pins] == [*"acdgh"]
    for old, new, name in (
        ("A>=1.0", "a[more]", "a"),
        ('"A>=1.0", ', "", "a"),
        ('["b"]', '["b", "c"]', "c"),
        ('["c"]', "[]", "c"),
        ("./fork", "spoon", "f"),
        ('branch = "main"', 'tag = "v1"', "g"),
        ('sources.b.index = "mine"', "", "b"),
    ):
        with pytest.raises(SetError, match=f"stale.* asks of {name}. Run `uv lock`"):
            needs(text.replace(old, new))
    # Or no change could bring the lock up to date.
    assert needs(text.replace('"A>=1.0", ', ""), "baseline").pins == needs(text).pins


def lock_with_uv(project, *words):
    done = call(BIN / "uv", *words, "--python", sys.executable, cwd=project)
    assert done.returncode == 0, done.said


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A project with every kind of lock, which holds an older six than its range allows."""
    project = tmp_path_factory.mktemp("locked")
    pinned = PROJECT.replace("six>=1.15", "six==1.15.0").replace(">=3.12", ">=3.11")
    write(project / "pyproject.toml", pinned)
    lock_with_uv(project, "lock")
    write(project / "pyproject.toml", PROJECT.replace(">=3.12", ">=3.11"))
    lock_with_uv(project, "lock")
    for name in ("pylock.toml", "requirements/base.txt"):
        lock_with_uv(project, "export", "--no-dev", "--group", "bench", "-o", name)
    text = "# naïve\n-r requirements/base.txt  # all\n"
    (project / "requirements.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    write(
        project / "requirements-loose.txt",
        "-c limits.txt\nsix\niniconfig == 2.0.0\ncolorama; os_name == 'nt'",
    )
    write(project / "limits.txt", "six<1.16")
    write(
        project / "environment.yml",
        "dependencies: [python 3.13.*, conda-forge::six=1.17, {pip: [iniconfig==2.0.0]}]",
    )
    commit(project, {".python-version": "3.13\n"})
    return project


@pytest.mark.parametrize(
    ("file", "six"),
    [
        *((name, "1.15.0") for name in ("uv.lock", "pylock.toml#main", "requirements.txt")),
        ("requirements-loose.txt", "1.15.0"),
        ("environment.yml", "1.17.0"),
        ("pyproject.toml", "1.17.0"),
    ],
)
def test_each_kind_of_file_gives_exactly_its_versions(run, locked, file, six):
    before = snapshot(locked)
    [python] = interpreters(run("setup", "--deps-list", file, cwd=locked))
    found = versions(python, "six", "iniconfig", "colorama", "idna", "pluggy")
    assert found == [six, "2.0.0", None, None, None, "3.13"]
    assert snapshot(locked) == before


def test_extras_are_chosen_and_the_report_says_which_file_was(run, locked):
    done = run("setup", "--deps-list", "uv.lock", "--extra", "Fast", cwd=locked)
    assert versions(*interpreters(done), "idna", "iniconfig")[:2] == ["3.7", None]
    assert "come from uv.lock, and not from pylock.toml or environment.yml or" in done.stderr
    done = run("setup", "--deps-list", "uv.lock", "--extra", "fast,nope", cwd=locked)
    assert (done.returncode, 'no set has a group or extra "nope"' in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("file", "edited", "old", "new", "said"),
    [
        ("uv.lock", "pyproject.toml", "six>=1.15", "six>=1.16", "it holds 1.15.0. Run `uv lock`"),
        ("uv.lock", "uv.lock", "version = 1\n", "version = 9\n", "its version is 9"),
        ("pylock.toml", "pylock.toml", '"1.0"', '"2.0"', "its lock-version is 2.0"),
        ("uv.lock", "uv.lock", "8b74bedcbbbaca38", "0" * 16, "DO NOT MATCH THE HASHES"),
        ("requirements.txt", "requirements/base.txt", "six==1.15.0", "six==1.16.0", "HASHES"),
        ("uv.lock#gone", "uv.lock", "", "", 'no branch, tag or commit "gone"'),
    ],
)
def test_a_lock_that_cannot_be_honoured_says_why(
    run, locked, tmp_path, file, edited, old, new, said
):
    path = shutil.copytree(locked, tmp_path / "project") / edited
    path.write_text(path.read_text().replace(old, new, 1))
    done = run("setup", "--deps-list", file)
    assert (done.returncode, said in done.stdout) == (3, True), done.said


def test_a_poetry_lock_gives_its_versions_until_it_is_stale(tmp_path, run):
    project, tools = tmp_path / "project", tmp_path / "tools"
    settings = PROJECT.replace(">=3.12", ">=3.11") + "[tool.poetry]\npackage-mode = false"
    write(project / "pyproject.toml", settings.replace("six>=1.15", "six==1.15.0"))
    lock_with_uv(tmp_path, "pip", "install", "--target", tools, "poetry==2.5.3")
    own = {"PYTHONPATH": str(tools), "POETRY_VIRTUALENVS_CREATE": "false"}
    assert call(sys.executable, "-m", "poetry", "lock", cwd=project, env=own).returncode == 0
    words = ("setup", "--deps-list", f"{PYTHON},poetry.lock")
    [python] = interpreters(run(*words))
    assert versions(python, "six", "iniconfig", "colorama", "pluggy")[:4] == [
        "1.15.0",
        "2.0.0",
        None,
        None,
    ]
    write(project / "pyproject.toml", settings)
    assert "poetry lock" in run(*words).stdout


def test_ranges_are_held_equal_unless_they_are_what_changed(tmp_path, run):
    project = tmp_path / "project"
    commit(project, {"requirements.txt": "six<1.16\nidna\nrequests==2.25.0", "bench.py": SUITE})
    write(project / "requirements.txt", "six<1.17\nidna")
    done = run("setup", "--against", "HEAD", "--with", PYTHON)
    found = [versions(python, "six", "idna")[:2] for python in interpreters(done)]
    assert found == [["1.15.0", "2.10"], ["1.16.0", "2.10"]]


def test_a_workspace_member_gets_its_sibling_its_tag_and_the_builds_variables(tmp_path, run):
    project = tmp_path / "project"
    top = '[tool.uv.workspace]\nmembers = ["packages/*"]\n[tool.uv.sources]\nlib.workspace = true'
    member = """
    [build-system]
    requires = ["setuptools", "setuptools-scm"]
    [project]
    name = "built"
    dynamic = ["version"]
    requires-python = ">=3.11"
    dependencies = ["lib"]
    [tool.setuptools_scm]
    root = "../.."
    """
    script = """
    import os, setuptools
    open("built.py", "w").write(f"FLAGS = {os.environ.get('CFLAGS')!r}")
    setuptools.setup(py_modules=["built"])
    """
    files = {f"packages/lib/{name}": text for name, text in library(1).items()}
    files |= {"packages/built/pyproject.toml": member, "packages/built/setup.py": script}
    commit(project, files | {"pyproject.toml": top, ".gitignore": "built.py\n*.egg-info"})
    lock_with_uv(project, "lock")
    commit(project, {"packages/built/bench.py": SUITE})
    git(project, "tag", "v2.0")
    write(project / "packages/lib/lib.py", library(7)["lib.py"])
    words = ("setup", "--against", "main", "--with", PYTHON, "--build-env", "CFLAGS=-O1")
    old, new = interpreters(run(*words, cwd=project / "packages/built"))
    code = "import built, lib; print(built.FLAGS, lib.WORK)"
    assert [call(p, "-c", code, cwd="/").said.strip() for p in (old, new)] == ["-O1 1", "-O1 7"]
    assert versions(old, "built")[0] == "2.0"
    assert versions(new, "built")[0].startswith("2.1.dev1")


def test_locks_serve_any_order_of_packages_but_no_later_edit(tmp_path, run):
    project = tmp_path / "project"
    commit(project, library(1))
    write(project / "lib.py", library(2)["lib.py"])

    def set_up(packages):
        write(tmp_path / "c.yaml", f"sets: [{{name: a, packages: [{packages}]}}]")
        return run("setup", "--configfile", tmp_path / "c.yaml", "--locks", "locks")

    first = interpreters(set_up(f"{PYTHON}, 'worktree:.', 'pip:six'"))
    assert interpreters(set_up(f"'pip:six', 'worktree:.', {PYTHON}")) == first
    write(project / "new.txt", "")
    assert "was made before" in set_up(f"{PYTHON}, 'worktree:.', 'pip:six'").stdout

    shutil.rmtree(project / "locks")
    assert interpreters(set_up(f"{PYTHON}, '.#main'"))
    commit(project, library(3))
    assert "was made before a local branch" in set_up(f"{PYTHON}, '.#main'").stdout


def test_uv_installs_from_the_index_that_pip_is_set_up_for(tmp_path, run):
    wheel(tmp_path / "index", "onlyhere", "1")
    settings = write(
        tmp_path / "pip.conf", f"[global]\nindex-url = {(tmp_path / 'index').as_uri()}"
    )
    write(tmp_path / "project/mine.py", "import onlyhere\ndef bench_a():\n    return int")
    words = ("run", "--deps-list", f"{PYTHON},pip:onlyhere", "--suite", "mine.py")
    done = run(*words, PIP_CONFIG_FILE=str(settings))
    assert done.returncode == 0, done.said
    log = next(run.latest.glob("logs/environment*")).read_text()
    assert "+ onlyhere==1" in log and "-m pip install" not in log
