"""Each side runs the code that the user meant: what a snapshot holds, and what gets imported."""

import hashlib
import os
import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.existing import installed, refuse_one_checkout_twice
from abreast.environments.left_out import left_out_modules
from abreast.environments.leftovers import clear_leftovers
from abreast.environments.repositories import check_out
from abreast.environments.worktree import snapshot
from abreast.model.locks import Lock, Pin
from abreast.system.errors import Refused
from direct import abreast
from helpers import call, commit, git, write
from helpers import snapshot as state_of
from trees import Side

pytestmark = pytest.mark.slow
ALLOW = ("-c", "protocol.file.allow=always")
SUITE = "def bench_nothing():\n    return int\n"
SETUPTOOLS = """
[build-system]
requires = ["setuptools"]
[project]
name = "lib"
version = "1"
[tool.setuptools]
packages = ["lib"]
"""


def texts(folder):
    files = (f for f in folder.rglob("*") if f.is_file() and ".git" not in str(f))
    return {str(file.relative_to(folder)): file.read_text() for file in files}


def copy_of(project):
    """The files of a snapshot, which must leave the project as it was."""
    cache, before = Cache(project.parent / "cache"), state_of(project)
    check_out(str(project), snapshot(project, cache), project.parent / "copy", cache.folder)
    assert state_of(project) == before
    return texts(project.parent / "copy")


def environment(folder, files):
    """The interpreter of a new venv with these files among its packages."""
    venv.create(folder, symlinks=True)
    for name, text in files.items():
        write(next(folder.glob("lib/*/site-packages")) / name, text)
    return folder / "bin/python"


def test_a_snapshot_has_edits_and_new_files_of_submodules_at_any_depth(here):
    commit(here / "inner", {"file": "old"})
    for name, part in (("outer", "inner"), ("project", "outer")):
        commit(here / name, {"file": "old"})
        git(here / name, *ALLOW, "submodule", "add", f"../{part}")
        head = commit(here / name, {})
    git(project := here / "project", *ALLOW, "submodule", "update", "--init", "--recursive")
    assert snapshot(project, Cache(here / "cache")) == head
    new = dict.fromkeys(("outer/inner/file", "outer/added"), "new")
    for name, text in new.items():
        write(project / name, text)
    assert copy_of(project) == {"file": "old", "outer/file": "old", **new}


def test_a_submodule_that_neither_the_user_nor_git_can_get_stays_empty(here):
    commit(here / "gone", {"file": "old"})
    commit(project := here / "project", {"file": "old"})
    git(project, *ALLOW, "submodule", "add", "../gone")
    commit(project, {})
    git(project, "submodule", "deinit", "gone")
    shutil.rmtree(here / "gone")
    assert copy_of(project) == {"file": "old"}


def test_a_snapshot_has_untracked_repositories_but_no_other_working_tree_of_its_own(here):
    commit(project := here / "project", {"file": "old"})
    commit(project / "vendored", {"file": "old"})
    git(project, "init", "unborn")
    git(project, "worktree", "add", "other")
    new = dict.fromkeys(("vendored/file", "unborn/file"), "new")
    for name, text in new.items():
        write(project / name, text)
    assert copy_of(project) == {"file": "old", **new}


def test_a_snapshot_has_edits_that_git_was_told_not_to_look_for(here):
    commit(project := here / "project", dict.fromkeys(("assumed", "skipped", "sparse"), "old"))
    git(project, "update-index", "--assume-unchanged", "assumed")
    git(project, "update-index", "--skip-worktree", "skipped", "sparse")
    (project / "sparse").unlink()
    for name in ("assumed", "skipped"):
        write(project / name, "new")
    assert copy_of(project) == {"assumed": "new", "skipped": "new", "sparse": "old"}


def test_a_checkout_has_the_large_files_that_the_repository_stores(here):
    key = hashlib.sha256(b"large").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{key}\nsize 5\n"
    commit(project := here / "project", {"data": pointer, ".gitattributes": "data filter=lfs"})
    write(project / ".git/lfs/objects" / key[:2] / key[2:4] / key, "large")
    assert copy_of(project) == {"data": "large"}


def test_what_builds_left_is_in_no_snapshot_and_reaches_no_build(here):
    sources = {"setup.cfg": "", "build/make.py": "", "a/setup.cfg": "[build]\nbuild_base = out"}
    sources |= {"fast.pyx": "", "fast.c": "", "lib/a.py": ""}
    commit(project := here / "project", sources)
    for name in ("build/lib/a.py", "a/out/lib/a.py", "a.egg-info/SOURCES.txt", "b/CMakeCache.txt"):
        write(project / name, "stale")
    assert copy_of(project) == sources
    clear_leftovers(project)
    assert texts(project) == sources
    assert (project / "fast.c").stat().st_mtime < (project / "fast.pyx").stat().st_mtime - 60


