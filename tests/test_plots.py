"""The plots, from tables that the tests make up."""

import json
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.collections import PathCollection

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.report import plots
from abreast.report.palette import palette_of
from abreast.store.schemas import COMPARISON, SUMMARY
from abreast.workflow.planning import plan_run
from helpers import write
from made_up import made_up_run, write_suite


def suite_at(place):
    sets = [{"name": name, "packages": ["torch"]} for name in ("old", "new")]
    settings = {"sets": sets, "suites": [str(place)], "devices": ["cpu"]}
    return plan_run(make_config([Source.of(settings, "test")])).catalog.suites[0]


def row(case, **columns):
    common = {"suite": "s", "benchmark": "b", "device": "cpu", "threads": 1, "clock": "wall"}
    return common | {"case": case} | columns


def test_a_relative_plot_draws_each_ratio_against_the_batch_size():
    suite = suite_at("training")
    cases = [
        row(f"linear[batch={n}]", benchmark="linear", params=f'{{"batch": {n}}}') for n in (32, 64)
    ]
    times = [case | {"set": name, "median": 1e-3} for case in cases for name in ("old", "new")]
    ratios = [case | {"target": "new", "ratio": r} for case, r in zip(cases, (1.5, 2), strict=True)]
    figure = plots.draw(
        suite,
        pd.DataFrame(times, columns=SUMMARY.names),
        pd.DataFrame(ratios, columns=COMPARISON.names),
        {"old": (0, 0, 1), "new": (1, 0, 0)},
        "title",
    )
    [axes] = figure.axes
    assert axes.get_title() == "Linear layer, forward"
    assert axes.lines[0].get_xydata().tolist() == [[32, 1.5], [64, 2]]


def drawn(tmp_path, description, times, ratios=()):
    """The axes of the plot of a suite with one benchmark, `b`."""
    write(tmp_path / "s/on_python.py", "def bench_b(): ...")
    suite = suite_at(write(tmp_path / "s/suite.yaml", description))
    if not isinstance(ratios, pd.DataFrame):
        ratios = pd.DataFrame(ratios, columns=COMPARISON.names)
    palette = {"old": (0, 0, 1), "new": (1, 0, 0)}
    return plots.draw(suite, pd.DataFrame(times, columns=SUMMARY.names), ratios, palette, "").axes


def timed(name, median, clock="wall", device="cpu", peak_bytes=None, **params):
    facts = {"set": name, "median": median, "peak_bytes": peak_bytes, "params": json.dumps(params)}
    return row(f"b{params}", clock=clock, device=device, **facts)


def points_of(axes):
    [points] = [each for each in axes.collections if isinstance(each, PathCollection)]
    return points


def written_on(axes):
    return [text.get_text() for text in axes.texts]


def test_lines_show_each_clock_and_peak_memory_beside_them(tmp_path):
    times = [
        timed("old", n * scale, clock, peak_bytes=8 * n, n=n)
        for n in (10, 100)
        for clock, scale in (("wall", 2), ("submit", 1))
    ]
    time, memory, _ = drawn(tmp_path, "plot: {kind: lines, x: n, memory: true}", times)
    assert [text.get_text() for text in time.get_legend().get_texts()] == ["wall", "submit"]
    assert [line.get_ydata().tolist() for line in time.lines] == [[20, 200], [10, 100]]
    assert [line.get_ydata().tolist() for line in memory.lines] == [[80, 800]]


def test_too_many_lines_are_split_by_their_most_varied_parameter(tmp_path):
    times = [timed("old", 1, n=n, f=f, t=t) for n in (1, 2) for f in "xyz" for t in "uv"]
    *facets, _ = drawn(tmp_path, "plot: {kind: lines, x: n}", times)
    assert [(a.get_title(), len(a.lines)) for a in facets] == [(f"b: {f}", 2) for f in "xyz"]


def test_bars_with_an_x_set_the_sets_side_by_side_on_the_judged_clock(tmp_path):
    seconds = {("old", "small"): 1, ("old", "large"): 2, ("new", "small"): 3, ("new", "large"): 4}
    times = [timed(name, s, "submit", variant=v) for (name, v), s in seconds.items()]
    times += [timed(name, 9, variant=v) for name, v in seconds]
    description = "plot: {kind: bars, x: variant}\nbenchmarks: {b: {clock: submit}}"
    [axes] = drawn(tmp_path, description, times)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["small", "large"]
    assert [bar.get_height() for bar in sorted(axes.patches, key=lambda b: b.get_x())] == [
        1,
        3,
        2,
        4,
    ]


