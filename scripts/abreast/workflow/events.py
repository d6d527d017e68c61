"""Jobs say what they are doing by adding events to one file, which the launcher follows."""

import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

WAITING = "waiting for another run of Abreast on this machine"
_PROBE_BYTES = 100_000


class Kind(StrEnum):
    """Those from `FOUND` on stay on the screen."""

    PROGRESS = "progress"
    TABLES = "tables"  # they are written, and the plots are next
    TIME = "time"  # what a job took, by part
    FOUND = "found"
    NOTE = "note"
    FAULT = "fault"  # that is no case's, and so has no row to be told in


class Event(NamedTuple):
    kind: Kind
    text: str

    def __str__(self) -> str:
        openings = {Kind.FOUND: "found ", Kind.NOTE: "note: ", Kind.FAULT: "abreast: "}
        return openings.get(self.kind, "") + " ".join(self.text.splitlines())


@dataclass(frozen=True)
class Refusal:
    """Why a run is not to be timed, which showed only once its sets or its cases were known."""

    message: str
    is_no_error: bool


def events_file(run_folder: Path) -> Path:
    return run_folder / "logs" / "events.jsonl"


def say(run_folder: Path, text: str, kind: Kind = Kind.PROGRESS) -> None:
    with events_file(run_folder).open("a") as file:
        file.write(json.dumps({"kind": kind, "text": text}) + "\n")


def complain(run_folder: Path, cause: str) -> None:
    with suppress(OSError):
        say(run_folder, cause, Kind.FAULT)
    with suppress(OSError, RuntimeError):  # the second, from a signal's handler amid a print
        print(Event(Kind.FAULT, cause), flush=True)


class Follower:
    """Reads the events that come after it was made."""

    def __init__(self, run_folder: Path) -> None:
        self._file = events_file(run_folder)
        self._place = self._file.stat().st_size if self._file.exists() else 0

    def rewind(self) -> None:
        self._place = 0

    def news(self) -> list[Event]:
        found = []
        with suppress(FileNotFoundError), self._file.open("rb") as file:
            file.seek(self._place)
            for line in (line for line in file if line.endswith(b"\n")):
                self._place += len(line)
                with suppress(ValueError):  # a full disk may have cut one short
                    fields = json.loads(line)
                    found.append(Event(Kind(fields["kind"]), fields["text"]))
        return found


def verdicts_so_far(run_folder: Path) -> list[str]:
    """List the changes that a run has found, and how far each of its comparisons has come."""
    (follower := Follower(run_folder)).rewind()
    events = follower.news()
    rounds = (e.text.partition(": round ") for e in events if " cases decided" in e.text)
    reached = {job: f"{job}: {text.split(', ')[1]}" for job, _, text in rounds}
    found = dict.fromkeys(each.text for each in events if each.kind is Kind.FOUND)
    return [*found, *reached.values()]


def faults(events: Iterable[Event]) -> list[str]:
    return list(dict.fromkeys(str(each) for each in events if each.kind is Kind.FAULT))


def unwritable(run_folder: Path) -> list[str]:
    """On a full disk, a job may not even have been able to complain."""
    try:
        with tempfile.TemporaryFile(dir=run_folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return faults(
            [Event(Kind.FAULT, f"cannot write results to {run_folder}: {error.strerror}")]
        )
    return []
