"""Chooses the one command that helps next."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from abreast.judging.finding import Finding, Kind
from abreast.judging.measures import POSSIBLY_WORSE, Shown
from abreast.model.enums import Stage, Verdict
from abreast.model.rows import ComparisonRow
from abreast.model.survey import Covered
from abreast.store.causes import Explained
from abreast.store.run import Run
from abreast.store.survey import read_coverage
from abreast.store.tables import read_summary


@dataclass(frozen=True)
class Advice:
    purpose: str
    command: str


def advice_for(
    run: Run,
    rows: Sequence[ComparisonRow],
    shown: Mapping[str, Sequence[Shown]],
    explained: Explained,
    findings: Sequence[Finding],
    fail_on: str | None,
) -> Advice | None:
    """Return the next step. A command that judges again keeps the gate, or it would pass."""
    gate = [f"--fail-on={fail_on}"] if fail_on else []
    name = shlex.join([run.name, *run.request.results_flag])
    slower = {row.pair for row in rows if row.verdict is Verdict.SLOWER}
    slower |= {each.timed.pair for each in shown[Verdict.WORSE]}
    if slower and not run.request.imported:
        in_python = all(each.language == "python" for each in run.config.sets)
        if in_python and not slower & explained.leads.keys():
            return Advice("To see which functions grew", f"abreast why {name}")
        if not (slower & explained.causes.keys() or run.config.varied):
            return Advice("To find the package, release and commit", f"abreast bisect {name}")
    unsettled = bool(shown[POSSIBLY_WORSE])
    unsettled |= any(row.verdict is Verdict.INCONCLUSIVE for row in rows)
    if unsettled and not what_it_lacks(run):
        return Advice("To settle the undecided cases", " ".join(["abreast continue", name, *gate]))
    for finding in (each for each in findings if each.fails and run.request.flags):
        again = ["abreast", "run", *(run.request.flags or ()), *gate]
        again += (f"--expect-faster={each}" for each in run.config.expect_faster)
        again += [f"--tolerance={run.config.tolerance}"] * (run.config.tolerance is not None)
        if finding.kind is Kind.UNTIMED:
            return Advice("To survey for longer", shlex.join([*again, "--budget=2h"]))
        if finding.kind is Kind.UNREACHED:
            pattern = "|".join(re.escape(each) for each in _unreached(run))
            return Advice("To pass without a test", shlex.join([*again, f"--accept={pattern}"]))
    return None


def _unreached(run: Run) -> list[str]:
    return [r.label for r in read_coverage(run) if r.is_code and r.status is Covered.UNREACHED]


def what_it_lacks(run: Run) -> str | None:
    """Say why no rounds can ever be added to this run, if that is so."""
    inexact = [name for name, lock in run.read_locks().items() if not (lock.exact or lock.error)]
    reasons = {
        "it was imported": run.request.imported,
        "it has one set, and so compared nothing": not run.config.targets,
        "it is one shard, and only the merged run can be": run.request.shard[1] > 1,
        "one of its shards is missing": None in run.request.joins,
        "its baseline was taken from another run": run.config.fetch_result
        and any(row.stage is Stage.STORED for row in read_summary(run)),
        "it has no record of its rounds, as those of the first release": not run.rounds.exists(),
        "its samples have been pruned": not run.table("samples").exists(),
        "it has lost its benchmarks": not all(run.kept(s).exists() for s in run.catalog.suites),
        f"{', '.join(inexact)} holds unlisted code such as an editable install": inexact,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)