@pytest.mark.parametrize("application", [False, True])
@pytest.mark.parametrize(
    ("ignored", "refused"),
    [
        ("src/lib/generated.py", True),
        ("src/lib/plugins/__init__.py", True),
        ("src/lib/unbuilt.cpython-311-x86_64-linux-gnu.so", True),
        ("src/tables.py", True),
        ("src/lib/_version.py", False),
        ("src/lib/core.cpython-311-x86_64-linux-gnu.so", False),
        ("src/lib/__pycache__/core.cpython-311.pyc", False),
        ("src/lib/data/table.csv", False),
        ("src/lib/local_settings.py", False),
        ("scratch.py", False),
        ("build/lib/lib/old.py", False),
        ("tests/scratch.py", False),
    ],
)
def test_an_ignored_module_is_found_if_the_set_would_lack_it(here, application, ignored, refused):
    files = {"src/lib/__init__.py": "try: import tables\nexcept: pass", "src/lib/core.py": ""}
    files |= {"tests/__init__.py": "import scratch", ".gitignore": ignored}
    commit(project := here / "project", files)
    for name in (ignored, "env/pyvenv.cfg", "env/other/__init__.py", "env/other/ignored.so"):
        write(project / name, "")
    write(project / ".git/info/exclude", "ignored.so")
    with zipfile.ZipFile(wheel := here / "lib.whl", "w") as archive:
        for name in ("lib/__init__.py", "lib/core.py"):
            archive.writestr(name, "")
    found = left_out_modules(project, None if application else wheel)
    assert found == [Path(ignored.removesuffix("/__init__.py"))] * refused


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("from datasets import load_dataset", []),
        ("from datasets import (\n    load_dataset,\n    fetch,\n)", [Path("datasets/fetch.py")]),
        ("import datasets.fetch", [Path("datasets/fetch.py")]),
    ],
)
def test_an_ignored_folder_that_is_no_package_counts_for_the_modules_in_use(here, code, found):
    commit(here, {"app.py": code, ".gitignore": "datasets/"})
    write(here / "datasets/fetch.py", "")
    assert left_out_modules(here, None) == found


def test_two_environments_that_differ_only_in_name_and_share_a_checkout_are_refused(here):
    def compare(*contents):
        sets = []
        for version, folder, more in contents:
            origin = f'{{"url": "file:///{folder}", "dir_info": {{"editable": true}}}}'
            files = {"lib-1.dist-info/METADATA": f"Name: lib\nVersion: {version}", **more}
            files["lib-1.dist-info/direct_url.json"] = origin
            name = str(len(list(here.iterdir())))
            sets.append(Set(name, interpreter=environment(here / name, files)))
        locks = [Lock(each.name, packages=installed(each.interpreter, {})) for each in sets]
        refuse_one_checkout_twice(sets, locks, sets[0].name)

    compare((1, "a", {}), (1, "b", {}))
    compare((1, "a", {}), (1, "a", {"six-1.dist-info/METADATA": "Name: six\nVersion: 1"}))
    with pytest.raises(Refused, match="both import file:///a and differ in nothing else"):
        compare((1, "a", {}), (2, "a", {}))


@pytest.fixture
def side(here, monkeypatch):
    """Makes a set that has `lib`, and returns what Python prints in its workplace.

    The project's commit says "commit" in each file, and its working tree "tree".
    """
    names = ("lib.py", "helper.py", "tools/sibling.py", "benchmarks/shared.py")
    files = dict.fromkeys(names, "WHOSE = 'commit'") | {"app.py": "print('commit')"}
    files |= {"tools/run.py": "import lib, sibling; print(lib.WHOSE, sibling.WHOSE)"}
    files |= {"benchmarks/bench.py": SUITE, "settings": "commit", ".gitignore": "ignored"}
    head = commit(project := here / "project", files)
    for name, text in files.items():
        write(project / name, text.replace("commit", "tree"))
    monkeypatch.chdir(project)

    def side(*, holds_project, variables=(), files=()):
        own = {"lib.py": "WHOSE = 'set'", "sibling.py": "WHOSE = 'set'", **dict(files)}
        python = environment(project / "env", own)
        pins = (Pin("lib", "1", "git", commit=head, source="."),) * holds_project
        made = Side(python, pins, here / "cache", dict(variables), suites=["benchmarks/bench.py"])

        def printed(*words):
            with made.launch.settle(made.launch) as own:
                done = call(python, *words, cwd=own.cwd, env=own.variables)
            assert (done.returncode, done.stderr) == (0, "")
            return done.stdout.strip()

        return printed

    return side


def whose(*modules, first=""):
    shown = ", ".join(f"__import__('importlib').import_module({m!r}).WHOSE" for m in modules)
    return "-c", f"import sys\n{first}\nprint({shown})"


def test_a_set_with_the_project_runs_its_own_code_however_the_checkout_is_named(side):
    printed, project = side(holds_project=True), Path.cwd()
    assert printed(*whose("lib", "helper", "benchmarks.shared")) == "set commit tree"
    absolute = f"sys.path.insert(0, {str(project)!r})"
    assert printed(*whose("lib", "helper", "tools.sibling", first=absolute)) == "set commit commit"
    assert printed("tools/run.py") == printed(project / "tools/run.py") == "set commit"
    assert printed("-O", project / "app.py", "word") == "commit"
    loader = f"importlib.machinery.SourceFileLoader('a', {str(project / 'app.py')!r})"
    assert printed("-c", f"import importlib.machinery; exec({loader}.get_code('a'))") == "commit"


