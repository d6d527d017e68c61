"""The answer on one screen."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import indent

from rich.console import Console
from rich.text import Text

from abreast.judging.advice import Advice
from abreast.judging.measures import POSSIBLY_WORSE
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Verdict
from abreast.model.keys import Pair
from abreast.report.answer import Absence, Answer, Explanation, Line, heading_of, remedies_of
from abreast.report.standing import POSSIBLY_SLOWER
from abreast.system import formatting
from abreast.system.text import cut, one_line, printable, shortened

_STYLES = {"slower": "bold red", "faster": "bold green", POSSIBLY_SLOWER: "bold yellow"}
_STYLES |= {"worse": "bold red", "better": "bold green", POSSIBLY_WORSE: "bold yellow"}
_STYLES |= dict.fromkeys(FAILS_THE_GATE, "bold red")
_MOST_OTHERS = 5  # of the entries in a section that holds no change
_MOST_FAILURES = _MOST_CAUSES = 10
_FIRST_LINES, _LAST_LINES, _LONGEST_NOTE = 3, 4, 600
_WIDEST = 50  # a longer name pushes only its own line to the right


def show(answer: Answer, console: Console) -> None:
    _print(_texts(answer), console)
    show_causes(answer, answer.causes, console)


def show_causes(answer: Answer, pairs: Collection[Pair], console: Console) -> None:
    explained = [each for pair, each in answer.causes.items() if pair in pairs]
    _print((text for each in explained[:_MOST_CAUSES] for text in _explanation(each)), console)
    _print(_more(len(explained) - _MOST_CAUSES), console)


def _print(texts: Iterable[Text], console: Console) -> None:
    for text in texts:
        text.plain = printable(text.plain)
        console.print(text, soft_wrap=True)


def _explanation(explained: Explanation) -> Iterator[Text]:
    line = explained.line
    yield Text.assemble("\n", (f"{line.where}  ", "dim"), (line.case, "bold"), f"  {line.change}")
    for each in explained.findings:
        yield Text.assemble(
            (f"  {each.level:8}", "dim"),
            *(f"  {part}" for part in (each.what, each.size) if part),
            (f"  {each.note}" if each.note else "", "dim"),
        )


def show_ending(report: Path, advice: Advice | None, console: Console) -> None:
    _print([Text(f"\nReport: {shortened(report)}")], console)
    if advice:
        _print([Text.assemble(f"{advice.purpose}: ", (advice.command, "bold"))], console)


def _texts(answer: Answer) -> Iterator[Text]:
    if answer.headline:
        yield Text(answer.headline, "bold")
    yield Text(f"{answer.title}: {answer.tally}", "" if answer.headline else "bold")
    yield from (Text(caution, "yellow") for caution in answer.cautions)
    sections = {word: lines for word, lines in answer.lines.items() if word != Verdict.SAME}
    if remarked := [line for line in answer.lines.get(Verdict.SAME, ()) if line.note]:
        sections["same, with a note"] = remarked
    for word, lines in sections.items():
        most = len(lines) if word in ("slower", "worse", "faster", "measured") else _MOST_OTHERS
        most = _MOST_FAILURES if word in FAILS_THE_GATE else most
        yield Text(f"\n{heading_of(word)}", _STYLES.get(word, "bold"))
        yield from _aligned(lines[:most], bounds=word in (POSSIBLY_SLOWER, Doubt.UNBOUNDED))
        yield from _more(len(lines) - most)
    for source in answer.to_keep:
        yield Text("\nTo keep the larger input, put this among your benchmarks:\n", "dim")
        yield Text(indent(source.rstrip(), "    "))
    if answer.failures:
        yield Text("\nFailed", "bold red")
        yield from _absences(answer.failures)
    elif answer.skips and not answer.lines:
        yield Text("\nSkipped", "bold")
        yield from _absences(answer.skips)
    if remedies := remedies_of(answer):
        yield Text("\n" + "\n".join(remedies), "dim")


def _aligned(lines: Sequence[Line], *, bounds: bool) -> Iterator[Text]:
    where, case, times = (
        min(_WIDEST, max(len(getattr(x, f)) for x in lines)) for f in ("where", "case", "times")
    )
    for line in lines:
        yield Text.assemble(
            (f"  {line.where:{where}}", "dim"),
            f"  {line.case:{case}}  {line.times:>{times}}  {line.change}".rstrip(),
            f"  {line.standing}" if bounds else "",
            (f"  {one_line(line.note, _LONGEST_NOTE)}" if line.note else "", "dim"),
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
