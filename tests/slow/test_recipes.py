"""The recipes of docs/pull-requests.md, each taken from that page and run on a slowdown."""

import os
import re
import sys
import venv

import pytest
import yaml

from abreast.environments.projects.for_tests import TOX
from helpers import BIN, ROOT, call, commit, git, verdicts, write

pytestmark = pytest.mark.slow
LIBRARY = "def work():\n    return sum(range({})) > 0\n"
BENCHMARK = "import lib\ndef bench_work():\n    return lib.work\n"


def recipe(heading):
    page = (ROOT / "docs/pull-requests.md").read_text()
    return re.search(rf"(?s)## {heading}\n.*?```\w+\n(.*?)```", page)[1]


@pytest.fixture
def variables(own_cache):
    return own_cache | {"PATH": f"{BIN}:{os.environ['PATH']}"}


@pytest.fixture
def clone(here):
    """A clone of a project, on a branch whose one commit is five times slower."""
    files = {"lib.py": LIBRARY.format(20_000), "benchmarks/bench_lib.py": BENCHMARK}
    commit(here / "origin", files | {".gitignore": "results\n.venv\n"})
    git(here, "clone", "origin", "clone")
    git(here / "clone", "switch", "--create", "topic")
    commit(here / "clone", {"lib.py": LIBRARY.format(100_000)})
    venv.create(here / "clone/.venv", symlinks=True)
    return here / "clone"


@pytest.mark.lengthy
def test_the_gitlab_job_fails_and_keeps_the_cause(clone, variables):
    """A merge request's pipeline has a detached head, and no branch of its target."""
    job = yaml.safe_load(recipe("GitLab CI"))["abreast"]
    git(clone, "switch", "--detach")
    git(clone, "branch", "--delete", "main")
    git(clone, "update-ref", "-d", "refs/remotes/origin/main")
    variables |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    done = call("sh", "-ec", "\n".join(job["script"]), cwd=clone, env=variables)
    assert (done.returncode, "work (lib.py:" in done.stdout) == (1, True), done.said
    [artifact] = job["artifacts"]["paths"]
    assert (clone / artifact / "latest/report.html").exists()


def test_the_hook_stops_the_push_of_a_slowdown_and_lets_no_change_through(clone, variables):
    write(clone / ".git/hooks/pre-push", recipe("A git hook")).chmod(0o755)
    done = call("git", "push", "origin", "topic", cwd=clone, env=variables)
    assert verdicts(clone / "results/latest") == {"work": "slower"}, done.said
    git(clone, "switch", "main")
    assert call("git", "push", "origin", "main:same", cwd=clone, env=variables).returncode == 0
    assert git(clone.parent / "origin", "branch").split() == ["*", "main", "same"]


@pytest.mark.lengthy
def test_tox_gates_with_the_packages_of_its_environment(clone, variables):
    write(clone / "tox.ini", f"[testenv]\nskip_install = true\ndeps = six\n{recipe('tox')}")
    write(clone / "benchmarks/bench_lib.py", f"import six\n{BENCHMARK}")
    tox = (BIN / "uvx", "--python", sys.executable, *TOX)
    done = call(*tox, "-e", "speed", cwd=clone, env=variables)
    assert (done.returncode, ".tox/speed" in done.stdout) == (1, True), done.said
    assert verdicts(clone / "results/latest") == {"work": "slower"}
