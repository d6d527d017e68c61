"""The jobs of the `resolve` and `environment` rules, from the run's files to their own."""

from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.records import Environment, Lock, locks_of
from abreast.environments.resolve import resolve
from abreast.files import load, save, slug, write_text
from abreast.plan.run import Run
from abreast.plan.runtimes import runtimes


def resolve_sets(run: Run, *, cuda: bool) -> None:
    for lock in resolve(run.plan.config, locks_of(run), _mamba(run), cuda=cuda):
        save(run.lock(slug(lock.set)), lock)
    write_text(run.resolved, "")


def build_set(run: Run, set_slug: str) -> None:
    lock = load(run.lock(set_slug), Lock)
    # CuPy takes gigabytes, and without a GPU all of its cases are skipped.
    idle = lock.runtime and not set(runtimes()[lock.runtime].devices) & set(run.plan.devices)
    built = Environment() if idle else build(run.sets[set_slug], lock, _mamba(run))
    save(run.environment(set_slug), built)


def _mamba(run: Run) -> Mamba:
    return Mamba(Cache(run.plan.config.cache, run.claim))
