"""Names other tools' parameters alike in every process, and in those tools' result files."""

from __future__ import annotations

import ast
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

_LONGEST = 60


def asv_axes(names: Sequence[str], texts: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """Return each parameter's values, from the `repr` of each, which is all that asv stores."""
    return dict(zip(_distinct(names), map(_asv_values, texts)))


def _asv_values(texts: Sequence[str]) -> list[Any]:
    values = [_asv_value(text) for text in texts]
    if len({str(value).lower() for value in values}) == len(values):
        return values
    return _distinct([_short(text) for text in texts])


def _asv_value(text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        if _is_plain(value := ast.literal_eval(text[: 2 * _LONGEST])):
            return value
    return _short(text)


def _short(text: str) -> str:
    text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def _distinct(texts: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    made = []
    for text in texts:
        seen[text] += 1
        made.append(f"{text} ({seen[text]})" if seen[text] > 1 else text)
    return made


def by_place(names: Sequence[str], index: int) -> str:
    """Name a value that each set spells in its own way, so that all of them can find it."""
    return f"{' or '.join(dict.fromkeys(names))} (#{index + 1})"


def index_in(name: Any, count: int) -> int | None:
    """Return the index in a name that `by_place` made, if that many values have one."""
    found = re.search(r" \(#([1-9]\d*)\)$", str(name))
    return int(found[1]) - 1 if found and int(found[1]) <= count else None


def pytest_params(by_id: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return the parameters of one test's cases: their values if all are plain, or else the ids."""
    plain = all(_is_plain(value) for params in by_id.values() for value in params.values())
    if plain and len({str(list(map(str, p.values()))).lower() for p in by_id.values()}) == len(
        by_id
    ):
        return [dict(params) for params in by_id.values()]
    return [{"id": each} for each in _distinct([_short(text) for text in by_id])]


def _is_plain(value: Any) -> bool:
    if type(value) is str:  # pytest-benchmark writes the last for all that JSON cannot hold
        return len(value) <= _LONGEST and value.isprintable() and "UNSERIALIZABLE[" not in value
    return value is None or (type(value) in (bool, int, float) and abs(value) < math.inf)
