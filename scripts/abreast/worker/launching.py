"""Launches a command once, for its time and its peak memory."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
from collections.abc import Sequence
from typing import IO

from .case import Failed, Launched
from .clocks import perf_counter, process_time
from .descendants import Descendants, memory_of, taken_by_others

_LONGEST_PAUSE = 0.01  # between two looks at its processes
_LAST_LINES, _LAST_BYTES = 5, 1500
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def launch(words: Sequence[str]) -> Launched:
    """Run the command to its end. Its output goes to a file first, so that nothing holds it up."""
    with tempfile.TemporaryFile() as output:
        try:
            status, launched = _run(words, output.fileno())
        except OSError as error:
            raise cannot_start(words, error) from None
        pass_output_on(output, status)
    return launched


def cannot_start(words: Sequence[str], error: OSError) -> Failed:
    return Failed(f"{words[0]} cannot be started in this set: {error.strerror}")


def pass_output_on(output: IO[bytes], status: int) -> None:
    """Move an ended command's output to the log, and raise its end if the status is not 0."""
    output.seek(0)
    with open(1, "wb", closefd=False) as log:
        shutil.copyfileobj(output, log)
    if status:
        how = f"exited with status {status}" if status > 0 else f"got signal {-status}"
        raise Failed(f"the command {how}\n{last_lines(_end_of(output))}")
    output.truncate(0)


def last_lines(output: str | bytes) -> str:
    text = output.decode(errors="replace") if isinstance(output, bytes) else output
    return "\n".join(text[-_LAST_BYTES:].strip().splitlines()[-_LAST_LINES:])


def _end_of(file: IO[bytes]) -> bytes:
    file.seek(max(0, file.tell() - _LAST_BYTES))
    return file.read()


def _run(words: Sequence[str], output: int) -> tuple[int, Launched]:
    streams = [(os.POSIX_SPAWN_DUP2, output, stream) for stream in (1, 2)]
    family, variables, worked = Descendants(os.getpid()), dict(os.environ), process_time()
    with family.watched(_LONGEST_PAUSE):
        began = perf_counter()
        pid = os.posix_spawnp(
            words[0], list(words), variables, file_actions=streams, setsigdef=_IGNORED_BY_PYTHON
        )
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)  # a zombie's waiting can still be read
        seconds = perf_counter() - began
        family.look()
        _, status, usage = os.wait4(pid, 0)
    worked = process_time() - worked - family.own_seconds + usage.ru_utime + usage.ru_stime
    taken = 0 if family.earlier else taken_by_others(family.times.values(), worked)
    largest = usage.ru_maxrss * 1024
    peak = max(family.peak, largest if largest > memory_of("self") else 0)
    return os.waitstatus_to_exitcode(status), Launched(seconds - taken, peak)
