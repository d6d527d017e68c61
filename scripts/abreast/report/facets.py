"""The kinds of plot, each drawn on one pair of axes."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter
from numpy.typing import NDArray

from abreast.model.suites import spell, spell_params
from abreast.report.layout import Facet
from abreast.report.palette import Palette
from abreast.report.ticks import change_tick, set_ticks, tick, time_axis, turn_if_crowded
from abreast.system.text import printable

_ONE_SCREEN = 25  # cases
_MOST_TICKS = 6  # beside long names, with labels such as "250× slower"
_WIDE = 20  # the largest ratio against the least
_MARKERS = "osD^vPX"
_DASHES = ("", (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))


def first_rows(times: pd.DataFrame) -> pd.DataFrame:
    """Each case's first row in each set: that on `wall`, unless an import lacks that clock."""
    return times.drop_duplicates(["case", "set"])


def draw_lines(
    axes: Axes, facet: Facet, times: pd.DataFrame, ratios: pd.DataFrame, palette: Palette
) -> None:
    """Without ratios, as with one set, a relative plot shows times instead."""
    plot = facet.plot
    assert plot.x
    if facet.memory:
        peaks = first_rows(times).dropna(subset="peak_bytes")
        _lines(axes, peaks, plot.x, "peak_bytes", palette)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(EngFormatter(unit="B"))
        axes.set_ylabel("peak memory of a call")
    elif plot.kind == "relative" and len(ratios):
        paired = ratios[ratios["paired"].eq(True)]  # a line cannot show which points are not
        ratios = paired if len(paired) else ratios
        points = _lines(axes, ratios, plot.x, "ratio", palette)
        colours = [palette[name] for name in points["set"]]
        axes.vlines(points["x"], *_bounds(points), colors=colours, linewidth=1)
        _mark_baseline(axes, palette, "y")
        if max(ratios["ratio"].max(), 1) > _WIDE * min(ratios["ratio"].min(), 1):
            axes.set_yscale("log")  # or one set that is far slower would flatten the others
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: change_tick(value)))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel(
            f"{'time' if len(paired) else 'unpaired time'} against {_baseline(ratios, 22)}"
        )
    else:
        _lines(axes, times, plot.x, "median", palette)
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
    axes.margins(x=0.1)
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


def draw_groups(axes: Axes, x: str, times: pd.DataFrame, clock: str, palette: Palette) -> None:
    """The sets' times side by side, for each value of `x`."""
    clock = clock if clock in set(times["clock"]) else "wall"
    rows = times[times["clock"] == clock]
    variants = _variants(rows, x)
    labels = [
        tick(params[x]) + (f"\n{variant}" if len(set(variants)) > 1 else "")
        for params, variant in zip(rows["params"], variants, strict=True)
    ]
    sns.barplot(
        rows.assign(x=labels), x="x", y="median", hue="set", palette=dict(palette), saturation=1,
        errorbar=None, legend=False, ax=axes,
    )  # fmt: skip
    turn_if_crowded(axes, list(dict.fromkeys(labels)))
    time_axis(axes, "y", rows["median"])
    if axes.get_yscale() == "log":  # or the shortest bar would have next to no height
        axes.set_ylim(bottom=rows["median"].min() / 10)
    axes.set(xlabel=x, ylabel="time per call" if clock == "wall" else f"{clock} time per call")


def draw_bars(
    axes: Axes,
    titles: Mapping[str, str],
    times: pd.DataFrame,
    ratios: pd.DataFrame,
    palette: Palette,
) -> None:
    """Each bar starts at 1, on a log axis, so that half and double are as long as each other."""
    rows = ratios if len(ratios) else first_rows(times)
    cases, sets = list(dict.fromkeys(rows["case"])), list(dict.fromkeys(rows["set"]))
    height = 0.7 / len(sets)
    places = [
        cases.index(case) - 0.35 + height * (sets.index(name) + 0.5)
        for case, name in zip(rows["case"], rows["set"], strict=True)
    ]
    colours = [palette[name] for name in rows["set"]]
    if len(ratios):
        _ratio_bars(axes, rows, np.array(places), height, colours)
        _mark_baseline(axes, palette, "x")
    else:
        axes.barh(places, rows["median"], height, color=colours)
        time_axis(axes, "x", rows["median"])
        axes.set_xlabel("time per call")
    axes.set_yticks(range(len(cases)), [printable(titles[case])[:95] for case in cases])
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.grid(visible=False, axis="y")
    axes.tick_params(labeltop=len(cases) > _ONE_SCREEN)


def _ratio_bars(
    axes: Axes, rows: pd.DataFrame, places: NDArray[np.float64], height: float, colours: list[str]
) -> None:
    """An unpaired bar is hollow, and no longer than the longest paired one."""
    paired, ratio = rows["paired"].eq(True), rows["ratio"]
    reach = np.exp(np.abs(np.log(ratio[paired] if paired.any() else ratio)).max())
    ends = ratio.clip(1 / max(reach, 1.1), max(reach, 1.1))
    # As one collection: thousands of patches would take seconds.
    bars = [
        [(x, y + side * height / 2) for x, side in ((1, -1), (1, 1), (end, 1), (end, -1))]
        for y, end in zip(places, ends, strict=True)
    ]
    faces = [colour if solid else "none" for colour, solid in zip(colours, paired, strict=True)]
    axes.add_collection(PolyCollection(bars, facecolors=faces, edgecolors=colours, linewidths=0.8))
    low, high = _bounds(rows.assign(ratio=ends))
    axes.hlines(places, low, high, colors="0.2", linewidth=1)
    for shown, name, marker, sign in ((low, "low", "<", -1), (high, "high", ">", 1)):
        cut = (sign * (rows[name].astype(float).fillna(ratio) / shown - 1) > 1e-9).to_numpy()
        axes.plot(shown[cut], places[cut], marker, color="0.2", markersize=4)
    if reach > 2:
        axes.set_xscale("log", base=2)
        axes.locator_params(axis="x", numticks=_MOST_TICKS)
    else:
        axes.locator_params(axis="x", nbins=_MOST_TICKS)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: change_tick(value)))
    hollow = "" if paired.all() else "; a hollow bar is unpaired"
    axes.set_xlabel(f"time against {_baseline(rows, 50)} (left is faster{hollow})")


def _baseline(ratios: pd.DataFrame, room: int) -> str:
    """Its end, which may say that it ran on the CPU."""
    name = printable(str(ratios["baseline"].iloc[0]))
    return name if len(name) <= room else f"…{name[1 - room :]}"


def _bounds(rows: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The interval, cut short where two or three rounds made it too wide to draw beside others."""
    ratio = rows["ratio"]
    low, high = (rows[bound].astype(float).fillna(ratio) for bound in ("low", "high"))
    return low.clip(lower=ratio / 2), high.clip(upper=ratio * 2)


def _mark_baseline(axes: Axes, palette: Palette, axis: str) -> None:
    line = axes.axhline if axis == "y" else axes.axvline
    line(1, color=next(iter(palette.values())), linestyle="--", linewidth=1)
    # Never so narrow that a change of half a percent looks like a cliff.
    axes.update_datalim([(0.9, 0.9), (1.1, 1.1)], updatex=axis == "x", updatey=axis == "y")
    axes.use_sticky_edges = False
    axes.autoscale_view()
