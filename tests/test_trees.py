"""A side sees the user's files, and whatever it does to them stays its own."""

import os
import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from abreast.environments.cache import Cache
from abreast.environments.pip_layer import APPLICATION
from abreast.environments.worktree import snapshot
from abreast.model.findings import CaseError
from abreast.model.locks import Pin
from abreast.trees import borrowing, working_tree
from abreast.trees.borrowing import Allowance
from abreast.trees.protection import Means, means_here
from helpers import commit, git, write
from trees import Side, contents

LARGE = 50 * 10**9


@pytest.fixture
def use_means(monkeypatch):
    """Stands for a machine that has only that means. This one must have them all."""
    assert means_here() is Means.OVERLAY

    def use(means):
        for module in (borrowing, working_tree):
            monkeypatch.setattr(module, "means_here", lambda: means)

    return use


@pytest.fixture
def project(tmp_path, monkeypatch):
    ignored = "data/\n*.db\n.env\n*.bin\nlocal_settings.py\nsecrets.toml"
    commit(folder := tmp_path / "home/work, too", {".gitignore": ignored, "app.py": ""})
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def side(project, python, tmp_path, capsys):
    """Makes the side of a commit, and returns what a command for the shell prints in it."""

    def side(revision="HEAD", **more):
        head = revision and git(project, "rev-parse", revision)
        source = os.path.relpath(project)
        pins = [Pin("app", APPLICATION, "git", commit=head, source=source)] * bool(revision)
        made = Side(python, pins, tmp_path / "cache", **more)

        def printed(text, times=1):
            capsys.readouterr()
            made.launches("sh", "-ec", text, times=times)
            return capsys.readouterr().out.partition("\n")[2].split()

        return printed

    return side


def sparse(file, size=LARGE):
    write(file, "start")
    os.truncate(file, size)
    return file


@pytest.mark.parametrize("revision", ["HEAD", None])
def test_each_launch_starts_with_the_files_of_the_runs_start(side, project, revision):
    names = ("app.db", "data/deep/.hidden", "untracked.txt", "../beside/a.txt", "../.env")
    for name in names:
        write(project / name, "mine\n")
    printed = side(revision)
    write(project / "app.db", "later\n")
    before, listed = contents(project.parents[1] / "home"), shlex.join(names)
    text = f"cat {listed}; echo theirs | tee -a {listed} app.py made >/dev/null; wc -l <made"
    text += "; mv data moved; rm -r ../beside; chmod 0 moved"
    assert printed(text, times=2) == printed(text) * 2 == [*["mine"] * len(names), "1"] * 2
    assert contents(project.parent) == before


def test_a_named_pipe_among_the_data_keeps_no_side_from_starting(side, project):
    os.mkfifo(write(project / "data/file", "").with_name("pipe"))
    assert side()("test -p data/pipe; echo started") == ["started"]


def test_a_side_reads_the_users_history_in_place(side, project):
    write(project / ".git/hooks/pre-commit", "mine")
    text = "git rev-parse HEAD; git cat-file -t HEAD:app.py; ls .git/objects; ls .git/hooks || :"
    printed = side()(f"({text}) 2>/dev/null")
    assert printed == [git(project, "rev-parse", "HEAD"), "blob", "info", "pack"]


def test_large_data_is_read_and_written_through_an_overlay(side, project):
    file, model = sparse(project / "data/huge"), sparse(project / "model.bin", 10**8)
    for number in range(2_100):
        write(project / f"data/many/{number}", "1")
    sparse(project.parents[1] / "far/huge")
    text = "head -c5 data/huge; echo; head -c5 ../../far/huge; echo; head -c5 model.bin; echo"
    text += "; echo new >model.bin; ls data/many | wc -l; rm -r data/*; touch data/made ../../far/a"
    assert side()(text, times=2) == ["start", "start", "start", "2100"] * 2
    assert (file.stat().st_size, model.stat().st_size) == (LARGE, 10**8)
    assert sorted(os.listdir("data")) == ["huge", "many"]  # noqa: PTH208
    assert not (project.parents[1] / "far/a").exists()


