"""What report.html says of cases that are undecided, explained, failed or too small to count."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from in_browser import PHONE, SPLIT_WORDS
from playwright.sync_api import expect

from abreast.cli.arguments import parse
from abreast.model.causes import CauseRow, LeadRow, MeasureRow, ProfileRow, RemedyRow
from abreast.model.enums import Verdict
from abreast.store.causes import replace_rows
from abreast.store.run import Run
from abreast.store.tables import read_comparison, read_summary, write_rows
from abreast.workflow.stages import run_stage
from helpers import ROOT
from made_up import made_up_run, write_suite

pytestmark = pytest.mark.slow
HOLD = "uv lock --upgrade-package pool==2.0"
OPERATOR = {"kind": "operator", "name": "aten::sinh", "location": "[1000]"}
SYMBOL = {"kind": "native", "name": "sinhf", "location": "libm.so.6"}
FUNCTION = {"kind": "function", "name": "forward", "location": "model.py:3"}


def troubled_run(folder):
    """Each case is named for its trouble. That of `leaky` has been traced, in time and memory."""
    names = ("leaky", "unexplained", "undecided", "vague", "tiny", "broken")
    titled = {"sinh": {"title": "torch.sinh(x)"}}
    suite = write_suite(folder / "s", dict.fromkeys(names) | titled)
    fates = {("new", "leaky"): 3, ("new", "unexplained"): 2, ("new", "broken"): "OSError: full"}
    run = made_up_run(folder / "results", ["old", "new"], [suite], fates)
    changes = {
        "undecided": {"verdict": Verdict.INCONCLUSIVE, "high": 1.1},
        "vague": {"verdict": Verdict.INCONCLUSIVE, "high": 1.9, "doubt": "unbounded"},
        "unexplained": {"ratio": 400_000, "low": 350_000, "high": 460_000, "rounds": 3},
        "tiny": {"ratio": 2, "low": 1.9, "high": 2.1, "threshold": 9},
    }
    rows = [replace(row, **changes.get(row.case, {})) for row in read_comparison(run)]
    write_rows(run, read_summary(run), rows)
    keys = {row.case: row.shared_columns() | {"baseline": "old", "target": "new"} for row in rows}
    leak = {"measure": "retained_memory", "baseline_value": 0, "target_value": 1e6}
    tiny = {"measure": "peak_memory", "baseline_value": 200, "target_value": 1700, "ratio": 8.5}
    traced = [keys["leaky"] | {"measure": each} for each in ("time", "retained_memory")]
    found = {"status": "found", "package": "pool", "before": "2.0", "after": "2.1"}
    seconds = {"baseline_seconds": 2e-5, "target_seconds": 8e-5}
    seconds |= {"baseline_calls": 1, "target_calls": 1}
    for kind, own in {
        MeasureRow: [
            MeasureRow(**keys["leaky"], **leak, verdict=Verdict.WORSE),
            MeasureRow(**keys["tiny"], **tiny, low=4.7, high=12, verdict=Verdict.SAME),
        ],
        CauseRow: [
            CauseRow(**key, **found, level=level)
            for key in traced
            for level in ("package", "release")
        ],
        LeadRow: [
            LeadRow(**key, kind="function", name=name, location="pool.py:7", share=0.9, note="")
            for key, name in zip(traced, ("scan", "remember"), strict=True)
        ],
        RemedyRow: [
            RemedyRow(**key, kind="hold", package="pool", version="2.0", works=True, command=HOLD)
            for key in traced
        ],
        ProfileRow: [
            ProfileRow(**traced[0], **each, **seconds) for each in (FUNCTION, OPERATOR, SYMBOL)
        ],
    }.items():
        replace_rows(run.folder, kind, (), own)
    [own] = run.catalog.suites
    cases = [replace(c, threshold=0.03, floor=1e-3) if c.name == "tiny" else c for c in own.cases]
    return replace(run, catalog=replace(run.catalog, suites=[replace(own, cases=cases)]))


def page_of(run):
    run.plots.mkdir()  # which take most of the time
    (run.plots / "captions.json").write_text("{}")
    run_stage(run, "report")
    return run.folder / "report.html"


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    return page_of(troubled_run(tmp_path_factory.mktemp("troubled")))


def opened(open_page, file, case, **how):
    return open_page(file, f"#case=s/{case}/cpu/1/new", **how).locator("#case")


def step_of(case):
    """Return the options of the case's one command, as Abreast reads them."""
    [command] = case.locator(".command pre").all_inner_texts()
    options, unknown = parse(shlex.split(command.rpartition("abreast ")[2]))
    assert unknown == []
    return options


