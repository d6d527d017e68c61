"""Plans a run from a config, or finds the run that the config continues."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from abreast.config.settings import Config
from abreast.store.records import Catalog, Request, Result
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.suites.code import code_files, code_hash
from abreast.suites.selection import selected_suites, shard_of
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
    everything = selected_suites(config)
    suites = shard_of(everything, *shard)
    named = [present_devices() if device == "auto" else [device] for device in config.devices]
    devices = tuple(dict.fromkeys(device for group in named for device in group))
    machine, results = this_machine(config.machine), Results(config.results)
    code = {suite.name: code_hash(suite.source, config.results) for suite in everything}
    measuring = asdict(replace(config, run=None, results=Path(), cache=Path()))
    del measuring["history_threshold"]
    if config.lanes is None:  # so that a run which an earlier release began is still found
        del measuring["lanes"]
    fingerprint = digest([measuring, shard, [code[suite.name] for suite in suites]])

    run_id = config.run or digest([fingerprint, machine.name])
    if existing := results.to_resume(run_id, any_day=config.run is not None):
        if existing.request.fingerprint != fingerprint:
            raise UsageError(
                f"run {existing.name} was started with other settings or other suite code. "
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
    )
    cases = sum(len(suite.cases) for suite in everything)
    comparisons = cases * len(devices) * len(config.threads) * len(config.targets)
    catalog = Catalog(tuple(suites), comparisons, code, tuple(everything) if shard[1] > 1 else ())
    return results.new_run(run_id, request, catalog, Result())


def start(run: Run, prepare: Callable[[Run], None] = lambda _: None) -> None:
    """Make the run's folder, with its own copy of the suites and what `prepare` adds."""
    files = [
        (s, p) for s in run.catalog.of_all_shards for p in code_files(s.source, run.config.results)
    ]
    with Results.holding(run).creating(run) as draft:
        for suite, path in files:
            copy = draft.code(suite) / path.relative_to(suite.source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        draft.logs.mkdir()
        prepare(draft)
