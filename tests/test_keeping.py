"""Which files a run keeps of a suite."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from abreast.suites.code import code_hash, files_hash
from abreast.suites.ignored import is_ignored, refuse_without_code
from abreast.suites.keeping import copy_files, with_files
from abreast.suites.loading import load_suites
from abreast.system.errors import UsageError
from helpers import commit, write
from serving import Served

BENCHMARK = "\ndef bench_it():\n    return int\n"
PROJECT = '[project]\nname = "my-lib"'


def kept(named, files):
    for name, text in files.items():
        write(Path(name), text)
    return with_files(load_suites([named], "quick")[0], None)[1]


def names(files):
    return {"/".join(name.parts[1:]) or name.name for name in files}


def test_a_file_that_needs_no_other_is_kept_alone(here):
    files = kept("mine.py", {"mine.py": f"NAME = 'other.txt'{BENCHMARK}", "other.txt": ""})
    assert list(map(str, files)) == ["mine.py"]


def test_a_file_imports_its_siblings_and_reads_the_data_beside_it(here, python):
    code = """
    from pathlib import Path
    from tools.sizes import (
        size as n,  # a comment
    )
    HERE = Path(__file__).parent

    def bench_it():
        import late
        texts = [(HERE / "data" / "a.txt").read_text(), open(f"{HERE}/part-{n}.csv").read()]
        return lambda: int("".join(texts)) + late.ONE
    """
    needed = {"mine.py": code, "tools/sizes.py": "size = 3", "late.py": "ONE = 1"}
    needed |= {"data/a.txt": "1", "part-3.csv": "2"}
    others = {"tools/other.py": "", "notes.txt": "", ".env": "", "big/file": ""}
    assert names(kept("mine.py", needed | others)) == set(needed)
    suite = Served("mine.py", here, python)
    for name in needed:
        (here / name).unlink()
    assert suite.outcomes()["it"].output[0].numbers[0] == 13


@pytest.mark.parametrize("library", ["my_lib.py", "core/__init__.py", "src/core.py"])
def test_the_projects_own_library_is_never_kept(here, library):
    code = f"import my_lib, core, src.core, helpers{BENCHMARK}"
    files = {"mine.py": code, "helpers/__init__.py": ""}
    assert names(kept("mine.py", files | {library: "", "pyproject.toml": PROJECT})) == set(files)


def test_a_suite_at_the_top_of_a_repository_keeps_only_what_it_needs(here):
    needed = {"suite.yaml": "", "on_python.py": f"import common{BENCHMARK}", "common.py": ""}
    others = {".git/HEAD": "", "docs/big.pdf": "", "setup.py": "", "app.py": ""}
    assert names(kept(".", needed | others)) == set(needed)


def test_a_folder_is_kept_whole_with_modes_and_links_but_without_results(here):
    needed = {"suite.yaml": "", "on_python.py": BENCHMARK, "tool.sh": ""}
    others = ["old/2026-01-01/a/run.json", "old/history/index.html", "env/pyvenv.cfg"]
    for name, text in (needed | dict.fromkeys(others, "")).items():
        write(here / "mine" / name, text)
    (here / "mine/tool.sh").chmod(0o755)
    (here / "mine/linked").symlink_to(write(here / "elsewhere/a.txt", "a").parent)
    (here / "mine/loop").symlink_to(here)
    with (here / "mine/weights").open("wb") as file:
        file.truncate(21_000_000)
    files = kept("mine", {})
    assert names(files) == {*needed, "linked/a.txt", "weights"}
    copy_files(files, here / "copy")
    assert os.access(here / "copy/mine/tool.sh", os.X_OK)
    assert [f.name for f in (here / "copy").rglob("*") if f.is_symlink()] == ["weights"]
    assert code_hash(here / "copy/mine") == files_hash(files)


def test_tests_keep_their_conftests_settings_and_plugins(here):
    needed = {
        "pytest.ini": "",
        "conftest.py": "pytest_plugins = ['tests.fixtures']",
        "tests/fixtures.py": "",
        "tests/speed/test_a.py": "def test_a(benchmark): ...",
    }
    others = {"tests/test_other.py": "", "results/a.json": ""}
    for named in ("tests/speed", "tests/speed/test_a.py", "pytest:."):
        assert names(kept(named, needed | others)) == set(needed)


def test_a_copy_knows_what_git_ignores_through_links_and_inner_repositories(here):
    tracked = {"mine/suite.yaml": "", "mine/on_python.py": BENCHMARK, "mine/tracked.csv": ""}
    commit(here, tracked)
    write(here / ".gitignore", "*.csv\nclone/\nsecrets/")
    commit(here / "mine/clone", {"inner.txt": ""})
    (here / "mine/link.txt").symlink_to(write(here / "secrets/key", ""))
    files = kept("mine", {"mine/new.txt": "", "mine/a [1].csv": ""})
    copy_files(files, here / "copy")
    ignored = (name for name in files if is_ignored(here / "copy" / name))
    assert names(ignored) == {"a [1].csv", "clone/inner.txt", "link.txt"}


def test_a_fetched_run_is_not_repeated_without_the_code_that_was_kept_from_it(here):
    commit(here, {".gitignore": "helper.py"})
    needed = {"mine.py": f"import helper{BENCHMARK}", "helper.py": ""}
    copy_files(kept("mine.py", needed), suites := here / "run/suites")
    (suites / "mine/helper.py").unlink()
    with pytest.raises(UsageError, match=r"git ignores mine/helper\.py, so it was not pushed"):
        refuse_without_code(SimpleNamespace(kept_suites=suites, folder=suites.parent))
