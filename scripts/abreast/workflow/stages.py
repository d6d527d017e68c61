"""Each stage by its rule's name. A job imports only the stage that it runs."""

from collections.abc import Callable, Sequence

from abreast.environments.records import Lock
from abreast.files import load, save
from abreast.plan.run import Run

ALLOWED_WHEN_SEALED = ("plot", "report", "finish")


def label(run: Run, stage: str, wildcards: Sequence[str]) -> str:
    match stage, wildcards:
        case "resolve" | "environment", [set_slug, *_]:
            return f"{stage} {run.sets[set_slug].name}"
        case "measure", [set_slug, suite_slug, device]:
            return f"measure {run.suites[suite_slug].name} on {device} in {run.sets[set_slug].name}"
        case "pair", [suite_slug, device]:
            return f"pair {run.suites[suite_slug].name} on {device}"
    return stage


def run_stage(
    run: Run, stage: str, wildcards: Sequence[str] = (), report: Callable[[str], None] = print
) -> int:
    """The job's exit status."""
    cache = run.plan.config.cache
    match stage, wildcards:
        case "resolve", [set_slug, build]:
            from abreast.environments.resolve import resolve

            save(run.lock(set_slug), resolve(run.sets[set_slug], cache, cuda=build == "cuda"))
        case "environment", [set_slug]:
            from abreast.environments.build import build as build_environment

            lock = load(run.lock(set_slug), Lock)
            save(run.environment(set_slug), build_environment(run.sets[set_slug], lock, cache))
        case "measure", [set_slug, suite_slug, device]:
            from abreast.measure.measure_job import measure

            measure(run, set_slug, suite_slug, device, report)
        case "pair", [suite_slug, device]:
            from abreast.measure.pair_job import pair

            pair(run, suite_slug, device, report)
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
            from abreast.workflow.lifecycle import finish

            return finish(run)
        case _:
            raise ValueError(f"no stage {stage} takes {wildcards}")
    return 0
