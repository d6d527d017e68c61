"""The jobs of the `resolve` and `environment` rules, from the run's files to their own."""

from collections.abc import Callable

from abreast.config.runtimes import runtimes
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.model.locks import Environment, Lock
from abreast.store.run import Run, locks_of
from abreast.system.files import load, save, slug, write_text

Tell = Callable[[str], None]  # of damage that was mended


def resolve_sets(run: Run, tell: Tell, *, cuda: bool) -> None:
    for lock in resolve(run.plan.config, locks_of(run), _mamba(run, tell), cuda=cuda):
        save(run.lock(slug(lock.set)), lock)
    write_text(run.resolved, "")


def build_set(run: Run, set_slug: str, tell: Tell) -> None:
    lock = load(run.lock(set_slug), Lock)
    # CuPy takes gigabytes, and without a GPU all of its cases are skipped.
    idle = lock.runtime and not set(runtimes()[lock.runtime].devices) & set(run.plan.devices)
    built = Environment() if idle else build(run.sets[set_slug], lock, _mamba(run, tell))
    save(run.environment(set_slug), built)


def _mamba(run: Run, tell: Tell) -> Mamba:
    return Mamba(Cache(run.plan.config.cache, run.claim, tell))
