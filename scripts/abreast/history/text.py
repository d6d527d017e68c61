"""Changes as plain text, for a terminal or a mail."""

from collections.abc import Iterator, Sequence

from abreast.history.changes import Change
from abreast.model.enums import Verdict
from abreast.system import formatting
from abreast.system.text import printable

_MOST_CASES = 20  # of one piece of news


def describe(changes: Sequence[Change]) -> str:
    events: dict[str, list[Change]] = {}
    for change in changes:
        name, against = change.series.name, change.series.cell("against", change.place)
        what = f"new verdicts against {against}" if change.verdict else "lasting steps"
        why = ": ".join(filter(None, (change.cause, change.detail)))
        events.setdefault(f"{change.run}, {name.set}: {what}. Cause: {why}", []).append(change)
    return printable("".join(f"{h}\n{''.join(_lines(own))}\n" for h, own in events.items()))


def _lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes[:_MOST_CASES]:
        name, size = change.series.name, formatting.change(change.ratio)
        size += ", same" * (change.verdict is Verdict.SAME)
        if change.values:
            size = change.verdict or (Verdict.WORSE if change.upward else Verdict.BETTER)
        threads = f", {name.threads} threads" if name.threads > 1 else ""
        where = f"({name.device}{threads})  {change.values}".rstrip()
        yield f"  {size:>12}  {name.suite}  {name.case}  {where}\n"
    if len(changes) > _MOST_CASES:
        yield f"  and {len(changes) - _MOST_CASES:,} more\n"
