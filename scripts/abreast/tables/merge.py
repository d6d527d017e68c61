"""Joins the jobs' samples, and stands in for each job that wrote nothing."""

from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from abreast.model.enums import FailureKind, Status
from abreast.model.findings import CaseError, Failure, Findings
from abreast.store.jobs import read_findings
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES, relabelled
from abreast.store.tables import read_table_parts
from abreast.system.files import save, to_json, write_text
from abreast.system.parquet import read_parts, write_tables

_LOST = "job was killed, crashed or never started; see the run's logs/"
LOST_MEASURE = Failure(FailureKind.LOST_JOB, f"its {_LOST}")
LOST_PAIR = Failure(FailureKind.LOST_JOB, f"the pair {_LOST}")


def merge(run: Run) -> None:
    files: list[Path] = []
    lost: list[Findings] = []
    failures = list(run.result.failures if run.request.continues else ())
    for (suite_slug, suite), device in product(run.suites.items(), run.request.devices):
        for set_slug, each in run.sets.items():
            if (file := run.measured(set_slug, suite_slug, device)).exists():
                files.append(file)
                continue
            error = CaseError(each.name, Status.FAILED, LOST_MEASURE.message, LOST_MEASURE)
            keys = suite.keys(device, run.config.threads)
            outcomes = [error.outcome(key.case, key.threads) for key, _ in keys]
            lost.append(Findings(suite.name, device, None, outcomes))
    for group, device in product(run.groups, run.request.devices):
        if (file := run.paired(group, device)).exists():
            files.append(file)
        elif run.config.targets:
            failures.append(LOST_PAIR)

    earlier = run.earlier.table("samples") if run.request.continues else None
    before = read_table_parts(earlier, SAMPLES) if earlier else ()
    parts = chain((relabelled(part, run=run.name) for part in before), *map(read_parts, files))
    write_tables(run.table("samples"), SAMPLES, parts)
    jobs = [*(job for file in files for job in read_findings(file)), *lost]
    write_text(run.merged, to_json(jobs, None))
    failures += [outcome.failure for job in jobs for outcome in job.outcomes if outcome.failure]
    result = replace(
        run.result,
        timed_on=tuple(dict.fromkeys(job.machine for job in jobs if job.machine)),
        cards=tuple(sorted({card for job in jobs for card in job.cards})),
        warnings=tuple(dict.fromkeys(warning for job in jobs for warning in job.warnings)),
        failures=tuple(dict.fromkeys(failures)),
    )
    save(run.outcome, result)
