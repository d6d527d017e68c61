"""The plots, from tables that the tests make up."""

import json
from itertools import pairwise

import pandas as pd
import pytest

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
    assert [bar.get_extents().x0 for bar in axes.collections[0].get_paths()] == pytest.approx([0.2])
    assert axes.get_xlabel().startswith("time against old on the CPU (left is faster; a hollow")


def test_an_unpaired_bar_is_hollow_and_never_the_longest_and_what_is_cut_short_is_marked(tmp_path):
    times = [timed("new", 1, n=n) for n in range(3)]
    found = ((1.5, 1.4, 1.6, True), (30, None, None, False), (0.9, 0.1, 1.2, True))
    ratios = [
        each
        | {"baseline": "old", "target": "new"}
        | dict(zip(("ratio", "low", "high", "paired"), own, strict=True))
        for each, own in zip(times, found, strict=True)
    ]
    [axes] = drawn(tmp_path, "", times, pd.DataFrame(ratios, columns=COMPARISON.names))
    bars = axes.collections[0]
    assert [bar.get_extents().x1 for bar in bars.get_paths()] == pytest.approx([1.5, 1.5, 1])
    assert bars.get_facecolors()[:, 3].tolist() == [1, 0, 1]
    marks = {line.get_marker(): list(line.get_ydata()) for line in axes.lines}
    assert (marks["<"], marks[">"]) == ([2], [1])


def test_bars_are_named_by_their_title_and_the_parameters_that_tell_them_apart(tmp_path):
    same = {"k": 1, "m": 1, "dtype": "f32"}
    times = [timed("old", 1, part=part, n=n, **same) for part, n in (("up", 1), ("down", 2))]
    [axes] = drawn(tmp_path, "benchmarks: {b: {title: Pooling}}", times)
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["Pooling: up, n 1", "Pooling: down, n 2"]


@pytest.mark.parametrize(
    ("values", "first"),
    [
        ([100, 200, 300, 400, 500, 5000, 10_000], ["100", "200"]),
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
