"""Builds a lock's environment into the cache, where equal locks share one."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from abreast.config.runtimes import LANGUAGES, runtimes
from abreast.config.sets import Set
from abreast.environments.activation import variables_for
from abreast.environments.bases import on_basis
from abreast.environments.cache import Cache, layer_key, top_key
from abreast.environments.cuda import assumed_cuda
from abreast.environments.layers import layer_of
from abreast.environments.mamba import Mamba
from abreast.environments.over_users import OverUsers, view_of
from abreast.environments.pip_layer import PipLayer
from abreast.environments.programs import run_program
from abreast.model.locks import Environment, Lock, Pin, SetError, key_of
from abreast.system.files import digest

_PREPARE_SECONDS = 3600


def build(wanted: Set, lock: Lock, mamba: Mamba, *, cuda: bool = False) -> Environment:
    """`cuda` says whether the environment will be used on an NVIDIA GPU."""
    if lock.error or lock.runtime is None:
        return Environment(error=lock.error)
    if wanted.interpreter:
        return Environment(wanted.interpreter)
    runtime, wanted = runtimes()[lock.runtime], on_basis(wanted, lock.basis)
    try:
        environment = _layered(wanted, lock, mamba, LANGUAGES[runtime.language].programs[0])
        environment = replace(environment, variables=lock.variables | environment.variables)
        if runtime.variables_from:
            module = import_module(f"{__package__}.{runtime.variables_from}")
            more = module.library_variables(wanted, lock, mamba.cache, cuda=cuda)
            environment = replace(environment, variables=environment.variables | more)
        if runtime.prepare:
            with mamba.cache.lock:
                _prepare(environment, runtime.prepare, wanted)
    except (SetError, OSError) as error:
        hint = "\nIf a locked package is gone, --refresh solves anew." if wanted.pinned else ""
        return Environment(error=f"{error}{hint}")
    return environment


def _layered(wanted: Set, lock: Lock, mamba: Mamba, program: str) -> Environment:
    base = base_environment(wanted, lock.conda, mamba)
    if wanted.basis.python:
        layer, label = OverUsers(wanted, base, mamba.cache), _label(wanted, lock.packages)
        name = f"environments/{digest([layer_key(lock), layer.key(lock.packages)], 16)}"
        folder = mamba.cache.once(name, label, lambda folder: layer.install(folder, lock.packages))
        return Environment(folder / "bin/python", variables=layer.variables(folder, base))
    if not (registries := dict.fromkeys(pin.registry for pin in lock.layered)):
        return Environment(base / "bin" / program)
    folder = _layer(wanted, lock, base, mamba.cache)
    variables: dict[str, str] = {}
    for registry in registries:
        variables |= layer_of(registry).variables(folder, base)
    own = folder / "bin" / program
    return Environment(own if own.exists() else base / "bin" / program, variables=variables)


def _layer(wanted: Set, lock: Lock, base: Path, cache: Cache) -> Path:
    """Return the folder of all that a lock adds to conda's packages."""
    name, label, rest = (
        f"environments/{layer_key(lock)}",
        _label(wanted, lock.packages),
        lock.without_repositories,
    )
    registries = dict.fromkeys(pin.registry for pin in lock.layered)
    # A new commit then costs only its own wheel, however large its dependencies are.
    if [*registries] == ["pip"] and rest.layered and rest != lock and not cache.holds(name):
        under, layer = _layer(wanted, rest, base, cache), PipLayer(wanted, base, cache)
        name = f"environments/{top_key(lock)}"
        return cache.once(name, label, lambda folder: layer.install(folder, lock.layered, under))

    def install(folder: Path) -> None:
        for registry in registries:
            pins = [pin for pin in lock.layered if pin.registry == registry]
            layer_of(registry)(wanted, base, cache).install(folder, pins)

    return cache.once(name, label, install)


def _prepare(environment: Environment, arguments: Sequence[str], wanted: Set) -> None:
    """Run the runtime's `prepare` command, and ignore a failure, as without a network.

    The worker then says what is missing, case by case.
    """
    assert environment.interpreter
    own = environment.variables | wanted.all_variables
    variables = variables_for(environment.interpreter, own, downloads=True)
    with suppress(SetError, subprocess.TimeoutExpired):
        run_program([environment.interpreter, *arguments], ".", variables, timeout=_PREPARE_SECONDS)


def base_environment(wanted: Set, pins: Sequence[Pin], mamba: Mamba) -> Path:
    """Return what the set's layers lie over: these conda packages, or the user's environment."""
    if wanted.basis.python:
        return view_of(wanted, mamba.cache)
    return mamba.cache.once(
        f"environments/{key_of(pins)}",
        _label(wanted, pins),
        lambda prefix: mamba.create(prefix, pins, assumed_cuda()[-1]),
    )


def _label(wanted: Set, pins: Sequence[Pin]) -> str:
    names = {"python", "r-base", "julia", *(package.name for package in wanted.parsed)}
    shown = (pin for pin in pins if pin.name in names or pin.commit)
    return ", ".join(f"{pin.name} {(pin.commit or '')[:10] or pin.version}" for pin in shown)
