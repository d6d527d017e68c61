"""A slowdown that only a larger input shows fails the gate, and is a case like any other."""

import re
import shlex

import pytest

from direct import abreast
from helpers import commit, git, library, rows, write
from test_growing import OF_UNIQUE, QUADRATIC, UNIQUE

pytestmark = pytest.mark.slow
GATE = ("run", "--against", "main", "--fail-on", "worse")


@pytest.fixture
def run(here, own_cache):
    return lambda *words: abreast(*words, cwd=here, env=own_cache | {"COLUMNS": "999"}, timeout=150)


def project(here, old, new, test):
    files = {"lib.py": old, "test_lib.py": f"from lib import work\n{test}", ".gitignore": "results"}
    commit(here, library(1) | files)
    git(here, "checkout", "-qb", "work")
    return commit(here, {"lib.py": new})


def verdicts_of_grown(here, table="comparison"):
    return [r["verdict"] for r in rows(here / "results/latest", table) if "grown=" in r["case"]]


def test_a_quadratic_loop_fails_the_gate_and_every_command_follows_it(here, run, open_page):
    guilty = project(here, UNIQUE, QUADRATIC, OF_UNIQUE)
    done = run(*GATE)
    said = r"test_it\[grown=work.items,times=\d+\] .*\n"
    said += r" +the \w+ item of `items`, numbered.* → quadratic;"
    assert (done.returncode, bool(re.search(said, done.stdout))) == (1, True), done.said
    assert (git(here, "status", "--short"), verdicts_of_grown(here)) == ("", ["slower"])
    first, sizes = (here / "results/latest").resolve(), rows(here / "results/latest", "growth")
    assert all(row["input_bytes"] <= 4_000_000 for row in sizes)
    assert "```python\nfrom lib import work" in (first / "report.md").read_text()

    page = open_page(first / "report.html")
    page.locator(".worst a").first.click()
    assert page.locator("#case circle.size").count() == len(sizes) > 4
    kept, command = page.locator("#case h3:has(button) + pre").all_inner_texts()
    assert f"```python\n{kept.strip()}\n```" in (first / "report.md").read_text()
    assert "The report has a benchmark that keeps the larger input." in done.stdout

    assert "work (lib.py:5)" in (done := run("why")).stdout, done.said
    assert guilty[:7] in (done := run("bisect")).stdout, done.said
    assert (done := run("continue")).returncode == 0, done.said
    assert "verdicts reproduced" in (done := run("rerun", first)).stdout, done.said
    assert verdicts_of_grown(here) == ["slower"]
    assert len(rows(here / "results/latest", "growth")) == len(sizes)
    done = run(*shlex.split(command.partition("&& abreast")[2]))
    assert verdicts_of_grown(here) == ["slower"], done.said

    assert (done := run(*GATE, "--accept", "grown=work")).returncode == 0, done.said
    done = run(*GATE, "--suite", write(here / "results/kept.py", kept))
    assert (done.returncode, "slower: work" in done.stdout) == (1, True), done.said


def test_a_mended_quadratic_loop_is_faster(here, run):
    project(here, QUADRATIC, UNIQUE, OF_UNIQUE)
    done = run(*GATE)
    assert (done.returncode, verdicts_of_grown(here)) == (0, ["faster"]), done.said
    assert "quadratic → " in done.stdout


def test_a_stream_that_is_kept_whole_is_worse_and_why_names_the_line(here, run):
    code = "def work(rows):\n    return sum(1 for _ in %s)"
    project(here, code % "rows", code % "list(rows)", "def test_it(): assert work(iter('ab')) == 2")
    done = run(*GATE)
    assert (done.returncode, "worse" in verdicts_of_grown(here, "measures")) == (1, True), done.said
    assert "memory constant → linear" in done.stdout
    assert "for _ in list(rows)" in (done := run("why")).stdout, done.said
