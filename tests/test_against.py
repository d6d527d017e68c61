"""What `--against` stands for, and the snapshot of a working tree, with real git."""

import pytest

from abreast.cli.main import main
from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.environments.cache import Cache
from abreast.environments.projects.conda_file import CondaFile
from abreast.environments.projects.requirements import lines_of, needs_of
from abreast.environments.repositories import check_out
from abreast.environments.worktree import snapshot
from abreast.suites.loading import load_suites
from helpers import commit, git, write
from helpers import snapshot as state_of

NATIVE, FOR_PYTEST = "def bench_a():\n    return int", "def test_a(benchmark): ..."
TRACKED = "def track_size():\n    return 1"


def config_for(revision, *packages):
    return Flags(sets=SetFlags(against=revision), packages=packages).config()


def test_each_side_has_its_own_most_exact_file_and_the_baseline_is_where_they_parted(here):
    fork = commit(here, {"pyproject.toml": "", "requirements.txt": "", ".gitignore": "uv.lock"})
    commit(here, {"later": ""})
    git(here, "switch", "--create", "mine", fork)
    for name in ("poetry.lock", "uv.lock"):
        write(here / name, "")
    assert [each.packages for each in config_for("main", "numpy").sets] == [
        (f".#{fork}", f"requirements.txt#{fork}", "numpy"),
        ("worktree:.", "poetry.lock", "numpy"),
    ]
    assert [each.packages[1:] for each in config_for("main", "pyproject.toml").sets] == [
        (f"pyproject.toml#{fork}",),
        ("pyproject.toml",),
    ]


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (
            {"x/asv.conf.json": "{}", "x/benchmarks/__init__.py": "", "bench.py": NATIVE},
            ["benchmarks", "bench"],
        ),
        ({"asv.conf.json": "{}", "benchmarks/__init__.py": TRACKED, "perf.py": NATIVE}, ["perf"]),
        ({"bench/a.py": NATIVE, "bench/b.py": NATIVE, "bench/util.py": ""}, ["a", "b"]),
        ({"tests/benchmarks/test_a.py": FOR_PYTEST, "bench.json": ""}, ["benchmarks", "tests"]),
        ({"tests/test_a.py": FOR_PYTEST}, ["tests", "other-tests"]),
    ],
)
def test_the_projects_own_benchmarks_are_found(here, files, found):
    commit(here, files)
    assert [suite.name for suite in load_suites(config_for("main").suites, "quick")] == found


def test_what_keeps_it_from_comparing_is_said_with_its_remedy(here, capsys, monkeypatch):
    def said(folder, *words):
        monkeypatch.chdir(folder)
        assert main(["run", "--against", *words]) == 2
        return capsys.readouterr().err

    assert "in no git repository" in said(here, "main")
    origin = here / "origin"
    commit(origin, {"a": ""})
    git(origin, "switch", "--create", "mine")
    commit(origin, {"b": ""})
    assert 'Did you mean "main"?' in said(origin, "mainn")
    assert "Name yours with --suite" in said(origin, "main")
    assert "names both sets" in said(origin, "main", "--target", "x")
    git(here, "clone", "--depth", "1", origin.as_uri(), "clone")
    fetch = "fetch origin main:refs/remotes/origin/main"
    assert fetch in said(here / "clone", "main")
    git(here / "clone", *fetch.split())
    assert "git fetch --unshallow" in said(here / "clone", "main")
    git(here / "clone", "fetch", "--unshallow")
    assert config_for("main").sets[0].packages == (f".#{git(origin, 'rev-parse', 'main')}",)


def test_a_snapshot_has_edits_and_new_files_but_no_ignored_ones_results_or_environments(here):
    project, cache = here / "project", Cache(here / "cache")
    names = ("kept", "edited", "removed", "now a folder", "tool")
    head = commit(project, dict.fromkeys(names, "old") | {".gitignore": "*.log"})
    assert snapshot(project, cache) == head
    for name in ("removed", "now a folder"):
        (project / name).unlink()
    (project / "tool").chmod(0o755)
    left_out = ("a.log", "results/2026-01-01/a/run.json", "results/history/a", "env/pyvenv.cfg")
    for name in ("edited", "new/é *.py", "now a folder/a", *left_out):
        write(project / name, "new")
    before = state_of(project)
    made = snapshot(project, cache)
    check_out(str(project), made, here / "copy", cache.folder)
    assert state_of(project) == before
    files = [f for f in (here / "copy").rglob("*") if f.is_file() and ".git" not in str(f)]
    assert {str(f.relative_to(here / "copy")): f.read_text() for f in files} == {
        **dict.fromkeys(("kept", "tool"), "old"),
        **dict.fromkeys(("edited", "new/é *.py", "now a folder/a"), "new"),
    }
    assert (here / "copy/tool").stat().st_mode & 0o100
    assert snapshot(project, Cache(here / "other")) == made


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_mean_the_same_however_they_were_saved(here, encoding):
    text = (
        "# naïve \\\n-i https://example.invalid/simple\n-rmore/dev.txt\n\n-e .[test]\n"
        "six==1 \\\n  ; os_name == 'posix'  # why\n./a.whl\n"
    )
    (here / "requirements.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    write(here / "more/dev.txt", "--constraint=limits.txt\nidna\n-f ../more")
    write(here / "more/limits.txt", "idna<3")
    needs = needs_of(lines_of(here / "requirements.txt"), here / "requirements.txt")
    wheel = (here / "a.whl").as_uri()
    assert [line.split() for line in needs.lines] == [
        ["idna"],
        ["six==1", ";", "os_name", "==", "'posix'"],
        [wheel],
    ]
    assert (needs.constraints, needs.folders, needs.locked) == (["idna<3"], [here], False)
    links = f"--find-links {(here / 'more').as_uri()}"
    assert needs.options == ["--index-url https://example.invalid/simple", links]


def test_condas_spellings_become_packages(here):
    typed = ["a", "b=1.2", "c==1.2", "d 1.2.*", "conda-forge::e>=1,<2", "f=1.2=py_0", "g=*=*mkl"]
    file = write(here / "environment.yml", f"dependencies: {typed}")
    assert CondaFile(file, None, None).conda() == [
        *("a", "b=1.2.*", "c==1.2", "d=1.2.*", "e>=1,<2", "f==1.2=py_0", "g=*=*mkl")
    ]
