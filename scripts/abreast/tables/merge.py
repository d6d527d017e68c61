"""Joins the jobs' samples, and stands in for each job that wrote nothing."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from abreast.model.findings import LOST, Findings, Outcome
from abreast.store.jobs import read_findings
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES
from abreast.system.files import to_json, write_text
from abreast.system.parquet import read_parts, write_tables


def merge(run: Run) -> None:
    files: list[Path] = []
    lost: list[Findings] = []
    for (suite_slug, suite), device in product(run.suites.items(), run.plan.devices):
        for set_slug, each in run.sets.items():
            if (file := run.measured(set_slug, suite_slug, device)).exists():
                files.append(file)
                continue
            error = f"its {LOST}"
            outcomes = [
                Outcome(each.name, case.name, threads, "failed", error)
                for case, threads in product(suite.cases, run.plan.config.threads)
            ]
            lost.append(Findings(suite.name, device, None, outcomes))
        if (file := run.paired(suite_slug, device)).exists():
            files.append(file)

    write_tables(run.table("samples"), SAMPLES, (p for file in files for p in read_parts(file)))
    findings = [read_findings(file) for file in files]
    write_text(run.merged, to_json(findings + lost, None))
    plan = replace(
        run.plan,
        timed_on=tuple(dict.fromkeys(each.machine for each in findings if each.machine)),
        cards=tuple(sorted({card for each in findings for card in each.cards})),
        warnings=tuple(dict.fromkeys(warning for each in findings for warning in each.warnings)),
    )
    Run(run.folder, plan).save()
