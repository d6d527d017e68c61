"""Plans a run from a config, or finds the run that the config continues."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.accepting import matches
from abreast.config.settings import Config
from abreast.model.suites import Suite
from abreast.store.records import Catalog, Request, Result
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.suites.code import files_hash
from abreast.suites.keeping import Files, copy_files, with_files
from abreast.suites.loading import suites_of
from abreast.suites.needs import with_needs
from abreast.suites.ordinary import in_each_version
from abreast.suites.selection import select, shard_of
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.machine import present_devices, this_machine


def plan_run(
    config: Config,
    *,
    shard: tuple[int, int] = (1, 1),
    numbered: bool = False,
    flags: Sequence[str] = (),
) -> Run:
    """Return the run of this config. Nothing is written until `start`."""
    if not config.sets:
        raise UsageError("there is nothing to measure: list `sets` in the config, or give sets")
    loaded = select(config, suites_of(config), final=False)
    # A survey cannot be dealt out, so shards of a project with benchmarks time only those.
    if shard[1] > 1 and any(not (s.by_change or s.traits.launched) for s in loaded):
        loaded = [s for s in loaded if not (s.by_change or (s.unasked and s.traits.launched))]
    if shard[1] == 1:  # only running a project's benchmarks shows how much of the change they cover
        loaded = [replace(s, dynamic=True) if s.may_be_too_long else s for s in loaded]
    if config.pytest_args and not any(suite.traits.under_pytest for suite in loaded):
        raise UsageError("pytest_args: pytest runs none of the suites, so they would be ignored")
    for suite in (each for each in loaded if each.traits.ordinary_tests and shard[1] > 1):
        raise UsageError(f"--shard: each shard could choose other tests from {suite.source}")
    # Discovery selects once more, and needs every suite that a selection may name.
    dynamic = any(suite.dynamic for suite in loaded)
    kept = [with_files(suite, config.results) for suite in loaded if suite.cases or dynamic]
    everything = [each for suite, _ in kept for each in in_each_version(suite, config.sets[0])]
    for pattern in () if dynamic else config.expect_faster:
        if not any(matches(case.name, [pattern]) for suite in everything for case in suite.cases):
            raise UsageError(f'--expect-faster: "{pattern}" matches no case. See `abreast list`.')
    suites = everything if dynamic else [s for s in shard_of(everything, *shard) if s.cases]
    config = with_needs(config, kept)
    named = [present_devices() if device == "auto" else [device] for device in config.devices]
    devices = tuple(dict.fromkeys(device for group in named for device in group))
    machine, results = this_machine(config.machine), Results(config.results)
    hashes = {suite.name: files_hash(files) for suite, files in kept}
    code = {suite.name: hashes[suite.base_name] for suite in everything}
    fingerprint = digest([_measuring(config), shard, [code[suite.name] for suite in suites]])

    run_id = config.run or digest([fingerprint, machine.name])
    if existing := results.to_resume(run_id, any_day=config.run is not None):
        if existing.request.fingerprint != fingerprint:
            raise UsageError(
                f"run {existing.name} was started with other settings, suite code or Abreast. "
                f"Choose another name, or resume it as it was: abreast run --run {existing.name}"
            )
        return existing
    if "/" in run_id:
        raise UsageError(f"there is no run {run_id} in {config.results} to resume")

    request = Request(
        config=config,
        devices=devices,
        workdir=Path.cwd(),
        machine=machine,
        fingerprint=fingerprint,
        numbered=numbered or len(config.sets) != 2,
        shard=shard,
        flags=tuple(flags),
        shell={each.name: each.shell_hash for each in config.sets if each.passed},
    )
    catalog = catalog_of(request, suites, everything, code)
    return results.new_run(run_id, request, catalog, Result())


def catalog_of(
    request: Request, suites: Sequence[Suite], everything: Sequence[Suite], code: dict[str, str]
) -> Catalog:
    """Return the catalog of a run that has these `suites` out of all shards' `everything`."""
    config, cases = request.config, sum(len(suite.cases) for suite in everything)
    comparisons = cases * len(request.devices) * len(config.threads) * len(config.targets)
    return Catalog(tuple(suites), comparisons, code, tuple(everything) * (request.shard[1] > 1))


def _measuring(config: Config) -> Config:
    """Return the config with only the settings that shape a measurement."""
    return replace(
        config, run=None, results=Path(), cache=Path(), history_threshold=None, accept=()
    )


def start(run: Run, prepare: Callable[[Run], None] = lambda _: None) -> None:
    """Make the run's folder, with its own copy of the suites and what `prepare` adds."""
    files: Files = {}
    # A run that continues or repeats another takes that one's copy.
    for suite in () if run.request.continues or run.request.repeats else run.catalog.of_all_shards:
        files |= {} if suite.kept_as else with_files(suite, run.config.results)[1]
    with Results.holding(run).creating(run) as draft:
        copy_files(files, draft.kept_suites)
        draft.logs.mkdir()
        prepare(draft)
