"""Plans a run from a config, or finds the run that the config continues."""

import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

from abreast import __version__
from abreast.config.settings import Config
from abreast.store.run import FORMAT_VERSION, Plan, Run
from abreast.suites.code import code_files, code_hash
from abreast.suites.selection import selected_suites, shard_of
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.machine import present_devices, this_machine


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_id() -> str:
    return f"{datetime.now(UTC):%H%M%S}-{secrets.token_hex(2)}"


def plan_run(
    config: Config,
    *,
    shard: tuple[int, int] = (1, 1),
    numbered: bool = False,
    words: Sequence[str] = (),
) -> Run:
    """The run of this config. Nothing is written until `start`."""
    if not config.sets:
        raise UsageError("there is nothing to measure: list `sets` in the config, or give sets")
    everything = selected_suites(config)
    suites = shard_of(everything, *shard)
    named = [present_devices() if device == "auto" else [device] for device in config.devices]
    devices = tuple(dict.fromkeys(device for group in named for device in group))
    machine = this_machine(config.machine)
    code = {suite.name: code_hash(suite.source, config.results) for suite in everything}
    measuring = asdict(replace(config, run=None, results=Path(), cache=Path()))
    del measuring["history_threshold"]
    fingerprint = digest([measuring, shard, [code[suite.name] for suite in suites]])

    run_id = config.run or digest([fingerprint, machine.name])
    if existing := find_run(config.results, run_id, any_day=config.run is not None):
        if existing.plan.fingerprint != fingerprint:
            raise UsageError(
                f"run {existing.plan.name} was started with other settings or other suite code. "
                "Choose another name, or resume it as it was: abreast run --run "
                f"{existing.plan.name}"
            )
        return existing
    if "/" in run_id:
        raise UsageError(f"there is no run {run_id} in {config.results} to resume")

    started_at = now()
    cases = sum(len(suite.cases) for suite in everything)
    plan = Plan(
        format_version=FORMAT_VERSION,
        abreast_version=__version__,
        name=f"{started_at[:10]}/{run_id}",
        fingerprint=fingerprint,
        started_at=started_at,
        finished_at=None,
        config=config,
        workdir=Path.cwd(),
        machine=machine,
        timed_on=(),
        devices=devices,
        shard=shard,
        comparisons=cases * len(devices) * len(config.threads) * len(config.targets),
        numbered=numbered or len(config.sets) != 2,
        suites=tuple(suites),
        all_suites=tuple(everything) if shard[1] > 1 else (),
        words=tuple(words),
        code=code,
    )
    return Run(config.results / plan.name, plan)


def find_run(results: Path, name: str, *, any_day: bool = True) -> Run | None:
    """The run <date>/<id>. A bare id is today's run, or with `any_day` an unfinished older one."""
    folder = results / (name if "/" in name else f"{now()[:10]}/{name}")
    if (folder / "run.json").exists():
        return Run.open(folder)
    older = sorted(results.glob(f"????-??-??/{name}/run.json")) if any_day else []
    if older and not (run := Run.open(older[-1].parent)).finished:
        return run
    return None


def named_run(text: str, results: Path) -> Run:
    """By its folder, its name, its id or `latest`."""
    newest_first = sorted(results.glob("????-??-??"), reverse=True)
    for folder in (Path(text), results / text, *(day / text for day in newest_first)):
        if os.path.exists(folder / "run.json"):  # noqa: PTH110  (Path's raises for a long name)
            return Run.open(folder.resolve())
    raise UsageError(f'there is no run "{text}" in {results}')


def start(run: Run) -> None:
    """Make the run's folder, with its own copy of the suites."""
    try:
        for suite in run.plan.all_suites or run.plan.suites:
            for path in code_files(suite.source, run.plan.config.results):
                copy = run.code(suite) / path.relative_to(suite.source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        run.logs.mkdir(exist_ok=True)
        run.save()
    except OSError as error:
        shutil.rmtree(run.folder / "suites", ignore_errors=True)
        raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
