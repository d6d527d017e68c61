"""Finds the shards of one run, and checks that they belong together."""

from collections.abc import Callable, Sequence
from pathlib import Path

from abreast.environments.records import Lock, locks_of
from abreast.errors import UsageError
from abreast.plan.code import code_hash
from abreast.plan.run import Run
from abreast.report.differences import differences


def find_shards(paths: Sequence[Path], tell: Callable[[str], None]) -> dict[int, Run]:
    """By number: the newest shard in these folders, and the best one found of each of its fellows.

    A run that is named, and not just found, must be one of them.
    """
    for path in paths:
        if not path.is_dir():
            raise UsageError(f'there is no folder "{path}" to look for shards in')
    named = {path.resolve() for path in paths if (path / "run.json").exists()}
    found = {file.parent.resolve() for path in paths for file in path.rglob("run.json")}
    runs = [Run.open(folder) for folder in found]
    candidates = [run for run in runs if run.plan.shard[1] > 1 or run.folder in named]
    if len(runs) == 1:  # --shard 1/1
        candidates = runs
    if not candidates:
        where = ", ".join(map(str, paths))
        raise UsageError(f"{where} holds no shards. `abreast run --shard I/N` makes them.")

    candidates.sort(key=lambda run: (run.folder in named, run.order), reverse=True)
    expected, shards = _settings(candidates[0]), dict[int, Run]()
    for run in sorted(candidates, key=lambda run: not run.finished):
        unlike = [name for name, value in _settings(run).items() if value != expected[name]]
        number, count = run.plan.shard
        if not unlike and shards.setdefault(number, run) is run:
            continue
        why = f"it differs in its {unlike[0]} from {candidates[0].folder}" if unlike else None
        why = why or f"{shards[number].folder} is shard {number}/{count} too"
        if run.folder in named:
            raise UsageError(f"cannot merge {run.folder}: {why}")
        tell(f"Left out {run.folder}: {why}.")
    return dict(sorted(shards.items()))


def _settings(run: Run) -> dict[str, object]:
    """What shards have in common. Paths differ from machine to machine."""
    plan, config = run.plan, run.plan.config
    suites = plan.all_suites or plan.suites
    return {
        "number of shards": plan.shard[1],
        "sets": [(each.name, each.packages, each.variables) for each in config.sets],
        "baseline": config.baseline,
        "cases": [(suite.name, suite.cases) for suite in suites],
        "suites' code": [code_hash(run.code(suite)) for suite in suites],
        "devices": config.devices,
        "threads": config.threads,
        "threshold": config.threshold,
    }


def common_locks(shards: Sequence[Run]) -> dict[str, Lock]:
    """By set. One that failed in some shards has the lock that it had in the others."""
    common: dict[str, Lock] = {}
    for shard in shards:
        for name, lock in locks_of(shard).items():
            if name not in common or common[name].error:
                common[name] = lock
            elif not lock.error and (unlike := differences(shard.plan, [common[name], lock])):
                raise UsageError(
                    f"cannot merge {shard.folder}: its set {name} has {unlike[0].name} "
                    f"{unlike[0].shortest[1]}, and another shard's has {unlike[0].shortest[0]}. "
                    "Give all shards the --locks that `abreast setup --locks DIR` writes."
                )
    return common
