"""`abreast bisect` with real git, pip and mamba."""

import re
import signal
import sys
import venv

import pytest
import yaml

from direct import abreast
from helpers import (
    call,
    commit,
    git,
    interruptible,
    library,
    rows,
    snapshot,
    wheel,
    write,
)

pytestmark = pytest.mark.slow
PYTHON = "python@3.13"
SUITE = "import lib\ndef bench_work():\n    return lib.work\n"


def compare(folder, old, new, suite=SUITE, **settings):
    """Run two sets, each a list of packages or a whole entry."""
    entries = (
        {"packages": [PYTHON, *each]} if isinstance(each, list) else each for each in (old, new)
    )
    index = {"pip_index": str(folder / "index")} if (folder / "index").exists() else {}
    sets = [{"name": n, **index, **e} for n, e in zip(("old", "new"), entries, strict=True)]
    config = {"sets": sets, "suites": ["mine.py"], "devices": ["cpu"], "threshold": "10%"}
    write(folder / "mine.py", suite)
    write(folder / "config/config.yaml", yaml.safe_dump(config | settings))
    done = abreast("run", "--fail-on", "slower", cwd=folder)
    assert done.returncode == 1, done.said


def bisect(folder, *words, **how):
    done = abreast("bisect", *words, cwd=folder, **how)
    assert done.returncode == 0, done.said
    columns = ("level", "package", "before", "after", "status")
    found = rows(folder / "results/latest", "causes")
    return [tuple(row[name] for name in columns) for row in found], done