def test_without_overlays_large_data_is_read_only_and_other_paths_stay_writable(
    side, project, use_means, tmp_path
):
    use_means(Means.LANDLOCK)
    file, log = sparse(project / "data/huge"), write(tmp_path / "logs/log", "")
    printed = side()
    text = f"head -c5 data/huge; echo a >data/new; mv data/new data/huge; echo done >{log}"
    assert (printed(text), log.read_text()) == (["start"], "done\n")
    for text in ("echo >data/huge", "python -c 'import os; os.truncate(\"data/huge\", 0)'"):
        with pytest.raises(CaseError, match="Permission denied"):
            printed(text)
    assert file.stat().st_size == LARGE


def test_data_that_nothing_can_protect_is_refused_until_it_is_shared(side, project, use_means):
    use_means(Means.NONE)
    sparse(project / "data/huge")
    with pytest.raises(CaseError, match=r"huge holds 50(\.0)? GB.* --share data/huge$"):
        side()
    assert side(share=["data"])("head -c5 data/huge; echo a >data/new") == ["start"]
    assert (project / "data/new").read_text() == "a\n"


def test_a_shared_path_may_lie_in_large_data_or_beside_the_checkout_but_holds_no_code(
    side, project
):
    for number in range(2_100):
        write(project / f"data/{number}", "")
    shared = [write(project / name, "").parent for name in ("data/out/a", "../runs/a")]
    side(share=list(map(str, shared)))("touch data/out/b ../runs/b data/b")
    assert [(each / "b").exists() for each in (*shared, project / "data")] == [True, True, False]
    with pytest.raises(CaseError, match=r"holds app\.py, so both sets would run the same code"):
        side(share=["."])


def test_a_folder_of_many_files_stays_in_the_tree_if_it_is_worked_in_or_has_a_shared_file(
    side, project, monkeypatch
):
    monkeypatch.setattr(working_tree, "_MOST_ENTRIES", 3)
    commit(project, {"app.py": "old", "images/README": ""})
    for name in ("a.bin", "b.bin", "c.bin", "log.db"):
        write(project / "images" / name, "")
    write(project / "app.py", "new")
    assert side()("test -L images; echo lost >images/log.db; ls images | wc -l") == ["5"]
    side(share=["images/log.db"])("echo kept >>images/log.db")
    assert (project / "images/log.db").read_text() == "kept\n"
    monkeypatch.chdir(project / "images")
    assert side()("cat ../app.py") == ["old"]


def test_a_side_gets_new_inputs_and_scripts_but_nothing_else_of_the_change(side, project):
    base = commit(project, {"shop/__init__.py": "", "shop/1.sql": "", "steps/1.sql": ""})
    commit(project, dict.fromkeys(("fast.cfg", "steps/2.sql", "input.csv", "new/job.py"), ""))
    for name in ("shop/2.sql", "shop/local_settings.py", "shop/cache.db", "more.py", "notes.txt"):
        write(project / name, "")
    printed = side(base, commands=["python new/job.py input.csv"])
    assert sorted(printed("find * -type f")) == [
        *("app.py", "input.csv", "new/job.py", "notes.txt", "shop/1.sql", "shop/__init__.py"),
        *("shop/cache.db", "shop/local_settings.py", "steps/1.sql"),
    ]


