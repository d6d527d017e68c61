"""report.html in a real Chromium, offline. Any request or console message fails a test."""

import os
import re
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from in_browser import OVERLAPS, PHONE, SPLIT_WORDS
from matplotlib.image import imread
from playwright.sync_api import expect

from abreast.history.update import update
from abreast.model.causes import CauseRow, MeasureRow, ProfileRow
from abreast.model.enums import Verdict
from abreast.store.causes import replace_rows
from abreast.store.results import Results
from abreast.store.tables import read_comparison, read_summary, write_rows
from abreast.workflow.stages import run_stage
from helpers import BIN, WORK_SUITE, abreast, call, rows, write_config
from made_up import made_up_run, thousand_cases, write_suite

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)> & <b>#?%"
LONG = "nn_functional_binary_cross_entropy_with_logits"
# For each element, whether a click on it would reach it once it is scrolled to.
UNCOVERED = """(all) => all.map((each) => {
  each.scrollIntoView({ block: "center" });
  const box = each.getBoundingClientRect();
  return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === each;
})"""


@pytest.fixture
def visit(open_page, tmp_path):
    """Opens a copy of a run's page, far from the run's other files."""

    def visit(run, address="", **how):
        file = shutil.copy(getattr(run, "folder", run) / "report.html", tmp_path / "moved.html")
        return open_page(file, address, **how)

    return visit


def drawn(run):
    for stage in ("plot", "report"):
        run_stage(run, stage)
    return run


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    suites = [
        write_suite(folder / "dense", {"mm": {"params": {"n": [2, 10]}, "tags": ["kernel"]}}),
        write_suite(folder / "io", {"load": {"title": "Loading"}, "save": None}),
    ]
    fates = {("new", "mm[n=10]"): 1.5, ("new", "mm[n=2]"): 1.1, ("new", "load"): 0.25}
    fates |= {("third", "save"): "OSError: disk full", ("third", "mm[n=2]"): 2}
    sets = ["old", "new", "third"]
    return drawn(made_up_run(folder, sets, suites, fates, devices=["cpu", "cuda"]))


def listed(page):
    return page.locator("#rows a").all_inner_texts()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("how", [{}, PHONE])
def test_the_first_screen_has_the_counts_and_the_worst_change(visit, mixed, how):
    page = visit(mixed, **how)
    assert page.locator(".counts a").all_inner_texts() == [
        "6 slower",
        "2 faster",
        "6 same within 3%",
        "2 failed",
    ]
    expect(page.locator(".headline")).to_contain_text("6 cases are slower. The worst is mm[n=2]")
    worst = page.locator(".worst li").first
    expect(worst).to_contain_text(re.compile(r"2\.0× slower .*mm\[n=2\]", re.DOTALL))
    expect(worst).to_be_in_viewport(ratio=1)
    expect(page.locator(".absence")).to_contain_text("OSError: disk full")
    assert fits(page)


def test_filters_act_on_table_forest_and_overview_and_travel_in_the_address(visit, mixed):
    page = visit(mixed)
    assert len(listed(page)) == 16
    for name, value, left in (("device", "cpu", 8), ("suite", "dense", 4), ("set", "new", 2)):
        page.select_option(f"[name={name}]", value)
        assert (len(listed(page)), page.locator(".forest .point").count() <= left) == (left, True)
    page.get_by_label("regex").fill(r"N=\d\d")
    for each in (page, visit(mixed, page.evaluate("location.hash"))):
        assert listed(each) == ["mm[n=10]"]
        assert each.locator(".forest .point").count() == each.locator("#overview a").count() == 1
        expect(each.locator("[name=suite]")).to_have_value("dense")

    page.get_by_role("button", name="Clear").click()
    page.select_option("[name=tag]", "kernel")
    assert set(listed(page)) == {"mm[n=2]", "mm[n=10]"}
    page.select_option("[name=tag]", "numpy")  # a set's runtime
    page.get_by_role("link", name="2 faster").click()
    assert listed(page) == ["load", "load"]
    assert len(listed(page)) == 2
    page.get_by_label("regex").fill("load")
    page.get_by_role("link", name="6 slower").click()
    assert (len(listed(page)), page.evaluate("location.hash")) == (6, "#verdict=slower")


