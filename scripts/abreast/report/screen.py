"""The answer on one screen: a line, the cases that matter with their causes, and a next step."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from abreast.judging.finding import Kind
from abreast.judging.measures import POSSIBLY_WORSE
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Verdict
from abreast.model.keys import Pair
from abreast.model.statuses import DONE
from abreast.report.answer import Absence, Answer, Line, heading_of, remedies_of
from abreast.report.causes import Finding
from abreast.report.headline import LONGEST_HEADLINE
from abreast.report.standing import POSSIBLY_SLOWER
from abreast.system import formatting
from abreast.system.text import cut, one_line, printable, shortened

_STYLES = {"slower": "bold red", "faster": "bold green", POSSIBLY_SLOWER: "bold yellow"}
_STYLES |= {"worse": "bold red", "better": "bold green", POSSIBLY_WORSE: "bold yellow"}
_STYLES |= dict.fromkeys(FAILS_THE_GATE, "bold red")
_LINES_OF_A_PASS = 5
_MOST_CHANGES, _MOST_OTHERS = 10, 5  # of the entries in a section
_MOST_FAILURES = _MOST_CAUSES = 10
_FIRST_LINES, _LAST_LINES, _LONGEST_NOTE = 3, 4, 600
_WIDEST = 50  # a longer name pushes only its own line to the right


def show(answer: Answer, console: Console) -> None:
    _print(_pass(answer) if _is_pass(answer) else _texts(answer), console)


def show_causes(answer: Answer, pairs: Collection[Pair], console: Console) -> None:
    explained = [each for pair, each in answer.causes.items() if pair in pairs]
    for each in explained[:_MOST_CAUSES]:
        where, case = (f"{each.line.where}  ", "dim"), (each.line.case, "bold")
        heading = Text.assemble("\n", where, case, f"  {each.line.change}")
        _print([heading, *_causes(each.findings, "  ")], console)
    _print(_more(len(explained) - _MOST_CAUSES), console)


def show_ending(report: Path, answer: Answer, console: Console) -> None:
    _print([Text("\n" * (not _is_pass(answer)) + f"Report: {shortened(report)}")], console)
    if advice := answer.ruling.advice:
        _print([Text.assemble(f"{advice.purpose}: ", (advice.command, "bold"))], console)


def _print(texts: Iterable[Text], console: Console) -> None:
    for text in texts:
        text.plain = printable(text.plain)
        console.print(text, soft_wrap=True)


def _is_pass(answer: Answer) -> bool:
    """Say whether the gate has passed, or without one whether the run has nothing to show."""
    if not answer.opening or answer.ruling.status(answer.ruling.fail_on or "worse") != DONE:
        return False
    has_news = answer.cautions or answer.lines.keys() - {Verdict.SAME}
    return bool(answer.ruling.fail_on) or not has_news


def _pass(answer: Answer) -> list[Text]:
    """Return the lines before the ending. What has no room in them is counted."""
    told = answer.of_kind(Kind.SLOWER, Kind.WORSE, Kind.POSSIBLY_WORSE, Kind.DOUBT)
    told += [*answer.without_section, *answer.of_kind(Kind.COVERAGE)]
    said = [each.worded() for each in told] + answer.cautions[:1]
    if hidden := len(answer.cautions[1:]):
        said.append(f"The report has {formatting.count(hidden, 'more note')}.")
    notes, counts = one_line(" ".join(said), _LONGEST_NOTE), _counts(answer)
    room = _LINES_OF_A_PASS - 3 - bool(answer.ruling.advice)  # beside the counts and the report
    if room == 1 and notes:
        notes, counts = "", f"{counts.rstrip('.')}. {notes}"
    cases = _cases_of_a_pass(answer, room - bool(notes))
    return [Text(answer.headline, "bold"), Text(counts), *cases, *[Text(notes)] * bool(notes)]


def _cases_of_a_pass(answer: Answer, room: int) -> list[Text]:
    news = [line for word, own in answer.lines.items() if word != Verdict.SAME for line in own]
    news, same = [line for line in news if line.times], _same(answer)
    if news or len(same) <= room:
        lines = [*news, *(line for line in same if not line.beside)][:room]
        return [_joined(row, note) for row, note in _aligned(lines)] if lines else []
    ratios = (
        f"{_name(line, same)} {line.change}" + f" ({line.floor})" * bool(line.floor)
        for line in same[:_MOST_OTHERS]
    )
    return [Text("  " + ";  ".join(ratios))]


def _name(line: Line, among: Sequence[Line]) -> str:
    is_ambiguous = sum(each.case == line.case for each in among) > 1
    return one_line(line.case, _WIDEST) + f" ({line.where})" * is_ambiguous


def _same(answer: Answer) -> list[Line]:
    """List the unchanged cases if they are few, and else those that only a floor keeps so."""
    return [
        each for each in answer.lines.get(Verdict.SAME, ()) if answer.has_few_cases or each.floor
    ]


def _counts(answer: Answer) -> str:
    source = "".join(f". {each.worded()}" for each in answer.of_kind(Kind.SOURCE))
    return one_line(f"{answer.title}: {answer.tally}{answer.outputs}{source}", _LONGEST_NOTE)


def _texts(answer: Answer) -> Iterator[Text]:
    yield Text(answer.first_line, "bold")
    if answer.opening:
        yield from [Text(answer.opening.more)] * bool(answer.opening.more)
        yield from (Text(each.whole()) for each in answer.without_section)
        yield Text(_counts(answer))
    if covered := answer.of_kind(Kind.COVERAGE):
        yield Text(" ".join(each.worded() for each in covered))
    yield from (Text(caution, "yellow") for caution in answer.cautions)
    if answer.failures:
        yield Text("\nFailed", "bold red")
        yield from _absences(answer.failures)
    elif answer.skips and not answer.lines:
        yield Text("\nSkipped", "bold")
        yield from _absences(answer.skips)
    yield from _sections(answer)
    notes = remedies_of(answer)
    notes += ["The report has a benchmark that keeps the larger input."] * bool(answer.to_keep)
    yield from [Text("\n" + "\n".join(notes), "dim")] * bool(notes)


def _sections(answer: Answer) -> Iterator[Text]:
    causes = {each.line.id: each.findings for each in answer.causes.values()}
    told: set[str] = set()  # the cases beside which their other measures have stood
    for word in answer.lines:
        lines = _worth_showing(answer, word, told)
        if not lines:
            continue
        is_change = word in ("slower", "worse", "faster")
        most = len(lines) if word == "measured" else _MOST_CHANGES if is_change else _MOST_OTHERS
        yield Text(f"\n{heading_of(word)}", _STYLES.get(word, "bold"))
        shown, bounds = lines[:most], word in (POSSIBLY_SLOWER, Doubt.UNBOUNDED)
        for line, (row, note) in zip(shown, _aligned(shown, bounds=bounds), strict=True):
            fits = len(row) + len(note) < LONGEST_HEADLINE or not note
            yield from [_joined(row, note)] if fits else [row, Text(f"      {note}", "dim")]
            yield from _causes(causes.pop(line.id, ()), "      ")
        yield from _more(len(lines) - most)
        told |= {line.id for line in shown if word in (Verdict.SLOWER, Verdict.FASTER)}


def _worth_showing(answer: Answer, section: str, told: Collection[str]) -> list[Line]:
    """Choose among a section's lines. Those that can fail a gate get the room first."""
    lines = answer.lines[section]
    if section == Verdict.SAME:  # of which those that a survey has chosen interest nobody
        lines = [each for each in lines if answer.has_few_cases or each.note]
        lines = [each for each in lines if not (answer.is_surveyed or each.beside)]
    elif section in (Verdict.WORSE, Verdict.BETTER):
        lines = [each for each in lines if each.id not in told]
    return sorted(lines, key=lambda each: not each.is_watched)


