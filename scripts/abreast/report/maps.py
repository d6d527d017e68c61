"""Draws the benchmarks that changed most against the values of one parameter."""

import json
import textwrap

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from abreast.model.enums import Verdict
from abreast.model.suites import Suite, spell
from abreast.report.labels import spread
from abreast.system.text import printable

_MOST_SLOWER, _MOST_FASTER, _LEAST_LINES = 30, 10, 10
_DEEPEST = np.log(5)  # the change at which a colour is full


def draw_map(suite: Suite, ratios: pd.DataFrame, title: str) -> Figure:
    """Draw the map of some rows of the comparison. A cell is the gravest of its cases."""
    cells = gravest_cells(suite, ratios)
    lines = _lines_to_show(cells)
    ratio, shade = (
        cells.pivot_table(each, "line", "column").loc[lines].dropna(axis=1, how="all")
        for each in ("ratio", "shade")
    )
    figure = Figure(figsize=(10.5, 1.7 + 0.25 * len(lines)), dpi=100, layout="constrained")
    axes = sns.heatmap(
        shade,
        annot=ratio,
        fmt=".2f",
        cmap="RdBu_r",
        vmin=-_DEEPEST,
        vmax=_DEEPEST,
        cbar=False,
        linewidths=1,
        xticklabels=True,
        yticklabels=True,
        ax=figure.add_subplot(),
    )
    axes.grid(visible=False)
    axes.xaxis.tick_top()
    axes.tick_params(length=0, labelrotation=0)
    targets = " and ".join(ratios["target"].unique())
    legend = (
        f"The time in {targets} divided by that in {ratios['baseline'].iloc[0]}. Red is slower and "
        f"blue faster, by more than {ratios['threshold'].min():.0%}. These are {len(lines):,} of "
        f"{cells['line'].nunique():,} benchmarks, and a cell is the worst of its cases."
    )
    axes.set(xlabel=textwrap.fill(printable(legend), 110), ylabel="")
    figure.suptitle(textwrap.shorten(printable(title), 90), fontsize=13, fontweight="bold")
    spread(figure)
    return figure


def gravest_cells(suite: Suite, ratios: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each cell, with its `line`, its `column`, and a `shade` if it changed."""
    columns = [
        printable(spell(json.loads(params).get(suite.benchmarks[name].plot.x, "")))
        for name, params in zip(ratios["benchmark"], ratios["params"], strict=True)
    ]
    where = " in " + ratios["target"] if ratios["target"].nunique() > 1 else ""
    has_changed = ratios["verdict"].isin([Verdict.SLOWER, Verdict.FASTER])
    size = np.log(ratios["ratio"].astype(float))
    cells = ratios.assign(
        line=(ratios["benchmark"] + where).map(printable),
        column=columns,
        shade=size * has_changed,
        slower=ratios["verdict"] == Verdict.SLOWER,
        changed=has_changed,
        size=abs(size),
    )
    order = ["slower", "changed", "size"]
    return cells.sort_values(order, ascending=False).drop_duplicates(["line", "column"])


def _lines_to_show(cells: pd.DataFrame) -> list[str]:
    worst = cells.drop_duplicates("line")
    slower, faster = worst[worst["slower"]], worst[worst["changed"] & ~worst["slower"]]
    lines = [*slower["line"][:_MOST_SLOWER], *faster["line"][:_MOST_FASTER]]
    return [*lines, *worst.loc[~worst["changed"], "line"][: max(0, _LEAST_LINES - len(lines))]]
