"""The plot stage: one figure for each suite, device and thread count, a facet per benchmark."""

import json
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abreast.model.suites import Suite
from abreast.report.facets import draw_groups, draw_lines, first_rows
from abreast.report.forest import draw_changes, draw_times, inches_for
from abreast.report.labels import spread
from abreast.report.layout import Facet, lay_out, titles_of
from abreast.report.maps import draw_map
from abreast.report.palette import Palette, palette_of
from abreast.store.run import Run
from abreast.store.schemas import COMPARISON, SUMMARY
from abreast.store.tables import read_comparison, read_summary
from abreast.system import formatting
from abreast.system.files import replacing, save, slug
from abreast.system.text import printable

_COLUMNS, _FACET_INCHES = 3, 3
# Users' names are text: `$x$` is no formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 10, "axes.titlesize": 11}
# An SVG's text stays text, which a slide can edit, and the same tables give the same file.
_STYLE |= {"svg.fonttype": "none", "svg.hashsalt": "abreast"}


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
            timed = timed.dropna(subset="median")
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
                    for form, metadata in (("svg", {"Date": None}), ("png", None)):
                        with replacing(run.plots / f"{name}.{form}") as scratch:
                            figure.savefig(scratch, format=form, metadata=metadata)
                    captions[f"{name}.png"] = caption
    save(run.plots / "captions.json", captions)


def _figures(
    suite: Suite, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette, title: str
) -> Iterator[tuple[str, Figure]]:
    """Yield the suite's figures, each with what its files' names end in before their type."""
    mapped = [name for name, each in suite.benchmarks.items() if each.plot.kind == "map"]
    on_map = ratios["benchmark"].isin(mapped)
    if not (others := times[~times["benchmark"].isin(mapped)]).empty:
        yield "", draw(suite, others, ratios[~on_map], palette, title)
    if on_map.any():
        yield ".map", draw_map(suite, ratios[on_map], title)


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
    """Draw a suite's figure. `times` and `ratios` are its summary and its comparison."""
    times, ratios = (
        frame.assign(params=frame["params"].map(json.loads))
        for frame in (times, ratios.assign(set=ratios["target"]))
    )
    facets, listed = lay_out(suite, times)

    def only(cases: Sequence[str]) -> list[pd.DataFrame]:
        return [frame[frame["case"].isin(cases)] for frame in (times, ratios)]

    listed_times, listed_ratios = only(listed)
    titles = titles_of(suite, listed_times)
    forest = listed_ratios if len(listed_ratios) else first_rows(listed_times)
    grid = _in_rows(facets)
    heights = [_FACET_INCHES] * len(grid) + ([inches_for(forest, titles)] if listed else [])
    figure = Figure(figsize=(10.5, sum(heights) + 0.8), dpi=100, layout="constrained")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for part, row in zip(parts, grid, strict=False):
        for axes, facet in zip(part.subplots(1, len(row), squeeze=False)[0], row, strict=True):
            own_times, own_ratios = only(facet.cases)
            _draw_facet(axes, suite, facet, own_times, own_ratios, palette)
    if listed:
        (draw_changes if len(listed_ratios) else draw_times)(
            parts[-1].add_subplot(), titles, forest, palette
        )
    figure.suptitle(textwrap.shorten(printable(title), 90), fontsize=13, fontweight="bold")
    present = [name for name in palette if name in set(times["set"])]
    figure.legend(
        [Line2D([], [], color=palette[name], linewidth=4) for name in present],
        [textwrap.fill(name, 40, max_lines=2) for name in present],
        loc="outside lower center",
        ncols=min(len(present), 3),
        frameon=False,
    )
    spread(figure)
    return figure


def _in_rows(facets: Sequence[Facet]) -> list[Sequence[Facet]]:
    """Share the facets out evenly. Each row fills the width, so that no panel stays empty."""
    rows = math.ceil(len(facets) / _COLUMNS)
    ends = [math.ceil(len(facets) * (row + 1) / rows) for row in range(rows)]
    return [facets[start:end] for start, end in pairwise([0, *ends])]


def _draw_facet(
    axes: Axes,
    suite: Suite,
    facet: Facet,
    times: pd.DataFrame,
    ratios: pd.DataFrame,
    palette: Palette,
) -> None:
    if facet.plot.kind == "bars":
        judged = times["clock"] == suite.benchmarks[times["benchmark"].iloc[0]].clock
        rows = times[judged] if judged.any() else first_rows(times)
        draw_groups(axes, str(facet.plot.x), rows, ratios, palette)
    else:
        draw_lines(axes, facet, times, ratios, palette)
    axes.set_title(textwrap.fill(printable(facet.heading), 36, max_lines=2))
