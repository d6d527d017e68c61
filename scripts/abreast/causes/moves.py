"""Names what has shrunk or grown in a case, where that is no share of a slowdown."""

from collections.abc import Iterator, Mapping, Sequence

from abreast.causes.difference import Amounts, Difference
from abreast.causes.leads import Lead
from abreast.causes.profiles import Name
from abreast.report.causes import how_it_changed
from abreast.stats.profiles import is_clear
from abreast.system import formatting
from abreast.worker.profiling import WHOLE_CALL

_LEAST = 0.02  # of the longer side's call
_MOST_MOVES = 3  # of one kind, in one direction


def operator_moves(found: Difference, sign: int) -> list[Lead]:
    """List the operators that have clearly grown, or with a `sign` of -1 those that shrank."""
    return _moves(found, found.beside, sign)


def function_moves(found: Difference, sign: int) -> list[Lead]:
    """List such functions, each by its own time and that of the built-ins that it calls."""
    own = found.by(lambda stack: [name for name in stack if name.file][-1:] or stack[-1:])
    return _moves(found, own, sign)


def _moves(found: Difference, amounts: Amounts[Name], sign: int) -> list[Lead]:
    least = _LEAST * max(found.whole.means(""))
    tested = [n for n in amounts.keys if max(amounts.means(n)) >= least and n.name != WHOLE_CALL]
    moved = [
        name
        for name in tested
        if sign * amounts.growth(name) >= least
        and is_clear([sign * each for each in amounts.steps(name)], len(tested))
    ]
    leads = []
    for name in sorted(moved, key=lambda name: -sign * amounts.growth(name))[:_MOST_MOVES]:
        means = amounts.means(name)
        said = f"{'grew' if sign > 0 else 'shrank'}: {formatting.durations(*means)}"
        note = "; ".join(filter(None, (said, how_it_changed(means, found.calls.means(name)))))
        leads.append(Lead(name.kind, name.name, found.entries[name].location, note=note))
    return leads


def of_all_operators(found: Difference) -> Lead:
    """Say how much of a step's change its operators explain, when each is timed by itself."""
    before, after = (
        sum(found.beside.means(name)[side] for name in found.beside.keys) for side in (0, 1)
    )
    step = formatting.durations(*found.whole.means(""))
    own = formatting.durations(before, after)
    return Lead("operators", "together", note=f"{own} when each is timed alone, of a step's {step}")


def of_compiling(sides: Sequence[Mapping[str, int]]) -> Iterator[Lead]:
    """Yield a lead if torch.compile has made more or fewer graphs, or breaks in them."""
    old, new = sides
    said = [f"{old[what]} → {new[what]} {what}" for what in old if old[what] != new.get(what)]
    if said:
        yield Lead("compiler", "torch.compile", note=", ".join(said))
