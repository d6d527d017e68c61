"""action.yml, with its steps run for real on a checkout like that of actions/checkout."""

import os
import re
import sys
import venv
from pathlib import Path

import pytest
from runner import run_action

from helpers import ROOT, commit, git, library, verdicts, wheel, write

pytestmark = pytest.mark.slow
SUITE = "import lib\ndef bench_a():\n    return lib.work\ndef bench_b():\n    return lib.work\n"
PULL = {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_BASE_REF": "main"}


def checked_out(origin, ref):
    """One commit of that ref, without its history or any branch."""
    (checkout := origin.with_name("checkout")).mkdir()
    git(checkout, "init")
    git(checkout, "remote", "add", "origin", origin.as_uri())
    git(checkout, "fetch", "--no-tags", "--depth=1", "origin", ref)
    git(checkout, "checkout", "--detach", "FETCH_HEAD")
    return checkout


def pull_request(origin, *changes):
    """Checks out a fork's commits, merged into a main that has moved on since."""
    git(origin, "switch", "--detach")
    for files in changes:
        commit(origin, files)
    head = git(origin, "rev-parse", "HEAD")
    git(origin, "switch", "--detach", "main")
    git(origin, "merge", "--no-ff", "--message", "Merge\n\nAbreast-Accept: ^b$", head)
    git(origin, "update-ref", "refs/pull/1/merge", "HEAD")
    git(origin, "switch", "main")
    commit(origin, {"later.txt": ""})
    return checked_out(origin, "refs/pull/1/merge")


@pytest.fixture
def act(tmp_path, own_cache):
    """Runs the Action, with this environment in the place of the one that it would install."""
    (temp := tmp_path / "temp").mkdir()
    (temp / "abreast").symlink_to(sys.prefix)
    return lambda checkout, variables, **more: run_action(
        ROOT, checkout, temp, own_cache | variables, **more
    )


def test_one_line_installs_gates_and_annotates_the_guilty_line(tmp_path, own_cache):
    origin, temp = tmp_path / "origin", tmp_path / "temp"
    commit(origin, library(1) | {"bench.py": SUITE, ".python-version": "3.13"})
    slower = library(1)["lib.py"].replace("return", "sum(range(40_000))\n    return")
    checkout = pull_request(origin, {"lib.py": slower}, {"notes.txt": ""})
    temp.mkdir()
    done = run_action(ROOT, checkout, temp, own_cache | PULL)
    assert (done.status, done.outputs["status"]) == (1, "1"), done.log
    report = Path(done.given["actions/upload-artifact"]["path"])
    assert verdicts(report) == {"a": "slower", "b": "slower"}
    assert ((report / "report.html").exists(), any(report.glob("suites*"))) == (True, False)
    assert "1 case is slower, besides 1 accepted" in done.summary
    assert "Your working tree against origin/main" in done.summary
    assert re.search("(?s)- commit: .*- function: `work", done.summary), done.summary
    [annotation] = re.findall("(?m)^::(?:error|warning).*", done.log)
    assert annotation.startswith("::error file=lib.py,line=3,title=Abreast::a is slower: ")
    assert ("%0Afunction: work" in annotation, "%25 of" in annotation) == (True, True)
    assert done.given["actions/cache/save"]["path"] == done.given["actions/cache/restore"]["path"]
    assert git(checkout, "status", "--short") == ""


@pytest.mark.lengthy
def test_a_bump_in_a_folder_of_the_repository_is_annotated_in_its_file(tmp_path, act):
    origin, index = tmp_path / "origin", tmp_path / "index"
    for version in (1, 4):
        wheel(index, "lib", version, code=library(version)["lib.py"])
    lines = f"--extra-index-url {index.as_uri()}\nlib==%s\n"
    commit(origin, {"a,b/requirements.txt": lines % 1, "a,b/bench.py": SUITE})
    checkout = pull_request(origin, {"a,b/requirements.txt": lines % 4})
    done = act(checkout, PULL, working_directory="a,b", args="--with python@3.13 --filter '^a$'")
    assert done.status == 1, done.log
    assert "\n::error file=a%2Cb/requirements.txt,line=2,title=Abreast::a is slower" in done.log


def test_a_push_is_judged_against_what_it_replaced_and_inputs_stay_text(tmp_path, act):
    origin = tmp_path / "origin"
    before = commit(origin, library(3) | {"bench.py": SUITE, ".python-version": "3.13"})
    commit(origin, library(1))
    commit(origin, {"notes.txt": ""})
    checkout, push = checked_out(origin, "main"), {"GITHUB_EVENT_NAME": "push"}
    sly = "--accept '$(touch x)' --accept `touch${IFS}x`"
    done = act(checkout, push, event={"before": before}, args=sly)
    assert done.status == 0, done.log
    assert verdicts(Path(done.outputs["report"])) == {"a": "faster", "b": "faster"}
    assert "::error" not in done.log

    for inputs, said in (
        ({"against": "$(touch${IFS}x)"}, "there is no branch, tag or commit"),
        ({"args": "--filter '"}, "args: they cannot be split"),
        ({"args": "--results x"}, "the Action chooses --results"),
        ({"cause_budget": "soon"}, "cause-budget"),
        ({"fail_on": "; touch x"}, "--fail-on"),
    ):
        done = act(checkout, push, **inputs)
        assert (done.status, said in done.log) == (2, True), done.log
        assert done.summary.startswith("**Not tested")
        assert Path(done.outputs["report"], "report.md").read_text() == done.summary
    assert git(checkout, "status", "--short") == ""


def test_the_environment_of_earlier_steps_or_of_the_input_gives_the_packages(tmp_path, act):
    origin, suite = tmp_path / "origin", f"import only_there\n{SUITE}"
    commit(origin, library(1) | {"bench.py": suite})
    checkout = pull_request(origin, library(3))
    venv.create(prefix := tmp_path / "made", symlinks=True)
    write(next(prefix.glob("lib/*/site-packages")) / "only_there.py", "")
    on_path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    for variables, inputs in ((on_path, {}), ({}, {"python": str(prefix)})):
        done = act(checkout, PULL | variables, cause_budget="0", **inputs)
        assert (done.status, "come from the environment" in done.summary) == (1, True), done.log


def test_it_refuses_an_event_that_has_secrets_and_a_folder_without_a_checkout(tmp_path, act):
    folder = write(tmp_path / "empty/file", "").parent
    for event, said in (("pull_request_target", "secrets"), ("push", "actions/checkout")):
        done = act(folder, {"GITHUB_EVENT_NAME": event})
        assert (done.status, said in done.log, done.given) == (2, True, {})
