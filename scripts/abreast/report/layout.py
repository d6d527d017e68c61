"""Which of a suite's cases go on which pair of axes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from abreast.model.suites import Plot, Suite, spell, spell_params

_FEW_PARAMETERS = 3
_MOST_LINES = 4  # of one set on one clock: there are no more styles that read well


@dataclass(frozen=True)
class Facet:
    heading: str
    plot: Plot
    cases: tuple[str, ...]
    memory: bool = False  # peak memory, in place of time


def lay_out(suite: Suite, times: pd.DataFrame) -> tuple[list[Facet], list[str]]:
    """Return the facets that have an x axis, and the cases that get a row of the forest plot."""
    cases = times.drop_duplicates("case")
    headings = [(b := suite.benchmarks[name]).group or b.title for name in cases["benchmark"]]
    facets, listed = [], set[str]()
    for heading, rows in cases.groupby(pd.Series(headings, cases.index), sort=False):
        plot, *others = {suite.benchmarks[name].plot for name in rows["benchmark"]}
        # A group whose members differ in their plots cannot share an axis.
        if others or plot.x is None or not all(plot.x in params for params in rows["params"]):
            continue
        if plot.kind != "lines":
            facets.append(Facet(str(heading), plot, tuple(rows["case"])))
            continue
        # Lines show times, so each also gets a row for its change, where its x is largest.
        sizes = pd.Series([_size(params[plot.x]) for params in rows["params"]], rows.index)
        lines = sizes[::-1].groupby(_lines_of(rows, plot.x), sort=False)  # of equals, the last
        listed |= set(rows.loc[list(lines.idxmax()), "case"])
        facets += _split(str(heading), plot, rows)
    facets = [f for f in facets if f.plot.kind == "bars" or has_a_line(f, times)]
    weighed = times[times["peak_bytes"] > 0]
    memory = [f for f in facets if f.plot.memory and has_a_line(f, weighed)]
    drawn = {case for facet in facets for case in facet.cases}
    rest = [case for case in cases["case"] if case in listed or case not in drawn]
    return [*facets, *(replace(facet, memory=True) for facet in memory)], rest


def has_a_line(facet: Facet, rows: pd.DataFrame) -> bool:
    """Say whether some set has two points of one of the facet's lines among the rows."""
    points = rows[rows["case"].isin(facet.cases)].drop_duplicates(["case", "set"])
    if points.empty:
        return False
    return bool(
        points.assign(line=_lines_of(points, facet.plot.x)).duplicated(["set", "line"]).any()
    )


def _size(value: object) -> float:
    if isinstance(value, list):
        return math.prod(map(_size, value))
    return value if isinstance(value, int | float) else 0


def _lines_of(rows: pd.DataFrame, x: str | None) -> "pd.Series[str]":
    others = [
        spell_params({k: v for k, v in params.items() if k != x}) for params in rows["params"]
    ]
    return rows["benchmark"] + pd.Series(others, rows.index, dtype=str)


def _split(heading: str, plot: Plot, rows: pd.DataFrame) -> Iterator[Facet]:
    """A facet with too many lines becomes one for each value of its most varied parameter."""
    names = sorted({name for params in rows["params"] for name in params} - {plot.x})
    values = [
        rows["params"].map(lambda params, name=name: spell(params.get(name))) for name in names
    ]
    if not values or _lines_of(rows, plot.x).nunique() <= _MOST_LINES:
        yield Facet(heading, plot, tuple(rows["case"]))
        return
    for value, part in rows.groupby(max(values, key=lambda each: each.nunique()), sort=False):
        yield Facet(f"{heading}: {value}", plot, tuple(part["case"]))


def titles_of(suite: Suite, times: pd.DataFrame) -> dict[str, str]:
    """By case: its benchmark's title, and the parameters that tell it from the others here."""
    titles = {}
    for name, rows in times.drop_duplicates("case").groupby("benchmark"):
        every = [{key: spell(value) for key, value in params.items()} for params in rows["params"]]
        varied = {key for one in every for key in one if any(one[key] != p.get(key) for p in every)}
        for case, params in zip(rows["case"], every, strict=True):
            # Words such as "forward" speak for themselves, and numbers and switches do not.
            shown = [
                value if re.fullmatch(r"(?!true|false)[a-z].*", value) else f"{key} {value}"
                for key, value in params.items()
                if key in varied or len(params) <= _FEW_PARAMETERS
            ]
            title = suite.benchmarks[str(name)].title
            titles[case] = f"{title}: {', '.join(shown)}" if shown else title
    return titles