@pytest.mark.parametrize(
    ("address", "left"),
    [("#regex=mm[n%3D1", 4), ("#suite=gone", 0), ("#sort=constructor&case=gone&x=%", 16)],
)
def test_an_odd_address_does_no_harm(visit, mixed, address, left):
    page = visit(mixed, address)
    assert len(listed(page)) == left
    expect(page.locator("#matches")).to_have_text(f"{left} of 16" if left else "No case matches.")


def test_columns_sort_both_ways_with_missing_values_last(visit, mixed):
    page = visit(mixed, "#device=cpu&set=third")
    assert listed(page)[:2] == ["mm[n=2]", "save"]
    page.get_by_role("button", name="Change").click()
    assert listed(page)[::3] == ["mm[n=2]", "save"]  # the slowest first
    page.get_by_role("button", name="Change").click()
    assert listed(page)[2:] == ["mm[n=2]", "save"]
    page.get_by_role("button", name="Case", exact=True).click()
    page.reload()
    assert listed(page) == ["mm[n=2]", "mm[n=10]", "load", "save"]


def test_the_forest_puts_each_ratio_on_its_side_of_the_band(visit, mixed):
    page = visit(mixed, "#device=cpu&set=new&sort=change")
    assert listed(page) == ["load", "save", "mm[n=2]", "mm[n=10]"]
    band = page.locator(".forest .band").first.bounding_box()
    boxes = [each.bounding_box() for each in page.locator(".forest .point").all()]
    faster, same, slower, slowest = (box["x"] + box["width"] / 2 for box in boxes)
    assert faster < band["x"] < same < band["x"] + band["width"] < slower < slowest
    ticks = {each.inner_text(): each.bounding_box() for each in page.locator("#axis span").all()}
    assert slower < ticks["+25%"]["x"] + ticks["+25%"]["width"] / 2 < slowest


def test_the_overview_has_a_cell_for_each_case_and_set(visit, mixed):
    page = visit(mixed, "#device=cpu")
    means, *lines = (
        row.split("\t") for row in page.locator("#overview tbody tr").all_inner_texts()
    )
    assert [line[0].split()[0] for line in lines] == ["mm[n=2]", "mm[n=10]", "load", "save"]
    assert (lines[2][1].strip(), lines[3][2].strip()) == ("4× faster", "failed")
    # The cube root of 1.1 × 1.5 × 0.25 is 0.744.
    assert (means[0], means[1][1:3] in ("25", "26")) == (
        "Geometric mean of the 3 that all have",
        True,
    )


@pytest.mark.parametrize("how", [{}, PHONE])
def test_a_case_opens_and_closes_by_keyboard_and_has_an_address(visit, mixed, how):
    page = visit(mixed, "#device=cpu&set=new&suite=io", **how)
    page.get_by_role("button", name="Verdict").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#case")).to_be_visible()
    for each in (page, visit(mixed, page.evaluate("location.hash"), **how)):
        case = each.locator("#case")
        for text in ("Loading", "faster", "4.0× faster", "250 ms", "1.50 MB", "return load_work"):
            expect(case).to_contain_text(text)
        assert "save_work" not in case.inner_text()
        assert (case.locator(".sample").count(), case.locator(".round").count()) == (400, 10)
        assert case.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    page.keyboard.press("Escape")
    expect(page.locator("#rows a").first).to_be_focused()
    expect(page).not_to_have_url(re.compile("case="))
    page.keyboard.press("Enter")
    expect(page.locator("#case")).to_be_visible()
    page.go_back()
    expect(page.locator("#case")).to_be_hidden()


def test_neither_a_double_click_nor_a_selection_closes_a_case(visit, mixed):
    page = visit(mixed)
    page.locator("#rows a").first.dblclick(position={"x": 2, "y": 8})  # where the backdrop will be
    expect(page.locator("#case")).to_be_visible()
    page.locator(".outcome b").hover()
    page.mouse.down()
    page.mouse.move(5, 5)
    page.mouse.up()
    expect(page.locator("#case")).to_be_visible()
    page.mouse.click(5, 5)
    expect(page.locator("#case")).to_be_hidden()


