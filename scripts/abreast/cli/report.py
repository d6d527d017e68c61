"""The command `report`."""

import argparse

from abreast import timing_lock
from abreast.cli.outcome import DONE, show_answer
from abreast.cli.settings import results_folder
from abreast.errors import UsageError
from abreast.plan.planner import named_run
from abreast.workflow.stages import run_stage


def report(options: argparse.Namespace) -> int:
    run = named_run(options.name, results_folder(options))
    if not run.table("summary").exists():
        raise UsageError(f"run {run.plan.name} has no results to draw. Resume it first.")
    try:
        with timing_lock.hold(timing=False):
            for stage in ("plot", "report"):
                run_stage(run, stage)
    except (OSError, ValueError) as error:  # the second is Arrow's for a damaged table
        raise UsageError(f"cannot redraw {run.folder}: {error}") from None
    show_answer(run, None)
    return DONE
