"""history/index.html, and an import's report, in a real Chromium."""

import json
from dataclasses import replace

import pytest
from in_browser import OVERLAPS, PHONE, SPLIT_WORDS
from playwright.sync_api import expect

from abreast.cli.main import main
from abreast.history.update import update
from abreast.model.causes import CauseRow
from abreast.model.locks import Pin
from abreast.store.causes import replace_rows
from abreast.store.results import Results
from abreast.store.tables import read_comparison, read_summary, write_rows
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
    expect(cards.locator("h3 a")).to_have_count(2)  # a group of one case is shown as that case
    assert page.locator("#cards .step").count() == 2
    page.get_by_role("link", name="load", exact=True).click()
    expect(cards).to_have_count(4 * 2)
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


def bisected(run, level, package, before, after):
    """Give the run's first case a finding of `bisect`."""
    key = read_comparison(run)[0].shared_columns() | {"baseline": "old", "target": "new"}
    found = {"level": level, "status": "found", "package": package, "after": after}
    replace_rows(run.folder, CauseRow, (), [CauseRow(**key, **found, before=before)])


@pytest.fixture(scope="module")
def odd_file(tmp_path_factory):
    """`a` is slower from the 6th, as `bisect` has found. `b` follows the machine, and `c` stops."""
    folder = tmp_path_factory.mktemp("odd")
    suite = write_suite(folder / "s", dict.fromkeys("abc"))
    template = made_up_run(folder / "template", ["old", "new"], [suite], {})
    for day in (*range(12), 60):

        def slowness(name, case, day=day):
            late = {"a": 2 if name == "new" else 1, "b": 1.5, "c": None if day == 60 else 1}
            return late[case] if day >= 5 else 1

        run = made_up_day(template, day, slowness, pinned=False)
        if day == 5:
            bisected(run, "package", "six", "1", "2")
    made_up_day(template, 5, slowness, pinned=False, hour=1)
    return update(Results(folder / "days")).page


def test_what_bisect_found_is_the_cause_and_the_filter_keeps_it(open_page, odd_file):
    event = open_page(odd_file, "#cause=packages").locator(".event")
    expect(event).to_contain_text("cause: packages")
    expect(event).to_contain_text("bisect narrowed this to six 1 → 2")


@pytest.mark.parametrize("how", [{}, PHONE])
def test_every_change_leads_to_itself_and_to_a_chart_that_marks_it(
    open_page, page_file, odd_file, how
):
    for file, address in ((page_file, ""), (odd_file, ""), (odd_file, "#cause=machine")):
        page = open_page(file, address, **how)
        links = page.locator(".event li a[data-goto]")
        assert links.count() > 0
        for place in range(links.count()):
            when = links.nth(place).evaluate("a => a.closest('.event').querySelector('a').text")
            links.nth(place).click()
            expect(page.locator("#changes")).to_contain_text(when)
            mark = page.locator("#cards section").first.locator(".step, .fresh", has_text=when)
            expect(mark.first).to_be_in_viewport()
            page.go_back()
            expect(page).to_have_url(file.as_uri() + address)


def test_two_runs_of_one_day_are_told_apart(open_page, odd_file):
    page = open_page(odd_file)
    expect(page.locator(".event h3 a").last).to_have_text("2025-01-06 01:00")
    page.locator("#days .several").click()
    for run in ("daily-01 01:00", "daily-03 03:00"):
        expect(page.locator("#runs tr", has_text=f"2025-01-06/{run}")).to_be_in_viewport()


@pytest.mark.parametrize("how", [{}, PHONE])
def test_a_date_stands_under_its_run_and_a_day_under_its_weekday(open_page, page_file, how):
    page = open_page(page_file, "#view=cases&regex=load", **how)
    chart = page.locator("#cards svg").first
    labels = chart.locator(".label").all_text_contents()
    assert (labels[0], labels[-1]) == ("2025-01-01", "2025-01-20")
    for label, tick in zip(labels, chart.locator(".tick").all(), strict=True):
        assert tick.get_attribute("x1") == chart.locator("circle", has_text=label).get_attribute(
            "cx"
        )
    assert page.evaluate(OVERLAPS, "svg text") == page.evaluate(SPLIT_WORDS) == []
    days = page.locator("#days .day")
    assert [text.rstrip("!?") for text in days.all_inner_texts()] == [str(n) for n in range(1, 21)]
    wednesday = page.locator(".month span", has_text="W")
    assert days.first.bounding_box()["x"] == wednesday.bounding_box()["x"]


def test_a_period_without_times_does_not_read_as_one_without_changes(open_page, odd_file):
    changes = open_page(odd_file, "#days=30&regex=c").locator("#changes")
    expect(changes).to_contain_text("Nothing was measured in this period")
    changes = open_page(odd_file, "#regex=c").locator("#changes")
    expect(changes).to_have_text(
        "No change was found in 12 runs, from 2025-01-01 to 2025-01-12."
        " Nothing is known since then: 1 later run did not measure this."
    )


