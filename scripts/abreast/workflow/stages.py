"""Runs each stage by its rule's name. A job imports only the stage that it runs."""

from collections.abc import Callable, Sequence
from functools import partial

from abreast.store.run import Run
from abreast.system import timing_lock
from abreast.system.errors import UsageError, explain
from abreast.workflow.events import WAITING, complain, say

ALLOWED_WHEN_SEALED = ("plot", "report", "finish")
_DOINGS = {
    "resolve": "choosing the packages' versions",
    "discover": "looking for cases",
    "merge": "gathering the samples",
    "aggregate": "writing the tables",
    "plot": "drawing the plots",
    "report": "writing the report",
    "finish": "updating the history",
}


def label(run: Run, stage: str, arguments: Sequence[str]) -> str:
    """Say what a job does, for the line of progress."""
    match stage, arguments:
        case "environment", [set_slug, _]:
            return f"preparing the environment of {run.sets[set_slug].name}"
        case "measure", [set_slug, suite_slug, device]:
            return f"trying {run.suites[suite_slug].name} on {device} in {run.sets[set_slug].name}"
        case "pair", [group, device, _]:
            names = [suite.name for suite in run.groups[group]]
            return (
                f"comparing {names[0] if len(names) == 1 else f'{len(names)} suites'} on {device}"
            )
    return _DOINGS.get(stage, stage)


def salvage(run: Run) -> None:
    """Report on a run in which a job was lost. It stays unfinished, and so can be resumed."""
    try:
        with timing_lock.hold(timing=False, on_wait=partial(say, run.folder, WAITING)):
            for stage in ("merge", "aggregate", "plot", "report"):
                run_stage(Run.open(run.folder), stage)
    except (UsageError, OSError) as error:
        complain(run.folder, f"there is no report: {explain(error)}")


def run_stage(
    run: Run, stage: str, arguments: Sequence[str] = (), report: Callable[[str], None] = print
) -> int:
    """Run one job, and return its exit status."""
    match stage, arguments:
        case "resolve", [build]:
            from abreast.workflow.environment_jobs import resolve_sets

            resolve_sets(run, partial(complain, run.folder), report, cuda=build == "cuda")
        case "environment", [set_slug, check]:
            from abreast.workflow.environment_jobs import build_set

            build_set(run, set_slug, partial(complain, run.folder), thorough=check == "thorough")
        case "discover", []:
            from abreast.workflow.discover_job import discover

            return discover(run, report)
        case "measure", [set_slug, suite_slug, device]:
            from abreast.workflow.measure_job import measure

            measure(run, set_slug, suite_slug, device, report)
        case "pair", [group, device, cores]:
            from abreast.workflow.pair_job import pair

            pair(run, group, device, int(cores), report)
        case "merge", []:
            from abreast.tables.merge import merge

            merge(run)
        case "aggregate", []:
            from abreast.tables.aggregate import aggregate

            aggregate(run)
        case "plot", []:
            from abreast.report.plots import write_plots

            write_plots(run)
        case "report", []:
            from abreast.report.write import write_reports

            write_reports(run)
        case "finish", []:
            from abreast.workflow.finishing import finish

            return finish(run)
        case _:
            raise ValueError(f"no stage {stage} takes {arguments}")
    return 0
