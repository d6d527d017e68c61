"""The locks of PDM, Pipenv, pixi and conda-lock, each made by its own tool as the tests run."""

import re
import shutil
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from abreast.causes.applying import command_for
from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.config.sets import Set
from abreast.config.settings import make_config
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.projects.pdm_lock import PDM
from abreast.environments.projects.pipfile_lock import PIPENV
from abreast.environments.projects.uv_lock import UvLock
from abreast.environments.refusals import refuse_what_is_untested
from abreast.environments.resolve import resolve
from abreast.environments.uv import tool
from abreast.model.locks import Pin
from abreast.system.errors import Refused
from helpers import BIN, call, commit, library, serving, snapshot, wheel, write

pytestmark = pytest.mark.slow
CACHE = Cache(make_config([]).cache)
# Each has an old six, a local project, iniconfig for the benchmarks and pluggy for development.
MANIFESTS = {
    "pdm.lock": {
        "pyproject.toml": """
        [project]
        name = "app"
        version = "1"
        requires-python = ">=3.11"
        dependencies = ["six==1.16.0", "idna==3.7", "lib @ file:///${PROJECT_ROOT}/lib"]
        [dependency-groups]
        bench = ["iniconfig==2.0.0"]
        dev = ["pluggy"]
        [tool.pdm]
        distribution = false
        """
    },
    "Pipfile.lock": {
        "Pipfile": """
        [packages]
        six = "==1.16.0"
        idna = "==3.7"
        lib = {path = "./lib"}
        [dev-packages]
        pluggy = "*"
        [bench]
        iniconfig = "==2.0.0"
        """
    },
    "pixi.lock": {
        "pixi.toml": """
        [workspace]
        channels = ["conda-forge"]
        platforms = ["linux-64"]
        conda-pypi-map = {}
        [dependencies]
        python = "3.13.*"
        six = "==1.16.0"
        [pypi-dependencies]
        idna = "==3.7"
        lib = {path = "lib"}
        [feature.bench.dependencies]
        iniconfig = "==2.0.0"
        [feature.dev.dependencies]
        pluggy = "*"
        [environments]
        bench = ["bench"]
        dev = ["dev"]
        """
    },
    "conda-lock.yml": {
        "environment.yml": """
        channels: [conda-forge]
        platforms: [linux-64]
        dependencies:
          - python=3.13
          - six==1.16.0
          - pip
          - pip: [idna==3.7]
        """,
        "bench.yml": "category: bench\nplatforms: [linux-64]\ndependencies: [iniconfig=2.0.0]",
        "dev.yml": "category: dev\nplatforms: [linux-64]\ndependencies: [pluggy]",
    },
}
LOCKING = {
    "pdm.lock": "pdm lock",
    "Pipfile.lock": "pipenv lock --categories 'packages dev-packages bench'",
    "pixi.lock": "pixi lock",
    "conda-lock.yml": "conda-lock lock -f environment.yml -f bench.yml -f dev.yml",
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """The variables with which a shell finds the four tools, and they write only to scratch."""
    home, mamba, python = tmp_path_factory.mktemp("tools"), Mamba(CACHE), Path(sys.executable)
    pixi = CACHE.once(
        "environments/pixi", "pixi", lambda p: mamba.create(p, mamba.solve(["pixi==0.69.0"]))
    )
    # Its table of conda's names for PyPI's packages would come from GitHub.
    table = write(home / "map.yaml", "{}").as_uri()
    more = f"--conda {mamba.program} --pypi_to_conda_lookup_file {table}"
    program = tool(CACHE, python, "conda-lock==4.0.3") / "bin/conda-lock"
    write(home / "conda-lock", f'#!/bin/sh\nexec {program} "$@" {more}').chmod(0o755)
    folders = (
        home,
        *(f / "bin" for f in (pixi, *(tool(CACHE, python, *r) for r in (PDM, PIPENV)))),
    )
    return {
        **{"PATH": ":".join([*map(str, folders), str(BIN), "/usr/bin", "/bin"]), "HOME": str(home)},
        **{"PDM_PYTHON": sys.executable, "PDM_USE_VENV": "false", "PDM_CHECK_UPDATE": "false"},
        **{"PIPENV_PYTHON": sys.executable, "PIPENV_IGNORE_VIRTUALENVS": "1"},
    }


@pytest.fixture(scope="module", params=MANIFESTS)
def locked(request, tmp_path_factory, tools):
    """The name of a lock, and a repository in which its tool has made it."""
    project = tmp_path_factory.mktemp("locked")
    files = {f"lib/{name}": text for name, text in library(1).items()}
    commit(project, files | MANIFESTS[request.param] | {".gitignore": ".pixi"})
    done = call("sh", "-c", LOCKING[request.param], cwd=project, env=tools)
    assert done.returncode == 0, done.said
    commit(project, {})
    return request.param, project


def solved(**flags):
    config, mamba = Flags(**flags).config(), Mamba(Cache(CACHE.folder, solutions_last=3600))
    return config, resolve(config, {}, mamba, cuda=False), mamba


def held(lock, *names):
    return [next((pin.version for pin in lock.packages if pin.name == n), None) for n in names]


def test_a_pipfile_without_a_source_is_verified_with_the_users_own_index(tools, here, monkeypatch):
    wheel(here / "index", "lib", 1)
    with serving(partial(SimpleHTTPRequestHandler, directory=here / "index")) as address:
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{address}")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(here / "config"))
        write(here / "config/pip/pip.conf", f"[global]\nindex-url = http://{address}")
        write(here / "Pipfile", "[packages]\nlib = '*'")
        done = call("sh", "-c", "pipenv lock", cwd=here, env=tools)
        assert done.returncode == 0, done.said
        assert address in (here / "Pipfile.lock").read_text()
        [lock] = solved(sets=SetFlags(deps_list="Pipfile.lock"))[1]
    assert (lock.error, held(lock, "lib")) == (None, ["1"])


@pytest.mark.parametrize("bound", [">=1.16", ">=1.17"])
def test_uvs_remedy_gives_the_old_release_whatever_the_bound_is(here, bound):
    project = f"[project]\nname = 'a'\nversion = '1'\ndependencies = ['six{bound}']"
    write(here / "pyproject.toml", project)
    variables = {
        "PATH": f"{BIN}:/usr/bin:/bin",
        "UV_PYTHON": sys.executable,
        "UV_SYSTEM_CERTS": "1",
    }
    wanted = Set("new", ("uv.lock",), repositories={"uv.lock": str(here / "uv.lock")})
    run = SimpleNamespace(sets={"new": wanted}, request=SimpleNamespace(workdir=here))
    for command in ("uv lock", command_for(run, "new", Pin("six", "1.17.0", "pip"), "1.16.0")):
        done = call("sh", "-c", command, cwd=here, env=variables)
        assert done.returncode == 0, done.said
    assert 'name = "six"\nversion = "1.16.0"' in (here / "uv.lock").read_text()


def test_a_lock_gives_its_versions_and_its_own_tool_applies_a_remedy(locked, tools, here):
    name, original = locked
    shutil.copytree(original, here, dirs_exist_ok=True)
    from_conda = name in ("pixi.lock", "conda-lock.yml")
    wanted = Set("new", (name,), repositories={name: str(here / name)})
    run = SimpleNamespace(sets={"new": wanted}, request=SimpleNamespace(workdir=here))
    command = command_for(run, "new", Pin("six", "1.16.0", "a" if from_conda else "pip"), "1.17.0")
    done = call("sh", "-c", command, cwd=here, env=tools)
    assert done.returncode == 0, done.said

    before = snapshot(here)
    config, locks, mamba = solved(sets=SetFlags(against="main"))
    assert [lock.error for lock in locks] == [None, None]
    assert [held(lock, "six", "idna", "iniconfig", "pluggy") for lock in locks] == [
        ["1.16.0", "3.7", "2.0.0", None],
        ["1.17.0", "3.7", "2.0.0", None],
    ]
    assert f"dependencies come from {name}" in " ".join(locks[1].remarks)
    refuse_what_is_untested(config, locks, mamba.cache, here)
    built = build(config.sets[1], locks[1], mamba)
    code = "import idna, six" + ", lib" * (name != "conda-lock.yml") + "; print(six.__version__)"
    assert call(built.interpreter, "-c", code, cwd="/").said == "1.17.0\n"
    assert snapshot(here) == before


def test_a_manifest_that_was_edited_without_its_lock_does_not_pass(locked, here):
    name, original = locked
    shutil.copytree(original, here, dirs_exist_ok=True)
    manifest = here / next(iter(MANIFESTS[name]))
    manifest.write_text(manifest.read_text().replace("1.16.0", "1.17.0"))
    config, locks, mamba = solved(sets=SetFlags(against="main"))
    if name == "conda-lock.yml":
        with pytest.raises(Refused, match=r"environment\.yml differs .* in six"):
            refuse_what_is_untested(config, locks, mamba.cache, here)
    else:
        assert re.search(r"stale.*Run `\w+ lock`", locks[1].error)


def test_a_lock_that_cannot_be_honoured_says_why(locked, here):
    name, original = locked
    shutil.copytree(original, here, dirs_exist_ok=True)
    text = (here / name).read_text()

    def error(edited):
        (here / name).write_text(edited)
        return solved(sets=SetFlags(deps_list=name))[1][0].error

    assert error(text[: len(text) // 2] + "\n[{").startswith(f"{name}: ")
    if name in ("pdm.lock", "Pipfile.lock"):
        assert "HASHES" in error(re.sub(r'(?<="sha256:)\w{64}(?="[},]|"\n )', "0" * 64, text))
    else:
        assert "is locked for osx-64, and not" in error(text.replace("linux-64", "osx-64"))
        with pytest.raises(Refused, match="takes six from the channel other"):
            error(text.replace("conda-forge/noarch/six", "other/noarch/six"))


def test_a_repository_without_a_hash_may_stand_beside_releases_that_have_one(here):
    """Poetry and uv export that, and pip would refuse it."""
    at = commit(here / "lib", library(1))
    file = here / "requirements.txt"
    write(here / "in.txt", f"six==1.16.0\nlib @ git+{(here / 'lib').as_uri()}")
    done = call(BIN / "uv", "pip", "compile", "--generate-hashes", "in.txt", "-o", file, cwd=here)
    assert done.returncode == 0, done.said
    [lock] = solved(sets=SetFlags(deps_list="python@3.13,requirements.txt"))[1]
    assert (lock.error, held(lock, "six"), lock.packages[-2].commit) == (None, ["1.16.0"], at)


def test_a_uv_lock_without_hashes_is_exported_online_and_only_once(here):
    wheel(here / "index", "a", "1")
    with serving(partial(SimpleHTTPRequestHandler, directory=here / "index")) as address:
        project = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['a']\n"
        write(here / "pyproject.toml", f"{project}[tool.uv]\nindex-url = 'http://{address}'")
        done = call(BIN / "uv", "lock", "--no-cache", "--python", sys.executable, cwd=here)
        assert done.returncode == 0, done.said
        lock = here / "uv.lock"
        lock.write_text(re.sub(r', hash = "[^"]+"', "", lock.read_text()))
        first = UvLock(lock, Set("target"), CACHE).needs(Path(sys.executable)).pins
    assert [(pin.name, len(pin.sha256)) for pin in first] == [("a", 64)]
    assert UvLock(lock, Set("target"), CACHE).needs(Path(sys.executable)).pins == first
