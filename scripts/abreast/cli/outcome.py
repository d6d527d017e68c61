"""How a command ends: what it says, and its exit status."""

import sys

from rich.console import Console

from abreast.plan.run import Run
from abreast.report.text import printable

DONE, GATE_MET, BAD_USAGE, FAILED = range(4)
_GATES = {None: set(), "slower": {"slower"}, "inconclusive": {"slower", "inconclusive"}}


def show_answer(run: Run, fail_on: str | None) -> int:
    from abreast.report.answer import read_answer
    from abreast.report.screen import show

    answer = read_answer(run)
    tell("")
    show(answer, run.report("html"), Console())
    if answer.went_wrong:
        return FAILED
    return GATE_MET if answer.gating & _GATES[fail_on] else DONE


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
