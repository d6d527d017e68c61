"""The command `history`, and how other commands bring the history up to date."""

from collections.abc import Sequence
from pathlib import Path

from abreast.commands.output import between_timings, tell
from abreast.history.text import describe, describe_failures
from abreast.history.update import History, update
from abreast.model.statuses import DONE, FAILED
from abreast.store.results import Results
from abreast.system.errors import UsageError
from abreast.system.formatting import count
from abreast.system.text import printable, shortened

_RECENT_RUNS = 3  # of those with a change


def show_history(results: Results, floor: float) -> int:
    if not results.folders():
        raise UsageError(f"{results.folder} holds no runs")
    found = rebuild(results, floor)
    recent = list(dict.fromkeys(change.run for change in found.changes))[:_RECENT_RUNS]
    print(describe_failures(found.failures), end="")
    print(describe([change for change in found.changes if change.run in recent]), end="")
    return announce(found)


def rebuild(results: Results, floor: float | None = None, *, quiet: bool = False) -> History:
    with between_timings(quiet=quiet):
        return update(results, floor)


def take_in(results: Results, folders: Sequence[Path], floor: float | None = None) -> History:
    """Let `latest` and the history know of runs that were not measured here."""
    if folders:
        results.offer_as_latest(folders, tell)
    return rebuild(results, floor)


def announce(found: History) -> int:
    steps = sum(not change.verdict for change in found.changes)
    counts = f"{count(steps, 'lasting step')} in {count(len(found.entries), 'run')}"
    print(printable(f"History: {shortened(found.page)} ({counts})"))
    return tell_unreadable(found.unreadable)


def tell_unreadable(causes: Sequence[str]) -> int:
    for cause in causes:
        tell(f"abreast: left out of the history: {cause}")
    return FAILED if causes else DONE
