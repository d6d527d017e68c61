"""Makes the findings about the cases that were timed."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from statistics import geometric_mean

from abreast.judging.finding import Finding, Kind
from abreast.judging.gate import Gate
from abreast.judging.measures import POSSIBLY_WORSE, Shown
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Verdict
from abreast.model.keys import Pair
from abreast.model.rows import ComparisonRow
from abreast.model.statuses import GATES
from abreast.stats.verdict import MIN_ROUNDS
from abreast.store.records import Catalog
from abreast.system import formatting

_LEAST_FOR_A_MEAN = 3


def how_measured(row: ComparisonRow) -> str:
    """Say what makes a ratio weaker than usual, if anything does."""
    if not row.paired:
        return "unpaired"
    return f"from {formatting.count(row.rounds, 'round')}" * (0 < row.rounds < MIN_ROUNDS)


def size_of(row: ComparisonRow, ratio: float | None = None) -> str:
    """Word the row's ratio, or an end of its interval, for a sentence."""
    return ", ".join(filter(None, (formatting.change(ratio or row.ratio or 1), how_measured(row))))


def worst_case(row: ComparisonRow) -> float:
    return row.high or math.inf


def findings_of_cases(
    catalog: Catalog,
    rows: Sequence[ComparisonRow],
    gate: Gate,
    shown: Mapping[str, Sequence[Shown]],
    *,
    is_tested: bool,
) -> Iterator[Finding]:
    """Yield what the comparisons show. Unless all `is_tested`, no words may sound like a pass."""
    yield from _untested(gate)
    timed = [row for row in rows if row.ratio and row.doubt is not Doubt.LAZY]
    changes = [*_slower(rows, gate), *_worse(shown[Verdict.WORSE], gate)]
    doubts = [*_possibly_worse(catalog, shown[POSSIBLY_WORSE], gate), *_in_doubt(rows, gate)]
    yield from (*changes, *_undecided(gate), *doubts)
    if not any(row.ratio for row in rows):
        return
    if is_tested and not (gate.untested or changes):
        if not (doubts or any(row.possibly_slower for row in gate.rows)):
            yield _calm(catalog, timed)
        yield from _bound(catalog, timed)
    if new := len(gate.new):
        yield Finding(Kind.DETAIL, f"{_cases(new, 'is', 'are')} new, and ran only in the target.")
    if gone := len(gate.gone):
        words = f"{_cases(gone, 'is', 'are')} gone, with functions that were removed."
        yield Finding(Kind.DETAIL, words)
    # The tests that a survey picks are no fair sample.
    is_fair = not (gate.untested or any(s.by_change and s.cases for s in catalog.suites))
    if is_tested and is_fair and (words := _means(timed)):
        yield Finding(Kind.DETAIL, words)


def such_as(number: int) -> str:
    """End a sentence that has counted cases with the place for the name of one."""
    return ": {}." if number == 1 else ", such as {}."


def _cases(number: int, verb_for_one: str, verb_for_many: str) -> str:
    return f"{formatting.count(number, 'case')} {verb_for_one if number == 1 else verb_for_many}"


def _the_worst(number: int, size: str) -> str:
    return f": {{}}, {size}." if number == 1 else f". The worst is {{}}, {size}."


def _untested(gate: Gate) -> Iterator[Finding]:
    brief = f"{_cases(len(gate.untested), 'was', 'were')} not tested."
    for doubt in FAILS_THE_GATE:
        if own := [row for row in gate.untested if row.doubt is doubt]:
            text = f"Not tested: {formatting.count(len(own), 'case')} {doubt.sentence}"
            worst = max(own, key=worst_case)
            yield Finding(Kind.UNTESTED, text + such_as(len(own)), worst, GATES, brief)


def _counted(pairs: Set[Pair], verdict: Verdict, gate: Gate) -> tuple[Set[Pair], str]:
    """Return those that the gate watches, or else all, and words that count them."""
    watched = pairs & {row.pair for row in gate.rows}
    others = pairs - watched
    how = "accepted" + " or unstable" * bool(others - gate.accepted)
    rest = f", besides {len(others):,} {how}" if watched else f", and {how}"
    counted = watched or others
    return counted, f"{_cases(len(counted), 'is', 'are')} {verdict}{rest * bool(others)}"


def _slower(rows: Sequence[ComparisonRow], gate: Gate) -> Iterator[Finding]:
    if slower := {row.pair: row for row in rows if row.verdict is Verdict.SLOWER}:
        pairs, said = _counted(slower.keys(), Verdict.SLOWER, gate)
        worst = max((row for row in rows if row.pair in pairs), key=lambda row: row.ratio or 1)
        size = size_of(worst)
        fails = GATES * any(row.verdict is Verdict.SLOWER for row in gate.rows)
        brief = f"{_cases(len(pairs), 'is', 'are')} slower."
        yield Finding(Kind.SLOWER, said + _the_worst(len(pairs), size), worst, fails, brief)


