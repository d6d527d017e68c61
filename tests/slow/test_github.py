"""The GitHub workflows: linted, and with their scripts run as a runner would run them."""

import json
import os
import shutil
from http.server import BaseHTTPRequestHandler

import pytest
import yaml

from abreast.config.settings import make_config
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from direct import abreast
from helpers import BIN, ROOT, call, commit, git, library, serving, verdicts, write

pytestmark = pytest.mark.slow
TOOLS = ("actionlint==1.7.12", "shellcheck==0.11.0", "gh==2.102.0")
MEASURING, COMMENTING = (ROOT / "docs/github" / n for n in ("abreast.yml", "abreast-comment.yml"))


@pytest.fixture(scope="module")
def path():
    mamba = Mamba(Cache(make_config([]).cache))
    tools = mamba.cache.once(
        "environments/github-tools", ", ".join(TOOLS), lambda p: mamba.create(p, mamba.solve(TOOLS))
    )
    return {"PATH": os.pathsep.join([str(BIN), str(tools / "bin"), os.environ["PATH"]])}


def run_step(file, name, cwd, env):
    workflow = yaml.safe_load(file.read_text())
    steps = (step for job in workflow["jobs"].values() for step in job["steps"])
    script = next(step["run"] for step in steps if step.get("name") == name)
    return call("bash", "-eo", "pipefail", "-c", script, cwd=cwd, env=workflow.get("env", {}) | env)


def test_actionlint_accepts_every_workflow_and_the_action(path, tmp_path):
    files = [*MEASURING.parent.iterdir(), *ROOT.glob(".github/workflows/*.yml")]
    done = call("actionlint", *files, cwd=ROOT, env=path)
    assert (done.returncode, done.said, len(files)) == (0, "", 3)
    # It reads no action's steps, so they are given to it as a workflow's.
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}
    done = call("actionlint", write(tmp_path / "a.yml", yaml.dump(workflow)), cwd=ROOT, env=path)
    assert (done.returncode, done.said) == (0, "")
    assert not [step for step in job["steps"] if "${{" in step.get("run", "")]


def test_a_forks_code_meets_no_secret_and_no_token_that_writes():
    measuring, commenting = MEASURING.read_text(), COMMENTING.read_text()
    assert yaml.safe_load(measuring)["permissions"] == {"contents": "read"}
    assert measuring.count("permissions:") == 1
    assert not [w for w in ("secrets.", "github.token", "pull_request_target") if w in measuring]
    assert "actions/checkout" not in commenting


@pytest.fixture
def pull_request(tmp_path):
    """A checkout as a runner has it: the pull request, merged into its base."""
    suite = "import lib\ndef bench_a():\n    return lib.work\ndef bench_b():\n    return lib.work\n"
    origin, checkout = tmp_path / "origin", tmp_path / "checkout"
    commit(origin, library(1) | {"bench.py": suite, ".python-version": "3.13"})
    git(origin, "switch", "--create", "pull")
    commit(origin, library(3))
    git(tmp_path, "clone", origin, checkout)
    git(checkout, "switch", "--detach", "origin/main")
    git(checkout, "merge", "--no-ff", "--message", "merge", "origin/pull")
    return checkout


def test_the_shards_of_a_pull_request_share_locks_and_end_in_one_report(
    pull_request, tmp_path, own_cache
):
    sets = ("--against", "main", "--locks", "locks")
    done = abreast("setup", *sets, cwd=pull_request, env=own_cache)
    assert done.returncode == 0, done.said
    # The second shard's machine has missed the cache.
    for number, cache in ((1, own_cache), (2, {"XDG_CACHE_HOME": str(tmp_path / "empty")})):
        checkout = shutil.copytree(pull_request, tmp_path / f"machine {number}")
        done = abreast("run", *sets, "--shard", f"{number}/2", cwd=checkout, env=cache)
        assert done.returncode == 0, done.said
        [day] = checkout.glob("results/????-??-??")
        assert not next(day.glob("*/logs/resolve.log")).read_text()
        shutil.copytree(day, tmp_path / f"merge/shards/{number}/{day.name}")
    done = abreast("merge", "shards", "--fail-on", "slower", cwd=tmp_path / "merge")
    assert done.returncode == 1, done.said
    assert verdicts(tmp_path / "merge/results/latest") == {"a": "slower", "b": "slower"}


def test_one_comment_is_made_and_then_updated_in_place(path, tmp_path):
    bot = {"login": "github-actions[bot]"}
    others = [
        {"id": 0, "user": {"login": "someone"}, "body": "<!-- abreast -->"},
        {"id": 1, "user": bot, "body": "Coverage rose."},
    ]
    comments = [dict(comment) for comment in others]
    pulls = [{"number": 6, "head": {"sha": "other"}}, {"number": 7, "head": {"sha": "abc"}}]

    class GitHub(BaseHTTPRequestHandler):
        def do_GET(self):
            pages = {"pulls": pulls, "issues/7/comments": comments}
            self.reply(pages[self.path.partition("/repos/o/r/")[2].partition("?")[0]])

        def do_POST(self):
            assert self.path.endswith("/repos/o/r/issues/7/comments")
            comments.append({"id": len(comments), "user": bot} | self.sent())
            self.reply({})

        def do_PATCH(self):
            comments[int(self.path.partition("/repos/o/r/issues/comments/")[2])] |= self.sent()
            self.reply({})

        def sent(self):
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def reply(self, document):
            head = "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"
            self.wfile.write((head + json.dumps(document)).encode())

    with serving(GitHub) as address:
        # gh speaks plain HTTP to this one name.
        env = path | {"GH_HOST": "github.localhost", "HTTP_PROXY": address, "GH_TOKEN": "none"}
        env |= {"HEAD_SHA": "abc", "RUN_URL": "url", "GITHUB_REPOSITORY": "o/r"}
        env |= {"RUNNER_TEMP": str(tmp_path), "HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
        for report in ("ended without a report", "1 slower $(touch gotcha)"):
            done = run_step(COMMENTING, "Comment", tmp_path, env)
            assert done.returncode == 0, done.said
            assert comments[:-1] == others
            assert report in comments[-1]["body"]
            write(tmp_path / "abreast-report/report.md", "1 slower $(touch gotcha)")
    assert not (tmp_path / "gotcha").exists()
