"""The jobs of the `resolve` and `environment` rules, from the run's files to their own."""

from collections.abc import Callable
from dataclasses import replace

from abreast.config.packages import WORKTREE
from abreast.config.runtimes import runtimes
from abreast.environments.bases import on_basis
from abreast.environments.build import build
from abreast.environments.cache import SOLUTIONS_LAST, Cache
from abreast.environments.existing import refuse_one_checkout_twice
from abreast.environments.left_out import refuse_left_out_modules
from abreast.environments.mamba import Mamba
from abreast.environments.refusals import refuse_the_same_tree, refuse_what_is_untested
from abreast.environments.resolve import has_shared_lock, resolve
from abreast.judging.cautions import cautions_on_sets
from abreast.model.locks import Environment, SetError
from abreast.store.formats import read_lock
from abreast.store.run import Run
from abreast.suites.functions import takes_any_device
from abreast.system.files import save, write_text
from abreast.trees.making import needs_tree, tree_of
from abreast.workflow.choosing_basis import BasisChooser
from abreast.workflow.events import Kind, say

Tell = Callable[[str], None]  # of damage that was mended


def resolve_sets(run: Run, tell: Tell, report: Callable[[str], None], *, cuda: bool) -> None:
    mamba, request = _mamba(run, tell), run.request
    config, have = run.config, run.read_locks()
    if config.sets[0].inferred and not (have or has_shared_lock(config)):
        locks = BasisChooser(run, mamba, report, cuda=cuda).locks()
    else:  # a side that lacks its lock follows the other
        basis = next((lock.basis for lock in have.values() if not lock.error), None)
        sets = (on_basis(each, basis) if basis and each.inferred else each for each in config.sets)
        locks = resolve(replace(config, sets=tuple(sets)), have, mamba, cuda=cuda)
    sets = (on_basis(each, lock.basis) for each, lock in zip(config.sets, locks, strict=True))
    config = replace(config, sets=tuple(sets))
    if not (request.repeats or request.continues):  # whose files may have moved on since
        # `setup`, `check` and `list` store no flags, and have a use for one tree on both sides.
        if request.against is not None:
            refuse_the_same_tree(config, locks, request.against, mamba.cache)
        if not locks[0].basis.python:  # which is taken only if no dependency differs
            refuse_what_is_untested(config, locks, mamba.cache, request.workdir)
        refuse_one_checkout_twice(config.sets, locks, config.baseline)
        refuse_left_out_modules(config.sets, locks, mamba)
    run.write_locks(locks)
    # Before the timing, so that a run which is not what the user meant can be stopped.
    for caution in cautions_on_sets(run.config, [lock for lock in locks if not lock.error]):
        say(run.folder, caution, Kind.NOTE)
    write_text(run.resolved, "")


def build_set(run: Run, set_slug: str, tell: Tell, *, thorough: bool) -> None:
    lock = read_lock(run.lock(set_slug))
    # CuPy takes gigabytes, and without a GPU all of its cases are skipped.
    runtime = runtimes().get(lock.runtime or "")
    idle = runtime and not (
        set(runtime.devices) & set(run.request.devices)
        or any(takes_any_device(run, suite, runtime) for suite in run.catalog.suites)
    )
    # Its file is there already if the run is being resumed.
    mamba = _mamba(run, tell, thorough=thorough or run.environment(set_slug).exists())
    cuda = "cuda" in run.request.devices
    built = Environment() if idle else build(run.sets[set_slug], lock, mamba, cuda=cuda)
    wanted = run.sets[set_slug]
    has_tree = any(needs_tree(run, suite, wanted, lock) for suite in run.catalog.suites)
    if built.interpreter and has_tree and not thorough:  # which `setup` is, and that runs nothing
        try:
            tree_of(run, wanted, lock, built, Cache(run.config.cache, run.claim, tell))
        except SetError as error:
            built = Environment(error=str(error))
    save(run.environment(set_slug), built)


def _mamba(run: Run, tell: Tell, *, thorough: bool = False) -> Mamba:
    config, lasting = run.config, None
    # Someone who is editing wants an answer soon, and the same dependencies as a minute ago.
    # A plain path may well be compared every night, for the sake of new releases.
    if any((p.source or "").startswith(WORKTREE) for each in config.sets for p in each.parsed):
        lasting = 0 if config.refresh else SOLUTIONS_LAST
    own = [folder for folder in (config.results, config.locks) if folder]
    return Mamba(
        Cache(
            config.cache,
            run.claim,
            tell,
            thorough=thorough,
            own_folders=own,
            solutions_last=lasting,
        )
    )
