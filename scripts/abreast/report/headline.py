"""Answers "is it safe?" in one line, and says what an undecided case does and does not show."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean

from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.report.gate import Gate
from abreast.report.measures import POSSIBLY_WORSE, Shown
from abreast.system import formatting

POSSIBLY_SLOWER, NOT_SLOWER = "possibly slower", "not slower"
_LEAST_FOR_A_MEAN = 3


def worst_case(row: ComparisonRow) -> float:
    return row.high or math.inf


def standing(row: ComparisonRow) -> str:
    """Return the verdict, or for an undecided case how much slower it could be."""
    if row.doubt in (Doubt.LOST, Doubt.LAZY):
        return str(row.doubt)
    if row.verdict is not Verdict.INCONCLUSIVE:
        return str(row.verdict)
    if not row.possibly_slower:
        return NOT_SLOWER
    return f"up to {formatting.change(row.high)}" if row.high else "unknown"


def leaning(row: ComparisonRow) -> str | None:
    """Explain an undecided case whose own interval looks like a verdict."""
    if row.verdict is not Verdict.INCONCLUSIVE or not (row.ratio and row.low and row.high):
        return None
    if abs(row.ratio - 1) <= row.threshold or row.low <= 1 <= row.high:
        return None
    return f"probably {'slower' if row.ratio > 1 else 'faster'}, but a verdict needs more rounds"


def headline(
    rows: Sequence[ComparisonRow],
    gate: Gate,
    shown: Mapping[str, Sequence[Shown]],
    not_started: str = "",
) -> tuple[str, list[ComparisonRow]]:
    """Say what decides the exit status, the gravest first. Each `{}` is the name of a row."""
    untested = list(_untested(rows, gate, not_started))
    timed = [row for row in rows if row.ratio and row.doubt is not Doubt.LAZY]
    doubted = [row for row in rows if row.pair in gate.doubts]
    worse, furthest = _worse(shown[Verdict.WORSE], gate)
    if unsure := len({each.timed.pair for each in shown[POSSIBLY_WORSE]}):
        worse += f" {_cases(unsure, 'has', 'have')} a measure that is undecided, and may be worse."
    if not any(row.ratio for row in rows):
        said = "Nothing was compared." if gate.compared_nothing else "No time was compared."
        sentences, worst = (
            [said * (not not_started), *untested, worse, _in_doubt(doubted, gate)],
            None,
        )
    else:
        slower, worst = _slower([row for row in timed if row.verdict is Verdict.SLOWER], gate)
        sentences = [*untested, slower, worse, _in_doubt(doubted, gate)]
        if not (untested or slower or furthest):
            bound, worst = _bound(timed, is_sure=not (doubted or unsure))
            sentences.append(bound)
        if new := len(gate.new):
            sentences.append(f"{_cases(new, 'is', 'are')} new, and ran only in the target.")
        if gone := len(gate.gone):
            sentences.append(f"{_cases(gone, 'is', 'are')} gone, with functions that were removed.")
        sentences.append("" if untested else _means(timed))
    named = [row for row in (worst, furthest) if row]
    return " ".join(each.strip() for each in sentences if each), named


def _cases(number: int, verb_for_one: str, verb_for_many: str) -> str:
    return f"{formatting.count(number, 'case')} {verb_for_one if number == 1 else verb_for_many}"


def _untested(rows: Sequence[ComparisonRow], gate: Gate, not_started: str) -> Iterator[str]:
    if not_started:
        yield f"Not tested: {not_started}".replace("{", "{{").replace("}", "}}")
    elif failed := sum(row.verdict is Verdict.FAILED for row in rows):
        yield f"Not tested: {formatting.count(failed, 'case')} failed, so mend the errors below."
    found = Counter(row.doubt for row in gate.untested)
    for doubt in filter(found.__contains__, FAILS_THE_GATE):
        cases = formatting.count(found[doubt], "case")
        yield f"Not tested: {cases} {doubt.sentence}, so {doubt.remedy}."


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


def _bound(timed: Sequence[ComparisonRow], *, is_sure: bool) -> tuple[str, ComparisonRow | None]:
    """Say how much slower a case could be. Beside a doubt, no words may sound like a pass."""
    unsure = sum(row.possibly_slower for row in timed)
    undecided = sum(row.verdict is Verdict.INCONCLUSIVE for row in timed)
    said = [f"{_cases(unsure, 'is', 'are')} undecided, and may be slower."] if unsure else []
    if is_sure and not unsure:
        said = [f"No case is slower{f', though {undecided:,} got no verdict' * bool(undecided)}."]
    above = [row for row in timed if worst_case(row) > 1]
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
