"""The command `report`."""

import argparse

from abreast.cli.settings import results_folder
from abreast.commands.output import DONE, between_timings, show_answer
from abreast.system.errors import UsageError, explain
from abreast.workflow.planning import named_run
from abreast.workflow.stages import draw


def report(options: argparse.Namespace) -> int:
    run = named_run(options.name, results_folder(options))
    if not run.table("summary").exists():
        raise UsageError(f"run {run.plan.name} has no results to draw. Resume it first.")
    try:
        with between_timings():
            draw(run)
    except OSError as error:
        raise UsageError(f"cannot redraw {run.folder}: {explain(error)}") from None
    show_answer(run, None)
    return DONE
