"""Each way to install Abreast, in a folder far from the checkout."""

import os
import shutil
import sys

import pytest

from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from helpers import BIN, ROOT, call, readme_commands, rows, verdicts, write_config

pytestmark = pytest.mark.slow
MAMBAS = ("mamba", "micromamba")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, with its uncommitted changes."""
    folder = tmp_path_factory.mktemp("repository")
    listed = call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], [*author, "commit", "--message", "test"]):
        succeed("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    """The bin folder of a new venv with Abreast's wheel in it."""
    folder = tmp_path_factory.mktemp("installed")
    succeed(sys.executable, "-m", "venv", folder, cwd=folder)
    succeed(folder / "bin/pip", "wheel", "--no-deps", repository, cwd=folder)
    succeed(BIN / "uv", "pip", "install", "--python", folder, *folder.glob("*.whl"), cwd=folder)
    return folder / "bin"


def succeed(*words, **how):
    done = call(*words, timeout=1200, **how)
    assert done.returncode == 0, done.said
    return done


def test_a_wheel_installs_mamba_and_builds_a_set_on_a_machine_without_it(installed, tmp_path):
    folders = [f for f in os.get_exec_path() if not any(shutil.which(m, path=f) for m in MAMBAS)]
    bare = {"PATH": os.pathsep.join(folders), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    (tmp_path / "mine.py").write_text(
        "import sys\ndef bench_a():\n    assert sys.version_info[:2] == (3, 13)\n    return int"
    )
    command = (installed / "abreast", "run", "--deps-list", "python@3.13", "--suite", "mine.py")
    succeed(*command, cwd=tmp_path, env=bare)
    assert (tmp_path / "cache/abreast/mamba/bin/mamba").exists()
    assert [row["status"] for row in rows(tmp_path / "results/latest", "summary")] == ["ok"]
    assert "quantile" in succeed(installed / "abreast", "list", cwd=tmp_path).stdout


def test_pip_installs_it_from_a_git_url(installed, repository, python, tmp_path):
    succeed(installed / "pip", "uninstall", "--yes", "abreast", cwd=tmp_path)
    succeed(installed / "pip", "install", f"git+{repository.as_uri()}", cwd=tmp_path)
    write_config(tmp_path, python)
    succeed(installed / "abreast", "run", "--configfile", "config.yaml", cwd=tmp_path)
    assert verdicts(tmp_path / "results/latest") == {"work": "slower"}


@pytest.mark.lengthy
def test_uvx_runs_it_from_a_git_url(repository, python, tmp_path):
    write_config(tmp_path, python)
    [words] = (words[1:] for words in readme_commands() if words[0] == "uvx")
    uvx = [BIN / "uvx", "--python", sys.executable]
    uvx += [word.replace("URL", repository.as_uri()) for word in words]
    assert "abreast why" in succeed(*uvx, cwd=tmp_path).stdout
    succeed(*uvx[:-1], "run", "--configfile", "config.yaml", cwd=tmp_path)
    assert verdicts(tmp_path / "results/latest") == {"work": "slower"}


def test_the_conda_environment_runs_plain_snakemake(repository, python, tmp_path):
    program = Mamba(Cache(tmp_path / "cache")).program
    prefix, root = tmp_path / "workflow", {"MAMBA_ROOT_PREFIX": str(tmp_path / "root")}
    create = (program, "env", "create", "--yes", "--prefix", prefix, "--file", "envs/workflow.yaml")
    succeed(*create, cwd=repository, env=root)
    write_config(tmp_path, python, suites=[str(tmp_path / "mine.py")], results=str(tmp_path))
    command = (program, "run", "--prefix", prefix, "snakemake", "--cores", "all")
    command += ("--resources", "gpu=1", "--configfile", tmp_path / "config.yaml")
    succeed(*command, cwd=repository, env=root)
    assert verdicts(tmp_path / "latest") == {"work": "slower"}
    assert "Nothing to be done" in succeed(*command, cwd=repository, env=root).said
