"""How a command ends: what it says, and its exit status."""

import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TYPE_CHECKING

from rich.console import Console

from abreast.model.keys import Pair
from abreast.store.run import Run
from abreast.system import timing_lock
from abreast.system.text import printable

if TYPE_CHECKING:
    from abreast.report.answer import Answer

Answers = list[tuple[Run, "Answer"]]
_COLLECTED: ContextVar[Answers | None] = ContextVar("collected", default=None)


@contextmanager
def collecting() -> Iterator[Answers]:
    """Collect a command's answers in place of printing them, and keep the standard output clear."""
    answers: Answers = []
    token = _COLLECTED.set(answers)
    try:
        with redirect_stdout(sys.stderr):
            yield answers
    finally:
        _COLLECTED.reset(token)


def print_answer(run: Run, fail_on: str | None) -> "Answer":
    from abreast.report.answer import read_answer
    from abreast.report.screen import show

    answer = read_answer(run, fail_on)
    if _COLLECTED.get() is None:
        tell("")
        show(answer, Console())
    return answer


def show_answer(
    run: Run, fail_on: str | None, printed: "Answer | None" = None, *, causes_follow: bool = False
) -> int:
    """Print the answer, unless it is `printed` already, and the report's path."""
    answer = printed or print_answer(run, fail_on)
    has_subjects = answer.members.get("slower") or answer.members.get("worse")
    _end(run, answer, is_last=not (causes_follow and has_subjects))
    return answer.ruling.status(fail_on)


def show_causes(run: Run, fail_on: str | None, pairs: Collection[Pair]) -> None:
    from abreast.report import screen
    from abreast.report.answer import read_answer

    answer = read_answer(run, fail_on)
    if _COLLECTED.get() is None:
        screen.show_causes(answer, pairs, Console())
    _end(run, answer, is_last=True)


def collect_answer(run: Run, fail_on: str | None) -> None:
    """Give `--json` the answer of a command that has nothing to show on screen."""
    if _COLLECTED.get() is not None:
        show_answer(run, fail_on)


def _end(run: Run, answer: "Answer", *, is_last: bool) -> None:
    from abreast.report.screen import show_ending

    if (answers := _COLLECTED.get()) is not None:
        answers.append((run, answer))
    elif is_last:
        show_ending(run.report("html"), answer, Console())


def between_timings(*, quiet: bool = False) -> AbstractContextManager[None]:
    """Hold the machine for a command's own heavy work, which would disturb a run's timing."""
    return timing_lock.hold(timing=False, on_wait=lambda: None if quiet else tell_of_waiting())


def tell_of_waiting() -> None:
    tell("Waiting for a run that is timing on this machine.")


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