@pytest.mark.parametrize(
    ("name", "command"), [("undecided", "continue"), ("vague", "continue"), ("unexplained", "why")]
)
def test_each_open_question_has_one_command_for_that_case(open_page, troubled, name, command):
    options = step_of(opened(open_page, troubled, name))
    assert (options.command, options.filter) == (command, f"^{name}$")


def test_a_run_that_cannot_be_continued_times_an_undecided_case_anew(open_page, tmp_path):
    run = troubled_run(tmp_path)
    run.rounds.unlink()
    case = opened(open_page, page_of(run), "undecided")
    options = step_of(case)
    assert (options.command, options.filter) == ("run", "^undecided$")
    assert "--budget=5m" in case.inner_text()


def test_a_change_that_is_too_small_to_count_names_its_floor(open_page, troubled):
    case = opened(open_page, troubled, "tiny")
    expect(case.locator(".outcome")).to_contain_text("same, below the floor · 2.0× slower")
    expect(case.locator(".caution")).to_contain_text("floor of 1.00 ms")
    peak = case.locator("tr", has_text="8.5×")
    expect(peak).to_contain_text(re.compile(r"same, below the floor of [\d.]+ MB"))
    assert case.locator(".command").count() == 0


def test_a_leak_is_called_one_and_its_cause_stands_apart_from_that_of_time(open_page, troubled):
    page = open_page(troubled)
    expect(page.locator(".worst li", has_text="retained memory").locator("b")).to_have_text("leak")
    assert page.locator("#advice pre").all_inner_texts().count(HOLD) == 1
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("#advice").get_by_role("button", name="Copy").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == HOLD
    page.locator("#rows a", has_text="leaky").click()
    time, leak = page.locator(".explained").all_inner_texts()
    assert re.match(r"(?s)Cause of the slowdown.*scan", time)
    assert re.match(r"(?s)Cause of the leak.*remember", leak)
    assert ("remember" in time, "scan" in leak) == (False, False)
    assert page.locator("#case .command pre").all_inner_texts() == [HOLD]


def test_profilers_that_each_cover_the_whole_call_never_share_a_table(open_page, troubled):
    case = opened(open_page, troubled, "leaky", **PHONE)
    case.get_by_text("The profile").click()
    tables = case.locator(".explained table").all()
    names = [table.locator("td:first-child").all_inner_texts() for table in tables]
    assert names == [["forward"], ["aten::sinh"], ["sinhf"]]
    assert case.page.evaluate(SPLIT_WORDS) == []


@pytest.mark.parametrize("how", [{}, PHONE])
def test_a_failure_is_on_the_first_screen(open_page, troubled, how):
    expect(open_page(troubled, **how).get_by_text("OSError: full").first).to_be_in_viewport(ratio=1)


def test_the_search_finds_a_case_by_its_title(open_page, troubled):
    page = open_page(troubled)
    for text in ("torch.sinh", "torch.sinh(x)"):
        page.get_by_label("regex").fill(text)
        assert page.locator("#rows a").all_inner_texts() == ["sinh"]


def test_the_search_finds_a_test_by_the_name_that_pytest_gives_it(open_page, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format-3-tests/2027-01-02/tests", tmp_path / "r")
    page = open_page(page_of(Run.open(folder)))
    page.get_by_label("regex").fill("tests/test_core.py::test_work")
    assert page.locator("#rows a").all_inner_texts() == ["tests.test_core.test_work"]


@pytest.mark.parametrize("width", [1000, 800, 360])
def test_a_long_change_leaves_room_for_the_names(open_page, troubled, width):
    page = open_page(troubled, viewport={"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("#rows a", has_text="unexplained").click()
    assert page.evaluate(SPLIT_WORDS) == []
    assert page.locator("#case").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")


def test_a_threshold_of_more_than_the_whole_leaves_the_marks_apart(open_page, troubled):
    points = open_page(troubled).locator("#rows .point")
    assert len(set(points.evaluate_all("all => all.map(each => each.style.left)"))) > 2