def test_a_gpus_speed_up_over_a_cpu_baseline_compares_finished_work(tmp_path):
    on_gpu = [timed("new", 2, device="cuda"), timed("new", 0.01, "submit", device="cuda")]
    both = pd.DataFrame([timed("old", 10), *on_gpu], columns=SUMMARY.names)
    [axes] = drawn(tmp_path, "", on_gpu, plots.against_cpu(both, "cuda", "old"))
    assert points_of(axes).get_offsets()[:, 0].tolist() == pytest.approx([0.2])
    assert axes.get_xlabel().startswith("time against old on the CPU (left is faster; a hollow")


def test_an_unpaired_point_is_hollow_and_never_the_furthest_and_what_is_cut_is_marked(tmp_path):
    times = [timed("new", 1, n=n) for n in range(3)]
    found = ((1.5, 1.4, 1.6, True), (30, None, None, False), (0.9, 0.1, 1.2, True))
    ratios = [
        each
        | {"baseline": "old", "target": "new"}
        | dict(zip(("ratio", "low", "high", "paired"), own, strict=True))
        for each, own in zip(times, found, strict=True)
    ]
    [axes] = drawn(tmp_path, "", times, pd.DataFrame(ratios, columns=COMPARISON.names))
    points = points_of(axes)
    assert points.get_offsets()[:, 0].tolist() == pytest.approx([1.5, 1.5, 0.9])
    assert [(face == 1).all() for face in points.get_facecolors()] == [False, True, False]
    assert written_on(axes) == ["+50%", "30× slower", "-10%"]
    marks = {line.get_marker(): list(line.get_ydata()) for line in axes.lines}
    assert (marks["<"], marks[">"]) == ([2], [1])


def test_rows_are_named_by_their_title_and_the_parameters_that_tell_them_apart(tmp_path):
    same = {"k": 1, "m": 1, "dtype": "f32"}
    times = [timed("old", 1, part=part, n=n, **same) for part, n in (("up", 1), ("down", 2))]
    [axes] = drawn(tmp_path, "benchmarks: {b: {title: Pooling}}", times)
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["Pooling: up, n 1", "Pooling: down, n 2"]


@pytest.mark.parametrize(
    ("values", "first"),
    [
        ([100, 200, 300, 400, 500, 5000, 10_000], ["100", "300"]),
        ([0, 100_000, 200_000, 300_000, 400_000], ["0", "100k"]),
        ([[0], [1, 1], [100] * 2, [100] * 3, [100] * 4], ["0", "1²"]),
    ],
)
def test_the_labels_of_an_axis_never_overlap(tmp_path, values, first):
    times = [timed("old", 1, n=n, f=f) for n in values for f in "abcde"]
    axes = drawn(tmp_path, "plot: {kind: lines, x: n}", times)[0]
    axes.get_figure(root=True).draw_without_rendering()
    labels = axes.get_xticklabels()
    assert [label.get_text() for label in labels[:2]] == first
    assert all(a.get_window_extent().x1 < b.get_window_extent().x0 for a, b in pairwise(labels))


def test_a_lines_speed_up_is_that_of_its_largest_size(tmp_path):
    times = [timed("old", 1, n=n) for n in (4096, 64)]
    *_, bars = drawn(tmp_path, "plot: {kind: lines, x: n}", times)
    assert [label.get_text() for label in bars.get_yticklabels()] == ["b: n 4096"]