def _aligned(lines: Sequence[Line], *, bounds: bool = False) -> Iterator[tuple[Text, str]]:
    """Yield each line's columns, and its note."""
    where, case, times = (
        min(_WIDEST, max(len(getattr(x, f)) for x in lines)) for f in ("where", "case", "times")
    )
    for line in lines:
        bound = line.standing if bounds and line.standing.startswith("up to") else ""
        name = one_line(line.case, _LONGEST_NOTE)
        columns = f"  {name:{case}}  {line.times:>{times}}  {line.change}".rstrip()
        row = Text.assemble((f"  {line.where:{where}}", "dim"), columns)
        row.append("".join(f"  {each}" for each in (bound, line.beside) if each))
        yield row, one_line(line.note, _LONGEST_NOTE)


def _joined(row: Text, note: str) -> Text:
    return Text.assemble(row, (f"  {note}" if note else "", "dim"))


def _causes(findings: Iterable[Finding], margin: str) -> Iterator[Text]:
    for each in findings:
        yield Text.assemble(
            (f"{margin}{each.level:8}", "dim"),
            *(f"  {part}" for part in (each.what, each.size) if part),
            (f"  {each.note}" if each.note else "", "dim"),
        )


def _absences(absences: Sequence[Absence]) -> Iterator[Text]:
    for absence in absences[:_MOST_FAILURES]:
        first, *others = absence.cases
        rest = f" and {formatting.count(len(others), 'more case')}" if others else ""
        yield Text(f"  {first}{rest}, in {' and '.join(absence.sets)}")
        lines = absence.cause.splitlines()
        if lines[_FIRST_LINES + _LAST_LINES + 1 :]:
            lines[_FIRST_LINES:-_LAST_LINES] = ["…"]
        yield from (Text(f"      {cut(line, 300)}", "dim") for line in lines)
    yield from _more(len(absences) - _MOST_FAILURES)


def _more(number: int) -> Iterator[Text]:
    if number > 0:
        yield Text(f"  and {number:,} more in the report", "dim")
