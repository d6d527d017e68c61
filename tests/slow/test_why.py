"""`abreast why` with real workers, and what a run with causes can still do."""

import shutil

import pytest
import yaml
from playwright.sync_api import expect

from direct import abreast
from helpers import git, rows, write

pytestmark = pytest.mark.slow
LIBRARY = """
import random, time
NEW = {new}
NUMBERS = [random.Random(0).random() + n * 7919 % 10007 for n in range(6000 if NEW else 1500)]

def check(value):
    return sum(range(100))

def validate():
    for value in range(40 if NEW else 1):
        check(value)

def square():
    return sum(range(20))

def cube():
    total = 0
    for n in range(600 if NEW else 200):
        total += n
    return total

def tiny():
    pass

def order():
    for _ in range(3000 * NEW):
        tiny()
    return sorted(NUMBERS)

def fetch():
    time.sleep(0.3 if NEW else 0.1)

def poll():
    time.sleep(0.03 if NEW else 0.01)

def crunch():
    return sum(range(6_000_000 if NEW else 1_000_000))

KEPT = []

def remember():
    small = bytearray(100)
    if NEW:
        KEPT.append(bytearray(500))

def render():
    if NEW:
        whole = b"x" * 40_000_000
        return len(whole)

if __name__ == "__main__":
    crunch()
"""
SUITE = """
import gc, mmap, importlib, os, subprocess, sys, threading
lib = importlib.import_module(os.environ["LIBRARY"])

def bench_more_calls():
    return lib.validate

def bench_short():
    return lambda: (lib.square(), lib.cube())

def bench_decoy():
    return lib.order

def bench_long():
    return lambda: (lib.fetch(), lib.square())

def bench_garbage():
    held = [[] for _ in range(50_000)]
    return lambda: (len(held), lib.square(), lib.NEW and gc.collect() and None)

def bench_faults():
    kept = mmap.mmap(-1, 1 << 20)
    def touch():
        (mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE) if lib.NEW else kept)[::4096] = bytes(256)
    return touch

def bench_thread():
    idle = threading.Event()
    threading.Thread(target=idle.wait, daemon=True).start()
    def call():
        (helper := threading.Thread(target=lib.poll)).start()
        helper.join()
    yield call
    idle.set()

def bench_child():
    return lambda: subprocess.run([sys.executable, lib.__file__], check=True).returncode

def bench_command():
    return {"command": [sys.executable, "-c", f"import {lib.__name__} as lib; lib.crunch()"]}

def bench_leak():
    return lib.remember

def bench_peak():
    return lambda: lib.render() and None

def bench_unchanged():
    return lib.square
"""


@pytest.fixture(scope="module")
def explained(tmp_path_factory, python):
    """A run that has been profiled and bisected. Its library has moved to another file."""
    folder, sets = tmp_path_factory.mktemp("why"), []
    for name, module in (("old", "core"), ("new", "_core")):
        write(
            folder / f"library/{module}.py", "\n" * len(module) + LIBRARY.format(new=name == "new")
        )
        variables = {"PYTHONPATH": str(folder / "library"), "LIBRARY": module, "A": name, "Z": name}
        sets.append({"name": name, "prefix": str(python), "variables": variables})
    write(folder / "mine.py", SUITE)
    settings = {"sets": sets, "suites": ["mine.py"], "devices": ["cpu"], "threshold": "25%"}
    write(folder / "config/config.yaml", yaml.safe_dump(settings))
    done = abreast("run", "--why", "--fail-on", "slower", cwd=folder)
    assert done.returncode == 1, done.said
    searched = abreast("bisect", "--filter", "more_calls|short|unchanged|peak", cwd=folder)
    assert searched.returncode == 0, searched.said
    assert abreast("why", "--filter", "unchanged", cwd=folder).returncode == 0
    return (folder / "results/latest").resolve(), done.stdout + searched.stdout


def ranked(run, case):
    own = [row for row in rows(run, "profile") if (row["case"], row["measure"]) == (case, "time")]
    return sorted(own, key=lambda row: row["baseline_seconds"] - row["target_seconds"])


@pytest.mark.parametrize(
    ("case", "name", "calls"),
    [
        ("more_calls", "sum", (1, 40)),
        ("short", "cube", (1, 1)),
        ("decoy", "sorted", (1, 1)),
        ("long", "time.sleep", (1, 1)),
    ],
)
def test_what_grew_comes_first_with_its_calls_on_both_sides(explained, case, name, calls):
    top = ranked(explained[0], case)[0]
    assert (top["name"], top["baseline_calls"], top["target_calls"]) == (name, *calls)


@pytest.mark.parametrize(
    ("case", "measure", "name", "note"),
    [
        ("more_calls", "time", "validate", "check: called 40× as often"),
        ("short", "time", "cube", "as long"),
        ("decoy", "time", "order", "sorted: "),
        ("long", "time", "fetch", "time.sleep: "),
        ("garbage", "time", "garbage collection", ""),
        ("thread", "time", "poll", "in another thread; waiting"),
        ("child", "time", "crunch", "in a child process"),
        ("command", "time", "crunch", ""),
        ("leak", "retained_memory", "KEPT.append(bytearray(500))", ""),
        ("peak", "peak_memory", 'whole = b"x" * 40_000_000', "below mine.py:"),
        ("unchanged", "time", "", "each part's change was within the noise"),
    ],
)
def test_the_code_that_a_person_would_change_is_named_first(explained, case, measure, name, note):
    leads = rows(explained[0], "leads")
    own = [row for row in leads if (row["case"], row["measure"]) == (case, measure)]
    assert (own[0]["name"], note in own[0]["note"]) == (name, True), own


