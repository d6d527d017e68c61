"""The command `history`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from abreast.cli.settings import history_settings, results_folder
from abreast.commands.output import DONE, FAILED, between_timings, tell
from abreast.config.settings import DEFAULT_FLOOR
from abreast.config.sources import default_daily_file, default_file
from abreast.system.errors import UsageError
from abreast.system.formatting import count
from abreast.system.text import printable, shortened

if TYPE_CHECKING:
    from abreast.history.update import History

_RECENT_RUNS = 3  # of those with a change


def history(options: argparse.Namespace) -> int:
    from abreast.history.text import describe

    options.configfile = options.configfile or [default_daily_file(), default_file()]
    results = results_folder(options)
    if not any(results.glob("????-??-??/*/run.json")):
        raise UsageError(f"{results} holds no runs")
    found = rebuild(results, history_settings(options).get("threshold", DEFAULT_FLOOR))
    recent = list(dict.fromkeys(change.run for change in found.changes))[:_RECENT_RUNS]
    print(describe([change for change in found.changes if change.run in recent]), end="")
    return announce(found)


def rebuild(results: Path, floor: float | None = None, *, quiet: bool = False) -> "History":
    from abreast.history.update import update

    with between_timings(quiet=quiet):
        return update(results, floor)


def announce(found: "History") -> int:
    steps = sum(not change.verdict for change in found.changes)
    counts = f"{count(steps, 'lasting step')} in {count(len(found.entries), 'run')}"
    print(printable(f"History: {shortened(found.page)} ({counts})"))
    for cause in found.unreadable:
        tell(f"abreast: left out of the history: {cause}")
    return FAILED if found.unreadable else DONE
