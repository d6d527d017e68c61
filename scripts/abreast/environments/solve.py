"""Solves the sets of a run together: first what conda provides, and then the other registries."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from abreast.config.runtimes import LANGUAGES
from abreast.config.sets import Set
from abreast.environments import conda
from abreast.environments.align import Side, Solver, align
from abreast.environments.build import base_environment
from abreast.environments.layers import layer_of
from abreast.environments.mamba import Mamba
from abreast.environments.pip_layer import PipLayer
from abreast.environments.projects.expanding import expanded
from abreast.environments.repositories import subject_of
from abreast.model.locks import Lock, Pin, SetError


def solve(
    sets: Sequence[Set], fixed: Mapping[str, Lock], mamba: Mamba, *, cuda: bool
) -> dict[str, Lock]:
    """Return a lock for each set. The first set is the baseline, and `fixed` locks stay."""
    requested = {each.name: each.requested for each in sets}
    new, errors = expanded([each for each in sets if each.name not in fixed], mamba.cache)
    sets = [next((own for own in new if own.name == each.name), each) for each in sets]
    fixed = {**fixed, **{n: Lock(n, requested=requested[n], error=e) for n, e in errors.items()}}
    locks = dict(fixed)
    sides = {name: Side(lock.packages) for name, lock in fixed.items() if not lock.error}
    for wanted in (each for each in sets if each.name not in fixed):
        lock = Lock(wanted.name, requested=requested[wanted.name], basis=wanted.basis)
        try:
            request = conda.request_for(wanted, mamba, cuda=cuda)
            sides[wanted.name] = _side(wanted, sets, "conda", partial(request.solve, mamba))
            locks[wanted.name] = replace(lock, note=request.note)
        except (SetError, OSError) as error:
            locks[wanted.name] = replace(lock, error=str(error))
    if sides:
        conda.align_conda([sides[each.name] for each in sets if each.name in sides])

    solved = {each.name: each for each in sets if each.name in sides and each.name not in fixed}
    for name in solved:
        locks[name] = replace(locks[name], packages=sides[name].pins)
    for language in LANGUAGES.values():
        locks |= _add_layer(language.registry, sets, solved.keys(), locks, mamba)
    for name, wanted in solved.items():
        if not locks[name].error:
            runtime = conda.runtime_of(wanted, (pin.name for pin in locks[name].packages))
            pins = tuple(_with_subject(pin, wanted, mamba) for pin in locks[name].packages)
            locks[name] = replace(locks[name], runtime=runtime.name, packages=pins)
    return locks


def _with_subject(pin: Pin, wanted: Set, mamba: Mamba) -> Pin:
    with suppress(SetError, OSError):  # the report can do without it
        if pin.commit and (address := wanted.repositories.get(pin.source or "")):
            return replace(pin, subject=subject_of(address, pin.commit, mamba.cache.folder))
    return pin


def _add_layer(
    registry: str,
    sets: Sequence[Set],
    new: Collection[str],
    locks: Mapping[str, Lock],
    mamba: Mamba,
) -> dict[str, Lock]:
    """Add this registry's packages to the `new` locks, and return the locks that changed."""
    sides, layers, changed = {}, {}, {}
    served = (registry, "file") if registry == "pip" else (registry,)
    for wanted in (each for each in sets if not locks[each.name].error):
        lock = locks[wanted.name]
        if wanted.name not in new:
            sides[wanted.name] = Side(lock.packages)
        elif any(package.registry in served for package in conda.packages_of(wanted)):
            try:
                base = base_environment(wanted, lock.conda, mamba)
                layer = layer_of(registry)(wanted, base, mamba.cache)
                sides[wanted.name] = _side(wanted, sets, registry, layer.solve)
                layers[wanted.name] = layer
            except (SetError, OSError) as error:
                changed[wanted.name] = replace(lock, packages=(), error=str(error))

    def version(pin: Pin) -> str | None:
        return f"{pin.name}=={pin.version}" if pin.build == registry and not pin.source else None

    asked = {name: layer.asked() for name, layer in layers.items()}
    # What the sets ask for differently never gives way, even in a set that no longer asks for it.
    differing = (each for own in asked.values() for each in own - own.intersection(*asked.values()))
    varied = {package for package, _ in differing}
    for name in asked:
        side = sides[name]
        side.varied = {**side.varied, **{p.name: p.version for p in side.pins if p.name in varied}}
    if layers:
        align(list(sides.values()), [version])
    for name, layer in layers.items():
        lock, pins = locks[name], sides[name].pins
        remarks = (*lock.remarks, *layer.remarks(pins))
        changed[name] = replace(lock, packages=(*lock.packages, *pins), remarks=remarks)
        if isinstance(layer, PipLayer):
            changed[name] = replace(changed[name], extras=layer.extras, variables=layer.of_files)
    return changed


def disagreements(locks: Collection[Lock]) -> list[int]:
    """Count the kinds of Python, NumPy, BLAS and OpenMP that there are beyond one of each."""
    sides = [Side(lock.packages) for lock in locks]
    kinds = ({spec for side in sides for spec in side.specs(step).values()} for step in conda.KINDS)
    return [max(0, len(each) - 1) for each in kinds]


def _side(wanted: Set, sets: Sequence[Set], registry: str, solver: Solver) -> Side:
    pins, own = solver(()), set(wanted.parsed)
    # Beside `torch,numpy@1.26`, plain `torch` stands for the default, and must not follow suit.
    if any(own < set(other.parsed) for other in sets):
        return Side(pins)
    shared = own.intersection(*(other.parsed for other in sets))
    # A limit that only the other side's file has, is what has changed.
    named = own.union(*(other.parsed for other in sets if wanted.files and other.files))
    varied = {package.name for package in named - shared if package.registry == registry}
    return Side(pins, solver, {pin.name: pin.version for pin in pins if pin.name in varied})
