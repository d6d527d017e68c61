"""Builds a lock's environment into the cache, where equal locks share one."""

from pathlib import Path

from abreast.environments.mamba import Mamba, build_once, is_complete, mamba
from abreast.environments.records import Environment, Lock, SetError
from abreast.environments.resolve import assumed_cuda, conda_packages
from abreast.files import digest
from abreast.plan.config import Set


def build(wanted: Set, lock: Lock, cache: Path) -> Environment:
    if lock.error:
        return Environment(error=lock.error)
    if wanted.interpreter:
        return Environment(wanted.interpreter)
    prefix = cache / "environments" / digest(lock.packages, 16)
    try:
        if not is_complete(prefix):
            with mamba(cache) as builder:
                build_once(prefix, lambda: _create(builder, prefix, lock))
    except (SetError, OSError) as error:
        return Environment(error=str(error))
    return Environment(prefix / "bin" / "python")


def _create(builder: Mamba, prefix: Path, lock: Lock) -> None:
    builder.create(prefix, lock.packages, assumed_cuda())
    if strays := set(conda_packages(prefix)) ^ set(lock.packages):
        names = ", ".join(sorted({pin.name for pin in strays}))
        raise SetError(f"what mamba installed differs from the lock in: {names}")
