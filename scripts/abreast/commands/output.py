"""How a command ends: what it says, and its exit status."""

import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from rich.console import Console

from abreast.store.run import Run
from abreast.system import timing_lock
from abreast.system.text import printable

if TYPE_CHECKING:
    from abreast.report.answer import Answer


def print_answer(run: Run, fail_on: str | None) -> "Answer":
    from abreast.report.answer import read_answer
    from abreast.report.screen import show

    answer = read_answer(run, fail_on)
    tell("")
    show(answer, Console())
    return answer


def show_answer(run: Run, fail_on: str | None, printed: "Answer | None" = None) -> int:
    """Print the answer, unless it is `printed` already, and the report's path."""
    from abreast.report.screen import show_ending

    answer = printed or print_answer(run, fail_on)
    show_ending(run.report("html"), answer, Console())
    return answer.ruling.status(fail_on)


def between_timings(*, quiet: bool = False) -> AbstractContextManager[None]:
    """Hold the machine for a command's own heavy work, which would disturb a run's timing."""
    return timing_lock.hold(timing=False, on_wait=lambda: None if quiet else tell_of_waiting())


def tell_of_waiting() -> None:
    tell("Waiting for a run that is timing on this machine.")


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
