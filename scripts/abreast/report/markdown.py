"""report.md: the answer, short enough for a pull-request comment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from abreast.judging.finding import Kind
from abreast.judging.measures import OF_MEASURES, POSSIBLY_WORSE
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.report.answer import (
    GONE,
    IN_DOUBT,
    NEW,
    Absence,
    Answer,
    Explanation,
    Line,
    heading_of,
    remedies_of,
)
from abreast.report.standing import NOT_SLOWER, POSSIBLY_SLOWER
from abreast.system import formatting
from abreast.system.text import cut, one_line, printable

# GitHub takes 65,536 characters, and a workflow adds a line or two.
COMMENT_LIMIT = 65_000
_PACKAGES, _TO_KEEP = "packages that differ", "to keep the larger input"
# Sections that can decide the exit status. Each is sure of some room, however long the others are.
_DECIDING = ("failed", *FAILS_THE_GATE, "slower", "worse", POSSIBLY_SLOWER, NOT_SLOWER)
_KEPT_FOR_EACH = 6_000
# As they are shown, and as they get the room when there is too little.
_ORDER = (
    *("failed", *FAILS_THE_GATE, "slower", "worse", "causes", _TO_KEEP),
    *(POSSIBLY_SLOWER, POSSIBLY_WORSE),
    *(IN_DOUBT, "faster", "better", "measured", NOT_SLOWER, NEW, GONE),
    *("skipped", _PACKAGES, "same"),
)
_FOLDED = (_TO_KEEP, "same", "skipped", _PACKAGES)
_MOST_CAUTIONS, _MOST_DETAILS = 10, 20
_LONGEST_CELL = 300


@dataclass(frozen=True)
class _Section:
    head: str
    entries: list[str]


def render(answer: Answer, run_name: str) -> str:
    top, end = _opening(answer), _ending(answer, run_name)
    sections = {word: _table(word, lines) for word, lines in answer.lines.items()}
    for word, absences in (("failed", answer.failures), ("skipped", answer.skips)):
        if absences:
            sections[word] = _Section("", [_absence(each) for each in absences])
    if answer.causes:
        sections["causes"] = _Section("", list(map(_explanation, answer.causes.values())))
    if answer.to_keep:
        sections[_TO_KEEP] = _Section("", [_block(each, "python") for each in answer.to_keep])
    if answer.differences:
        sections[_PACKAGES] = _packages(answer)

    # In bytes, which are never fewer than the characters, however those are counted.
    room = (
        COMMENT_LIMIT
        - len((top + end).encode())
        - sum(300 + len(each.head.encode()) for each in sections.values())
    )
    texts, waiting = [], sorted(sections, key=_ORDER.index)
    shows_same = answer.has_few_cases and not answer.is_surveyed
    while waiting:
        word = waiting.pop(0)
        reserve = _KEPT_FOR_EACH * sum(each in _DECIDING for each in waiting)
        kept = list(_fitting(sections[word].entries, room - reserve))
        room -= len("".join(kept).encode())
        is_folded = word in _FOLDED and not (word == "same" and shows_same)
        texts.append(_section(word, sections[word], kept, is_folded=is_folded))
    return top + "".join(texts) + end


def _opening(answer: Answer) -> str:
    said = []
    if answer.opening:
        said += [f"**{answer.opening.worded(code_span)}**", code_span(answer.opening.more)]
    said += (each.whole(code_span) for each in answer.without_section)
    said.append(f"{code_span(answer.title)}: {answer.tally}{answer.outputs}")
    said.append(" ".join(each.worded(code_span) for each in answer.of_kind(Kind.COVERAGE)))
    return "\n\n".join(filter(None, said)) + "\n"


def _ending(answer: Answer, run_name: str) -> str:
    said = remedies_of(answer)
    said += (f"> {code_span(caution)}" for caution in answer.cautions[:_MOST_CAUTIONS])
    if advice := answer.ruling.advice:
        said.append(f"{advice.purpose}: {code_span(advice.command)}")
    said.append("<details><summary>About this run</summary>")
    said += (each.worded(code_span) for each in answer.of_kind(Kind.DETAIL)[:_MOST_DETAILS])
    said.append(
        "A change is the target against the baseline, with its 95% interval. "
        f"Abreast run {code_span(run_name)}; its report.html has the plots."
    )
    return "".join(f"\n{each}\n" for each in (*said, "</details>"))


def _fitting(entries: Sequence[str], room: int) -> Iterator[str]:
    for entry in entries:
        room -= len(entry.encode())
        if room < 0:
            return
        yield entry


def _section(word: str, section: _Section, kept: Sequence[str], *, is_folded: bool) -> str:
    body = section.head + "".join(kept) if kept else ""
    if dropped := len(section.entries) - len(kept):
        body += f"\n{dropped:,} more did not fit here, and are in report.html.\n"
    if is_folded:
        return f"\n<details><summary>{heading_of(word)}</summary>\n\n{body}\n</details>\n"
    return f"\n### {heading_of(word)}\n\n{body}"


def _table(word: str, lines: Sequence[Line]) -> _Section:
    def row(line: Line) -> str:
        cells = [code_span(line.where), code_span(line.case), line.times]
        bounds = word in (POSSIBLY_SLOWER, Doubt.UNBOUNDED)
        change = f"{line.change}, {line.standing}" if bounds else line.change
        change = "; ".join(filter(None, (change, line.beside)))
        cells += [] if word == "measured" else [change, code_span(line.note)]
        return _row(cells)

    what = "Measure" if word in OF_MEASURES else "Time"
    head = f"| Suite | Case | {what} | Change | Note |\n|---|---|--:|--:|---|\n"
    if word == "measured":
        head = "| Suite | Case | Time |\n|---|---|--:|\n"
    return _Section(head, [row(line) for line in lines])


def _explanation(explained: Explanation) -> str:
    line = explained.line
    items = []
    for each in explained.findings:
        what = code_span(each.what) if each.found else f"*{each.what}*"
        parts = ("-", f"{each.level}:", what, each.size, code_span(each.note))
        items.append(" ".join(filter(None, parts)))
    return (
        f"{code_span(line.where)} {code_span(line.case)} {line.change}\n\n"
        + "\n".join(items)
        + "\n\n"
    )


def _packages(answer: Answer) -> _Section:
    head = (
        _row(["Package", *map(code_span, answer.locked)]) + "|---" * len(answer.locked) + "|---|\n"
    )
    cells = ([each.name, *each.with_subjects] for each in answer.differences)
    return _Section(head, [_row(list(map(code_span, row))) for row in cells])


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _absence(absence: Absence) -> str:
    shown, hidden = absence.cases[:5], len(absence.cases) - 5
    cases = ", ".join(map(code_span, shown))
    cases += f" and {formatting.count(hidden, 'more case')}" if hidden > 0 else ""
    cause = _block(cut(absence.cause, 1000), "text")
    return f"\nIn {code_span(', '.join(absence.sets))}: {cases}\n\n{cause}"


def _block(text: str, language: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}\n"


def code_span(text: str) -> str:
    """Return the text as a code span, inside which nothing is markup, a link or a mention."""
    text = one_line(printable(text), _LONGEST_CELL)
    fence, pad = _backticks(text, 1), " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}" if text else ""


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