@pytest.mark.parametrize("how", [{}, PHONE])
def test_closing_a_case_from_a_shared_link_leads_to_its_row(visit, mixed, how):
    page = visit(mixed, "#case=io/load/cpu/1/third", **how)
    page.get_by_role("button", name="Close").click()
    link = page.locator("#rows [data-open='io/load/cpu/1/third']")
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_it_says_what_differed_and_how_noisy_the_machine_was(visit, mixed):
    page = visit(mixed, "#suite=io")
    page.get_by_role("link", name="What differed").click()
    expect(page.locator("#sets")).to_be_in_viewport()
    assert page.evaluate("location.hash") == "#suite=io"
    packages = page.locator("h3:text('Packages that differ') + div tbody td:first-child")
    assert packages.all_inner_texts() == ["numpy", "mkl"]
    # The made-up turns have an sd of 2%, and each round's mood is up to 30%.
    within, between = re.search(
        r"(?s)within ([\d.]+)%.*moved by (\d+)%", page.inner_text("main")
    ).groups()
    assert (2 < float(within) < 3.5, 15 < int(between) < 31) == (True, True)
    assert page.locator("#noise circle").count() == 8 * 10
    for image in page.locator("figure img").all():
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("naturalWidth", 1050)


def test_it_follows_a_dark_screen(visit, mixed):
    def brightness(scheme):
        body = visit(mixed, color_scheme=scheme).locator("body")
        colours = body.evaluate(
            "b => [getComputedStyle(b).backgroundColor, getComputedStyle(b).color]"
        )
        return [int(re.search(r"\d+", colour)[0]) > 128 for colour in colours]

    assert (brightness("light"), brightness("dark")) == ([True, False], [False, True])


def test_markup_in_names_and_errors_stays_text(visit, tmp_path):
    benchmark = {"title": MARKUP, "tags": [MARKUP], "params": {"text": [MARKUP, "b"]}}
    suites = [write_suite(tmp_path / "s", {"a": benchmark})]
    fates = {(MARKUP, f"a[text={MARKUP}]"): 2, (MARKUP, "a[text=b]"): MARKUP}
    run = drawn(made_up_run(tmp_path, ["old", MARKUP, "__proto__"], suites, fates))
    page = visit(run, **PHONE)
    assert MARKUP in page.title()
    expect(page.locator(".absence pre")).to_have_text(MARKUP)
    page.select_option("[name=set]", MARKUP)
    page.locator(".worst a").click()
    page.reload()
    expect(page.locator("#case-name")).to_have_text(f"a[text={MARKUP}]")
    assert page.locator("img:not(figure > img)").count() == 0
    assert fits(page)


@pytest.mark.parametrize(
    ("sets", "fates", "counts"),
    [
        (["old", "new"], {}, "1 same"),
        (["only"], {}, "1 measured"),
        (["old", "new"], {("old", "a"): "no good", ("new", "a"): "no good"}, "1 failed"),
        (["only"], {("only", "a"): "no good"}, "1 failed"),
    ],
)
def test_one_case_one_set_or_only_failures_still_make_a_page(visit, tmp_path, sets, fates, counts):
    page = visit(
        drawn(made_up_run(tmp_path, sets, [write_suite(tmp_path / "s", {"a": None})], fates))
    )
    expect(page.locator(".counts")).to_contain_text(counts)
    assert page.locator("#filters select:visible, #overview").count() <= 1
    page.locator("#rows a").click()
    expect(page.locator("#case")).to_contain_text("no good" if fates else "First call")
    assert not re.search(
        r"\b(NaN|undefined|null|None|false)\b", page.inner_text("body").replace("None:", "")
    )


def test_a_thousand_cases_show_the_changes_first_and_the_rest_on_request(visit, tmp_path):
    run = thousand_cases(tmp_path)
    run.plots.mkdir()  # the benchmark draws them
    (run.plots / "captions.json").write_text("{}")
    run_stage(run, "report")
    page = visit(run)
    assert (len(listed(page)), listed(page)[0]) == (100, "b94[kind=a,size=100]")
    page.get_by_role("button", name="Show all 1,000").click()
    assert len(listed(page)) == 1000
    last = page.locator("#rows a").last.get_attribute("href")
    page = visit(run, last)
    page.keyboard.press("Escape")
    expect(page.locator("#rows a").last).to_be_in_viewport()
    assert len(listed(page)) == 1000


