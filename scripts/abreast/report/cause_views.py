"""What the page shows of a case's causes, for each measure apart: findings, profile and search."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from abreast.judging.advice import Advice
from abreast.model.causes import FoundRow, ProfileRow, RemedyRow, StackRow, TrialRow
from abreast.model.enums import CauseStatus, Level, ProfileKind
from abreast.model.keys import Pair
from abreast.model.measures import Measure
from abreast.report.answer import Answer
from abreast.report.causes import Finding, findings_of, how_it_changed, of_leads, of_remedies
from abreast.store.causes import Explained, read_by_pair
from abreast.store.run import Run
from abreast.system import formatting

F = TypeVar("F", bound=FoundRow)
_MOST_ROWS = 8  # of one of a profile's tables
_MOST_LEADS = 2  # at the top of the page
_MOST_NAMED = 3  # of the cases that a workaround mends
_OF_TIME = (Measure.TIME, Measure.FIRST_CALL)
_SUBJECTS = {
    Measure.TIME: "the slowdown",
    Measure.FIRST_CALL: "the slower first call",
    Measure.PEAK_MEMORY: "the higher peak of memory",
    Measure.RETAINED_MEMORY: "the leak",
    Measure.QUERIES: "the added queries",
}
# Each profiler divides up the whole call, so each has a table of its own, with these heads.
_FUNCTIONS = ("Function", "Place", "Own time, with its native code", "Change")
_LINES = ("Line", "Place", "Memory", "Change")
_OPERATORS = ("Operator", "Shapes", "Time, without inner operators", "Change")
_SYMBOLS = ("Native symbol", "Library", "Own time", "Change")
_FAULTS = ("In the kernel", "Place", "Time, as part of the functions'", "Change")


@dataclass(frozen=True)
class CauseView:
    """All that is known of why one measure of one case has grown."""

    subject: str
    findings: list[Finding]
    brief: list[Finding]  # the narrowest of them, for the top of the page
    profiles: list[tuple[Sequence[str], list[list[object]]]]  # tables, each with its heads
    stacks: list[tuple[list[str], float, float]]
    trials: list[list[object]]


def cause_views(run: Run, answer: Answer) -> dict[str, list[CauseView]]:
    """Return each case's views by the id of its row, with the largest change first."""
    trials, stacks = read_by_pair(run.folder, TrialRow), read_by_pair(run.folder, StackRow)
    return {
        told.line.id: list(_views(pair, answer.ruling.explained, stacks, trials))
        for pair, told in answer.causes.items()
    }


def _views(
    pair: Pair,
    explained: Explained,
    stacks: Mapping[Pair, list[StackRow]],
    trials: Mapping[Pair, list[TrialRow]],
) -> Iterator[CauseView]:
    def rows(table: Mapping[Pair, list[F]], measure: Measure) -> list[F]:
        return [row for row in table.get(pair, ()) if row.measure is measure]

    for measure in Measure:
        causes, leads = rows(explained.causes, measure), rows(explained.leads, measure)
        if not (causes or leads or rows(explained.profiles, measure)):
            continue
        in_vain = [row for row in rows(explained.remedies, measure) if not row.works]
        levels = (row.level for row in causes if row.status is CauseStatus.FOUND)
        narrowest = max(levels, key=list(Level).index, default=None)
        named = [row for row in leads if row.name] or leads
        yield CauseView(
            _SUBJECTS[measure],
            [*findings_of(causes), *of_leads(leads), *of_remedies(in_vain)],
            [
                *findings_of([row for row in causes if narrowest in (None, row.level)]),
                *of_leads(named[:_MOST_LEADS]),
            ],
            _profile_tables(rows(explained.profiles, measure)),
            [
                (row.stack.split("\n"), row.baseline_seconds, row.target_seconds)
                for row in rows(stacks, measure)
                if measure in _OF_TIME
            ],
            list(map(_trial, rows(trials, measure))),
        )


def workarounds(remedies: Sequence[RemedyRow]) -> list[Advice]:
    """Return each command that was seen to work once, with all that it mends."""
    by_command: dict[str, list[RemedyRow]] = {}
    for row in remedies:
        if row.works and row.command:
            by_command.setdefault(row.command, []).append(row)
    return [Advice(_purpose(rows), command) for command, rows in by_command.items()]


def _purpose(rows: Sequence[RemedyRow]) -> str:
    row, cases = rows[0], list(dict.fromkeys(each.case for each in rows))
    subjects = " and ".join(dict.fromkeys(_SUBJECTS[each.measure] for each in rows))
    where = f" in {formatting.listed(cases, _MOST_NAMED)}"
    way = f"{row.kind} {row.package} {'at' if row.kind == 'hold' else 'to'} {row.version}"
    return f"To work round {subjects}{where}, {way}"


def _trial(row: TrialRow) -> list[object]:
    is_ratio = row.ratio and row.measure is Measure.TIME
    change = formatting.change(row.ratio or 1, row.low, row.high) if is_ratio else row.note
    return [row.level, " → ".join(filter(None, (row.before, row.after))), change, row.rounds]


def _profile_tables(rows: Sequence[ProfileRow]) -> list[tuple[Sequence[str], list[list[object]]]]:
    ranked = sorted(rows, key=lambda row: -abs(row.growth))
    return [
        (heads, list(map(_profile, its[:_MOST_ROWS])))
        for heads in (_FUNCTIONS, _LINES, _OPERATORS, _SYMBOLS, _FAULTS)
        if (its := [row for row in ranked if _heads_of(row) is heads])
    ]


def _heads_of(row: ProfileRow) -> Sequence[str]:
    if row.measure not in _OF_TIME:
        return _LINES
    if row.name == "page faults":
        return _FAULTS
    return {ProfileKind.OPERATOR: _OPERATORS, ProfileKind.NATIVE: _SYMBOLS}.get(
        row.kind, _FUNCTIONS
    )


def _profile(row: ProfileRow) -> list[object]:
    amounts, calls = (
        (row.baseline_seconds, row.target_seconds),
        (row.baseline_calls, row.target_calls),
    )
    is_noise = row.low is not None and row.high is not None and row.low <= 0 <= row.high
    how = "within noise" if is_noise else how_it_changed(amounts, calls)
    values = " → ".join(row.measure.values(each) if each else "0" for each in amounts)
    return [row.name, row.location, values, how]
