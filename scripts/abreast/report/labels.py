"""Writes each mark's value beside it, on a side where it covers no other."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

_LABEL_POINTS = 9
_MARK_PIXELS = 4  # around a mark, which no label covers
_MOVABLE = "movable"  # the labels' `gid`
# In points from its mark: above and below it, and for a bold one also to its sides and further off.
_PLACES = ((0, 9), (0, -10), (-22, 7), (22, 7), (-22, -8), (22, -8), (0, 20), (0, -21))


def write_beside(
    axes: Axes, text: str, mark: tuple[float, float], *, to_the_left: bool, is_bold: bool
) -> None:
    """Write a label in a row that its mark has to itself."""
    axes.annotate(
        text, mark, (-7 if to_the_left else 7, 0), textcoords="offset points", in_layout=False,
        ha="right" if to_the_left else "left", va="center", fontsize=_LABEL_POINTS,
        fontweight="bold" if is_bold else "normal",
    )  # fmt: skip


def write_near(axes: Axes, text: str, mark: tuple[float, float], *, is_bold: bool) -> None:
    """Write a label whose place `spread` chooses. Earlier ones get the better places."""
    axes.annotate(
        text, mark, _PLACES[0], textcoords="offset points", in_layout=False, gid=_MOVABLE,
        ha="center", va="center", fontsize=_LABEL_POINTS - 1, zorder=4,
        fontweight="bold" if is_bold else "normal",
        bbox={"boxstyle": "square,pad=0", "color": "white", "alpha": 0.7},
    )  # fmt: skip


def spread(figure: Figure) -> None:
    """Settle the figure's layout, and move its labels apart. One that fits nowhere is removed."""
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)  # with "none", each file would still be drawn twice
    for axes in figure.axes:
        labels = [t for t in axes.texts if isinstance(t, Annotation) and t.get_gid() == _MOVABLE]
        marks = (axes.transData.transform(label.xy) for label in labels)
        taken = [Bbox([mark, mark]).padded(_MARK_PIXELS) for mark in marks]
        if labels and (legend := axes.get_legend()):
            taken.append(legend.get_window_extent())
        for label in labels:
            for place in _PLACES if label.get_fontweight() == "bold" else _PLACES[:2]:
                label.xyann = place
                box = label.get_window_extent()
                is_inside = all(axes.bbox.contains(*corner) for corner in box.corners())
                if is_inside and not box.count_overlaps(taken):
                    taken.append(box)
                    break
            else:
                label.remove()