def test_a_real_failure_has_its_log_and_a_case_has_a_command_that_runs_only_it(
    visit, python, tmp_path
):
    bad = f"def bench_bad():\n    print('last words')\n    raise OSError({MARKUP!r})\n"
    write_config(tmp_path, python, WORK_SUITE + bad, budget="90s")
    assert abreast("run", "--configfile", "config.yaml", cwd=tmp_path).returncode == 3
    page = visit(tmp_path / "results/latest")
    page.get_by_text("From logs/measure").click()
    expect(page.locator(".absence details pre")).to_contain_text("last words")
    expect(page.locator(".absence details pre")).to_contain_text("in bench_bad")

    page.locator(".worst a").click()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("#case h3").get_by_role("button", name="Copy").click()
    command = page.evaluate("navigator.clipboard.readText()")
    assert all(part in command for part in ("--budget=90s", "--baseline=old", "--target=new"))
    done = call("sh", "-c", command, cwd="/", env={"PATH": f"{BIN}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.said
    assert [row["case"] for row in rows(tmp_path / "results/latest", "comparison")] == ["work"]

    page.keyboard.press("Escape")
    page.locator("#rows a", has_text="bad").click()
    expect(page.locator("#case details pre").first).to_contain_text("last words")


@pytest.mark.parametrize("how", [{}, PHONE])
@pytest.mark.parametrize("press", [lambda it: it.click(), lambda it: it.press("Enter")])
def test_every_control_of_a_case_works_and_there_is_always_a_way_out(visit, mixed, how, press):
    page = visit(mixed, **how)
    case, links = page.locator("#case"), page.locator(".worst a")
    press(links.first)
    press(case.locator("summary"))
    expect(case.locator("details pre")).to_be_visible()
    press(case.locator("h3").get_by_role("button", name="Copy"))
    assert "abreast run" in page.evaluate("getSelection().toString()")
    assert case.evaluate("dialog => dialog.scrollTop") > 0
    press(case.get_by_role("button", name="Close"))
    expect(case).to_be_hidden()
    press(links.last)
    expect(case).to_be_visible()
    assert case.evaluate("dialog => dialog.scrollTop") == 0
    page.go_back()
    expect(case).to_be_hidden()
    expect(page.locator(".counts")).to_be_visible()


@pytest.mark.parametrize("press", [lambda it: it.click(), lambda it: it.press("Enter")])
def test_every_control_of_the_page_works(visit, mixed, press):
    page = visit(mixed)
    for link in page.locator("nav a").all():
        press(link)
        expect(page.locator(link.get_attribute("href"))).to_be_focused()
    for link in page.locator(".counts a").all():
        press(link)
        assert len(listed(page)) == int(link.inner_text().split()[0])
    press(page.get_by_role("button", name="Clear"))
    assert len(listed(page)) == 16
    orders = ("ascending", "descending", "descending", "ascending")
    for button, order in zip(page.locator("[data-sort]").all(), orders, strict=True):
        press(button)
        expect(button.locator("..")).to_have_attribute("aria-sort", order)
    press(page.locator("#overview a").first)
    expect(page.locator("#case")).to_be_visible()


def test_on_a_phone_every_sets_versions_are_on_the_screen(visit, mixed):
    boxes = [cell.bounding_box() for cell in visit(mixed, **PHONE).locator(".packages td").all()]
    assert len(boxes) == 2 * 4
    assert all(box["x"] + box["width"] <= 360 for box in boxes)


def test_an_interval_past_the_edge_is_marked_and_the_worst_case_comes_first(visit, tmp_path):
    run = made_up_run(
        tmp_path, ["old", "new"], [write_suite(tmp_path / "s", dict.fromkeys("abc"))], {}
    )
    highs = zip(read_comparison(run), (1.02, 1.05, 1.9), strict=True)
    undecided = [replace(row, verdict="inconclusive", high=high) for row, high in highs]
    write_rows(run, read_summary(run), undecided)
    page = visit(drawn(run))
    assert page.locator("#rows .verdict").all_inner_texts() == [
        "up to +90%",
        "up to +5%",
        "not slower",
    ]
    assert [row.locator(".cut").count() for row in page.locator("#rows tr").all()] == [1, 0, 0]
    expect(page.locator("#advice")).to_contain_text("abreast continue")


@pytest.mark.parametrize("name", ["old", "third"])
def test_a_link_from_the_history_opens_its_case_for_any_set(visit, mixed, name):
    expect(visit(mixed, f"#case=io/load/cpu/1/{name}").locator("#case-name")).to_have_text("load")


@pytest.mark.parametrize("how", [{}, PHONE])
def test_the_map_has_the_worst_case_of_each_cell_and_the_worst_lines_first(visit, tmp_path, how):
    grid = {"params": {"dtype": ["f4", "f8"], "layout": ["c", "s"]}}
    grid["plot"] = {"kind": "map", "x": "dtype"}
    suite = write_suite(tmp_path / "ops", {f"op{n}": grid for n in range(44)} | {LONG: grid})
    fates = {("new", "op7[dtype=f8,layout=s]"): 3, ("new", "op7[dtype=f8,layout=c]"): 1.5}
    fates |= {("new", "op30[dtype=f4,layout=c]"): 1.5, ("new", "op2[dtype=f4,layout=c]"): 0.25}
    run = drawn(made_up_run(tmp_path / "results", ["old", "new"], [suite], fates, threshold=0.25))
    page = visit(run, **how)
    expect(page.locator(".counts")).to_contain_text("176 same within 25%")
    lines = page.locator("#map tbody tr")
    assert (lines.locator("th").all_inner_texts()[:3], lines.count()) == (
        ["op7", "op30", "op2"],
        40,
    )
    assert page.locator("#map td.slower").all_inner_texts() == ["3× slower", "+50%"]
    assert fits(page)
    page.get_by_role("button", name="Map all 45").click()
    expect(lines).to_have_count(45)
    for line in (lines.first, lines.filter(has_text=LONG)):
        assert line.locator("a").evaluate_all(UNCOVERED) == [True, True]
    page.locator("#map td.slower a").first.click()
    expect(page.locator("#case-name")).to_have_text("op7[dtype=f8,layout=s]")
    assert [file.name for file in run.plots.glob("*.png")] == ["ops.cpu.1.map.png"]


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    """Seven slower cases of long names. The worst has a profile, and a search that failed."""
    folder = tmp_path_factory.mktemp("explained")
    names = [f"test_strip_ansi_stops_at_the_final_byte_of_sequence_{n}" for n in range(30)]
    fates = {("new", name): 60 / (n + 1) for n, name in enumerate(names[:7])}
    fates |= {("new", names[8]): 1.17, ("new", names[9]): 0.02}
    suite = write_suite(folder / "s", dict.fromkeys(names))
    run = made_up_run(folder / "results", ["old", "new"], [suite], fates, threshold=0.25)
    row = read_comparison(run)[0]
    key = row.shared_columns() | {"baseline": "old", "target": "new"}
    name, place = "SequenceStripper.strip_every_escape", "click/_compat/_internal/sequences.py:317"
    seconds = {"baseline_seconds": 1, "target_seconds": 9, "baseline_calls": 1, "target_calls": 9}
    search = {"package": "click", "before": "8.1", "after": "8.2", "ratio": 60, "detail": "no tag"}
    worse = {"verdict": Verdict.WORSE, "baseline_value": 1e7, "target_value": 1e9}
    for kind, own in {
        ProfileRow: [ProfileRow(**key, kind="function", name=name, location=place, **seconds)],
        CauseRow: [CauseRow(**key, level="commit", status="range", **search)],
        MeasureRow: [
            MeasureRow(**key, measure=m, **worse) for m in ("peak_memory", "retained_memory")
        ],
    }.items():
        replace_rows(run.folder, kind, (), own)
    update(Results.holding(drawn(run)))
    return run


@pytest.mark.parametrize("how", [{}, PHONE])
def test_every_count_is_that_of_the_rows_which_it_leads_to(visit, explained, how):
    page = visit(explained, **how)
    links = page.locator("[data-verdict]")
    assert {"1 worse", "See all 7 cases"} <= set(links.all_inner_texts())
    for link in links.all():
        link.click()
        assert len(listed(page)) == int(re.search(r"\d+", link.inner_text())[0])
    page.select_option("[name=verdict]", "same")
    expect(page.locator("#rows tr", has_text="+17%")).to_contain_text("same within 25%")


def test_a_search_that_failed_does_not_look_like_a_finding(visit, explained):
    page = visit(explained)
    page.locator(".worst a").first.click()
    for line in page.locator(".findings li").all():
        expect(line).to_have_text("commit: not found no tag; it lies within click 8.1 → 8.2")
        assert (line.locator("code").count(), line.get_attribute("class")) == (0, "quiet")
    assert page.locator(".findings li").count() == 2


@pytest.mark.parametrize("how", [{}, PHONE])
def test_links_land_at_their_place_and_back_returns_from_each(visit, explained, how):
    page = visit(explained, **how)
    for link, place in (("7 slower", "#cases"), ("Machine", "#machine")):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator(place)).to_be_in_viewport()
        page.go_back()
        expect(page.locator(".headline")).to_be_in_viewport()
        assert len(listed(page)) == 30
    page.select_option("[name=verdict]", "faster")
    page.locator("#rows a").click()
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile("#verdict=faster$"))
    page.go_back()
    expect(page.locator("#rows a")).to_have_count(30)
    for address, place in (("#verdict=same", "#cases"), ("#sets", "#sets")):
        page = visit(explained, address, **how)
        page.evaluate(
            "Promise.all([...document.images].map((each) => (each.loading = '', each.decode())))"
        )
        expect(page.locator(place)).to_be_in_viewport()
        expect(page.locator(".headline")).not_to_be_in_viewport()


