"""The jobs of the `resolve` and `environment` rules, from the run's files to their own."""

import os
from collections.abc import Callable

from abreast.config.runtimes import runtimes
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.model.locks import Environment
from abreast.store.formats import read_lock
from abreast.store.run import Run
from abreast.suites.functions import waits_itself
from abreast.system.files import save, write_text
from abreast.workflow.progress import SETUP_VARIABLE

Tell = Callable[[str], None]  # of damage that was mended


def resolve_sets(run: Run, tell: Tell, *, cuda: bool) -> None:
    run.write_locks(resolve(run.config, run.read_locks(), _mamba(run, tell), cuda=cuda))
    write_text(run.resolved, "")


def build_set(run: Run, set_slug: str, tell: Tell) -> None:
    lock = read_lock(run.lock(set_slug))
    # CuPy takes gigabytes, and without a GPU all of its cases are skipped.
    runtime = runtimes().get(lock.runtime or "")
    idle = runtime and not (
        set(runtime.devices) & set(run.request.devices)
        or any(waits_itself(run, suite, runtime) for suite in run.catalog.suites)
    )
    # Its file is there already if the run is being resumed.
    thorough = SETUP_VARIABLE in os.environ or run.environment(set_slug).exists()
    mamba = _mamba(run, tell, thorough=thorough)
    built = Environment() if idle else build(run.sets[set_slug], lock, mamba)
    save(run.environment(set_slug), built)


def _mamba(run: Run, tell: Tell, *, thorough: bool = False) -> Mamba:
    return Mamba(Cache(run.config.cache, run.claim, tell, thorough=thorough))
