"""The commands `merge`, `push` and `fetch`, and the flags of `run` that push and fetch."""

from collections.abc import Sequence
from pathlib import Path

from abreast.commands.output import between_timings, show_answer, tell
from abreast.config.flags import Flags
from abreast.model.statuses import DONE, FAILED
from abreast.sharing.branch import Transfer, open_branch
from abreast.sharing.remote import Remote, RemoteOptions, find_remote
from abreast.store.results import Results, new_id
from abreast.store.run import Run
from abreast.system.errors import UsageError
from abreast.system.formatting import count
from abreast.system.git import GitError


def merge_shards(
    flags: Flags, paths: Sequence[Path], fail_on: str | None, push_to: RemoteOptions | None
) -> int:
    from abreast.commands.history import rebuild
    from abreast.sharing.join import join
    from abreast.sharing.shards import find_shards

    results, remote = Results(flags.results), push_to and find_remote(push_to)
    run_id = (flags.settings.get("run") or new_id()).rpartition("/")[2]  # it is dated today
    shards = find_shards(paths or [results.folder], tell)
    if fail_on and not all(shard.config.targets for shard in shards.values()):
        raise UsageError("--fail-on: these shards have one set, so nothing was compared")
    with between_timings():
        run = join(shards, results, run_id, flags.accept)
    tell(f"Run {run.name} joins {', '.join(each.name for each in shards.values())}")
    results.mark_latest(run, tell)
    rebuild(results)
    status = show_answer(run, fail_on)
    return max(status, push_runs([run], remote, flags.cache)) if remote else status


def push(results: Results, names: Sequence[str], remote: RemoteOptions, cache: Path) -> int:
    runs = list(map(results.named, names)) or results.finished()
    if not runs:
        raise UsageError(f"{results.folder} holds no finished run to push")
    for run in (each for each in runs if not each.finished):
        raise UsageError(f"run {run.name} is unfinished. Resume it first.")
    return push_runs(runs, find_remote(remote), cache)


def push_runs(runs: Sequence[Run], remote: Remote, cache: Path, *, quiet: bool = False) -> int:
    try:
        with open_branch(remote, cache) as branch:
            transfer = branch.push(runs)
        return DONE if quiet and not transfer.clashes else _told(transfer, "Pushed", "to", remote)
    except (GitError, OSError) as error:
        tell(f"abreast: pushing to {remote.name} failed, and the runs are still here: {error}")
        return FAILED


def fetch(results: Results, options: RemoteOptions, cache: Path) -> int:
    from abreast.commands.history import take_in

    remote = find_remote(options)
    try:
        with open_branch(remote, cache) as branch:
            transfer = branch.fetch(results.folder)
    except (GitError, OSError) as error:
        tell(f"abreast: fetching from {remote.name} failed: {error}")
        return FAILED
    if transfer.moved:
        results.hide_runs()
        take_in(results, [results.folder / name for name in transfer.moved])
    return _told(transfer, "Fetched", "from", remote)


def _told(transfer: Transfer, verb: str, preposition: str, remote: Remote) -> int:
    where = f"{remote.branch} of {remote.name}"
    tell(f"{verb} {count(len(transfer.moved), 'new run')} {preposition} {where}.")
    for name in transfer.clashes:
        tell(f"abreast: {name} is one run here and another on {where}. Both stay as they are.")
    return FAILED if transfer.clashes else DONE
