"""The command `rerun`: a new run of a stored one's request, code and locks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from abreast import __version__
from abreast.commands.output import tell
from abreast.commands.run import measure
from abreast.config.flags import Flags
from abreast.config.sets import Set
from abreast.environments.existing import changes_since
from abreast.environments.over_users import changes_in_users
from abreast.model.locks import Lock, SetError
from abreast.store.records import Request, Result
from abreast.store.results import Results, new_id
from abreast.store.run import Run
from abreast.store.schemas import COMPARISON
from abreast.store.survey import copy_survey
from abreast.store.tables import read_comparison, table_of
from abreast.suites.code import code_hash
from abreast.suites.ignored import refuse_without_code
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.machine import this_machine
from abreast.system.parquet import write_table
from abreast.workflow.snakemake import SnakemakeOptions


def rerun(flags: Flags, name: str, options: SnakemakeOptions, fail_on: str | None) -> int:
    results = Results(flags.results)
    original = results.named(name)
    run = _plan(original, results, flags.cache).accepting(flags.accept)
    for remark in run.result.remarks:
        tell(remark)

    def prepare(draft: Run) -> None:
        draft.take_suites_of(original)
        copy_survey(original, draft)
        built = {each.name for each in run.config.sets if not each.interpreter}
        locks = original.read_locks().values()
        draft.write_locks(lock for lock in locks if lock.set in built and not lock.error)
        write_table(draft.original, table_of(read_comparison(original), COMPARISON))

    return measure(run, options, fail_on, prepare)


def _plan(original: Run, results: Results, cache: Path) -> Run:
    request = original.request
    if request.imported:
        raise UsageError(f"run {original.name} was imported, and has no code or locks to repeat")
    if not original.finished:
        raise UsageError(f"run {original.name} is unfinished. Resume it first.")
    suites = tuple(replace(each, dynamic=False) for each in original.catalog.suites)
    for gone in (suite.name for suite in suites if not original.kept(suite).exists()):
        raise UsageError(f"run {original.name} cannot be repeated: its copy of {gone} is gone")
    refuse_without_code(original)
    machine, run_id = this_machine(), f"rerun-{new_id()}"
    # The config's name for a machine would be a false one for other hardware.
    same = (machine.cpu, machine.cpus) == (request.machine.cpu, request.machine.cpus)
    name = request.config.machine if same else None
    config = replace(request.config, results=results.folder, cache=cache, run=run_id, machine=name)
    repeated = Request(
        config=replace(config, refresh=False, locks=None, fetch_result=False),
        devices=request.devices,
        workdir=request.workdir,
        machine=replace(machine, name=name or machine.name),
        fingerprint=digest([request.fingerprint, run_id]),
        numbered=request.numbered,
        repeats=original.name,
        repeated_on=original.result.timed_on,
    )
    catalog = replace(original.catalog, suites=suites, all_suites=())
    remarks = tuple(f"Not restored: {lack}." for lack in _lacks(original))
    return results.new_run(run_id, repeated, catalog, Result(remarks=remarks))


def _lacks(original: Run) -> Iterator[str]:
    """Name what cannot be as it was, but for hardware, which is known only once it has timed."""
    locks, version = original.read_locks(), original.result.abreast_version
    for each in original.config.sets:
        yield from _lacks_of_set(each, locks.get(each.name))
    for suite in original.catalog.suites:
        if original.catalog.code_hashes.get(suite.name) not in (
            None,
            code_hash(original.kept(suite)),
        ):
            yield f"the code of {suite.name}: its copy has been changed since"
    if version != __version__:
        yield f"Abreast itself ({version} → {__version__})"
    for name, folder in original.config.data.items():
        yield f"the data {name}, which is read from {folder} as it is now"
    if not original.request.workdir.is_dir():
        yield f"the working directory {original.request.workdir}, which is gone"


def _lacks_of_set(wanted: Set, lock: Lock | None) -> Iterator[str]:
    if wanted.passed:
        yield f"{', '.join(wanted.passed)} in {wanted.name}, whose values are this shell's"
    if lock is None or lock.error:
        yield f"{wanted.name}, which has no lock, and so is taken as it is today"
    elif lock.basis.python:
        with suppress(SetError, OSError):  # building the set will meet it too, and say so
            if changed := ", ".join(changes_in_users(lock)):
                yield f"the packages of {lock.basis.python}, which have changed since ({changed})"
    elif wanted.interpreter:
        what = f"{wanted.name}, an existing environment"
        try:
            moved = changes_since(lock, wanted.interpreter, wanted.all_variables)
        except (SetError, OSError):
            yield f"{what} that is gone or broken ({wanted.interpreter})"
            return
        if moved:
            yield f"{what} that has changed since ({', '.join(moved)})"
        if not lock.exact:
            yield f"{what} with unlisted code such as an editable install"