def test_each_difference_has_an_interval(explained):
    top = ranked(explained[0], "long")[0]
    assert 0.1 < top["low"] < top["target_seconds"] - top["baseline_seconds"] < top["high"] < 0.3


@pytest.mark.parametrize(
    ("case", "name"), [("garbage", "garbage collection"), ("faults", "page faults")]
)
def test_the_interpreter_and_the_kernel_can_be_the_cause(explained, case, name):
    [compared] = (row for row in rows(explained[0], "comparison") if row["case"] == case)
    [own] = (row for row in ranked(explained[0], case) if row["name"] == name)
    growth = [row["target_seconds"] - row["baseline_seconds"] for row in (own, compared)]
    assert growth[0] > 0.4 * growth[1]


def test_the_screen_and_the_comment_say_how_it_grew(explained):
    run, printed = explained
    for text in (printed, (run / "report.md").read_text()):
        assert "called 40× as often" in text
        assert "cube (_core.py:" in text
        assert "$LIBRARY core → _core" in text


def test_cases_with_one_cause_share_their_trials_and_an_unchanged_one_names_nothing(explained):
    columns = ("case", "measure", "package", "status")
    found = {tuple(map(row.get, columns)) for row in rows(explained[0], "causes")}
    # This has truly grown too. Noise decides whether it is taken to follow from the call's time.
    assert found - {("peak", "first_call", "$LIBRARY", "found")} == {
        ("more_calls", "time", "$LIBRARY", "found"),
        ("short", "time", "$LIBRARY", "found"),
        ("peak", "time", "$LIBRARY", "found"),
        ("peak", "peak_memory", "$LIBRARY", "found"),
        ("unchanged", "time", None, "not reproduced"),
    }
    assert sum(row["case"] == "short" for row in rows(explained[0], "trials")) == 2


def test_a_run_with_causes_is_pushed_fetched_and_exported_and_the_history_has_them(explained, here):
    run, _ = explained
    git(here, "init", "--bare", "remote")
    remote = ("--remote", here / "remote", "--push-username=a", "--push-useremail=a@b.invalid")
    assert abreast("push", *remote, cwd=run.parents[2]).returncode == 0
    assert abreast("fetch", *remote, cwd=here).returncode == 0
    assert rows(here / "results/latest", "causes") == rows(run, "causes")
    assert "more_calls" in abreast("export", cwd=here).stdout
    assert "bisect narrowed this to $LIBRARY core → _core" in abreast("history", cwd=here).stdout


@pytest.mark.parametrize("how", [{}, {"viewport": {"width": 360, "height": 700}}])
def test_an_opened_case_has_the_search_and_the_flame_graph(explained, open_page, how):
    page = open_page(explained[0] / "report.html", **how)
    page.locator("#rows a", has_text="short").click()
    case = page.locator("#case")
    expect(case.locator(".findings")).to_contain_text("$LIBRARY core → _core")
    expect(case.locator("table", has_text="Compared")).to_contain_text("old → new")
    frames = (case.locator(".flame button", has_text=name) for name in ("all: ", "cube (_core.py)"))
    whole, cube = (each.first.bounding_box()["width"] for each in frames)
    assert 0.8 * whole < cube < whole <= page.viewport_size["width"]
    case.locator(".flame button", has_text="cube").focus()
    page.keyboard.press("Enter")
    expect(case.locator(".frame")).to_contain_text("cube (_core.py): ")
    expect(case.locator(".flame button").first).to_be_focused()
    case.locator(".flame button").first.click()
    expect(case.locator(".frame")).to_contain_text("all: ")
    case.get_by_role("button", name="Close").click()
    expect(case).to_be_hidden()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--filter", "("], "is no regex"),
        (["--filter", "x{9}"], "matches no case"),
        (["--budget", "soon"], "budget"),
    ],
)
def test_bad_usage_is_named(explained, words, said):
    done = abreast("why", explained[0], *words, cwd=explained[0].parents[2])
    assert (done.returncode, said in done.stderr) == (2, True), done.said


def test_a_run_that_has_lost_its_benchmarks_is_refused(explained, here):
    shutil.copytree(explained[0], here / "copy", ignore=shutil.ignore_patterns("suites.tar"))
    done = abreast("bisect", "copy", cwd=here)
    assert (done.returncode, "has lost its benchmarks" in done.stderr) == (2, True), done.said


def test_a_torch_operator_is_named_with_its_shapes(here):
    suite = """
    import os, torch

    def bench_model():
        size = int(os.environ["SIZE"])
        small, large = torch.randn(8, 8), torch.randn(300, 300)
        def forward():
            for _ in range(size * 10):
                small.relu()
            return [large.tan() for _ in range(size)]
        return forward
    """
    write(here / "mine.py", suite)
    packages = ["python@3.13", "torch@2.14.1"]
    sets = [{"name": str(n), "packages": packages, "variables": {"SIZE": n}} for n in (1, 5)]
    write(here / "config/config.yaml", yaml.safe_dump({"sets": sets, "suites": ["mine.py"]}))
    done = abreast("run", "--device=cpu", "--why", cwd=here)
    assert done.returncode == 0, done.said
    top = next(row for row in ranked(here / "results/latest", "model") if row["kind"] == "operator")
    assert (top["name"], top["location"]) == ("aten::tan", "300×300")
    assert (top["baseline_calls"], top["target_calls"]) == pytest.approx((1, 5))
