"""Gathers the cases of one function into one line, so that a change in it is said once."""

import json
from collections.abc import Sequence

from abreast.model.rows import ComparisonRow
from abreast.model.suites import spell
from abreast.store.run import Run
from abreast.system import formatting

_MOST_NAMED = 10


def grouped(run: Run, rows: Sequence[ComparisonRow]) -> list[list[ComparisonRow]]:
    """Group the cases of each benchmark that is drawn on a map. Rows keep their order."""
    groups: dict[object, list[ComparisonRow]] = {}
    for row in rows:
        is_mapped = run.catalog.benchmark(row).plot.kind == "map"
        key = row.key._replace(case=row.benchmark) if is_mapped else row.key
        groups.setdefault((key, row.target), []).append(row)
    return list(groups.values())


def others_in(group: Sequence[ComparisonRow]) -> str:
    """Name a group's other cases by the parameters in which they differ from its first."""
    first, said = json.loads(group[0].params), []
    for row in group[1 : 1 + _MOST_NAMED]:
        own = (item for item in json.loads(row.params).items() if item not in first.items())
        words = [v if isinstance(v, str) else f"{name}={spell(v)}" for name, v in own]
        said.append(" ".join([*words, *([formatting.change(row.ratio)] if row.ratio else ())]))
    more = len(group) - 1 - len(said)
    return f"also {', '.join(said)}{f' and {more} more' * bool(more)}" if said else ""