def test_a_copy_has_the_data_that_only_the_working_tree_has_but_not_the_code(side):
    data = ("ignored/table", "new/table", "tools/table", "benchmarks/table", "../beside/table")
    for name in (*data, "ignored/made.py", "added.py"):
        write(Path(name), "tree")
    printed, before = side(holds_project=True), state_of(Path.cwd())
    read = printed("-c", f"print(*(open(name).read() for name in {('settings', *data)}))")
    assert read.split() == ["commit", *["tree"] * len(data)]
    folders = [str(Path.cwd()), str(Path.cwd() / "ignored"), "ignored"]
    look = f"import sys, importlib.util as u; sys.path += {folders}; open('output', 'w').close()"
    assert printed("-c", f"{look}; print(u.find_spec('made'), u.find_spec('added'))") == "None None"
    assert state_of(Path.cwd()) == before


def test_a_pythonpath_into_the_checkout_means_the_sets_copy(side):
    printed = side(holds_project=True, variables={"PYTHONPATH": str(Path.cwd() / "tools")})
    assert printed(*whose("sibling")) == "commit"


def test_code_that_a_model_hub_has_stored_in_the_checkout_can_be_imported(side):
    hub = write(Path.cwd() / "ignored/modules/model.py", "WHOSE = 'hub'").parent
    printed = side(holds_project=True, variables={"HF_HOME": str(hub.parent)})
    assert printed(*whose("model", first=f"sys.path.append({str(hub)!r})")) == "hub"


def test_a_set_without_the_project_prefers_its_packages_to_the_working_directory(side):
    own = {"sitecustomize.py": "WHOSE = 'set'", "space/part.py": "WHOSE = 'set'"}
    for name in ("space/part.py", "space/other.py"):
        write(Path(name), "WHOSE = 'tree'")
    printed = side(holds_project=False, files=own)
    assert printed(*whose("lib", "helper", "sitecustomize")) == "set tree set"
    assert printed(*whose("space.part", "space.other")) == "set tree"
    assert printed("tools/run.py") == "set tree"
    assert printed(write(Path("top.py"), whose("lib", "helper")[1])) == "set tree"


def test_bytecode_is_compiled_once_and_kept_outside_the_environment(side, here):
    printed, env = side(holds_project=False), Path("env")
    call(sys.executable, "-m", "py_compile", *env.glob("lib/*/*/sibling.py"), cwd=".")
    watch = "sys.addaudithook(lambda e, a: e == 'compile' and print(str(a[1]).split('/')[-1]))"
    before, words = state_of(env), whose("lib", "sibling", first=f"import importlib; {watch}")
    assert printed(*words).split() == ["lib.py", "set", "set"]
    assert printed(*words).split() == ["set", "set"]
    assert state_of(env) == before
    write(next(env.glob("lib/*/*/lib.py")), "WHOSE = 'new'")
    assert printed(*words).split() == ["lib.py", "new", "set"]


def test_against_gives_each_side_its_own_wheel_in_the_worker_and_its_children(here, own_cache):
    build = """
    import pathlib, setuptools
    pathlib.Path("lib/made.py").write_text("BUILT = True")
    setuptools.setup()
    """
    suite = """
    import os, subprocess, sys
    sys.path[:0] = [os.getcwd(), os.environ["CHECKOUT"]]
    import lib.made

    def bench_report():
        code = [sys.executable, "-c", "import lib.made; print(lib.WHOSE, end='')"]
        others = (None, {"PYTHONPATH": os.environ["CHECKOUT"]})
        said = [subprocess.check_output(code, env=env, text=True) for env in others]
        with open(os.environ["CHECKOUT"] + "/ignored/said", "a") as file:
            print(lib.WHOSE, *said, open("settings").read(), file=file)
        return int
    """
    files = {"pyproject.toml": SETUPTOOLS, "setup.py": build, "benchmarks/bench_lib.py": suite}
    files |= {".gitignore": "ignored\nmade.py\ngenerated.py", "settings": "old"}
    files |= dict.fromkeys(("lib/__init__.py", "build/lib/lib/__init__.py"), "WHOSE = 'old'")
    commit(project := here / "project", files)
    edits = {"lib/__init__.py": "WHOSE = 'new'", "settings": "new", "lib/made.py": "1 / 0"}
    for name, text in (edits | {"ignored/said": ""}).items():
        write(project / name, text)
    os.utime(project / "build/lib/lib/__init__.py")
    words = ("check", "--against", "main", "--with", "python@3.13", "--env", f"CHECKOUT={project}")
    done = abreast(*words, cwd=project, env=own_cache)
    assert done.returncode == 0, done.said
    assert (project / "ignored/said").read_text() == "old old old old\nnew new new new\n"

    write(project / "lib/generated.py", "")
    done = abreast(*words, cwd=project, env=own_cache)
    assert (done.returncode, "lib/generated.py in " in done.said) == (2, True), done.said