def _worse(shown: Sequence[Shown], gate: Gate) -> Iterator[Finding]:
    fails = gate.failed_by(lambda _, measure: measure.verdict is Verdict.WORSE)
    if shown:
        pairs, said = _counted({each.timed.pair for each in shown}, Verdict.WORSE, gate)
        own = [each for each in shown if each.timed.pair in pairs]
        label, *others = dict.fromkeys(each.row.measure.label for each in own)
        text = said + _the_worst(len(pairs), f"in {label}" if len(pairs) > 1 else own[0].what)
        how = "other measures" if others else label
        brief = f"{_cases(len(pairs), 'is', 'are')} worse in {how}."
        yield Finding(Kind.WORSE, text, own[0].timed, fails, brief)
    elif fails:  # by first calls that have only changed with every call, and so are not shown
        yield Finding(Kind.WORSE, "A first call is worse too.", None, fails)


def _undecided(gate: Gate) -> Iterator[Finding]:
    undecided = [row for row in gate.rows if row.verdict is Verdict.INCONCLUSIVE]
    if unsure := [row for row in undecided if row.possibly_slower]:
        worst = max(unsure, key=worst_case)
        size = f"up to {size_of(worst, worst.high)}" if worst.high else "with no bound"
        text = f"{_cases(len(unsure), 'is', 'are')} undecided, and may be slower"
        fails = ("possibly-slower", "inconclusive")
        yield Finding(Kind.UNDECIDED, text + _the_worst(len(unsure), size), worst, fails)
    elif undecided:
        text = f"{_cases(len(undecided), 'is', 'are')} undecided, though not slower"
        yield Finding(
            Kind.UNDECIDED, text + such_as(len(undecided)), undecided[0], ("inconclusive",)
        )


def _possibly_worse(catalog: Catalog, shown: Sequence[Shown], gate: Gate) -> Iterator[Finding]:
    fails = gate.failed_by(lambda row, each: each.looks_worse(catalog.threshold_without_floor(row)))
    if unsure := len({each.timed.pair for each in shown}):
        text = f"{_cases(unsure, 'has', 'have')} a measure that is undecided, and may be worse"
        yield Finding(Kind.POSSIBLY_WORSE, text + such_as(unsure), shown[0].timed, fails)
    elif fails:
        yield Finding(Kind.POSSIBLY_WORSE, "A measure is undecided, and may be worse.", None, fails)


def _in_doubt(rows: Sequence[ComparisonRow], gate: Gate) -> Iterator[Finding]:
    """Count the doubts that fail no gate. Of a slower case's, only `bisect`'s is news."""
    untested = {row.pair for row in gate.untested}
    doubted = [row for row in rows if row.pair in gate.doubts and row.pair not in untested]
    for doubt in Doubt:
        own = [row for row in doubted if gate.doubts[row.pair][0] is doubt]
        if doubt is not Doubt.NOT_REPRODUCED:
            own = [row for row in own if row.verdict is not Verdict.SLOWER]
        if own:
            text = f"In doubt: {formatting.count(len(own), 'case')} {doubt.sentence}"
            yield Finding(Kind.DOUBT, text + such_as(len(own)), own[0])


def _calm(catalog: Catalog, timed: Sequence[ComparisonRow]) -> Finding:
    """Say that no case is slower, with the largest gain, or else with the worst case."""
    if faster := [row for row in timed if row.verdict is Verdict.FASTER]:
        best = min(faster, key=lambda row: row.ratio or 1)
        said = "1 is faster:" if len(faster) == 1 else f"{len(faster):,} are faster. The best is"
        size = size_of(best)
        return Finding(Kind.CALM, f"No case is slower, and {said} {{}}, {size}.", best)
    limit = catalog.threshold_without_floor
    above = [row for row in timed if 1 < (row.ratio or 1) <= 1 + limit(row)]
    if not (worst := max(above, key=lambda row: row.ratio or 1, default=None)) or not timed[1:]:
        return Finding(Kind.CALM, "No case is slower.")
    size = f"{size_of(worst)}, within its threshold of {100 * limit(worst):g}%"
    return Finding(Kind.CALM, f"No case is slower. The worst is {{}}, {size}.", worst)


def _bound(catalog: Catalog, timed: Sequence[ComparisonRow]) -> Iterator[Finding]:
    """Say how much slower a case could still be."""
    over_floors = (row for row in timed if row.threshold == catalog.threshold_without_floor(row))
    worst = max(over_floors, key=worst_case, default=None)
    if worst and worst.high and worst.high > 1:
        size = formatting.change(worst.high).removeprefix("+").removesuffix(" slower")
        yield Finding(Kind.DETAIL, f"The case {{}} could still be up to {size} slower.", worst)


def _means(timed: Sequence[ComparisonRow]) -> str:
    """Give the geometric mean of one target's ratios, if there are several, all with intervals."""
    if len({row.target for row in timed}) > 1 or len(timed) < _LEAST_FOR_A_MEAN:
        return ""
    ratios = [row.ratio for row in timed if row.ratio and row.high]
    whole = len(ratios) == len(timed)
    return f"The geometric mean is {formatting.change(geometric_mean(ratios))}." if whole else ""
