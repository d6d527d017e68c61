"""Matches cases whose parameters each set spells in its own way, as NumPy 1 and 2 do a scalar."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from abreast.model.suites import spell, spell_params
from abreast.suites.loading import Axes, crossings
from abreast.worker.formats.names import by_place

T = TypeVar("T")


def matched_axes(by_set: Sequence[list[Axes]]) -> list[list[Axes]]:
    """Return each set's parameters of an asv benchmark, matched value by value."""
    axes = [dict(own) for [own] in by_set]
    for name in set(axes[0]).intersection(*axes):
        for own, values in zip(axes, _matched([a[name] for a in axes], _value), strict=True):
            own[name] = values
    return [[own] for own in axes]


def matched_tests(by_set: Sequence[list[Axes]]) -> list[list[Axes]]:
    """Return each set's parameters of a pytest benchmark, matched case by case."""
    cases = _matched(list(map(crossings, by_set)), _test)
    return [[{name: [value] for name, value in each.items()} for each in own] for own in cases]


def _matched(
    by_set: Sequence[list[T]], joined: Callable[[Sequence[T], int], T | None]
) -> list[list[T]]:
    """Give one name to those at one position, if the counts agree and none has only moved."""
    matched = [list(own) for own in by_set]
    if len(set(map(len, by_set))) == 1:
        positions = {(repr(value), n) for own in by_set for n, value in enumerate(own)}
        uses = Counter(text for text, _ in positions)
        for index, values in enumerate(zip(*by_set, strict=True)):
            texts = set(map(repr, values))
            is_renamed = len(texts) > 1 and all(uses[text] == 1 for text in texts)
            if is_renamed and (name := joined(values, index)):
                for own in matched:
                    own[index] = name
    return matched


def _value(values: Sequence[Any], index: int) -> Any:
    return None if _are_numbers(values) else by_place(list(map(spell, values)), index)


def _test(cases: Sequence[dict[str, Any]], index: int) -> dict[str, Any] | None:
    if any(_are_numbers([each.get(name) for each in cases]) for name in cases[0]):
        return None
    return {"id": by_place([spell_params(each).removeprefix("id=") for each in cases], index)}


def _are_numbers(values: Sequence[Any]) -> bool:
    """Say whether they are different numbers. Those are other work, and not another spelling."""
    return all(isinstance(value, int | float) for value in values) and len(set(values)) > 1
