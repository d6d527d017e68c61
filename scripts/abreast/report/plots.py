"""The plot stage: one figure for each suite, device and thread count, a facet per benchmark."""

import json
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abreast.model.suites import Suite
from abreast.report.facets import draw_bars, draw_groups, draw_lines, first_rows
from abreast.report.layout import lay_out, titles_of
from abreast.report.maps import draw_map
from abreast.report.palette import Palette, palette_of
from abreast.store.run import Run
from abreast.store.schemas import COMPARISON, SUMMARY
from abreast.store.tables import read_comparison, read_summary
from abreast.system import formatting
from abreast.system.files import replacing, save, slug
from abreast.system.text import printable

_COLUMNS = 3
# Users' names are text: `$x$` is no formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.titlesize": 10}


def write_plots(run: Run) -> None:
    summary = pd.DataFrame(list(map(vars, read_summary(run))), columns=SUMMARY.names)
    comparison = pd.DataFrame(list(map(vars, read_comparison(run))), columns=COMPARISON.names)
    config = run.config
    palette = palette_of(config)
    captions = {}
    matplotlib.use("agg")
    # A missing glyph draws as a box, and is not worth a warning.
    with (
        sns.axes_style("whitegrid"),
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        for suite in run.catalog.suites:
            timed = summary[(summary["suite"] == suite.name) & (summary["status"] == "ok")]
            for (device, threads), times in timed.groupby(["device", "threads"], sort=False):
                ratios = comparison[
                    (comparison["suite"] == suite.name)
                    & (comparison["device"] == device)
                    & (comparison["threads"] == threads)
                    & comparison["ratio"].notna()
                ]
                if device != "cpu" and ratios.empty:
                    ratios = against_cpu(
                        timed[timed["threads"] == threads], str(device), config.baseline
                    )
                counted = f", {formatting.count(int(str(threads)), 'thread')}" if threads else ""
                caption = f"{suite.title} ({device}{counted})"
                for ending, figure in _figures(suite, times, ratios, palette, caption):
                    name = f"{slug(suite.name)}.{device}.{threads}{ending}"
                    with replacing(run.plots / name) as scratch:
                        figure.savefig(scratch, format="png")
                    captions[name] = caption
    save(run.plots / "captions.json", captions)


def _figures(
    suite: Suite, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette, title: str
) -> Iterator[tuple[str, Figure]]:
    """Yield the suite's figures, each with the end of its file's name."""
    mapped = [name for name, each in suite.benchmarks.items() if each.plot.kind == "map"]
    on_map = ratios["benchmark"].isin(mapped)
    if not (others := times[~times["benchmark"].isin(mapped)]).empty:
        yield ".png", draw(suite, others, ratios[~on_map], palette, title)
    if on_map.any():
        yield ".map.png", draw_map(suite, ratios[on_map], title)


def against_cpu(times: pd.DataFrame, device: str, baseline: str) -> pd.DataFrame:
    """Ratios to a baseline that has only the CPU, as NumPy beside CuPy. They are unpaired."""
    finished = times[times["clock"] == "wall"]
    own = finished[finished["set"] == baseline]
    seconds = own[own["device"] == "cpu"].set_index("case")["median"]
    rows = finished[(finished["device"] == device) & (finished["set"] != baseline)]
    ratio = rows["median"] / rows["case"].map(seconds.to_dict()).astype(float)
    found = rows.assign(baseline=f"{baseline} on the CPU", target=rows["set"], ratio=ratio)
    return found[ratio.notna()].reindex(columns=COMPARISON.names)


def draw(
    suite: Suite, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette, title: str
) -> Figure:
    """`times` and `ratios` are the suite's rows of the summary and the comparison."""
    times, ratios = (
        frame.assign(params=frame["params"].map(json.loads))
        for frame in (times, ratios.assign(set=ratios["target"]))
    )
    facets, barred = lay_out(suite, times)
    bars = int(first_rows(times)["case"].isin(barred).sum())
    rows = math.ceil(len(facets) / _COLUMNS)
    heights = [2.8 * rows, min(0.9 + 0.13 * bars, 100) if bars else 0]
    figure = Figure(figsize=(10.5, sum(heights) + 0.8), dpi=100, layout="constrained")
    heights = [height for height in heights if height]
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]

    def only(cases: Sequence[str]) -> list[pd.DataFrame]:
        return [frame[frame["case"].isin(cases)] for frame in (times, ratios)]

    for number, facet in enumerate(facets, 1):
        axes = parts[0].add_subplot(rows, min(_COLUMNS, len(facets)), number)
        own_times, own_ratios = only(facet.cases)
        if facet.plot.kind == "bars":
            clock = suite.benchmarks[own_times["benchmark"].iloc[0]].clock
            draw_groups(axes, str(facet.plot.x), own_times, clock, palette)
        else:
            draw_lines(axes, facet, own_times, own_ratios, palette)
        axes.set_title(textwrap.fill(printable(facet.heading), 40, max_lines=2))
    if barred:
        own_times, own_ratios = only(barred)
        draw_bars(
            parts[-1].add_subplot(), titles_of(suite, own_times), own_times, own_ratios, palette
        )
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