@pytest.mark.parametrize("largest", [1.2, 1.9, 8, 3000])
def test_no_labels_of_a_plot_overlap(tmp_path, largest):
    kinds = ["bfloat16", "complex64", "float16", "float32", "float64", "int32", "uint8", "boolean"]
    drawn = {k: {"params": {"x": kinds}, "plot": {"kind": k, "x": "x"}} for k in ("bars", "lines")}
    suite = write_suite(tmp_path / "s", drawn | {"plain": None, "other": None})
    fates = {("new", "plain"): largest, ("new", "other"): 1 / largest}
    run = made_up_run(tmp_path, ["old", "new"], [suite], fates)
    times, ratios = (pd.read_parquet(run.table(name)) for name in ("summary", "comparison"))
    figure = plots.draw(run.catalog.suites[0], times, ratios, palette_of(run.config), "")
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = axes.get_xlim()
        shown = [t for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
        boxes = [each.get_window_extent() for each in shown if each.get_text()]
        assert len(boxes) > 1
        assert not [(a, b) for a, b in pairwise(boxes) if a.overlaps(b)], shown
        ratios = [each.get_window_extent() for each in axes.texts]
        assert not [(a, b) for a, b in combinations(ratios, 2) if a.overlaps(b)]
        assert all(axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1 for box in ratios)


def compared(times, ratio):
    """The comparison in which each of the new set's rows has that ratio."""
    facts = {"baseline": "old", "target": "new", "ratio": ratio, "paired": True}
    return [each | facts for each in times if each["set"] == "new"]


@pytest.mark.parametrize("kind", ["lines", "relative", "bars"])
def test_each_mark_has_its_ratio_written_at_it(tmp_path, kind):
    times = [timed(name, s * n, n=n) for name, s in (("old", 2), ("new", 3)) for n in (1, 2)]
    axes = drawn(tmp_path, f"plot: {{kind: {kind}, x: n}}", times, compared(times, 1.5))[0]
    assert written_on(axes) == ["+50%", "+50%"]


def test_in_a_crowd_the_largest_change_keeps_its_label_and_none_covers_a_mark(tmp_path):
    cases = [{"n": n, "f": f} for n in range(1, 6) for f in range(4)]
    times = [timed(name, 20 + each["f"], **each) for each in cases for name in ("old", "new")]
    ratios = compared(times, 1.001)
    ratios[5] |= {"ratio": 1.04, "verdict": "slower"}
    axes = drawn(tmp_path, "plot: {kind: lines, x: n}", times, ratios)[0]
    assert "+4.0%" in written_on(axes)
    marks = [axes.transData.transform(xy) for line in axes.lines for xy in line.get_xydata()]
    assert not any(t.get_window_extent().contains(*mark) for t in axes.texts for mark in marks)


def test_a_peak_of_memory_has_its_ratio_too(tmp_path):
    peaks = (("old", 1000), ("new", 1250))
    times = [timed(name, 1, peak_bytes=n * peak, n=n) for name, peak in peaks for n in (1, 2)]
    _, memory, _ = drawn(tmp_path, "plot: {kind: lines, x: n, memory: true}", times)
    assert written_on(memory) == ["+25%", "+25%"]


@pytest.mark.parametrize("kind", ["lines", "relative"])
def test_one_size_gets_a_row_and_no_line_chart(tmp_path, kind):
    times = [timed(name, 1, peak_bytes=8, n=1) for name in ("old", "new")]
    [axes] = drawn(
        tmp_path, f"plot: {{kind: {kind}, x: n, memory: true}}", times, compared(times, 1.5)
    )
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b: n 1"]
    assert written_on(axes) == ["+50%"]


def test_no_panel_is_empty_and_each_row_of_them_fills_the_width(tmp_path):
    times = [timed("old", 1, n=n, f=f) for n in (1, 2) for f in "abcde"]  # with no peaks
    *panels, _ = drawn(tmp_path, "plot: {kind: lines, x: n, memory: true}", times)
    assert [len(each.lines) for each in panels] == [1] * 5
    width = panels[0].get_figure(root=True).bbox.width
    assert [each.bbox.x1 > 0.95 * width for each in panels] == [False, False, True, False, True]


@pytest.mark.parametrize("description", ["plot: {kind: bars, x: n}", ""])
def test_a_log_axis_has_points_and_no_bars(tmp_path, description):
    [axes] = drawn(tmp_path, description, [timed("old", n, n=n) for n in (1, 1000)])
    assert "log" in (axes.get_xscale(), axes.get_yscale())
    assert (len(axes.patches), len(points_of(axes).get_offsets())) == (0, 2)


def test_long_names_that_differ_only_at_their_end_stay_apart(tmp_path):
    description = f"benchmarks: {{b: {{title: {'a_long_name_' * 12}}}}}"
    [axes] = drawn(tmp_path, description, [timed("old", 1, n=n) for n in (1, 2)])
    assert [label.get_text()[-3:] for label in axes.get_yticklabels()] == ["n 1", "n 2"]


def test_an_svg_lies_beside_each_png_and_its_words_are_text(tmp_path):
    suite = write_suite(tmp_path / "s", {"a": {"title": "<b>$x$ & y"}})
    run = made_up_run(tmp_path, ["old", "new"], [suite], {("new", "a"): 3})
    plots.write_plots(run)
    assert sorted(file.name for file in run.plots.glob("s.*")) == ["s.cpu.1.png", "s.cpu.1.svg"]
    words = set(ElementTree.parse(run.plots / "s.cpu.1.svg").getroot().itertext())
    assert {"<b>$x$ & y", "3.0× slower"} <= words
