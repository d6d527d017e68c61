"""Shards, a branch that keeps runs, and times that are taken from it."""

import base64
import json
import os
import shutil
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from abreast.store.run import Run
from abreast.system.formatting import durations
from abreast.tables.stored import stored_times
from direct import abreast
from helpers import (
    BIN,
    WORK_SUITE,
    commit,
    edit_kept,
    git,
    rows,
    serving,
    verdicts,
    write,
    write_config,
)

pytestmark = pytest.mark.slow
RUN = ("run", "--configfile", "config.yaml")
SUITE = WORK_SUITE + "bench = bench_work\n"
SUITE += "".join(f"def bench_{name}():\n    return bench()\n" for name in ("second", "third"))
TABLES = ("samples", "summary", "comparison")


@pytest.fixture(scope="module")
def measured(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for number in (1, 2):
        write_config(folder / str(number), python, SUITE, machine=f"runner {number}")
        words = (*RUN, "--shard", f"{number}/2", "--run", f"shard{number}")
        done = abreast(*words, cwd=folder / str(number))
        assert done.returncode == 0, done.said
    return folder


@pytest.fixture
def shards(measured, tmp_path, monkeypatch):
    """Two finished shards, as two machines left them, below an own working directory."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.copytree(measured, tmp_path / "artifacts", symlinks=True)
    git(tmp_path, "init", "--bare", "remote.git")
    return sorted(tmp_path.glob("artifacts/*/results/????-??-??/*"))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def test_two_shards_merged_pushed_and_fetched_lose_no_row(shards, tmp_path):
    write(shards[0] / "logs/windows.log", "").write_bytes(b"a\r\nb\n")
    write(tmp_path / "gitconfig", "[core]\nautocrlf = true\n")
    env, remote = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}, ("--remote", "remote.git")
    words = ("--merge-reports", "artifacts", "--push-result", *remote, "--fail-on", "slower")
    author = ("--push-username", "A Bot", "--push-useremail", "bot@example.invalid")
    done = abreast(*words, *author, cwd=tmp_path, env=env)
    assert done.returncode == 1, done.said
    assert "3 slower" in done.stdout
    log = git(tmp_path / "remote.git", "log", "--format=%an %ae", "abreast-results")
    assert log == "A Bot bot@example.invalid"

    done = abreast("fetch", *remote, "--results", "elsewhere", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.said
    fetched = (tmp_path / "elsewhere/latest").resolve()
    assert contents(fetched) == contents(tmp_path / "results/latest")
    name = json.loads((fetched / "run.json").read_text())["name"]
    for table in TABLES:
        assert rows(fetched, table) == [r | {"run": name} for s in shards for r in rows(s, table)]
    assert len(json.loads((fetched / "result-target.json").read_text())) == 3
    assert all(f"runner {n}" in (fetched / "report.html").read_text() for n in (1, 2))
    assert "Fetched 0 new" in abreast("fetch", *remote, cwd=tmp_path).stderr
    assert "Pushed 0 new" in abreast("push", "latest", *remote, cwd=tmp_path).stderr


@pytest.mark.parametrize("cause", ["is missing", "ended before it had results"])
def test_a_shard_without_results_shows_as_failed_cases(shards, tmp_path, cause):
    if cause == "is missing":
        shutil.rmtree(shards[1])
    else:
        edit(shards[1] / "run.json", lambda plan: plan.update(finished_at=None))
        (shards[1] / "summary.parquet").unlink()
    done = abreast("merge", "artifacts", cwd=tmp_path)
    assert done.returncode == 3, done.said
    run = tmp_path / "results/latest"
    assert verdicts(run) == {"work": "slower", "second": "failed", "third": "slower"}
    for said in (done.stdout, (run / "report.md").read_text(), (run / "report.html").read_text()):
        assert f"shard 2/2 {cause}" in said


@pytest.mark.parametrize("difference", ["lock", "code", "threshold", "twice", "damage"])
def test_shards_that_do_not_belong_together_are_refused(shards, tmp_path, difference):
    if difference == "lock":
        edit(shards[1] / "locks/new.json", lambda lock: lock["packages"][0].update(version="9"))
        said = "its set new has python"
    elif difference == "code":
        edit_kept(shards[1], "mine.py", "# other")
        said = "differs in its suites' code"
    elif difference == "threshold":
        edit(shards[1] / "run.json", lambda plan: plan["config"].update(threshold=0.5))
        said = "differs in its threshold"
    elif difference == "twice":
        shards.append(shutil.copytree(shards[1], tmp_path / "copy"))
        said = "is shard 2/2 too"
    else:
        write(shards[1] / "samples.parquet", "cut short")
        said = "samples.parquet cannot be read"
    done = abreast("merge", *shards, cwd=tmp_path)
    assert done.returncode == 2
    assert said in done.stderr
    assert not list(tmp_path.glob("results/*/*"))


@pytest.mark.parametrize("news", ["interrupted", "another commit"])
def test_an_older_shard_does_not_stand_in_for_a_newer_one(shards, tmp_path, news):
    newer = shutil.copytree(shards[1], tmp_path / "artifacts/newer")
    edit(newer / "run.json", lambda plan: plan.update(started_at="2999-01-01T00:00:00+00:00"))
    if news == "interrupted":
        edit(newer / "run.json", lambda plan: plan.update(finished_at=None))
        (newer / "summary.parquet").unlink()
    else:
        edit(newer / "locks/new.json", lambda lock: lock["packages"][0].update(version="9"))
    write(tmp_path / "artifacts/damaged/run.json", "{")
    done = abreast("merge", "artifacts", cwd=tmp_path)
    assert done.returncode == 3, done.said
    assert ("shard 2/2 ended" if news == "interrupted" else "shard 1/2 is missing") in done.stdout


def test_pushes_at_once_all_arrive(shards, tmp_path):
    # Each push waits here until all have read the branch, so all but one must lose.
    hook = f"""\
    #!/bin/sh
    touch {tmp_path}/arrived.$$
    until [ "$(ls {tmp_path}/arrived.* | wc -l)" -ge 2 ]; do sleep 0.05; done
    """
    write(tmp_path / "remote.git/hooks/pre-receive", hook).chmod(0o755)
    pushes = [
        subprocess.Popen(
            [BIN / "abreast", "push", "--remote", tmp_path / "remote.git"],
            cwd=shard.parents[2],
            env=os.environ | {"XDG_CACHE_HOME": str(shard.parents[2] / "cache")},
        )
        for shard in shards
    ]
    assert [push.wait(120) for push in pushes] == [0, 0]
    assert len(list(tmp_path.glob("arrived.*"))) == 3
    assert abreast("fetch", "--remote", "remote.git", cwd=tmp_path).returncode == 0
    assert abreast("merge", cwd=tmp_path).returncode == 0
    assert len(verdicts(tmp_path / "results/latest")) == 3


def test_two_runs_of_one_name_both_stay_and_the_users_checkout_is_untouched(shards, tmp_path):
    folder = shards[0].parents[2]
    commit(folder, {".gitignore": "results"})
    git(folder, "remote", "add", "origin", "../../remote.git")
    before = contents(folder / ".git")
    assert abreast("push", cwd=folder).returncode == 0
    tip = git(tmp_path / "remote.git", "rev-parse", "abreast-results")
    edit(shards[0] / "run.json", lambda plan: plan.update(fingerprint="another"))
    for command in ("push", "fetch"):
        done = abreast(command, cwd=folder)
        assert done.returncode == 3
        assert "is one run here and another on abreast-results of origin" in done.stderr
    assert git(tmp_path / "remote.git", "rev-parse", "abreast-results") == tip
    assert "another" in (shards[0] / "run.json").read_text()
    assert contents(folder / ".git") == before


def git_server(root, login):
    """git's own HTTP server, behind a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers["Authorization"] != "Basic " + base64.b64encode(login).decode():
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "REMOTE_USER": "me"}
            request |= {"GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1"}
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=request)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    return serving(Handler)


