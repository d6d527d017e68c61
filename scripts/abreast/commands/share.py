"""The commands `merge`, `push` and `fetch`, and the flags of `run` that push and fetch."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from abreast.cli.settings import cache_folder, results_folder
from abreast.commands.history import rebuild
from abreast.commands.output import DONE, FAILED, between_timings, show_answer, tell
from abreast.sharing.branch import Transfer, open_branch
from abreast.sharing.remote import Remote, find_remote
from abreast.store.run import Run, stored_runs
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError
from abreast.system.formatting import count
from abreast.system.git import GitError
from abreast.workflow.lifecycle import mark_latest
from abreast.workflow.planning import named_run, new_id


def remote_of(options: argparse.Namespace) -> Remote:
    password = options.push_password or os.environ.get(PASSWORD_VARIABLE)
    author = (options.push_username, options.push_useremail)
    return find_remote(options.remote, options.branch, *author, password)


def merge(options: argparse.Namespace) -> int:
    from abreast.sharing.join import join
    from abreast.sharing.shards import find_shards

    results = results_folder(options)
    remote = remote_of(options) if options.push_result else None
    shards = find_shards(options.paths or [results], tell)
    with between_timings():
        run = join(shards, results, (options.run or new_id()).rpartition("/")[2])
    tell(f"Run {run.plan.name} joins {', '.join(each.plan.name for each in shards.values())}")
    rebuild(results)
    status = show_answer(run, options.fail_on)
    return max(status, push_runs([run], remote, cache_folder(options))) if remote else status


def push(options: argparse.Namespace) -> int:
    results = results_folder(options)
    runs = [named_run(text, results) for text in options.runs] or stored_runs(results)
    if not runs:
        raise UsageError(f"{results} holds no finished run to push")
    for run in (each for each in runs if not each.finished):
        raise UsageError(f"run {run.plan.name} is unfinished. Resume it first.")
    return push_runs(runs, remote_of(options), cache_folder(options))


def push_runs(runs: Sequence[Run], remote: Remote, cache: Path, *, quiet: bool = False) -> int:
    try:
        with open_branch(remote, cache) as branch:
            transfer = branch.push(runs)
        return DONE if quiet and not transfer.clashes else _told(transfer, "Pushed", "to", remote)
    except (GitError, OSError) as error:
        tell(f"abreast: pushing to {remote.name} failed, and the runs are still here: {error}")
        return FAILED


def fetch(options: argparse.Namespace) -> int:
    return fetch_runs(remote_of(options), results_folder(options), cache_folder(options))


def fetch_runs(remote: Remote, results: Path, cache: Path) -> int:
    try:
        with open_branch(remote, cache) as branch:
            transfer = branch.fetch(results)
    except (GitError, OSError) as error:
        tell(f"abreast: fetching from {remote.name} failed: {error}")
        return FAILED
    if transfer.moved and (runs := stored_runs(results)):
        mark_latest(runs[0])
        rebuild(results)
    return _told(transfer, "Fetched", "from", remote)


def _told(transfer: Transfer, verb: str, preposition: str, remote: Remote) -> int:
    where = f"{remote.branch} of {remote.name}"
    tell(f"{verb} {count(len(transfer.moved), 'new run')} {preposition} {where}.")
    for name in transfer.clashes:
        tell(f"abreast: {name} is one run here and another on {where}. Both stay as they are.")
    return FAILED if transfer.clashes else DONE
