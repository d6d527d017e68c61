"""The commands that apply a remedy, and the code that `reproduce` gives away."""

import shlex
from types import SimpleNamespace

import pytest

from abreast.causes.applying import command_for
from abreast.causes.upstream.shaking import code_for
from abreast.config.sets import Set
from abreast.model.locks import Pin
from helpers import ROOT, call, write


def command(here, name, text, build="pip"):
    wanted = Set("new", (name,), repositories={name: str(write(here / name, text))})
    run = SimpleNamespace(sets={"new": wanted}, request=SimpleNamespace(workdir=here))
    return command_for(run, "new", Pin("my-lib", "2.1", build), "2.0")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "requirements.txt",
            "a==1\nMy_Lib==2.1\nmy-lib-x==3\n",
            "a==1\nmy-lib==2.0\nmy-lib-x==3\n",
        ),
        ("requirements.txt", "my-lib >=2 ; os_name=='posix'\n", "my-lib==2.0 ; os_name=='posix'\n"),
        ("requirements.txt", "my-lib[fast]==2.1\r\na==1\r\n", "my-lib[fast]==2.0\na==1\n"),
        ("a b/requirements.txt", "a==1", "a==1\nmy-lib==2.0\n"),
        (
            "environment.yml",
            "dependencies:\n  - my-lib=2.1  # x\n",
            "dependencies:\n  - my-lib==2.0  # x\n",
        ),
    ],
)
def test_the_command_for_a_plain_file_rewrites_only_that_package(here, name, before, after):
    assert call("sh", "-c", command(here, name, before), cwd=here).returncode == 0
    assert (here / name).read_text() == after


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("uv.lock", "", "uv lock --upgrade-package my-lib==2.0"),
        ("pdm.lock", "", "pdm add --no-sync my-lib==2.0"),
        ("app/Pipfile.lock", "", "env --chdir=app pipenv upgrade my-lib==2.0"),
        ("pixi.lock", "", "pixi add --pypi my-lib==2.0"),
        ("app/poetry.lock", "", "poetry --directory=app add --lock my-lib==2.0"),
        (
            "requirements.txt",
            "#\n#    pip-compile r.in\n",
            "pip-compile r.in --upgrade-package my-lib==2.0",
        ),
    ],
)
def test_the_command_for_a_lock_is_its_own_tools(here, name, text, words):
    assert shlex.split(command(here, name, text)) == words.split()


@pytest.mark.parametrize(
    ("suite", "benchmark", "absent"),
    [
        ("arrays", "ufunc", "bench_convolve"),
        ("nn", "gemm", "bench_conv"),
        ("operators", "sinh", "RECIPES"),
    ],
)
def test_a_built_in_suite_is_cut_down_to_one_benchmark(suite, benchmark, absent):
    text = "".join(code_for(ROOT / "suites" / suite / "on_torch.py", benchmark).values())
    assert (f"bench_{benchmark}" in text or "__getattr__" in text, absent in text) == (True, False)
