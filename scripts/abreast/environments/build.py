"""Builds a lock's environment into the cache, where equal locks share one."""

from collections.abc import Sequence
from pathlib import Path

from abreast.environments.conda import assumed_cuda
from abreast.environments.layer import Layer
from abreast.environments.mamba import Mamba
from abreast.environments.records import Environment, Lock, Pin, SetError, key_of
from abreast.plan.config import Set


def build(wanted: Set, lock: Lock, mamba: Mamba) -> Environment:
    if lock.error:
        return Environment(error=lock.error)
    if wanted.interpreter:
        return Environment(wanted.interpreter)
    try:
        prefix = base = conda_environment(wanted, lock.conda, mamba)
        if lock.layer:
            prefix = mamba.cache.once(
                f"environments/{lock.key}",
                _label(wanted, lock.packages),
                lambda folder: Layer(wanted, base, mamba.cache).install(folder, lock.layer),
            )
    except (SetError, OSError) as error:
        hint = "\nIf a locked package is gone, --refresh solves anew." if wanted.pinned else ""
        return Environment(error=f"{error}{hint}")
    return Environment(prefix / "bin" / "python")


def conda_environment(wanted: Set, pins: Sequence[Pin], mamba: Mamba) -> Path:
    return mamba.cache.once(
        f"environments/{key_of(pins)}",
        _label(wanted, pins),
        lambda prefix: mamba.create(prefix, pins, assumed_cuda()),
    )


def _label(wanted: Set, pins: Sequence[Pin]) -> str:
    names = {"python", *(package.name for package in wanted.parsed)}
    shown = (pin for pin in pins if pin.name in names or pin.build == "git")
    return ", ".join(f"{pin.name} {(pin.commit or '')[:10] or pin.version}" for pin in shown)
