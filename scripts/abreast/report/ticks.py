"""The plots' scales, and labels on them that do not run into each other."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from abreast.model.suites import spell
from abreast.system import formatting
from abreast.system.text import printable

_CHARACTERS = 32  # that fit along a facet's axis
_POWERS = "⁰¹²³⁴⁵⁶⁷⁸⁹"


def time_axis(axes: Axes, which: str, seconds: "pd.Series[float]") -> None:
    axis = axes.yaxis if which == "y" else axes.xaxis
    if seconds.max() > 4 * seconds.min() > 0:
        axes.set(**{f"{which}scale": "log", f"{which}margin": 0.15})
        narrow = seconds.max() < 100 * seconds.min()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        axis.set_minor_formatter(NullFormatter())
    else:
        axes.set(**{f"{which}lim": (0, seconds.max() * 1.2)})
    axis.set_major_formatter(EngFormatter(unit="s"))


def set_ticks(axes: Axes, labels: Mapping[float, str]) -> None:
    """Those of the labels, by their places in ascending order, that there is room for."""
    scale = axes.xaxis.get_transform()
    left, right = scale.transform(axes.get_xlim())
    kept, free = {}, -float("inf")
    for place, label in labels.items():
        middle = (scale.transform([place])[0] - left) / (right - left) * _CHARACTERS
        if middle - len(label) / 2 >= free:
            kept[place], free = label, middle + len(label) / 2 + 1
    axes.set_xticks(list(kept), list(kept.values()))


def turn_if_crowded(axes: Axes, labels: Sequence[str]) -> None:
    """Turn the labels of evenly spaced bars upright, if they would touch. None can be left out."""
    widest = max(len(line) for label in labels for line in label.split("\n"))
    if (widest + 1) * len(labels) > _CHARACTERS:
        axes.tick_params(axis="x", labelrotation=90)


def tick(value: object) -> str:
    """As 512, 100k or, for a cube, 100³."""
    if type(value) is int and value and not value % 1000:
        return f"{value / 1e6:g}M" if value >= 1e6 else f"{value // 1000}k"
    if isinstance(value, list) and 1 < len(value) < 10 and value.count(value[0]) == len(value):
        return f"{spell(value[0])}{_POWERS[len(value)]}"
    return printable(spell(value))[:20]


def change_tick(ratio: float) -> str:
    return (
        ""
        if ratio <= 0
        else "0"
        if abs(ratio - 1) < 1e-9
        else formatting.change(ratio).replace(".0", "")
    )
