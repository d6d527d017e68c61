"""Times the operators of a script's step on both sides, each beside its like."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from abreast.causes.profiles import Name, Spent, added, name_of
from abreast.engine.worker import Worker
from abreast.model.profiles import Entry
from abreast.system.files import validated

_PASSES = 3  # over all calls, since a machine changes its speed for longer than one of them takes


def replayed(workers: Sequence[Worker]) -> list[list[Entry]]:
    """Return each side's distinct calls, with the seconds that all of one kind take in a step."""
    sides = [validated(w.explain("operators", 1)["operators"], list[Entry]) for w in workers]
    calls = [(name_of(e), side, n) for side, own in enumerate(sides) for n, e in enumerate(own)]
    calls.sort()
    passes = [{(s, n): workers[s].replay(n) for _, s, n in calls} for _ in range(_PASSES)]
    for _, side, index in calls:
        seconds, entry = median(each[side, index] for each in passes), sides[side][index]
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
