"""The plot stage: one figure for each suite, device and thread count, a facet per benchmark."""

import json
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abreast.files import replacing, save, slug
from abreast.plan.run import Run
from abreast.plan.suites import Suite
from abreast.report import figures
from abreast.report.answer import read_rows
from abreast.report.facets import Palette, draw_bars, draw_lines
from abreast.report.text import printable
from abreast.schemas import COMPARISON, SUMMARY

_COLUMNS = 3
# Users' names are text: `$x$` is no formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.titlesize": 10}


def write_plots(run: Run) -> None:
    summary = pd.DataFrame(read_rows(run, "summary"), columns=SUMMARY.names)
    comparison = pd.DataFrame(read_rows(run, "comparison"), columns=COMPARISON.names)
    config = run.plan.config
    names = [config.baseline, *config.targets]
    colours = sns.color_palette("colorblind" if len(names) <= 10 else "husl", len(names))
    palette = dict(zip(names, colours, strict=True))
    captions = {}
    matplotlib.use("agg")
    # A missing glyph draws as a box, and is not worth a warning.
    with (
        sns.axes_style("whitegrid"),
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        for suite in run.plan.suites:
            timed = summary[(summary["suite"] == suite.name) & (summary["status"] == "ok")]
            for (device, threads), times in timed.groupby(["device", "threads"], sort=False):
                ratios = comparison[
                    (comparison["suite"] == suite.name)
                    & (comparison["device"] == device)
                    & (comparison["threads"] == threads)
                    & comparison["ratio"].notna()
                ]
                caption = f"{suite.title} ({device}, {figures.count(int(str(threads)), 'thread')})"
                name = f"{slug(suite.name)}.{device}.{threads}.png"
                with replacing(run.plots / name) as scratch:
                    draw(suite, times, ratios, palette, caption).savefig(scratch, format="png")
                captions[name] = caption
    save(run.plots / "captions.json", captions)


def draw(
    suite: Suite, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette, title: str
) -> Figure:
    """`times` and `ratios` are the suite's rows of the summary and the comparison."""
    times, ratios = (
        frame.assign(params=frame["params"].map(json.loads))
        for frame in (times, ratios.assign(set=ratios["target"]))
    )
    facets, barred = _facets(suite, times)
    bars = int(times["benchmark"].isin(barred).sum())
    rows = math.ceil(len(facets) / _COLUMNS)
    heights = [2.8 * rows, min(0.9 + 0.16 * bars, 100) if bars else 0]
    figure = Figure(figsize=(10.5, sum(heights) + 0.8), dpi=100, layout="constrained")
    heights = [height for height in heights if height]
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]

    def only(benchmarks: Sequence[str]) -> list[pd.DataFrame]:
        return [frame[frame["benchmark"].isin(benchmarks)] for frame in (times, ratios)]

    for number, (heading, benchmarks) in enumerate(facets.items(), 1):
        axes = parts[0].add_subplot(rows, min(_COLUMNS, len(facets)), number)
        own_times, own_ratios = only(benchmarks)
        draw_lines(axes, suite.benchmarks[benchmarks[0]].plot, own_times, own_ratios, palette)
        axes.set_title(textwrap.fill(printable(heading), 40, max_lines=2))
    if barred:
        own_times, own_ratios = only(barred)
        draw_bars(parts[-1].add_subplot(), own_times, own_ratios, palette)
    figure.suptitle(textwrap.shorten(printable(title), 90), fontsize=12, fontweight="bold")
    present = [name for name in palette if name in set(times["set"])]
    figure.legend(
        [Line2D([], [], color=palette[name], linewidth=4) for name in present],
        [textwrap.fill(name, 40, max_lines=2) for name in present],
        loc="outside lower center",
        ncols=min(len(present), 3),
        frameon=False,
    )
    return figure


def _facets(suite: Suite, times: pd.DataFrame) -> tuple[dict[str, list[str]], list[str]]:
    """Benchmarks with an x axis, by the title that they are drawn under, and all the others."""
    facets: dict[str, list[str]] = {}
    barred = []
    for name, rows in times.groupby("benchmark", sort=False):
        benchmark = suite.benchmarks[str(name)]
        if benchmark.plot.kind != "bars" and all(benchmark.plot.x in p for p in rows["params"]):
            facets.setdefault(benchmark.group or benchmark.title, []).append(str(name))
        else:
            barred.append(str(name))
    # A group whose members differ in their x cannot share an axis.
    for heading, names in list(facets.items()):
        if len({suite.benchmarks[name].plot.x for name in names}) > 1:
            barred += facets.pop(heading)
    return facets, barred
