"""The command `report`."""

from abreast.commands.output import between_timings, show_answer
from abreast.model.statuses import DONE
from abreast.report.plots import write_plots
from abreast.report.write import write_reports
from abreast.store.run import Run
from abreast.system.errors import UsageError, explain


def report(run: Run) -> int:
    if not run.table("summary").exists():
        raise UsageError(f"run {run.name} has no results to draw. Resume it first.")
    try:
        with between_timings():
            write_plots(run)
            write_reports(run)
    except OSError as error:
        raise UsageError(f"cannot redraw {run.folder}: {explain(error)}") from None
    show_answer(run, None)
    return DONE
