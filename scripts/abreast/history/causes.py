"""What else happened between the runs on the two sides of a change."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from abreast.environments.differences import changes
from abreast.history.points import Entry
from abreast.history.series import Series
from abreast.model.causes import CauseRow
from abreast.model.enums import CauseStatus, Level
from abreast.model.keys import Pair
from abreast.report.causes import narrowest
from abreast.store.causes import read_by_pair
from abreast.store.formats import read_lock
from abreast.store.run import lock_in
from abreast.store.samples import Array
from abreast.system.errors import UsageError
from abreast.system.files import slug
from abreast.system.machine import hardware_changes, system_changes

_MOST_PACKAGES = 50


@dataclass(frozen=True)
class Bisected:
    """What `abreast bisect` has found, and the run whose report shows it."""

    what: str
    run: int  # in the ledger's entries

    @property
    def words(self) -> str:
        return f"bisect narrowed this to {self.what}"


@dataclass(frozen=True)
class Cause:
    kind: str  # benchmark, machine, packages, variables or unknown
    detail: str  # all that changed between the two runs
    bisected: Bisected | None

    @property
    def words(self) -> str:
        return "; ".join(filter(None, (self.detail, self.bisected.words if self.bisected else "")))


class Causes:
    def __init__(self, results: Path, entries: Sequence[Entry], series: Sequence[Series]) -> None:
        self._results, self._entries = results, entries
        self._together: dict[tuple[object, ...], list[Series]] = {}
        for each in series:
            self._together.setdefault(each.name.of_all_sets, []).append(each)
        self._packages = cache(self._read_packages)
        self._bisected = cache(self._read_causes)

    def of(
        self, series: Series, before: Array, after: Array, ratio: float, baseline: str | None
    ) -> Cause:
        """Return what else changed. `before` and `after` are the runs on the two levels.

        `baseline` is the other side, if what changed is a ratio.
        """
        found = list(self._findings(series, before, after, ratio, baseline))
        bisected = self._found_by_bisect(series, after) if ratio > 1 else None
        kinds = [kind for kind, _ in found]
        if bisected:
            kinds.append("variables" if bisected.what.startswith("$") else "packages")
        return Cause(next(iter(kinds), "unknown"), "; ".join(text for _, text in found), bisected)

    def _found_by_bisect(self, series: Series, runs: Array) -> Bisected | None:
        """Return the finding of the search that went deepest in any of these runs."""
        name, deepest, bisected = series.name, -1, None
        for run in map(int, runs):
            rows = self._bisected(run).get((name.key, name.set), ())
            found = [r for r in rows if r.measure is name.measure and r.status is CauseStatus.FOUND]
            depth = max((list(Level).index(row.level) for row in found), default=-1)
            if depth > deepest:
                deepest, bisected = depth, Bisected(narrowest(found), run)
        return bisected

    def _read_causes(self, run: int) -> dict[Pair, list[CauseRow]]:
        try:
            return read_by_pair(self._results / self._entries[run].name, CauseRow)
        except (OSError, UsageError):  # the run's report says so
            return {}

    def _findings(
        self, series: Series, before: Array, after: Array, ratio: float, baseline: str | None
    ) -> Iterator[tuple[str, str]]:
        """Yield the strongest cause first: packages change on most days, and hardware seldom."""
        name, span = series.name, (int(before[-1]), int(after[0]))
        old, new = (self._entries[run] for run in span)
        others = [each for each in self._together[name.of_all_sets] if each.name.set != name.set]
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
                yield "variables", f"{each.name.set} has other values of {', '.join(moved)}"

    def _read_packages(self, name: str, *runs: str) -> str:
        try:
            found = changes(*(read_lock(lock_in(self._results / run, slug(name))) for run in runs))
        except (OSError, UsageError):
            return "a lock changed, and cannot be read"
        more = f", and {len(found) - _MOST_PACKAGES} more" if found[_MOST_PACKAGES:] else ""
        return ", ".join(found[:_MOST_PACKAGES]) + more


def _differs(series: Series, column: str, runs: Sequence[int]) -> bool | None:
    """Say whether the column differs between two runs, or None if it is not known for both."""
    places = [series.place_of(run) for run in runs]
    cells = [None if place is None else series.cell(column, place) for place in places]
    return cells[0] != cells[1] if all(cells) else None


def _moved_along(others: Sequence[Series], before: Array, after: Array, ratio: float) -> list[str]:
    """Name the sets whose time moved at least half as far the same way, if half of all did."""
    shares = {}
    for each in others:
        timed = np.isfinite(each.seconds)
        old, new = (each.seconds[timed & np.isin(each.runs, runs)] for runs in (before, after))
        if len(old) and len(new):
            shares[each.name.set] = math.log(np.median(new) / np.median(old)) / math.log(ratio)
    along = [name for name, share in shares.items() if share >= 0.5]
    return along if 2 * len(along) >= len(shares) else []
