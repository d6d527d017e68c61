"""Tells a case that is new, and so fails in the baseline, from one that has really failed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from abreast.model.enums import Format, Status
from abreast.model.findings import Outcome
from abreast.model.keys import CaseKey
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.functions import PREFIX
from abreast.suites.source import module_of
from abreast.system.files import slug
from abreast.system.git import ask, top_of

Outcomes = Mapping[tuple[CaseKey, str], Outcome]
_NOT_NEW = (
    "This benchmark is not new, so it must be compared. Import what only the target has inside "
    "the benchmarks that need it."
)


def with_new_cases_skipped(run: Run, outcomes: Outcomes) -> Outcomes:
    """Count a case as skipped in the baseline if it raised an error there, and works in a target.

    One new import can cost the baseline a whole file, and its old benchmarks stay failed.
    """
    baseline, targets = run.config.baseline, run.config.targets
    benchmarks = {(s.name, c.name): c.benchmark for s in run.catalog.suites for c in s.cases}
    by_error: dict[tuple[str, str | None], list[CaseKey]] = defaultdict(list)
    for (key, name), own in outcomes.items():
        sides = (outcomes.get((key, target)) for target in targets)
        failed = name == baseline and own.status is Status.FAILED and own.raised
        if failed and any(side and side.status is Status.OK for side in sides):
            by_error[key.suite, own.error].append(key)
    changed = {}
    for (suite, error), keys in by_error.items():
        names = {benchmarks[suite, key.case] for key in keys}
        old = {n for n in names if len(names) > 1 and _was_there(run, run.catalog.suite(suite), n)}
        for key in keys:
            own = outcomes[key, baseline]
            if benchmarks[suite, key.case] in old:
                changed[key, baseline] = replace(own, error=f"{error}\n{_NOT_NEW}")
            else:
                changed[key, baseline] = replace(own, status=Status.SKIPPED)
    return {**outcomes, **changed}


def _was_there(run: Run, suite: Suite, benchmark: str) -> bool:
    """Say whether the baseline is a commit of the suite's repository that has this benchmark."""
    if not (top := top_of(suite.source)):
        return False
    file: Path | None = suite.source
    function = PREFIX + benchmark
    if suite.format is not Format.NATIVE:
        file, function = module_of(suite.source, benchmark), benchmark.rpartition(".")[2]
    addresses = run.sets[slug(run.config.baseline)].repositories
    return any(
        ask(top, "grep", "-lwF", "-e", function, pin.commit, "--", str(file))
        for pin in run.read_locks()[run.config.baseline].packages
        if file and pin.commit and Path(addresses.get(pin.source or "", "")).is_relative_to(top)
    )