@pytest.mark.parametrize("how", [{"viewport": {"width": 1000, "height": 400}}, PHONE])
def test_the_focus_is_never_hidden(visit, explained, how):
    page = visit(explained, **how)
    shows = """() => {
      const focused = document.activeElement, box = focused.getClientRects()[0];
      const middle = Math.min(box.y + box.height / 2, innerHeight - 2);
      const top = document.elementFromPoint(box.x + 4, middle);
      return focused.contains(top) && getComputedStyle(focused).outlineStyle != "none";
    }"""
    page.locator("#rows a").last.focus()
    for _ in range(29):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(shows)
    page.keyboard.press("Enter")
    page.locator("#case h3").get_by_role("button", name="Copy").focus()
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(shows)


@pytest.mark.parametrize("how", [{}, {"viewport": {"width": 800, "height": 700}}, PHONE])
def test_no_word_is_split_and_no_label_overlaps(visit, explained, how):
    page = visit(explained, **how)
    page.locator(".worst a").first.click()
    page.get_by_text("The profile").click()
    expect(page.locator(".wordy").last).to_contain_text("SequenceStripper", use_inner_text=True)
    assert page.evaluate(SPLIT_WORDS) == []
    assert page.evaluate(OVERLAPS, "svg text, #axis span") == []
    for table in page.locator(".wordy").all():
        assert table.evaluate("table => table.scrollWidth <= table.clientWidth")


def test_the_plots_are_dark_on_a_dark_screen(visit, explained):
    def brightness(scheme):
        shot = visit(explained, color_scheme=scheme).locator("figure img").screenshot()
        return np.median(imread(BytesIO(shot))[..., :3])

    assert (brightness("light") > 0.9, brightness("dark") < 0.2) == (True, True)


def test_a_report_links_to_the_history_unless_it_was_moved(visit, open_page, explained):
    for folder in (explained.folder, explained.folder.parents[1] / "latest"):
        page = open_page(folder / "report.html")
        page.get_by_role("link", name="History").click()
        expect(page).to_have_title("History · Abreast")
    assert visit(explained).get_by_role("link", name="History").count() == 0