def test_a_password_gets_in_by_flag_variable_or_git_and_is_kept_nowhere(shards, tmp_path):
    secret = "s3cret $(x)'"
    with git_server(tmp_path, f"me:{secret}".encode()) as address:
        remote = ("--remote", f"http://{address}/remote.git")
        push = ("push", shards[0], *remote, "--push-username", "me", "--push-password")
        refused = abreast(*push, "wrong s3cret", cwd=tmp_path)
        pushed = abreast(*push, secret, cwd=tmp_path)
        env = {"ABREAST_GIT_USERNAME": "me", "ABREAST_GIT_PASSWORD": secret}
        fetched = abreast("fetch", *remote, cwd=tmp_path, env=env)
        # As GitHub's checkout leaves it.
        git(tmp_path, "init", "clone")
        header = "Authorization: Basic " + base64.b64encode(f"me:{secret}".encode()).decode()
        git(tmp_path / "clone", "config", f"http.http://{address}/.extraheader", header)
        git(tmp_path / "clone", "remote", "add", "origin", remote[1])
        cloned = abreast("fetch", cwd=tmp_path / "clone")
    calls = (refused, pushed, fetched, cloned)
    assert [done.returncode for done in calls] == [3, 0, 0, 0], [done.said for done in calls]
    assert "ABREAST_GIT_PASSWORD is safer" in pushed.stderr
    assert all("Fetched 1 new run" in done.stderr for done in (fetched, cloned))
    assert not any("s3cret" in done.said for done in calls)
    assert not any(b"s3cret" in content for content in contents(tmp_path).values())


