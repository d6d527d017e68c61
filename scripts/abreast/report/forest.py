"""Draws a row for each case, with a point for its change in each set, or else for its time."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from abreast.report.facets import CHANGES, baseline_of, bounds_of, change_of, mark_baseline
from abreast.report.labels import write_beside
from abreast.report.palette import Palette
from abreast.report.ticks import change_tick, time_axis
from abreast.system import formatting
from abreast.system.text import printable

_ONE_SCREEN = 25  # cases
_MOST_TICKS = 5  # beside long names, with labels such as "250× slower"
_TITLE_WIDTH = 52  # characters, in each of two lines
_LETTER = 0.016  # of the axis, at most


def inches_for(rows: pd.DataFrame, titles: Mapping[str, str]) -> float:
    """Return the height at which no two labels of the rows touch."""
    is_wrapped = any(len(titles[case]) > _TITLE_WIDTH for case in rows["case"])
    row = max(0.18 * rows["set"].nunique() + 0.08, 0.36 * is_wrapped)
    return min(0.9 + row * rows["case"].nunique(), 300)


def draw_changes(
    axes: Axes, titles: Mapping[str, str], ratios: pd.DataFrame, palette: Palette
) -> None:
    """Draw on a log axis, so that half and double lie equally far from the baseline.

    An unpaired point is hollow, and no further out than the furthest paired one.
    """
    places, colours = _rows(axes, titles, ratios), [palette[name] for name in ratios["set"]]
    paired, ratio = ratios["paired"].eq(True), ratios["ratio"].astype(float)
    reach = max(1.1, np.exp(np.abs(np.log(ratio[paired] if paired.any() else ratio)).max()))
    points = ratio.clip(1 / reach, reach)
    faces = [colour if solid else "white" for colour, solid in zip(colours, paired, strict=True)]
    axes.scatter(points, places, c=faces, edgecolors=colours, zorder=3)
    low, high = bounds_of(ratios.assign(ratio=points))
    axes.hlines(places, low, high, colors=colours, linewidth=1.5)
    for shown, name, marker, sign in ((low, "low", "<", -1), (high, "high", ">", 1)):
        cut = (sign * (ratios[name].astype(float).fillna(ratio) / shown - 1) > 1e-9).to_numpy()
        axes.plot(shown[cut], np.array(places)[cut], marker, color="0.2", markersize=4, zorder=4)
    texts = list(map(change_of, ratios.to_dict("records")))
    is_bold = ratios["verdict"].isin(CHANGES)
    for text, left, start, end, place, bold in zip(
        texts, ratio < 1, low, high, places, is_bold, strict=True
    ):
        write_beside(axes, text, (start if left else end, place), to_the_left=left, is_bold=bold)
    axes.set_xscale("log", base=2)
    mark_baseline(axes, palette, "x")
    _make_room(axes, (min(low.min(), 0.95), max(high.max(), 1.05)), texts, list(ratio < 1))
    axes.set_xticks(_change_ticks(*axes.get_xlim()))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: change_tick(value)))
    axes.xaxis.set_minor_formatter(NullFormatter())
    notes = ["left is faster"]
    notes += ["a hollow point is unpaired"] * (not paired.all())
    notes += ["? is undecided"] * any("?" in text for text in texts)
    axes.set_xlabel(
        textwrap.fill(f"time against {baseline_of(ratios, 50)} ({'; '.join(notes)})", 80)
    )


def draw_times(
    axes: Axes, titles: Mapping[str, str], times: pd.DataFrame, palette: Palette
) -> None:
    places, seconds = _rows(axes, titles, times), times["median"]
    axes.scatter(seconds, places, c=[palette[name] for name in times["set"]], zorder=3)
    texts = list(map(formatting.durations, seconds))
    for text, each, place in zip(texts, seconds, places, strict=True):
        write_beside(axes, text, (each, place), to_the_left=False, is_bold=False)
    time_axis(axes, "x", seconds)
    least = seconds.min() if axes.get_xscale() == "log" else 0
    _make_room(axes, (least, seconds.max()), texts, [False] * len(texts))
    axes.set_xlim(left=max(0, axes.get_xlim()[0]))
    axes.set_xlabel("time per call")


def _rows(axes: Axes, titles: Mapping[str, str], rows: pd.DataFrame) -> list[float]:
    """Name the cases along the y axis, and return each row's place on it."""
    cases, sets = (
        {name: n for n, name in enumerate(rows[key].unique())} for key in ("case", "set")
    )
    axes.set_yticks(range(len(cases)), [_in_two_lines(printable(titles[case])) for case in cases])
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.grid(visible=False, axis="y")
    axes.hlines(
        np.arange(len(cases) - 1) + 0.5, 0, 1, colors="0.92", linewidth=0.8,
        transform=axes.get_yaxis_transform(),
    )  # fmt: skip
    axes.tick_params(labeltop=len(cases) > _ONE_SCREEN)
    return [
        cases[case] + 0.85 * ((sets[name] + 0.5) / len(sets) - 0.5)
        for case, name in zip(rows["case"], rows["set"], strict=True)
    ]


def _in_two_lines(title: str) -> str:
    """Break a long title between words. One that is still too long keeps its parameters."""
    if len(title) <= _TITLE_WIDTH:
        return title
    cut = max(title.rfind(mark, _TITLE_WIDTH // 2, _TITLE_WIDTH) for mark in " _.") + 1
    first, rest = title[: cut or _TITLE_WIDTH], title[cut or _TITLE_WIDTH :]
    rest = rest if len(rest) <= _TITLE_WIDTH else f"…{rest[1 - _TITLE_WIDTH :]}"
    return f"{first.rstrip()}\n{rest}"


def _make_room(
    axes: Axes, ends: tuple[float, float], texts: Sequence[str], are_left: Sequence[bool]
) -> None:
    """Set the x axis so that the longest label on each side fits beyond the marks' `ends`."""
    lengths = list(zip(map(len, texts), are_left, strict=True))
    left, right = (
        min(0.45, 0.03 + _LETTER * max((n for n, is_left in lengths if is_left == side), default=0))
        for side in (True, False)
    )
    scale = axes.xaxis.get_transform()
    start, end = scale.transform(ends)
    whole = (end - start) / (1 - left - right)
    axes.set_xlim(*scale.inverted().transform([start - left * whole, end + right * whole]))


def _change_ticks(low: float, high: float) -> list[float]:
    """Return round changes on both sides of 0, far enough apart for their labels."""
    gap, ticks = (high / low) ** (1 / (_MOST_TICKS + 1)), [1.0]
    factors = [step * 10**power for power in range(7) for step in (2, 5, 10)]
    for side in ([1.05, 1.1, 1.25, 1.5, *factors], [0.95, 0.9, 0.75, *(1 / f for f in factors)]):
        last = 1.0
        for ratio in side:
            if low < ratio < high and max(ratio / last, last / ratio) >= gap:
                ticks.append(last := ratio)
    return sorted(ticks)