def test_two_steps_are_found_past_broken_commits_and_inside_a_merge_and_it_resumes(here):
    project = here / "project"

    def add(work, **files):
        return commit(project, library(work) | {"n": str(len(made))} | files)

    made = []
    for work in (1, 1, 1, 2, 2):
        made.append(add(work))
    made.append(add(2, **{"pyproject.toml": "["}))
    made.append(add(2, **{"lib.py": "1 / 0"}))
    made.append(add(2))
    git(project, "switch", "--create", "feature")
    branch = [commit(project, library(work) | {"m": str(n)}) for n, work in enumerate((2, 4, 4))]
    git(project, "switch", "main")
    made.append(add(2))
    git(project, "merge", "--no-ff", "--message=merge", "feature")
    made.append(add(4))
    write(project / "edited", "")
    compare(here, [f"project#{made[0]}"], ["worktree:project"])
    assert (
        ": change` | `" in (here / "results/latest/report.md").read_text()
    )  # the commit's subject
    before = snapshot(project), snapshot(here / "results/latest/")

    with interruptible("bisect") as first:
        assert any("steps left" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert first.wait() == 130
    found, done = bisect(here)
    assert "Going on from" in done.stderr
    assert "old → new" not in done.stderr
    assert [each for each in found if each[0] == "commit"] == [
        ("commit", "lib", made[2], made[3], "found"),
        ("commit", "lib", branch[0], branch[1], "found"),
    ]
    assert re.search(rf"commit +lib {made[3][:10]} .*\]  change", done.stdout)
    for row in rows(here / "results/latest", "causes")[1:]:
        assert row["low"] < row["ratio"] == pytest.approx(2, rel=0.15)
    assert snapshot(project) == before[0]
    measured = [file for file in before[1] if file.suffix == ".parquet" or file.name == "run.json"]
    assert all(snapshot(here / "results/latest/")[file] == before[1][file] for file in measured)


def test_each_commit_of_an_application_runs_its_own_script_from_inside_the_checkout(here):
    suite = """
    import runpy
    def bench_script():
        return lambda: runpy.run_path("tools/job.py") and None
    """
    made = [
        commit(here, {"tools/job.py": f"sum(range({work} * 100_000))  # {number}"})
        for number, work in enumerate((1, 1, 4, 4))
    ]
    compare(here, [f".#{made[0]}"], [".#HEAD"], suite)
    [(_, _, *rest)] = [each for each in bisect(here)[0] if each[0] == "commit"]
    assert rest == [made[1], made[2], "found"]


def test_commits_that_cannot_be_run_leave_a_range_and_a_spent_budget_says_so(here):
    files = (
        library(1),
        library(1) | {"lib.py": "1 / 0"},
        library(3) | {"pyproject.toml": "["},
        library(3),
    )
    made = [commit(here / "project", each) for each in files]
    compare(here, [f"project#{made[0]}"], [f"project#{made[-1]}"])
    found, done = bisect(here, "--budget=1s")
    assert "the budget ran out" in done.stdout
    found, done = bisect(here)
    assert found[-1] == ("commit", "lib", made[0], made[3], "range")
    assert "2 commits between them could not be built and run" in done.stdout


def test_commits_that_todays_tools_cannot_build_get_those_of_their_day(here, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-11-01T12:00:00Z")
    setup = "import {}\nsetuptools.setup(name='lib', version='1', py_modules=['lib'])"
    new, old = "setuptools", "setuptools, pkg_resources"
    made = [
        commit(here / "project", {"lib.py": library(work)["lib.py"], "setup.py": setup.format(way)})
        for work, way in ((1, new), (1, old), (3, old), (3, new))
    ]
    compare(here, [f"project#{made[0]}"], [f"project#{made[-1]}"])
    assert bisect(here)[0][-1] == ("commit", "lib", made[1], made[2], "found")


@pytest.mark.lengthy
def test_among_thirty_packages_one_is_guilty_and_two_are_slow_only_together(here):
    names = [f"part{n:02}" for n in range(30)]
    for name in names:
        for version in (1, 2):
            # The guilty one cannot move without another.
            tied = [f"part03=={version}"] * (name == "part17")
            wheel(here / "index", name, version, *tied, code=f"NEW = {version == 2}")
    suite = """
    import part05, part17, part24

    def bench_one():
        return lambda: sum(range(20_000 * (1 + 2 * part17.NEW))) > 0

    def bench_two():
        return lambda: sum(range(20_000 * (1 + (part05.NEW and part24.NEW)))) > 0
    """
    for version in (1, 2):
        lines = [f"--find-links {here / 'index' / name}\n{name}=={version}" for name in names]
        write(here / f"requirements-{version}.txt", "\n".join(lines))
    compare(here, ["requirements-1.txt"], ["requirements-2.txt"], suite)
    _, done = bisect(here)
    found = [row for row in rows(here / "results/latest", "causes") if row["level"] == "package"]
    assert {(row["case"], row["package"], row["status"]) for row in found} == {
        ("one", "part17", "found"),
        ("one", "part03", "found"),
        ("two", "part05", "found"),
        ("two", "part24", "found"),
    }
    assert "these can only be upgraded together" in done.stdout
    assert "they are slow only together" in done.stdout


def test_existing_environments_are_copied_and_lead_to_a_release_and_its_commit(here):
    project, made = here / "project", []
    for version, works in (
        ("1.0", [1]),
        ("1.1", [1]),
        ("1.2", [1, 3, 3]),
        ("1.3", [3]),
        ("2.0", [3]),
    ):
        for work in works:
            made.append(commit(project, library(work) | {"n": str(len(made))}))
        git(project, "tag", f"lib-{version}")
        needs = ["gone"] * (version == "1.3")
        wheel(here / "wheels", "lib", version, *needs, code=library(works[-1])["lib.py"])
    links = {"PIP_FIND_LINKS": str(here / "wheels/lib"), "PIP_NO_INDEX": "1"}
    for name, version in (("first", "1.0"), ("second", "2.0")):
        venv.create(here / name, symlinks=True)
        pip = (sys.executable, "-m", "pip", f"--python={here / name / 'bin/python'}")
        assert call(*pip, "install", f"lib=={version}", cwd=here, env=links).returncode == 0
    sides = {"prefix": "first"}, {"prefix": "second"}
    compare(here, *sides, repositories={"lib": str(project)})
    before = snapshot(here / "first"), snapshot(here / "second")
    found, _ = bisect(here, env={"PIP_FIND_LINKS": links["PIP_FIND_LINKS"]})
    assert found == [
        ("package", "lib", "1.0", "2.0", "found"),
        ("release", "lib", "1.1", "1.2", "found"),
        ("commit", "lib", made[2], made[3], "found"),
    ]
    assert (snapshot(here / "first"), snapshot(here / "second")) == before

    assert call(*pip, "uninstall", "--yes", "lib", cwd=here).returncode == 0
    done = abreast("bisect", cwd=here)
    assert (done.returncode, "has changed since the run: lib" in done.stderr) == (3, True), (
        done.said
    )


def test_a_conda_package_leads_to_its_release_and_asks_before_compiling(here):
    suite = """
    import numpy

    def bench_work():
        slow = numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.1"
        return lambda: sum(range(20_000 * (1 + 2 * slow))) > 0
    """
    compare(here, ["numpy@2.2.0", "six@1.16.0"], ["numpy@2.2.4", "six@1.17.0"], suite)
    found, done = bisect(here, "--budget=9m")
    assert found == [
        ("package", "numpy", "2.2.0", "2.2.4", "found"),
        ("release", "numpy", "2.2.0", "2.2.1", "found"),
        ("commit", "numpy", "2.2.0", "2.2.1", "range"),
    ]
    assert "builds, of perhaps" in done.stdout


def test_a_package_that_only_the_target_has_can_be_the_cause(here):
    suite = """
    from importlib.util import find_spec

    def bench_work():
        count = 60_000 if find_spec("six") else 20_000
        return lambda: sum(range(count)) > 0
    """
    compare(here, [], ["numpy@2.2.4", "six@1.17.0"], suite)  # and so has another runtime
    assert bisect(here)[0] == [("package", "six", None, "1.17.0", "found")]
