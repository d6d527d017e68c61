"""Times the operators of a script's step on both sides, each beside its like."""

from collections.abc import Sequence
from dataclasses import replace

from abreast.causes.profiles import Name, Spent, added, name_of
from abreast.engine.worker import Worker
from abreast.model.profiles import Entry
from abreast.system.files import validated


def replayed(workers: Sequence[Worker]) -> list[list[Entry]]:
    """Return each side's distinct calls, with the seconds that all of one kind take in a step."""
    sides = [validated(w.explain("operators", 1)["operators"], list[Entry]) for w in workers]
    calls = [(name_of(e), side, n) for side, own in enumerate(sides) for n, e in enumerate(own)]
    for _, side, index in sorted(calls):
        seconds, entry = workers[side].replay(index), sides[side][index]
        sides[side][index] = replace(entry, seconds=seconds * entry.calls)
    return sides


def with_operators(spent: Spent, operators: Sequence[Entry]) -> Spent:
    seconds: dict[Name, float] = added((name_of(each), each.seconds) for each in operators)
    return replace(
        spent,
        entries={**spent.entries, **{name_of(each): each for each in operators}},
        beside={**spent.beside, **seconds},
        calls={**spent.calls, **added((name_of(each), each.calls) for each in operators)},
    )
