"""Jobs say what they are doing by adding lines to one file, which the launcher follows."""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Set by `abreast setup`, which builds for a machine that need not be this one.
SETUP_VARIABLE = "ABREAST_SETUP"
# Snakemake's `--cores`, for jobs that run on its own machine.
CORES_VARIABLE = "ABREAST_CORES"
FOUND, NOTE = "found ", "note: "  # each starts a line that stays on the screen
WAITING = "waiting for another run of Abreast on this machine"
_FAULT = "abreast: "
_PROBE_BYTES = 100_000


@dataclass(frozen=True)
class Refusal:
    """Why a run is not to be timed, which showed only once its sets or its cases were known."""

    message: str
    empty_shard: bool


def progress_file(run_folder: Path) -> Path:
    return run_folder / "logs" / "progress.log"


def say(run_folder: Path, line: str) -> None:
    with progress_file(run_folder).open("a", encoding="utf-8", errors="replace") as file:
        file.write(" ".join(line.splitlines()) + "\n")


def complain(run_folder: Path, cause: str) -> None:
    """Of a fault that is no case's, and so has no row to be told in."""
    with suppress(OSError):
        say(run_folder, _FAULT + cause)
    with suppress(OSError, RuntimeError):  # the second, from a signal's handler amid a print
        print(cause, flush=True)


def faults(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(line.rstrip() for line in lines if line.startswith(_FAULT)))


def unwritable(run_folder: Path) -> list[str]:
    """On a full disk, a job may not even have been able to complain."""
    try:
        with tempfile.TemporaryFile(dir=run_folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return [f"{_FAULT}cannot write results to {run_folder}: {error.strerror}"]
    return []
