"""What a project's tests need is found wherever the project says it."""

import sys
from pathlib import Path

import pytest

from abreast.config.sets import Set
from abreast.config.settings import make_config
from abreast.environments.cache import Cache
from abreast.environments.projects.for_tests import ForTestsFile
from abreast.model.locks import Basis, ForTests
from helpers import commit

TOX = """
[tox]
envlist = py{38,3NOW}-lib{9,10,main},lint
requires = tox-of-no-index
[base]
deps = six
[testenv]
extras = fast
deps =
    {[base]deps}
    -r{toxinidir}/more.txt
    lib9: idna<3
    lib10: idna>=3
    libmain: nightly
    py38: backport
[testenv:lint]
deps = linter
""".replace("NOW", str(sys.version_info.minor))


def needs_in(folder, files, amount=ForTests.USUAL):
    commit(folder, files)
    wanted, cache = Set("a", basis=Basis(for_tests=amount)), Cache(make_config([]).cache)
    found = ForTestsFile(folder / "the project", wanted, cache).needs(Path(sys.executable))
    return sorted(found.lines), {name for own in found.extras.values() for name in own}


@pytest.mark.parametrize(
    ("name", "text", "lines", "extras"),
    [
        ("pyproject.toml", "[dependency-groups]\ndev = ['six', 'ruff']", ["six"], []),
        ("pyproject.toml", "[project.optional-dependencies]\ntests = ['six']", [], ["tests"]),
        (
            "pyproject.toml",
            "[tool.poetry.dev-dependencies]\nsix = '^1.2'",
            ["six (>=1.2,<2.0)"],
            [],
        ),
        ("pyproject.toml", "[tool.poetry.group.test.dependencies]\nsix = '*'", ["six"], []),
        ("pyproject.toml", "[tool.pdm.dev-dependencies]\ntest = ['six']", ["six"], []),
        ("pyproject.toml", "[tool.uv]\ndev-dependencies = ['six']", ["six"], []),
        ("pyproject.toml", "[tool.hatch.envs.hatch-test]\nfeatures = ['a']", [], ["a"]),
        ("hatch.toml", "[envs.default]\ndependencies = ['six']\n[envs.test]", ["six"], []),
        ("setup.py", "setup(tests_require=['six'])", ["six"], []),
        (
            "setup.cfg",
            "[options.extras_require]\ntesting =\n    six",
            [],
            ["test", "tests", "testing"],
        ),
        (
            "Pipfile",
            "[dev-packages]\nsix = '>=1'\nown = {path = '.', extras = ['d']}",
            ["six>=1"],
            ["d"],
        ),
        ("tests/requirements.txt", "six==1 --hash=sha256:0\nidna>=3.*", ["idna>=3", "six==1"], []),
        ("requirements/dev.txt", "\ufeffsix\r\nsphinx-rtd-theme\r\n-e .[a]", ["six"], ["a"]),
    ],
)
def test_each_place_is_read(here, name, text, lines, extras):
    assert needs_in(here, {"pyproject.toml": "", name: text}) == (lines, {*extras})


def test_tox_says_what_its_environment_for_this_python_and_the_newest_release_holds(here):
    files = {"tox.ini": TOX, "more.txt": "attrs", "pyproject.toml": ""}
    assert needs_in(here, files) == (["attrs", "idna>=3", "six"], {"fast"})
    assert not (here / ".tox").exists()


def test_the_first_place_serves_until_all_are_asked_for(here):
    files = {"requirements-test.txt": "six", "requirements-dev.txt": "idna\nmypy"}
    assert needs_in(here, files)[0] == ["six"]
    assert needs_in(here, {"README": ""}, ForTests.ALL)[0] == ["idna", "mypy", "six"]
