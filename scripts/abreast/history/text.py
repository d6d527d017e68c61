"""Changes as plain text, for a terminal or a mail."""

from collections.abc import Mapping, Sequence

from abreast.history.changes import Change
from abreast.history.failures import Failure
from abreast.history.series import SeriesKey
from abreast.model.enums import Verdict
from abreast.system import formatting
from abreast.system.text import printable

_MOST_CASES = 20  # of one piece of news


def describe(changes: Sequence[Change]) -> str:
    events: dict[str, list[Change]] = {}
    for change in changes:
        name, against = change.series.name, change.series.cell("against", change.place)
        what = f"new verdicts against {against}" if change.verdict else "lasting steps"
        why = ": ".join(filter(None, (change.cause.kind, change.cause.detail)))
        events.setdefault(f"{change.run}, {name.set}: {what}. Cause: {why}", []).append(change)
    return _paragraphs({head: [_line(change) for change in own] for head, own in events.items()})


def describe_failures(failures: Sequence[Failure]) -> str:
    events: dict[str, list[str]] = {}
    for failure in failures:
        name, runs = failure.series.name, formatting.count(failure.runs, "run")
        head = f"{failure.run}, {name.set}: failing since then, in {runs}"
        events.setdefault(head, []).append(f"{_case(name)}  {failure.error}")
    return _paragraphs(events)


def _line(change: Change) -> str:
    size = formatting.change(change.ratio) + ", same" * (change.verdict is Verdict.SAME)
    if change.values:
        size = change.verdict or (Verdict.WORSE if change.upward else Verdict.BETTER)
    was = change.previous and f"was {formatting.change(change.previous)}"
    notes = (change.values or was, change.cause.bisected and change.cause.bisected.words)
    return "  ".join([f"{size:>12}", _case(change.series.name), *(note for note in notes if note)])


def _case(name: SeriesKey) -> str:
    threads = f", {name.threads} threads" if name.threads > 1 else ""
    return f"{name.suite}  {name.case}  ({name.device}{threads})"


def _paragraphs(events: Mapping[str, Sequence[str]]) -> str:
    text = ""
    for head, lines in events.items():
        more = [f"and {len(lines) - _MOST_CASES:,} more"] if lines[_MOST_CASES:] else []
        text += (
            "\n  ".join([head, *(line.rstrip() for line in lines[:_MOST_CASES]), *more]) + "\n\n"
        )
    return printable(text)
