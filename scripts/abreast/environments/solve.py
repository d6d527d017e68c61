"""Solves the sets of a run together: first what conda provides, and then what pip adds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from abreast.environments import conda
from abreast.environments.align import Side, Solver, align
from abreast.environments.build import conda_environment
from abreast.environments.layer import Layer
from abreast.environments.mamba import Mamba
from abreast.environments.records import Lock, Pin, SetError
from abreast.plan.config import Set


def solve(
    sets: Sequence[Set], fixed: Mapping[str, Lock], mamba: Mamba, *, cuda: bool
) -> dict[str, Lock]:
    """A lock for each set, the first of which is the baseline. Those in `fixed` do not move."""
    locks = dict(fixed)
    sides = {name: Side(lock.packages) for name, lock in fixed.items() if not lock.error}
    for wanted in (each for each in sets if each.name not in fixed):
        lock = Lock(wanted.name, requested=wanted.packages)
        try:
            request = conda.request_for(wanted, mamba, cuda=cuda)
            sides[wanted.name] = _side(wanted, sets, "conda", partial(request.solve, mamba))
            locks[wanted.name] = replace(lock, note=request.note)
        except (SetError, OSError) as error:
            locks[wanted.name] = replace(lock, error=str(error))
    if sides:
        conda.align_conda([sides[each.name] for each in sets if each.name in sides])

    solved = [each for each in sets if each.name in sides and each.name not in fixed]
    over = {name: Side(side.pins) for name, side in sides.items() if name in fixed}
    layers = {}
    for wanted in (each for each in solved if any(p.registry != "conda" for p in each.parsed)):
        try:
            base = conda_environment(wanted, sides[wanted.name].pins, mamba)
            layers[wanted.name] = Layer(wanted, base, mamba.cache)
            over[wanted.name] = _side(wanted, sets, "pip", layers[wanted.name].solve)
        except (SetError, OSError) as error:
            locks[wanted.name] = replace(locks[wanted.name], error=str(error))
    if over:
        align([over[each.name] for each in sets if each.name in over], [_pip_version])

    for wanted in (each for each in solved if not locks[each.name].error):
        added = over[wanted.name].pins if wanted.name in layers else ()
        pins = (*sides[wanted.name].pins, *added)
        locks[wanted.name] = replace(
            locks[wanted.name],
            runtime=conda.runtime_of(wanted, (pin.name for pin in pins)),
            packages=pins,
            remarks=layers[wanted.name].remarks(added) if added else (),
        )
    return locks


def disagreements(locks: Collection[Lock]) -> list[int]:
    """How many kinds of Python, NumPy, BLAS and OpenMP there are beyond one of each."""
    kinds = ({step(pin) for lock in locks for pin in lock.conda} - {None} for step in conda.KINDS)
    return [max(0, len(each) - 1) for each in kinds]


def _side(wanted: Set, sets: Sequence[Set], registry: str, solver: Solver) -> Side:
    pins, own = solver(()), set(wanted.parsed)
    # Beside `torch,numpy@1.26`, plain `torch` stands for the default, and must not follow suit.
    if any(own < set(other.parsed) for other in sets):
        return Side(pins)
    shared = own.intersection(*(other.parsed for other in sets))
    varied = {package.name for package in own - shared if package.registry == registry}
    return Side(pins, solver, {pin.name: pin.version for pin in pins if pin.name in varied})


def _pip_version(pin: Pin) -> str | None:
    return f"{pin.name}=={pin.version}" if pin.build == "pip" and not pin.source else None
