"""The kinds of plot that have an x axis, each drawn on one pair of axes."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

from abreast.model.doubts import MUCH_SLOWER
from abreast.model.enums import Verdict
from abreast.model.measures import Measure
from abreast.model.suites import spell, spell_params
from abreast.report.labels import write_near
from abreast.report.layout import Facet, has_a_line
from abreast.report.palette import Palette
from abreast.report.ticks import change_tick, set_ticks, tick, time_axis, turn_if_crowded
from abreast.system import formatting
from abreast.system.text import printable

CHANGES = (Verdict.SLOWER, Verdict.FASTER)  # whose labels are bold
_WIDE = 20  # the largest ratio against the least
_MARKERS = "osD^vPX"
_DASHES = ("", (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))


def first_rows(times: pd.DataFrame) -> pd.DataFrame:
    """Each case's first row in each set: that on `wall`, unless an import lacks that clock."""
    return times.drop_duplicates(["case", "set"])


def draw_lines(
    axes: Axes, facet: Facet, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette
) -> None:
    """Draw a facet's lines. Without a line of ratios, as with one set, a relative one has times."""
    plot = facet.plot
    assert plot.x
    if facet.memory:
        peaks = first_rows(times).dropna(subset="peak_bytes")
        _write_peaks(axes, _lines(axes, peaks, plot.x, "peak_bytes", palette), next(iter(palette)))
        axes.set_ylim(0, 1.2 * peaks["peak_bytes"].max())
        axes.yaxis.set_major_formatter(EngFormatter(unit="B"))
        axes.set_ylabel("peak memory of a call")
    elif plot.kind == "relative" and has_a_line(facet, ratios):
        paired = ratios[ratios["paired"].eq(True)]  # a line cannot show which points are not
        is_paired = has_a_line(facet, paired)
        ratios = paired if is_paired else ratios
        points = _lines(axes, ratios, plot.x, "ratio", palette)
        colours = [palette[name] for name in points["set"]]
        axes.vlines(points["x"], *bounds_of(points), colors=colours, linewidth=1)
        _write_changes(axes, points, "ratio", ratios)
        mark_baseline(axes, palette, "y")
        if max(ratios["ratio"].max(), 1) > _WIDE * min(ratios["ratio"].min(), 1):
            axes.set_yscale("log")  # or one set that is far slower would flatten the others
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: change_tick(value)))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel(
            f"{'time' if is_paired else 'unpaired time'} against {baseline_of(ratios, 22)}"
        )
    else:
        _write_changes(axes, _lines(axes, times, plot.x, "median", palette), "median", ratios)
        time_axis(axes, "y", times["median"])
        axes.set_ylabel("time per call")


def _lines(axes: Axes, rows: pd.DataFrame, x: str, y: str, palette: Palette) -> pd.DataFrame:
    values = [params[x] for params in rows["params"]]
    numeric = all(type(value) in (int, float) for value in values)
    labels = list(dict.fromkeys(map(spell, values)))
    places = values if numeric else [labels.index(spell(value)) for value in values]
    points = rows.assign(x=places, variant=_variants(rows, x))
    variants = list(dict.fromkeys(points["variant"]))
    markers = dict(zip(variants, cycle(_MARKERS)))
    dashes: dict[str, Any] = dict(zip(variants, cycle(_DASHES)))
    sns.lineplot(
        points, x="x", y=y, hue="set", style="variant", palette=dict(palette), markers=markers,
        dashes=dashes, estimator=None, legend=False, ax=axes,
    )  # fmt: skip
    if numeric and min(values) > 0:
        axes.set_xscale("log")
        axes.set_xticks([], minor=True)
    axes.margins(x=0.18, y=0.15)
    set_ticks(axes, dict(sorted(zip(places, map(tick, values), strict=True))))
    axes.set_xlabel(x.replace("_", " "))
    if len(variants) > 1:
        keys = [
            Line2D([], [], color="0.35", marker=markers[v], linestyle=(0, dashes[v] or ()))
            for v in variants
        ]
        axes.legend(keys, variants, fontsize=8, handlelength=3)
    return points


def _variants(rows: pd.DataFrame, x: str) -> list[str]:
    """What tells apart the lines of one set: benchmark, other parameters and clock."""
    names = []
    every = [{name: spell(value) for name, value in params.items()} for params in rows["params"]]
    varied = {n for params in every for n in params if params[n] != every[0].get(n) and n != x}
    for benchmark, params, clock in zip(
        rows["benchmark"], rows["params"], rows["clock"], strict=True
    ):
        parts = (
            benchmark if rows["benchmark"].nunique() > 1 else "",
            spell_params({name: value for name, value in params.items() if name in varied}),
            clock if rows["clock"].nunique() > 1 else "",
        )
        names.append(printable(", ".join(filter(None, parts)))[:40] or "-")
    return names


