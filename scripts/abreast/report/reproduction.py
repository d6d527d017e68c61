"""Sets a rerun's verdicts beside the original's."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from abreast.system import formatting

Row = dict[str, Any]
_DECIDED = {"slower", "faster", "same"}
_KEY = ("suite", "case", "device", "threads", "target")


def reproduction(name: str, original: Sequence[Row], rerun: Sequence[Row]) -> tuple[str, list[Row]]:
    """A sentence, and the rerun's rows, each with a note of what its verdict was."""
    were = {tuple(map(row.get, _KEY)): row for row in original}
    rows = []
    for row in rerun:
        was = were.get(tuple(map(row.get, _KEY)), {"verdict": "absent", "ratio": None})
        fate = None
        if was["verdict"] in _DECIDED:
            fate = "contradicted" if row["verdict"] in _DECIDED else "not decided again"
            fate = "reproduced" if row["verdict"] == was["verdict"] else fate
        size = f" ({formatting.change(was['ratio'], None, None)})" if was["ratio"] else ""
        said = ": ".join(filter(None, (fate, f"it was {was['verdict']}{size}")))
        news = fate not in (None, "reproduced") or row["verdict"] in ("slower", "faster")
        note = "; ".join(filter(None, (said if news else None, row["note"])))
        rows.append(row | {"note": note or None, "fate": fate})
    fates = Counter(row["fate"] for row in rows if row["fate"])
    if not fates:
        return f"A rerun of {name}, which had no decided verdict to reproduce.", rows
    tally = (
        f"{fates['reproduced']:,} of its {formatting.count(fates.total(), 'verdict')} reproduced"
    )
    others = (f"{number:,} {fate}" for fate, number in fates.items() if fate != "reproduced")
    return f"A rerun of {name}: {', '.join([tally, *others])}.", rows