def test_on_a_phone_the_filters_are_folded_and_back_keeps_them(open_page, page_file):
    page = open_page(page_file, **PHONE)
    assert page.locator("#filters").bounding_box()["height"] < 120
    page.get_by_text("Filters").click()
    page.select_option("[name=suite]", "io")
    page.select_option("[name=cause]", "benchmark")
    page.locator(".event h3 a").click()
    page.go_back()
    expect(page.locator("#choices summary")).to_have_text("Filters (2 set)")
    assert (page.input_value("[name=cause]"), page.locator(".event").count()) == ("benchmark", 1)
    page.go_back()
    expect(page.locator(".event")).to_have_count(2)
    assert [page.input_value(f"[name={name}]") for name in ("suite", "cause")] == ["io", ""]


def upgraded(folder, days=12, names="abc"):
    """From the 6th, numpy is newer and `a` and `b` are slower. From the 9th, `c` fails in `new`."""
    suite = write_suite(folder / "s", dict.fromkeys(names))
    template = made_up_run(folder / "template", ["old", "new"], [suite], {})
    for day in range(days):
        factors = {"c": None if day >= 8 else 1} | dict.fromkeys("ab", 1.2 if day >= 5 else 1)
        run = made_up_day(
            template,
            day,
            lambda name, case, f=factors: 1 if name == "old" else f.get(case, 1),
            {"new": Pin("numpy", "2.4" if day >= 5 else "2", "a")},
        )
        summary = [replace(r, error=None if r.median else MARKUP) for r in read_summary(run)]
        write_rows(run, summary, read_comparison(run))
        if day in (5, 7):
            bisected(
                run, *(("package", "numpy", "2", "2.4"), ("release", "numpy", "2", "2.1"))[day == 7]
            )
    return update(Results(folder / "days")).page


@pytest.fixture(scope="module")
def upgraded_file(tmp_path_factory):
    return upgraded(tmp_path_factory.mktemp("upgraded"))


@pytest.mark.parametrize("how", [{}, PHONE])
def test_a_case_that_keeps_failing_comes_first_with_its_error(open_page, upgraded_file, how):
    page = open_page(upgraded_file, **how)
    failure = page.locator(".failure")
    expect(failure).to_be_in_viewport()
    for part in ("Since 2025-01-09 new", "failed in 4 runs", MARKUP):
        expect(failure).to_contain_text(part)
    page.fill("[name=regex]", "^a")
    expect(page.locator("#failing")).to_be_hidden()
    page.fill("[name=regex]", "^c")
    expect(page.locator("#changes")).to_contain_text("4 later runs did not measure this")
    failure.get_by_role("link", name=MARKUP).click()
    expect(page).to_have_title("2025-01-12/daily-03")
    changes = open_page(upgraded_file, "#regex=c&set=new").locator("#changes")
    expect(changes).to_contain_text("4 later runs did not measure this")


def test_one_upgrade_is_one_entry_and_bisects_finding_leads_to_its_run(open_page, upgraded_file):
    page = open_page(upgraded_file)
    expect(page.locator(".event > p")).to_have_text(["numpy 2 → 2.4"])
    expect(page.locator(".event li")).to_have_count(2)
    finding = page.get_by_role("link", name="bisect")
    expect(finding).to_have_text("bisect narrowed this to numpy 2 → 2.1")
    finding.click()
    expect(page).to_have_title("2025-01-08/daily-03")
    assert "#case=s%2Fa%2F" in page.url


def test_a_slowdown_that_was_decided_late_is_listed_once_at_its_step(open_page, here):
    template = made_up_run(
        here / "template", ["old", "new"], [write_suite(here / "s", {"a": None})], {}
    )
    for day in range(9):
        run = made_up_day(
            template, day, lambda name, _, d=day: 3 if name == "new" and d >= 5 else 1
        )
        if day in (5, 6, 7):
            undecided = [replace(row, verdict="inconclusive") for row in read_comparison(run)]
            write_rows(run, read_summary(run), undecided)
    page = open_page(update(Results(here / "days")).page)
    expect(page.locator(".event h3 a")).to_have_text(["2025-01-06"])


def test_a_cases_link_shows_its_set_alone_and_blocks_no_search(open_page, odd_file):
    page = open_page(odd_file)
    page.get_by_role("link", name="a", exact=True).click()
    cards = page.locator("#cards section")
    heights = [float(dot.get_attribute("cy")) for dot in cards.first.locator("circle").all()]
    assert (len(heights), max(heights) - min(heights) > 100) == (14, True)
    expect(cards.first.locator(".legend span").first).to_have_text("new")
    expect(cards.nth(1).locator("h3")).to_have_text("a")
    assert [each.input_value() for each in page.locator("#filters [name]").all()] == [""] * 9
    page.fill("[name=regex]", "b")
    expect(cards.locator("h3")).to_have_text(["b", "b"])


def test_an_address_names_the_same_chart_after_cases_are_added(open_page, upgraded_file, here):
    page = open_page(upgraded_file)
    page.get_by_role("link", name="b", exact=True).click()
    address = "#" + page.url.partition("#")[2]
    later = open_page(upgraded(here, 2, ["a", "a1", "a2", "b"]), address)
    expect(later.locator("#cards h3").first).to_have_text("b")
    expect(later.locator("#cards .legend").first).to_contain_text("time against old")
    expect(later.locator("#no-chart")).to_be_hidden()
    expect(open_page(upgraded_file, "#chart=gone").locator("#no-chart")).to_be_visible()