def draw_groups(
    axes: Axes, x: str, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette
) -> None:
    """Draw the sets' times side by side for each value of `x`: as bars, or points on a log axis."""
    variants = _variants(times, x)
    labels = [
        tick(params[x]) + (f"\n{variant}" if len(set(variants)) > 1 else "")
        for params, variant in zip(times["params"], variants, strict=True)
    ]
    groups, sets = list(dict.fromkeys(labels)), [n for n in palette if n in set(times["set"])]
    width = 0.8 / len(sets)
    places = [
        groups.index(label) - 0.4 + width * (sets.index(name) + 0.5)
        for label, name in zip(labels, times["set"], strict=True)
    ]
    colours = [palette[name] for name in times["set"]]
    time_axis(axes, "y", times["median"])
    if axes.get_yscale() == "log":  # on which a bar's length means nothing
        axes.scatter(places, times["median"], c=colours, zorder=3)
    else:
        axes.bar(places, times["median"], width, color=colours)
    _write_changes(axes, times.assign(x=places), "median", ratios)
    axes.set_xticks(range(len(groups)), groups)
    axes.set_xlim(-0.6, len(groups) - 0.4)
    axes.grid(visible=False, axis="x")
    turn_if_crowded(axes, groups)
    clock = times["clock"].iloc[0]
    axes.set(xlabel=x, ylabel="time per call" if clock == "wall" else f"{clock} time per call")


def change_of(row: Mapping[Any, Any]) -> str:
    """Word a row's ratio, with what a reader must know who sees no verdict beside it."""
    said = formatting.change(row["ratio"])
    if row["verdict"] == Verdict.SAME and abs(row["ratio"] - 1) > MUCH_SLOWER:
        return f"{said} (too small to count)"
    return f"{said}?" if row["verdict"] == Verdict.INCONCLUSIVE else said


def _write_changes(axes: Axes, points: pd.DataFrame, y: str, ratios: pd.DataFrame) -> None:
    """Write its ratio at each point that has one, with the largest changes first."""
    key = ["case", "set", "clock"]
    marked = points[[*key, "x"]].assign(y=points[y]).merge(ratios, on=key)
    for row in sorted(marked.to_dict("records"), key=lambda row: -abs(math.log(row["ratio"]))):
        write_near(axes, change_of(row), (row["x"], row["y"]), is_bold=row["verdict"] in CHANGES)


def _write_peaks(axes: Axes, points: pd.DataFrame, baseline: str) -> None:
    """Write at each other set's point its peak against the baseline's."""
    own = points[(points["set"] == baseline) & (points["peak_bytes"] > 0)]
    before = dict(zip(own["case"], own["peak_bytes"], strict=True))
    for row in points[(points["set"] != baseline) & (points["peak_bytes"] > 0)].to_dict("records"):
        if row["case"] in before:
            text = Measure.PEAK_MEMORY.change(row["peak_bytes"] / before[row["case"]], None, None)
            write_near(axes, text, (row["x"], row["peak_bytes"]), is_bold=False)


def baseline_of(ratios: pd.DataFrame, room: int) -> str:
    """Return the end of the baseline's name, which may say that it ran on the CPU."""
    name = printable(str(ratios["baseline"].iloc[0]))
    return name if len(name) <= room else f"…{name[1 - room :]}"


def bounds_of(rows: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """Return the intervals, cut short where few rounds made one too wide to draw beside others."""
    ratio = rows["ratio"]
    low, high = (rows[bound].astype(float).fillna(ratio) for bound in ("low", "high"))
    return low.clip(lower=ratio / 2), high.clip(upper=ratio * 2)


def mark_baseline(axes: Axes, palette: Palette, axis: str) -> None:
    line = axes.axhline if axis == "y" else axes.axvline
    line(1, color=next(iter(palette.values())), linestyle="--", linewidth=1)
    # Never so narrow that a change of half a percent looks like a cliff.
    axes.update_datalim([(0.9, 0.9), (1.1, 1.1)], updatex=axis == "x", updatey=axis == "y")
    axes.use_sticky_edges = False
    axes.autoscale_view()
