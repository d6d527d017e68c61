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
from abreast.report.facets import Palette, draw_facet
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
    facets = _facets(suite, list(times["benchmark"].unique()))
    bars_only = all(suite.benchmarks[names[0]].plot.kind == "bars" for names in facets.values())
    columns = 1 if bars_only else min(_COLUMNS, len(facets))
    rows = math.ceil(len(facets) / columns)
    height = max(3.0, 1 + 0.25 * len(times)) / rows if bars_only else 2.9
    width = 9 if bars_only else max(6, 3.6 * columns)
    figure = Figure(figsize=(width, min(height * rows + 0.8, 200)), dpi=100, layout="constrained")
    for number, (heading, benchmarks) in enumerate(facets.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        draw_facet(
            axes,
            suite.benchmarks[benchmarks[0]].plot,
            times[times["benchmark"].isin(benchmarks)],
            ratios[ratios["benchmark"].isin(benchmarks)],
            palette,
        )
        axes.set_title(textwrap.fill(printable(heading), 40, max_lines=2))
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


def _facets(suite: Suite, names: Sequence[str]) -> dict[str, list[str]]:
    """Benchmarks by the title that they are drawn under. Plain bars all share one facet."""
    facets: dict[str, list[str]] = {}
    for name in names:
        benchmark = suite.benchmarks[name]
        own = "" if benchmark.plot.kind == "bars" else benchmark.title
        facets.setdefault(benchmark.group or own, []).append(name)
    return facets
