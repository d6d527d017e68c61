"""Whole commands in a real project leave the user's files as they were, and in working order."""

import json
import os
import shutil
from pathlib import Path

import pytest

import helpers
from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.environments import build, cache, wheels
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from direct import abreast
from helpers import BIN, ROOT, call, commit, git, rows, verdicts, write
from trees import contents

pytestmark = pytest.mark.slow
GATE = ("run", "--against", "main", "--fail-on", "worse")
CORE = "def work(n=20_000):\n    return [sum(range(n)) for _ in range({})][0]\n"
FILES = {
    "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n",
    ".gitignore": "checkpoints\ndata\n.env\n__pycache__\n",
    "shop/__init__.py": "",
    "shop/core.py": CORE.format(1),
}
TRAIN = """
import os, pathlib, shutil
from shop.core import work

if not os.path.exists("data/cache"):
    open("data/cache", "w").write(str(work(2_000_000)))
assert open("data/corpus", "rb").read(5) == b"words"
open("checkpoints/last.pt", "w").write("toy")
os.remove("checkpoints/1.pt")
open("table.csv", "w").write("theirs")
shutil.rmtree("../beside")
"""
TESTS = """
import pathlib
from shop.core import work

def test_work(pytestconfig):
    here = pathlib.Path(__file__).parent
    assert pytestconfig.getini("markers")[0] == "ours"
    assert pathlib.Path.cwd() == pytestconfig.rootpath == here.parent
    with (here / "large.db").open("r+") as file:
        file.write("theirs")
    assert work(int((here / ".size").read_text()) + int((here / "../inputs/n").read_text()))
"""


@pytest.fixture
def project(tmp_path):
    return tmp_path / "home/work"


def users_files(project):
    found = contents(project.parent).items()
    return {path: held for path, held in found if "results" not in path.parts}


def test_no_command_of_abreasts_lets_a_script_touch_the_users_files(project, own_cache):
    commit(project, FILES | {"train.py": TRAIN})
    git(project, "switch", "--create", "topic")
    commit(project, {"table.csv": "mine"})
    commit(project, {"shop/core.py": CORE.format(8)})
    for name in ("checkpoints/last.pt", "checkpoints/1.pt", "../beside/a", "data/corpus"):
        write(project / name, "words")
    os.truncate(project / "data/corpus", 150_000_000)
    before, command = users_files(project), ("--", "python", "train.py")
    earlier = set((trees := Path(own_cache["XDG_CACHE_HOME"], "abreast/trees")).glob("*"))
    done = helpers.abreast(*GATE, "--why", "--bisect", *command, cwd=project, env=own_cache)
    assert done.returncode == 1, done.said
    assert "commit" in [row["level"] for row in rows(project / "results/latest", "causes")]
    assert "shop/core.py" in done.stdout
    for words in (("check", "--against", "main", *command), ("rerun",)):
        done = abreast(*words, cwd=project, env=own_cache)
        assert done.returncode == 0, done.said
    assert verdicts(project / "results/latest") == {"python train.py": "slower"}
    assert users_files(project) == before
    assert set(trees.glob("*")) <= earlier


def test_a_machine_without_namespaces_reads_large_data_and_refuses_a_write(project, own_cache):
    commit(project, FILES)
    write(project / "shop/core.py", CORE.format(2))
    os.truncate(write(project / "data/corpus", "words"), 50 * 10**9)
    limit = 'echo 0 >/proc/sys/user/max_mnt_namespaces; exec "$@"'
    commands = ("--command", "head -c5 data/corpus", "--command", "echo >data/corpus")
    words = ("unshare", "-Ur", "sh", "-c", limit, "sh", BIN / "abreast", "check", *GATE[1:3])
    done = call(*words, *commands, cwd=project, env=own_cache)
    assert "2 calls worked, 2 failed" in done.said
    assert "Permission denied" in done.said
    assert (project / "data/corpus").stat().st_size == 50 * 10**9


