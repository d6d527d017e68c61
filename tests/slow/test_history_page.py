"""history/index.html, and an import's report, in a real Chromium."""

import json

import pytest
from playwright.sync_api import expect

from abreast.cli.main import main
from abreast.history.update import update
from abreast.model.locks import Pin
from abreast.store.results import Results
from foreign import cupy_csv, record
from helpers import write
from made_up import made_up_run, write_suite
from made_up_days import made_up_day

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)> & <b>#?%"


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    """From January 1st to 20th: a step on the 6th and the 13th, and a verdict on the last day."""
    folder = tmp_path_factory.mktemp("history")
    suites = [
        write_suite(folder / "dense", {"mm": {"params": {"n": [2, 10]}, "group": MARKUP}}),
        write_suite(folder / "io", {"load": None, "save": None}),
    ]
    template = made_up_run(folder / "template", ["old", MARKUP], suites, {})
    for day in sorted({*range(20)} - {9, 10}):
        factors = {
            "mm[n=10]": 1.5 if day >= 5 else 1,
            "load": 0.4 if day >= 12 else 1,
            "save": None if day == 3 else 2 if day == 19 else 1,
        }
        pins = {MARKUP: Pin("numpy", "3" if day >= 5 else "2", "a")}
        run = made_up_day(
            template, day, lambda s, c, f=factors: 1 if s == "old" else f.get(c, 1), pins
        )
        if day >= 12:
            code = run.folder / "suites/io/on_python.py"
            code.write_text(code.read_text().replace("load_work", "other_work"))
    made_up_day(template, 16, hour=9, finished_at=None)
    return update(Results(folder / "days")).page


def test_the_newest_changes_come_first_with_their_causes(open_page, page_file):
    page = open_page(page_file)
    verdict, code, upgrade = page.locator(".event").all_inner_texts()
    assert all(part in verdict for part in ("2025-01-20", "new verdicts against old", "2× slower"))
    assert all(part in code for part in ("2025-01-13", "cause: benchmark", "2.5× faster", "load"))
    assert all(part in upgrade for part in ("2025-01-06", "numpy 2 → 3", "+50%", MARKUP))
    expect(page.locator("#trouble")).to_contain_text("days ago")
    page.get_by_role("link", name="2025-01-06", exact=True).click()
    expect(page).to_have_title("2025-01-06/daily-03")


def test_missing_failed_and_unfinished_days_show(open_page, page_file):
    page = open_page(page_file)

    def days(state):
        return [day.get_attribute("title")[8:10] for day in page.locator(f"#days .{state}").all()]

    assert (days("missing"), days("failed"), days("unfinished")) == (["10", "11"], ["04"], ["17"])
    assert len(days("ok")) == 16
    assert page.locator("#runs a").count() == 19


def test_charts_mark_steps_breaks_gaps_and_failures(open_page, page_file):
    page = open_page(page_file)
    cards = page.locator("#cards section")
    expect(cards).to_have_count(3 * 2)  # each group, as ratios and as the baseline's times
    assert page.locator("#cards .step").count() == 2
    page.get_by_role("link", name="load", exact=True).click()
    expect(cards).to_have_count(2)
    chart = cards.first
    counts = [chart.locator(part).count() for part in ("circle", ".step.faster", ".break", ".gap")]
    assert counts == [18, 1, 1, 1]
    step, dot = (
        chart.locator(".step").bounding_box(),
        chart.locator("circle").nth(10).bounding_box(),
    )
    assert step["x"] < dot["x"] < step["x"] + step["width"]
    expect(chart.locator("circle").nth(10)).to_contain_text("2025-01-13/daily-03: 2.5× faster")
    page.fill("[name=regex]", "save")
    expect(cards.first.locator(".absent")).to_contain_text("2025-01-04")
    cards.first.locator("circle").first.click()
    expect(page).to_have_title("2025-01-01/daily-03")


def test_filters_live_in_the_address(open_page, page_file):
    page = open_page(page_file)
    page.select_option("[name=group]", MARKUP)
    page.select_option("[name=cause]", "packages")
    page.get_by_role("link", name="By case").click()
    again = open_page(
        page_file, "#" + page.url.partition("#")[2], viewport={"width": 360, "height": 700}
    )
    assert again.input_value("[name=group]") == MARKUP
    assert again.locator("#cards h3").all_inner_texts() == ["mm[n=10]"]
    assert again.locator(".event").count() == 1
    assert again.evaluate("document.documentElement.scrollWidth") <= 360
    again.fill("[name=regex]", "(nothing")
    expect(again.locator("#changes")).to_have_text("No case matches.")
    again.get_by_role("button", name="Clear").click()
    expect(again.locator(".event")).to_have_count(3)


def test_each_case_of_an_import_opens(open_page, here):
    records = [record("py", 1), record("r", 2, VECTORIZED_DS="yes"), record("r", "NA", "other")]
    write(here / "a.json", json.dumps(records))
    write(here / "b.csv", cupy_csv({"numpy-cpu": [1, 2], "cupy-cpu": [0, 0.1], "cupy-gpu": [0, 1]}))
    assert main(["import", "."]) == 0
    for report in here.glob("results/2*/*/report.html"):
        page = open_page(report)
        expect(page.locator(".caution").first).to_contain_text("unpaired")
        for link in page.locator("#rows a").all():
            link.click()
            expect(page.locator("#case .outcome")).to_be_visible()
            page.keyboard.press("Escape")
    page = open_page(here / "results/history/index.html")
    assert page.locator("#cards svg").count() == 4
    expect(page.locator("#cards")).to_contain_text("where imported, the trimmed mean")


@pytest.mark.parametrize("press", [lambda it: it.click(), lambda it: it.press("Enter")])
def test_a_steps_marker_leads_to_its_case_and_back_returns_to_the_place(
    open_page, page_file, press
):
    page = open_page(page_file, "#view=cases&cards=1", viewport={"width": 360, "height": 500})
    press(page.locator("#more-cards"))
    expect(page.locator("#cards section").nth(1)).to_be_focused()
    marker = page.locator("a:has(.step.slower)")
    marker.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    press(marker)
    expect(page).to_have_title("2025-01-06/daily-03")
    assert "#case=dense%2Fmm%5Bn%3D10%5D%2Fcpu%2F1%2F" in page.url
    page.go_back()
    expect(marker).to_be_in_viewport()
    assert (page.locator("#cards section").count(), place > 500) == (3, True)
