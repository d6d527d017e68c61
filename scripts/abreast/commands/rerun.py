"""Makes a new run of a stored one's plan, code and locks, and names what cannot be as it was."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from abreast import __version__
from abreast.config.sets import Set
from abreast.environments.differences import changes
from abreast.environments.existing import installed
from abreast.model.locks import Lock, SetError
from abreast.store.run import Run, locks_of
from abreast.suites.code import code_hash
from abreast.system.errors import UsageError
from abreast.system.files import digest, replacing, save, slug
from abreast.system.machine import this_machine
from abreast.workflow.planning import new_id, now, start


def plan_rerun(original: Run, results: Path, cache: Path) -> Run:
    plan = original.plan
    if plan.imported:
        raise UsageError(f"run {plan.name} was imported, and has no code or locks to repeat")
    if not original.finished:
        raise UsageError(f"run {plan.name} is unfinished. Resume it first.")
    for code in map(original.code, plan.suites):
        if not code.exists():
            raise UsageError(f"run {plan.name} cannot be repeated: {code} is gone")
    machine = this_machine()
    # The config's name for a machine would be a false one for other hardware.
    same = (machine.cpu, machine.cpus) == (plan.machine.cpu, plan.machine.cpus)
    name = plan.config.machine if same else None
    started_at, run_id = now(), f"rerun-{new_id()}"
    config = replace(
        plan.config,
        results=results,
        cache=cache,
        run=run_id,
        machine=name,
        refresh=False,
        locks=None,
        fetch_result=False,
    )
    repeated = replace(
        plan,
        abreast_version=__version__,
        name=f"{started_at[:10]}/{run_id}",
        fingerprint=digest([plan.fingerprint, run_id]),
        started_at=started_at,
        finished_at=None,
        config=config,
        machine=replace(machine, name=name or machine.name),
        timed_on=(),
        cards=(),
        warnings=(),
        shard=(1, 1),
        suites=tuple(replace(suite, source=original.code(suite)) for suite in plan.suites),
        all_suites=(),
        shards=(),
        words=None,  # they would name today's packages and code
        repeats=plan.name,
        repeated_on=plan.timed_on,
        remarks=tuple(f"Not restored: {lack}." for lack in _lacks(original)),
    )
    return Run(config.results / repeated.name, repeated)


def start_rerun(run: Run, original: Run) -> None:
    """Its locks come before its run.json, so that it can never be resumed without them."""
    sets = {each.name: each for each in run.plan.config.sets}
    for name, lock in locks_of(original).items():
        if not lock.error and not sets[name].interpreter:
            save(run.lock(slug(name)), lock)
    with replacing(run.original) as scratch:
        shutil.copyfile(original.table("comparison"), scratch)
    start(run)


def _lacks(original: Run) -> Iterator[str]:
    """But for the hardware, which on a cluster is known only once it has timed."""
    plan, locks = original.plan, locks_of(original)
    for each in plan.config.sets:
        yield from _lacks_of_set(each, locks.get(each.name))
    for suite in plan.suites:
        if plan.code.get(suite.name) not in (None, code_hash(original.code(suite))):
            yield f"the code of {suite.name}: {original.code(suite)} has been changed since"
    if plan.abreast_version != __version__:
        yield f"Abreast itself ({plan.abreast_version} → {__version__})"
    for name, folder in plan.config.data.items():
        yield f"the data {name}, which is read from {folder} as it is now"
    if not plan.workdir.is_dir():
        yield f"the working directory {plan.workdir}, which is gone"
    if plan.config.fetch_result:
        yield "the stored baseline, which is measured anew and in pairs"


def _lacks_of_set(wanted: Set, lock: Lock | None) -> Iterator[str]:
    if wanted.passed:
        yield f"{', '.join(wanted.passed)} in {wanted.name}, whose values are this shell's"
    if lock is None or lock.error:
        yield f"{wanted.name}, which has no lock, and so is taken as it is today"
    elif wanted.interpreter:
        what = f"{wanted.name}, an existing environment"
        try:
            today = replace(lock, packages=installed(wanted.interpreter, wanted.all_variables))
        except (SetError, OSError):
            yield f"{what} that is gone or broken ({wanted.interpreter})"
            return
        if moved := changes(lock, today):
            yield f"{what} that has changed since ({', '.join(moved)})"
        if not lock.exact:
            yield f"{what} with code that no lock lists"