def test_a_user_without_privileges_gets_an_overlay(project, own_cache):
    commit(project, FILES)
    write(project / "shop/core.py", CORE.format(2))
    os.truncate(write(project / "data/corpus", "words"), 50 * 10**9)
    user = ("unshare", "--map-user=1000", "--map-group=1000", BIN / "abreast", "check", *GATE[1:3])
    text = "[ $(id -u) = 1000 ] && head -c5 data/corpus | grep words && echo >data/corpus"
    done = call(*user, "--command", text, cwd=project, env=own_cache)
    assert (done.returncode, (project / "data/corpus").stat().st_size) == (0, 50 * 10**9), done.said


def test_tests_have_their_whole_project_and_the_results_stay_out_of_its_way(project, own_cache):
    more = {"tests/test_core.py": TESTS, "tests/.size": "9000", "inputs/n": "1000"}
    more |= {".pytest.ini": "[pytest]\nmarkers = ours\nnorecursedirs = docs\n"}
    os.truncate(write(project / "tests/large.db", "mine"), 25_000_000)
    write(project / "results/mine.csv", "")
    listed = "[tool.setuptools.packages.find]\n"
    commit(project, FILES | more | {"pyproject.toml": FILES["pyproject.toml"] + listed})
    write(project / "shop/core.py", CORE.format(5))
    write(project / "results/new.csv", "")
    older = shutil.copytree(
        ROOT / "tests/stored/format-3-tests", project / "results", dirs_exist_ok=True
    )
    write(project / ".git/info/exclude", "/results/2027-01-02/tests\n/results/2027-01-02/causes")
    before = users_files(project)
    done = abreast(*GATE, cwd=project, env=own_cache)
    assert done.returncode == 1, done.said
    assert users_files(project) == before
    write(project / ".git/info/exclude", "")
    status = git(project, "status", "--porcelain").split()
    assert status == ["M", "shop/core.py", "??", "results/new.csv"]
    assert not list(older.rglob("*.py"))
    for words in (("pytest",), ("mypy", "."), ("ruff", "check", "--no-respect-gitignore")):
        done = call(BIN / "python", "-m", *words, cwd=project)
        assert "results" not in done.said
        assert done.returncode == 0 or words[0] == "ruff", done.said


def test_a_run_of_format_3_is_repeated_after_it_was_packed(here):
    """The run's own commits are gone, so its sets become an environment that has their package."""
    results = shutil.copytree(ROOT / "tests/stored/format-3-tests", here / "results")
    record = results / "2027-01-02/tests/run.json"
    write(here / "lib/shop/core.py", CORE.format(1).replace("20_000", "5_000"))
    stored = json.loads(record.read_text().replace("/example/shop", str(here)))
    for each in stored["config"]["sets"]:
        each |= {"packages": [], "repositories": {}, "interpreter": str(BIN / "python")}
        each["variables"] = {"PYTHONPATH": str(here / "lib")}
    write(record, json.dumps(stored))
    for _ in range(2):  # the first finds it loose, and packs it
        done = abreast("rerun", "tests", cwd=here)
        assert done.returncode == 0, done.said
        assert rows(results / "latest", "comparison")[0]["ratio"]
        assert not list(results.rglob("*.py"))


def test_wheels_that_were_cached_in_an_earlier_way_are_not_found(project, own_cache, monkeypatch):
    commit(project, FILES)
    monkeypatch.chdir(project)
    monkeypatch.setenv("XDG_CACHE_HOME", own_cache["XDG_CACHE_HOME"])

    def installed():
        config = Flags(sets=SetFlags(deps_list=".#HEAD")).config()
        [lock] = resolve(config, {}, mamba := Mamba(cache.Cache(config.cache)), cuda=False)
        python = build.build(config.sets[0], lock, mamba).interpreter
        [origin] = python.parents[1].glob("lib/python3.*/*/shop-1.dist-info/direct_url.json")
        return python, json.loads(origin.read_text())["url"]

    earlier = installed()
    assert installed() == earlier
    for module in (cache, wheels):
        monkeypatch.setattr(module, "BUILD_FORMAT", 99)
    assert not {*installed()} & {*earlier}