def test_a_password_does_not_follow_a_redirect(shards, tmp_path):
    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(
                f"HTTP/1.0 302 Go\r\nLocation: http://{other}{self.path}\r\n\r\n".encode()
            )

    env = {"ABREAST_GIT_USERNAME": "me", "ABREAST_GIT_PASSWORD": "s3cret"}
    with git_server(tmp_path, b"me:s3cret") as other, serving(Redirect) as first:
        done = abreast(
            "push", shards[0], "--remote", f"http://{first}/remote.git", cwd=tmp_path, env=env
        )
    assert done.returncode == 3
    assert "could not read Username" in done.stderr


def test_a_fetched_baseline_is_shown_and_the_gate_is_still_decided_in_pairs(python, tmp_path):
    env, remote = {"XDG_CACHE_HOME": str(tmp_path)}, ("--remote", tmp_path / "remote.git")
    git(tmp_path, "init", "--bare", "remote.git")
    write_config(tmp_path / "main", python, works=[1])
    done = abreast(*RUN, "--push-result", *remote, cwd=tmp_path / "main", env=env)
    assert done.returncode == 0, done.said
    stored = (tmp_path / "main/results/latest").resolve()

    write_config(tmp_path / "branch", python, works=[1, 2])
    words = (*RUN, "--fetch-result", *remote, "--fail-on", "slower")
    done = abreast(*words, cwd=tmp_path / "branch", env=env)
    assert done.returncode == 1, done.said
    [found] = rows(tmp_path / "branch/results/latest", "comparison")
    assert (found["verdict"], found["paired"]) == ("slower", True)
    took = durations(rows(stored, "summary")[0]["median"])
    assert f"the baseline took {took} in run {stored.parent.name}/{stored.name}" in done.stdout


@pytest.mark.parametrize(
    "other", [None, "lock", "variables", "shell", "machine", "code", "editable"]
)
def test_a_baselines_earlier_time_is_shown_only_if_all_of_it_matches(shards, tmp_path, other):
    stored, new = shards[0], shards[0].with_name("new")
    shutil.copytree(stored, new)
    edit(new / "run.json", lambda plan: plan.update(finished_at=None))
    if other == "lock":
        edit(new / "locks/old.json", lambda lock: lock["packages"][0].update(sha256="0"))
    elif other == "variables":
        edit(new / "run.json", lambda plan: plan["config"]["sets"][0]["variables"].update(A="1"))
    elif other == "code":
        edit_kept(new, "mine.py", SUITE + "# changed")
    elif other == "editable":
        for run in (stored, new):
            edit(run / "locks/old.json", lambda lock: lock["packages"][0].update(build="editable"))
    elif other == "machine":
        edit(new / "run.json", lambda plan: plan["timed_on"][0].update(name="runner 2"))
    elif other == "shell":
        for run in (stored, new):
            edit(run / "run.json", lambda plan: plan["config"]["sets"][0].update(passed=["A"]))
            edit(run / "run.json", lambda plan: plan.update(shell={"old": "another value's"}))
    found = stored_times(Run.open(new))
    assert {key.case for key in found} == (set() if other else {"work", "third"})
