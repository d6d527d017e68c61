"""Sets of every form, built for real by mamba, pip and git."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import helpers
from direct import abreast
from helpers import (
    BIN,
    call,
    commit,
    git,
    library,
    rows,
    snapshot,
    verdicts,
    wait_for,
    wheel,
    write,
)

pytestmark = pytest.mark.slow
PYTHON = "python@3.13"
SUITE = "import lib\ndef bench_work():\n    return lib.work\n"
OFFLINE = ("unshare", "--net", "--map-root-user")


def pins(run, name):
    lock = json.loads(next(run.glob(f"locks/{name}*.json")).read_text())
    return {pin["name"]: pin for pin in lock["packages"]}


def test_a_branch_that_does_more_work_is_slower_until_a_new_commit_mends_it(tmp_path, own_cache):
    repository = tmp_path / "my lib"
    main = commit(repository, library(1))
    git(repository, "switch", "--create", "feature")
    slow = commit(repository, library(3))
    write(repository / "lib.py", "raise SystemExit('uncommitted')")
    write(tmp_path / "mine.py", SUITE)
    # None of these may be imported in place of what was asked for.
    for place in (".", "path", "user/lib/python3.13/site-packages"):
        write(tmp_path / place / "lib.py", "raise SystemExit('an intruder')")
    env = own_cache | {
        "PYTHONPATH": str(tmp_path / "path"),
        "PYTHONUSERBASE": str(tmp_path / "user"),
    }
    words = ("--pr", "--suite", "mine.py", "--fail-on", "slower")
    words += ("--baseline", f"{PYTHON},./my lib#main", "--target", f"{PYTHON},./my lib#feature")
    run, before = tmp_path / "results/latest", snapshot(repository)

    done = helpers.abreast(*words, cwd=tmp_path, env=env)
    assert done.returncode == 1, done.said
    assert verdicts(run) == {"work": "slower"}
    assert snapshot(repository) == before
    assert "uncommitted" not in done.said  # the branch was named
    old, new = pins(run, "baseline"), pins(run, "target")
    assert [(p["version"], p["commit"]) for p in (old.pop("lib"), new.pop("lib"))] == [
        ("1.0", main),
        ("1.0", slow),
    ]
    assert old == new
    assert f"1.0 git {slow[:10]}" in (run / "report.md").read_text()

    mended = commit(repository, library(1))
    done = abreast(*words, "--threshold", "20%", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.said
    assert (pins(run, "target")["lib"]["commit"], verdicts(run)) == (mended, {"work": "same"})


def test_a_pinned_run_needs_no_network_and_equal_locks_share_an_environment(tmp_path, own_cache):
    first = commit(tmp_path / "lib", library(1, ["six"]))
    git(tmp_path / "lib", "tag", "v1.0")
    write(tmp_path / "mine.py", SUITE)
    url = (tmp_path / "lib").as_uri()
    sets = ("--deps-list", f"{PYTHON},{url}@1.0;{PYTHON},{url}#{first}")
    done = abreast("--cache-setup", *sets, cwd=tmp_path, env=own_cache)
    assert done.returncode == 0, done.said
    assert len({line.rpartition(": ")[2] for line in done.stdout.splitlines()}) == 1

    (tmp_path / "lib").rename(tmp_path / "gone")
    words = ("run", *sets, "--suite", "mine.py", "--threshold", "20%")
    done = call(*OFFLINE, BIN / "abreast", *words, cwd=tmp_path, env=own_cache)
    assert done.returncode == 0, done.said
    run = tmp_path / "results/latest"
    for said in (done.stdout, (run / "report.md").read_text(), (run / "report.html").read_text()):
        assert "are the same: they hold the same builds" in said
    assert len(pins(run, "python")["six"]["sha256"]) == 64


def test_an_unsolvable_set_leaves_the_other_two_reported(tmp_path, own_cache):
    write(tmp_path / "mine.py", "import six\ndef bench_a():\n    return lambda: six.b('x' * 999)")
    sets = [f"{PYTHON},pip:six@1.16", f"{PYTHON},six@99", f"{PYTHON},pip:six==1.17.0"]
    words = ("--cli", "--deps-list", ";".join(sets), "--suite", "mine.py", "--threshold", "30%")
    done = abreast(*words, cwd=tmp_path, env=own_cache)
    assert done.returncode == 3, done.said
    run = tmp_path / "results/latest"
    failed, compared = rows(run, "comparison")
    assert (failed["verdict"], compared["verdict"], compared["paired"]) == ("failed", "same", True)
    assert "six =99" in failed["note"]
    results = [json.loads((run / f"result-{n}.json").read_text())[0] for n in (1, 2, 3)]
    assert [(r["set"], r["status"]) for r in results] == list(
        zip(sets, ("ok", "failed", "ok"), strict=True)
    )


def set_up(folder, env, *flags, **sets):
    """For each set, its interpreter, or why it failed."""
    entries = [{"name": name, **entry} for name, entry in sets.items()]
    write(folder / "c.yaml", yaml.safe_dump({"sets": entries, "packages": [PYTHON]}))
    done = abreast("setup", "--configfile", "c.yaml", *flags, cwd=folder, env=env)
    assert done.returncode in (0, 3), done.said
    said, found = "\n" + done.stdout, {}
    for name in reversed(sets):
        said, _, found[name] = said.rpartition(f"\n{name}: ")
    return {name: text.strip() for name, text in found.items()}


def version(python, module):
    done = call(python, "-I", "-c", f"import {module} as m; print(m.__version__)", cwd="/")
    return done.stdout.strip() or done.said


def test_a_set_takes_its_pip_packages_from_its_index_alone_and_sees_a_new_one(tmp_path, own_cache):
    wheel(tmp_path / "nightly", "six", "0.1.dev1", "idna")
    nightly = {"packages": ["pip:six"], "pip_index": "nightly"}
    found = set_up(
        tmp_path, own_cache, nightly=nightly, absent=nightly | {"packages": ["pip:idna"]}
    )
    assert version(found["nightly"], "six") == "indexed 0.1.dev1"
    assert version(found["nightly"], "idna")[0].isdigit()
    assert "No matching distribution found for idna" in found["absent"]

    wheel(tmp_path / "nightly", "six", "0.1.dev2")
    found = set_up(tmp_path, own_cache, "--locks", "locks", nightly=nightly)
    assert version(found["nightly"], "six") == "indexed 0.1.dev2"
    assert str(tmp_path) not in (tmp_path / "locks/nightly.json").read_text()


def test_a_pip_dependency_never_silently_replaces_a_conda_package(tmp_path, own_cache):
    commit(tmp_path / "needy", library(1, ["six==1.16.0"]))
    commit(tmp_path / "content", library(1, ["six"]))
    wheel(tmp_path / "index", "six", "1.17.0")
    fork = library(1)["pyproject.toml"] + '[tool.flit.module]\n    name = "six"'
    commit(tmp_path / "fork", {"pyproject.toml": fork, "six.py": ""})
    found = set_up(
        tmp_path,
        own_cache,
        *("--locks", "locks"),
        refused={"packages": ["six@1.17", "./needy"]},
        content={"packages": ["six@1.17", "./content"]},
        twice={"packages": ["six@1.17", "pip:six"]},
        unasked={"packages": ["python-dateutil", "./needy"]},
        hidden={"packages": ["six@1.17", "./fork"]},
        forced={"packages": ["python-dateutil", "pip:six"], "pip_index": "index"},
    )
    assert "six==1.16.0" in found["refused"]
    assert "(constraint) six==1.17.0" in found["refused"]
    assert "a pip package brings six.py" in found["hidden"]
    assert "pip would replace six" in found["twice"]
    assert version(found["content"], "six") == "1.17.0"
    assert version(found["forced"], "six") == "indexed 1.17.0"
    assert version(found["unasked"], "six") == "1.16.0"
    [remark] = json.loads((tmp_path / "locks/unasked.json").read_text())["remarks"]
    assert remark == "a pip dependency needs six 1.16.0, in place of conda's 1.17.0"


def test_a_build_sees_the_sets_packages_and_none_of_the_shells_secrets(tmp_path, own_cache):
    script = """
    import os, setuptools, six
    assert "TOKEN" not in os.environ
    open("built.py", "w").write(f"__version__ = {six.__version__!r}")
    setuptools.setup(name="built", version="1", py_modules=["built"])
    """
    commit(tmp_path / "extension", {"setup.py": script})
    commit(tmp_path / "broken", {"setup.py": "raise SystemExit('no compiler')"})
    env = own_cache | {"TOKEN": "s3cret", "PIP_FIND_LINKS": str(tmp_path / "links/six")}
    for release in ("98", "99"):
        wheel(tmp_path / "links", "six", release)
        found = set_up(tmp_path, env, built={"packages": ["pip:six", "./extension"]})
        assert version(found["built"], "built") == f"indexed {release}"
    found = set_up(tmp_path, env, broken={"packages": ["./broken"]})
    assert "does not build" in found["broken"]
    assert "no compiler" in found["broken"]


def test_a_killed_build_is_not_used_and_a_pruned_one_is_rebuilt_from_its_lock(tmp_path):
    env, cache = {"XDG_CACHE_HOME": str(tmp_path)}, tmp_path / "abreast"
    words = ("setup", "--deps-list", f"{PYTHON},pip:six@1.16")
    started = subprocess.Popen([BIN / "abreast", *words], env=os.environ | env, process_group=0)
    wait_for(lambda: list(cache.glob("environments/*/conda-meta/*.json")), 300)
    os.killpg(started.pid, signal.SIGKILL)
    started.wait()
    assert "unfinished" in abreast("cache", cwd=tmp_path, env=env).stdout

    python = Path(abreast(*words, cwd=tmp_path, env=env).stdout.partition(": ")[2].strip())
    assert version(python, "six") == "1.16.0"
    assert "six 1.16.0" in abreast("cache", cwd=tmp_path, env=env).stdout

    # In place, so that mamba's unpacked package, which it is a hard link to, is damaged too.
    [cut] = cache.glob("environments/*/lib/python3.13/encodings/aliases.py")
    os.truncate(cut, 100)
    done = abreast(*words, cwd=tmp_path, env=env)
    assert (done.returncode, f"is built anew: {cut} has 100 bytes" in done.stderr) == (0, True)
    assert version(python, "six") == "1.16.0"
    assert "takes 0.0 GB" in abreast("cache", "--prune", "0", cwd=tmp_path, env=env).stdout
    assert not python.exists()
    assert abreast(*words, cwd=tmp_path, env=env).returncode == 0
    assert version(python, "six") == "1.16.0"


def test_resuming_solves_the_set_that_failed_and_keeps_the_others_lock(tmp_path, own_cache):
    first = commit(tmp_path / "lib", library(1))
    killer = "import os\nif os.path.exists('armed'):\n    os.kill(os.getppid(), 9)\n"
    write(tmp_path / "mine.py", SUITE + killer)
    armed = write(tmp_path / "armed", "")
    sets = ("--baseline", f"{PYTHON},./lib#main", "--target", f"{PYTHON},./lib#late")
    done = abreast("run", *sets, "--suite", "mine.py", "--run", "x", cwd=tmp_path, env=own_cache)
    assert done.returncode == 3, done.said
    assert 'no branch, tag or commit "late"' in done.stdout

    armed.unlink()
    commit(tmp_path / "lib", library(3))
    git(tmp_path / "lib", "branch", "late")
    done = abreast("run", "--run", "x", cwd=tmp_path, env=own_cache)
    assert done.returncode == 0, done.said
    run = tmp_path / "results/latest"
    assert (pins(run, "baseline")["lib"]["commit"], verdicts(run)) == (first, {"work": "slower"})


@pytest.mark.lengthy
def test_resuming_mends_a_damaged_environment_and_repeats_no_job(tmp_path, own_cache):
    write(tmp_path / "mine.py", "import six\ndef bench_a():\n    return int")
    words = ("run", "--run", "r", "--suite", "mine.py", "--deps-list", f"{PYTHON},pip:six@1.15")
    assert abreast(*words, "--until", "measure", cwd=tmp_path, env=own_cache).returncode == 0
    [six] = Path(own_cache["XDG_CACHE_HOME"]).glob("*/environments/*/lib/*/*/six-1.15.0.dist-info")
    six.with_name("six.py").unlink()
    [events] = tmp_path.glob("results/2*/r/logs/events.jsonl")
    tried = events.read_text().count("trying mine")
    done = abreast(*words, cwd=tmp_path, env=own_cache)
    assert (done.returncode, "six.py is gone" in done.stderr) == (0, True), done.said
    assert six.with_name("six.py").exists()
    assert events.read_text().count("trying mine") == tried > 0


def test_packages_of_a_nightly_index_are_the_newest_that_fit_together(tmp_path, own_cache):
    for day in (1, 2, 3):
        wheel(tmp_path / "nightly", "abreastcore", f"2.dev{day}")
        wheel(
            tmp_path / "nightly",
            "abreastvision",
            f"1.dev{day}",
            f"abreastcore==2.dev{max(1, day - 1)}",
        )
    found = set_up(
        tmp_path,
        own_cache,
        nightly={"packages": ["pip:abreastcore", "pip:abreastvision"], "pip_index": "nightly"},
    )
    assert [version(found["nightly"], name) for name in ("abreastcore", "abreastvision")] == [
        "indexed 2.dev2",
        "indexed 1.dev3",
    ]
