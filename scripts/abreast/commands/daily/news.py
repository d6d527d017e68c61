"""What the user has not yet been told, and the command that tells it."""

import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from abreast.history.changes import Change
from abreast.history.update import History
from abreast.model.measures import Measure
from abreast.stats.steps import LASTING
from abreast.system.credentials import without_password
from abreast.system.errors import Damaged, UsageError
from abreast.system.files import digest, load, save

_RECENT_RUNS = 30
_COMMAND_SECONDS = 600


class News:
    def __init__(self, file: Path, history: History, runs: Collection[str]) -> None:
        """`file` remembers what was told. `runs` are those that this call finished."""
        self._file, self._history = file, history
        self._told: set[str] = set()
        with suppress(FileNotFoundError, Damaged):
            self._told = load(file, set[str])
        self.changes = [c for c in (*history.changes, *history.past) if self._is_news(c, runs)]
        self.unreadable = [cause for cause in history.unreadable if cause not in self._told]

    def remember(self) -> None:
        changes = (_key(change, change.run) for change in self.changes)
        save(self._file, sorted({*self._told, *changes, *self.unreadable}))

    def _is_news(self, change: Change, runs: Collection[str]) -> bool:
        own, place, entries = change.series.runs, change.place, self._history.entries
        if entries[own[-1]].name not in runs or change.is_machine_drift:
            return False
        # A step was most often told as a verdict, and its date may move as more runs come.
        near = (
            [own[place]] if change.verdict else own[max(0, place - LASTING + 1) : place + LASTING]
        )
        told = any(_key(change, entries[run].name) in self._told for run in near)
        return not told and place >= len(own) - _RECENT_RUNS


def _key(change: Change, run: str) -> str:
    of_ratio = bool(change.verdict) or change.series.paired
    *name, measure = change.series.name
    key = f"{run} {digest([name, of_ratio, bool(change.upward)])}"
    return key if measure is Measure.TIME else f"{key} {measure}"


def call(command: str | Sequence[str], text: str, variables: Mapping[str, str]) -> None:
    """Run the user's command. The news goes to its standard input, and never into its words."""
    try:
        status = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=text.encode(errors="replace"),
            env=without_password() | dict(variables),
            timeout=_COMMAND_SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        raise UsageError(f"history.on_change took more than {_COMMAND_SECONDS} s") from None
    except OSError as error:
        raise UsageError(f"history.on_change: {error.filename}: {error.strerror}") from None
    if status:
        raise UsageError(f"history.on_change ended with status {status}")