def test_a_snapshot_leaves_large_new_data_to_the_tree(side, project, tmp_path):
    sparse(project / "corpus/huge")
    assert snapshot(project, Cache(tmp_path / "cache")) == git(project, "rev-parse", "HEAD")
    assert side()("head -c5 corpus/huge") == ["start"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "# ours\r\nexport API_TOKEN = 'made-up-value-123' # old\r\n"),
        (".env", "\ufeffDB=postgres://me:made-up-value-123@db.invalid/app"),
        ("conf/prod.env", 'KEY="first\nmade-up-value-123"'),
        ("../.env.local", "LOGIN=made-up-value-123"),
        ("data/secrets.toml", '[db]\nlogin = "made-up-value-123"'),
        ("token.txt", "made-up-value-123\n"),
    ],
)
def test_the_values_of_private_files_are_hidden(side, project, name, text):
    commit(project, {"conf/kept": "", ".env.example": "NAME=a-tracked-example"})
    write(project / name, text)
    printed = side()
    assert printed("echo made-up-value-123 a-tracked-example") == ["***", "a-tracked-example"]
    with pytest.raises(CaseError, match=r"401 for \*\*\*$"):
        printed("echo 401 for made-up-value-123; false")


FOLDERS = [".", "src", "data", "data/many", "new", "out", "absolute", "up", "..", "../beside"]
FOLDERS += ["data/many/..", "data/many/../..", "../work", "../../far", "up/work", "out/.."]
PATHS = st.builds(os.path.join, st.sampled_from(FOLDERS), st.sampled_from(["", "a", "b", "large"]))
ACTIONS = [
    "open(a, 'w').write('changed')",
    "open(a, 'a').write('more')",
    "os.truncate(a, 1)",
    "os.mkdir(a)",
    "os.remove(a)",
    "shutil.rmtree(a)",
    "os.rename(a, b)",
    "shutil.move(a, b)",
    "shutil.copyfile(a, b)",
    "os.symlink(a, b)",
    "os.link(a, b)",
]
PROGRAM = """
import contextlib, os, shutil
for action, a, b in {!r}:
    with contextlib.suppress(OSError):
        exec(action)
"""


def make_neighbourhood(folder):
    """A checkout with each kind of file, folder and link, and with folders around it."""
    project = folder / "home/work"
    (project / "src").mkdir(parents=True)
    (project / "absolute").symlink_to(project / "data")
    (project / "up").symlink_to("..")
    head = commit(project, {".gitignore": "data\nout\nlarge", "a": "a", "src/a": "a"})
    for inner in ("data", "new", "../beside", "../../far", "../../disk"):
        write(project / inner / "a", "a")
        write(project / inner / "large", "large" * 100)
    for name in "abcdefghijklmnopqrstuvwxyz":
        write(project / "data/many" / name, name)
    write(project / "large", "large" * 100)
    (project / "out").symlink_to(folder / "disk")
    (project / "data/b").symlink_to(project / "new/a")
    (project / "data/many/large").symlink_to(folder / "disk/large")
    (project / "../beside/b").symlink_to("../../disk")
    return project, head


@pytest.mark.parametrize(
    ("means", "files"),
    [(Means.OVERLAY, 10), (Means.OVERLAY, 80), (Means.LANDLOCK, 10), (Means.NONE, 10**6)],
)
def test_no_program_changes_the_checkout_or_its_neighbours_by_relative_paths(
    python, tmp_path, use_means, monkeypatch, means, files
):
    use_means(means)
    size = 10**9 if means is Means.NONE else 900
    for name in ("for_the_checkout", "for_neighbours"):
        monkeypatch.setattr(Allowance, name, lambda: Allowance(files, size))
    project, head = make_neighbourhood(around := tmp_path / "around")
    before, pins = contents(around), [Pin("app", APPLICATION, "git", commit=head, source=".")]
    with chdir(project):
        made = Side(python, pins, Path(tempfile.mkdtemp(dir=tmp_path)))
    # The second launch of each worker shows that the first has left it nothing, too.
    first = "assert [open(f).read() for f in ('a', 'data/many/a', 'out/a')] == ['a'] * 3"

    @settings(
        max_examples=20,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(st.tuples(st.sampled_from(ACTIONS), PATHS, PATHS), min_size=25, max_size=40))
    def check(steps):
        made.launches(python, "-c", first + PROGRAM.format(steps), times=2)
        assert contents(around) == before

    check()
