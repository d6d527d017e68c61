"""The remedies that `bisect` tries, and the scripts of `abreast reproduce`, for real."""

import re

import pytest
import yaml

from direct import abreast
from helpers import call, library, rows, snapshot, wheel, write

pytestmark = pytest.mark.slow
SECRET = {"MY_TOKEN": "t0ken-of-the-user"}
SUITE = """
import lib, tied

def bench_work():  # /a/comment
    return lib.work

def bench_tied():
    return tied.work

def bench_unrelated():
    return lambda: "private"
"""


@pytest.fixture(scope="module")
def bumped(tmp_path_factory):
    """A bump, in which `lib` is slow from 1.2 until 1.9, and `user` needs the slow `tied`."""
    folder = tmp_path_factory.mktemp("bump")
    for version, work in (("1.0", 1), ("1.1", 1), ("1.2", 3), ("1.3", 3), ("1.9", 1)):
        wheel(folder / "index", "lib", version, code=library(work)["lib.py"])
    for version in (1, 2):
        wheel(folder / "index", "tied", version, code=library(2 * version - 1)["lib.py"])
        wheel(folder / "index", "user", version, f"tied>={version}")
    write(folder / "old/requirements.txt", "lib==1.0\ntied==1\nuser==1\n")
    write(folder / "requirements.txt", "lib==1.3\ntied==2\nuser==2\n")
    write(folder / "mine.py", SUITE)
    shared = {
        "pip_index": str(folder / "index"),
        "variables": {"MY_TOKEN": None, "DATA": str(folder)},
    }
    files = {"old": "old/requirements.txt", "new": "requirements.txt"}
    sets = [{"name": n, "packages": ["python@3.13", file], **shared} for n, file in files.items()]
    settings = {"sets": sets, "suites": ["mine.py"], "devices": ["cpu"], "threshold": "25%"}
    write(folder / "config/config.yaml", yaml.safe_dump(settings))
    before = snapshot(folder)
    done = abreast("run", "--bisect", "--why", "--filter=work|tied", cwd=folder, env=SECRET)
    assert done.returncode == 0, done.said
    assert before.items() <= snapshot(folder).items()
    return folder, done.stdout


def test_the_hold_and_the_newest_release_are_timed_and_a_constraint_is_named(bumped):
    """The main index has a `lib` with higher versions, which is somebody else's."""
    folder, printed = bumped
    found = {(r["package"], r["kind"]): r for r in rows(folder / "results/latest", "remedies")}
    assert {key: (row["case"], row["version"], row["works"]) for key, row in found.items()} == {
        ("lib", "hold"): ("work", "1.1", True),
        ("lib", "upgrade"): ("work", "1.9", True),
        ("tied", "hold"): ("tied", "1", False),
    }
    hold = found["lib", "hold"]
    assert hold["low"] < hold["ratio"] < hold["high"] < 1.3
    assert "the target's user rules this version out" in printed
    assert f"it works: {hold['command']}" in printed
    assert call("sh", "-c", hold["command"], cwd=folder).returncode == 0
    assert (folder / "requirements.txt").read_text() == "lib==1.1\ntied==2\nuser==2\n"


def test_reproduce_writes_a_script_that_it_has_run_and_nothing_private(bumped, here):
    folder, _ = bumped
    words = ("reproduce", "--filter=work", "--output", here)
    done = abreast(*words, cwd=folder, env=SECRET)
    assert (done.returncode, "its script works" in done.stdout) == (0, True), done.said
    [issue] = here.glob("*/issue.md")
    said = issue.read_text()
    assert all(each in said for each in ("since lib 1.2", "× slower", "work (lib.py:")), said
    assert len(re.findall(r"(?m)^(baseline|target): [\d.e-]+ s$", said)) == 10
    assert "lib==1.3" in (issue.parent / "target/pip.txt").read_text()
    text = "".join(file.read_text() for file in here.rglob("*") if file.is_file())
    private = (str(folder), "/a/comment", "unrelated", "abreast", *SECRET.values())
    assert [each for each in private if each in text.lower()] == []
    again = abreast(*words, cwd=folder)
    assert (again.returncode, "is there already" in again.stderr) == (2, True)


def test_sinh_is_traced_to_libm_and_its_script_holds_only_that_case(here):
    words = ("--suite=operators", "--device=cpu", r"--filter=^sinh\[", "--why")
    done = abreast("run", *words, cwd=here)
    assert done.returncode == 0, done.said
    assert re.search(
        r"\n +operator +aten::sinh .*\n +native +\w+ \(libm[.-].*Sleef", done.stdout
    ), done.said
    assert "native" in {row["kind"] for row in rows(here / "results/latest", "profile")}
    stacks = rows(here / "results/latest", "stacks")
    assert any(re.search(r"aten::sinh\n(.*\n)*.*libm", row["stack"]) for row in stacks)
    done = abreast("reproduce", "--output=out", cwd=here)
    assert (done.returncode, "its script works" in done.stdout) == (0, True), done.said
    assert "cosh" not in "".join(file.read_text() for file in here.glob("out/*/*.py"))
