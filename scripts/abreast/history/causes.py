"""What else happened between the runs on the two sides of a change."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from abreast.environments.differences import changes
from abreast.history.points import Entry
from abreast.history.series import Series
from abreast.model.locks import Lock
from abreast.store.samples import Array
from abreast.system.errors import UsageError
from abreast.system.files import load, slug
from abreast.system.machine import hardware_changes, system_changes

_MOST_PACKAGES = 50


class Causes:
    def __init__(self, results: Path, entries: Sequence[Entry], series: Sequence[Series]) -> None:
        self._results, self._entries = results, entries
        self._slots: dict[object, list[Series]] = {}
        for each in series:
            self._slots.setdefault(each.name.slot, []).append(each)
        self._packages = cache(self._read_packages)

    def of(
        self, series: Series, before: Array, after: Array, ratio: float, baseline: str | None
    ) -> tuple[str, str]:
        """The cause and the detail. `before` and `after` are the runs on the two levels.

        `baseline` is the other side, if what changed is a ratio.
        """
        found = list(self._findings(series, before, after, ratio, baseline))
        return found[0][0] if found else "unknown", "; ".join(text for _, text in found)

    def _findings(
        self, series: Series, before: Array, after: Array, ratio: float, baseline: str | None
    ) -> Iterator[tuple[str, str]]:
        """The strongest first: floating packages change on most days, and the hardware seldom."""
        name, span = series.name, (int(before[-1]), int(after[0]))
        old, new = (self._entries[run] for run in span)
        others = [each for each in self._slots[name.slot] if each.name.set != name.set]
        sides = [series, *(each for each in others if each.name.set == baseline)]
        if any(_differs(each, "benchmark_hash", span) for each in sides):
            yield "benchmark", "the benchmark's code changed"
        machines = [[m for m in e.machines if m.name == name.machine] for e in (old, new)]
        if hardware := hardware_changes(*machines):
            yield "machine", ", ".join(hardware)
        if not baseline:
            if _differs(series, "lock", span):
                others = [each for each in others if _differs(each, "lock", span) is False]
            if along := _moved_along(others, before, after, ratio):
                yield "machine", f"{', '.join(along)} moved along with it"
        for each in sides:
            if _differs(each, "lock", span):
                where = "" if each is series else f"in {each.name.set}: "
                yield "packages", where + self._packages(each.name.set, old.name, new.name)
        yield from (("machine", change) for change in system_changes(*machines))
        for each in sides:
            were, are = (entry.variables.get(each.name.set, {}) for entry in (old, new))
            if moved := sorted(key for key in were | are if were.get(key) != are.get(key)):
                yield "unknown", f"{each.name.set} has other values of {', '.join(moved)}"

    def _read_packages(self, name: str, *runs: str) -> str:
        try:
            found = changes(
                *(load(self._results / run / "locks" / f"{slug(name)}.json", Lock) for run in runs)
            )
        except (OSError, UsageError):
            return "a lock changed, and cannot be read"
        more = f", and {len(found) - _MOST_PACKAGES} more" if found[_MOST_PACKAGES:] else ""
        return ", ".join(found[:_MOST_PACKAGES]) + more


def _differs(series: Series, column: str, runs: Sequence[int]) -> bool | None:
    """None if it is not known for both runs."""
    places = [series.place_of(run) for run in runs]
    cells = [None if place is None else series.cell(column, place) for place in places]
    return cells[0] != cells[1] if all(cells) else None


def _moved_along(others: Sequence[Series], before: Array, after: Array, ratio: float) -> list[str]:
    """Those whose time moved at least half as far the same way, if half of all did."""
    shares = {}
    for each in others:
        timed = np.isfinite(each.seconds)
        old, new = (each.seconds[timed & np.isin(each.runs, runs)] for runs in (before, after))
        if len(old) and len(new):
            shares[each.name.set] = math.log(np.median(new) / np.median(old)) / math.log(ratio)
    along = [name for name, share in shares.items() if share >= 0.5]
    return along if 2 * len(along) >= len(shares) else []
