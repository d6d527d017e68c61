"""Makes the findings about the cases that were timed."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean

from abreast.judging.finding import Finding, Kind
from abreast.judging.gate import Gate
from abreast.judging.measures import POSSIBLY_WORSE, Shown
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.model.statuses import GATES
from abreast.store.records import Catalog
from abreast.system import formatting

_LEAST_FOR_A_MEAN = 3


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
    untested = Counter(row.doubt for row in gate.untested)
    for doubt in filter(untested.__contains__, FAILS_THE_GATE):
        cases = formatting.count(untested[doubt], "case")
        yield Finding(
            Kind.UNTESTED, f"Not tested: {cases} {doubt.sentence}, so {doubt.remedy}.", (), GATES
        )
    timed = [row for row in rows if row.ratio and row.doubt is not Doubt.LAZY]
    doubted = [row for row in rows if row.pair in gate.doubts]
    is_slower = any(row.verdict is Verdict.SLOWER for row in gate.rows)
    slower, worst = _slower([row for row in timed if row.verdict is Verdict.SLOWER], gate)
    yield Finding(Kind.SLOWER, slower, (worst,) if worst else (), GATES * is_slower)
    worse, furthest = _worse(shown[Verdict.WORSE], gate)
    fails = gate.failed_by(lambda _, measure: measure.verdict is Verdict.WORSE)
    yield Finding(Kind.WORSE, worse, (furthest,) if furthest else (), fails)
    yield Finding(Kind.UNDECIDED, fails=_failed_by_undecided(gate))
    unsure = len({each.timed.pair for each in shown[POSSIBLY_WORSE]})
    words = f"{_cases(unsure, 'has', 'have')} a measure that is undecided, and may be worse."
    fails = gate.failed_by(lambda row, each: each.looks_worse(catalog.threshold_without_floor(row)))
    yield Finding(Kind.POSSIBLY_WORSE, words * bool(unsure), (), fails)
    yield Finding(Kind.DOUBT, _in_doubt(doubted, gate))
    if not any(row.ratio for row in rows):
        return
    if is_tested and not (untested or slower or furthest):
        bound, worst = _bound(catalog, timed, is_sure=not (doubted or unsure))
        yield Finding(Kind.BOUND, bound, (worst,) if worst else ())
    if new := len(gate.new):
        yield Finding(
            Kind.ONE_SIDED, f"{_cases(new, 'is', 'are')} new, and ran only in the target."
        )
    if gone := len(gate.gone):
        words = f"{_cases(gone, 'is', 'are')} gone, with functions that were removed."
        yield Finding(Kind.ONE_SIDED, words)
    # The tests that a survey picks are no fair sample.
    if is_tested and not (untested or any(s.by_change and s.cases for s in catalog.suites)):
        yield Finding(Kind.MEAN, _means(timed))


def _failed_by_undecided(gate: Gate) -> list[str]:
    undecided = [row for row in gate.rows if row.verdict is Verdict.INCONCLUSIVE]
    may_be_slower = any(row.possibly_slower for row in undecided)
    return ["inconclusive"] * bool(undecided) + ["possibly-slower"] * may_be_slower


def _cases(number: int, verb_for_one: str, verb_for_many: str) -> str:
    return f"{formatting.count(number, 'case')} {verb_for_one if number == 1 else verb_for_many}"


def _slower(rows: Sequence[ComparisonRow], gate: Gate) -> tuple[str, ComparisonRow | None]:
    if not rows:
        return "", None
    gating = {row.pair for row in gate.rows}
    worst = max(rows, key=lambda row: (row.pair in gating, row.ratio or 1))
    size = formatting.change(worst.ratio or 1) + ("" if worst.paired else ", unpaired")
    let_through = [row for row in rows if row.pair not in gating]
    how = "accepted" + " or unstable" * any(row.pair not in gate.accepted for row in let_through)
    if len(rows) == 1:
        return f"1 case is slower{f', and {how}' * len(let_through)}: {{}}, {size}.", worst
    said = f"{len(rows):,} cases are slower"
    if let_through:
        said += f", of which {len(let_through):,} {'are' if let_through[1:] else 'is'} {how}"
    among = " of the others" if 0 < len(let_through) < len(rows) else ""
    return f"{said}. The worst{among} is {{}}, {size}.", worst


def _worse(shown: Sequence[Shown], gate: Gate) -> tuple[str, ComparisonRow | None]:
    if not shown:
        return "", None
    gating, pairs = {row.pair for row in gate.rows}, {each.timed.pair for each in shown}
    worst = max(shown, key=lambda each: each.timed.pair in gating)
    let_through = pairs - gating
    how = "accepted" + " or unstable" * bool(let_through - gate.accepted)
    if len(pairs) == 1:
        said = f"1 case is worse{f', and {how}' * len(let_through)}:"
    else:
        some = f", {len(let_through):,} of them {how}" * bool(let_through)
        said = f"{len(pairs):,} cases are worse{some}. The worst is"
    return f"{said} {{}}, {worst.what}.", worst.timed


def _in_doubt(rows: Sequence[ComparisonRow], gate: Gate) -> str:
    """Count the doubts that fail no gate. Of a slower case's, only `bisect`'s is news."""
    untested = {row.pair for row in gate.untested}
    found = Counter(
        doubt
        for row in rows
        if row.pair not in untested
        for doubt in gate.doubts[row.pair][:1]
        if row.verdict is not Verdict.SLOWER or doubt is Doubt.NOT_REPRODUCED
    )
    parts = [
        f"{formatting.count(found[each], 'case')} {each.sentence}" for each in Doubt if found[each]
    ]
    return f"In doubt: {'; '.join(parts)}." if parts else ""


def _bound(
    catalog: Catalog, timed: Sequence[ComparisonRow], *, is_sure: bool
) -> tuple[str, ComparisonRow | None]:
    """Say how much slower a case could be. Beside a doubt, no words may sound like a pass."""
    unsure = sum(row.possibly_slower for row in timed)
    undecided = sum(row.verdict is Verdict.INCONCLUSIVE for row in timed)
    said = [f"{_cases(unsure, 'is', 'are')} undecided, and may be slower."] if unsure else []
    if is_sure and not unsure:
        said = [f"No case is slower{f', though {undecided:,} got no verdict' * bool(undecided)}."]
    over_floors = (row for row in timed if row.threshold == catalog.threshold_without_floor(row))
    above = [row for row in over_floors if worst_case(row) > 1]
    if not (worst := max(above, key=worst_case, default=None)) or not worst.high:
        return " ".join(said), None
    size = formatting.change(worst.high).removeprefix("+").removesuffix(" slower")
    return " ".join([*said, f"The case {{}} could still be up to {size} slower."]), worst


def _means(timed: Sequence[ComparisonRow]) -> str:
    """Give the geometric mean of one target's ratios, if there are several, all with intervals."""
    if len({row.target for row in timed}) > 1 or len(timed) < _LEAST_FOR_A_MEAN:
        return ""
    ratios = [row.ratio for row in timed if row.ratio and row.high]
    whole = len(ratios) == len(timed)
    return f"The geometric mean is {formatting.change(geometric_mean(ratios))}." if whole else ""
