"""Finds the shards of one run, and checks that they belong together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from abreast.environments.differences import differences
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.results import is_run, runs_below
from abreast.store.run import Run
from abreast.suites.code import code_files, files_hash
from abreast.suites.ignored import is_ignored
from abreast.system.errors import UsageError


def find_shards(paths: Sequence[Path], tell: Callable[[str], None]) -> dict[int, Run]:
    """Return, by number, the newest shard in these folders and the newest of each of its fellows.

    A run that is named, and not just found, must be one of them.
    """
    for path in paths:
        if not path.is_dir():
            raise UsageError(f'there is no folder "{path}" to look for shards in')
    named = {path.resolve() for path in paths if is_run(path)}

    def leave_out(folder: Path, why: object) -> None:
        if folder in named:
            raise UsageError(f"cannot merge {folder}: {why}")
        tell(f"Left out {folder}: {why}")

    runs = []
    for folder in {folder.resolve() for path in paths for folder in runs_below(path)}:
        try:
            runs.append(Run.open(folder))
        except UsageError as error:
            leave_out(folder, error)
    runs = [run for run in runs if not run.request.imported]
    if len(runs) > 1:  # one alone may be --shard 1/1
        runs = [run for run in runs if run.request.shard[1] > 1 or run.folder in named]
    if not runs:
        where = ", ".join(map(str, paths))
        raise UsageError(f"{where} holds no shards. `abreast run --shard I/N` makes them.")

    shards: dict[int, Run] = {}
    for run in sorted(runs, key=lambda r: (r.folder in named, r.result.started_at), reverse=True):
        if why := next(_objections(run, shards), None):
            leave_out(run.folder, why)
        else:
            shards[run.request.shard[0]] = run
    return dict(sorted(shards.items()))


def _objections(run: Run, shards: Mapping[int, Run]) -> Iterator[str]:
    for first in islice(shards.values(), 1):
        own, theirs = _settings(run), _settings(first)
        yield from (
            f"it differs in its {n} from {first.folder}" for n in own if own[n] != theirs[n]
        )
    number, count = run.request.shard
    if number in shards:
        yield f"{shards[number].folder} is shard {number}/{count} too"
    common = common_locks(shards.values())
    for name, lock in run.read_locks().items():
        if name in common and not (lock.error or common[name].error):
            for each in differences(run.config, [common[name], lock]):
                yield (
                    f"its set {name} has {each.name} {each.shortest[1]}, and another shard's has "
                    f"{each.shortest[0]}. Give all shards the same --locks."
                )


def _settings(run: Run) -> dict[str, object]:
    """Return what the shards of one run have in common. Paths differ from machine to machine."""
    config, suites = run.config, run.catalog.of_all_shards
    return {
        "number of shards": run.request.shard[1],
        "sets": [(each.name, sorted(each.packages), each.variables) for each in config.sets],
        "baseline": config.baseline,
        "cases": [(suite.name, suite.cases) for suite in suites],
        "suites' code": [_code_of(run, suite) for suite in suites],
        "devices": config.devices,
        "threads": (config.threads, config.auto_threads),
        "threshold": config.threshold,
    }


def _code_of(run: Run, suite: Suite) -> tuple[str | None, str]:
    """Hash a suite as it was, and as it is kept. A fetched shard lacks what git ignores."""
    kept = run.kept(suite)
    files = (file for file in (code_files(kept) if kept.exists() else ()) if not is_ignored(file))
    held = files_hash({file.relative_to(kept.parent): file for file in files})
    return run.catalog.code_hashes.get(suite.name), held


def common_locks(shards: Iterable[Run]) -> dict[str, Lock]:
    """Return each set's lock. A set that failed in some shards has its lock from the others."""
    locks = [each for shard in shards for each in shard.read_locks().items()]
    return dict(sorted(locks, key=lambda each: not each[1].error))
