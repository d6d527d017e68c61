"""Sets a rerun's verdicts beside the original's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from abreast.model.rows import ComparisonRow
from abreast.system import formatting


def reproduction(
    name: str, original: Sequence[ComparisonRow], rerun: Sequence[ComparisonRow]
) -> tuple[str, list[ComparisonRow]]:
    """Return a sentence, and the rerun's rows, each with a note of what its verdict was."""
    were = {(row.key, row.target): row for row in original}
    rows, fates = [], Counter[str]()
    for row in rerun:
        was, fate = were.get((row.key, row.target)), None
        if was and was.verdict.is_decided:
            fate = "contradicted" if row.verdict.is_decided else "not decided again"
            fate = "reproduced" if row.verdict == was.verdict else fate
            fates[fate] += 1
        size = f" ({formatting.change(was.ratio)})" if was and was.ratio else ""
        said = ": ".join(filter(None, (fate, f"it was {was.verdict if was else 'absent'}{size}")))
        news = fate not in (None, "reproduced") or row.verdict.is_change
        note = "; ".join(filter(None, (said if news else None, row.note)))
        rows.append(replace(row, note=note or None))
    if not fates:
        return f"A rerun of {name}, which had no decided verdict to reproduce.", rows
    tally = (
        f"{fates['reproduced']:,} of its {formatting.count(fates.total(), 'verdict')} reproduced"
    )
    others = (f"{number:,} {fate}" for fate, number in fates.items() if fate != "reproduced")
    return f"A rerun of {name}: {', '.join([tally, *others])}.", rows
