"""Tells a case that is new, and so fails in the baseline, from one that has really failed."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from abreast.config.accepting import is_accepted
from abreast.model.enums import Status
from abreast.model.findings import Outcome
from abreast.model.keys import CaseKey
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT
from abreast.suites.functions import PREFIX
from abreast.suites.source import module_of
from abreast.system.files import slug
from abreast.system.git import ask, edited_since, top_of

Outcomes = Mapping[tuple[CaseKey, str], Outcome]
_ALIKE = "left out, since it fails alike in both sets: "
_INCIDENTAL = re.compile(r"/\S+|0x[0-9a-f]+|\d+")  # paths, addresses and numbers
_NOT_NEW = (
    "This benchmark is not new, and an edit of the suite keeps the baseline from running it. Use "
    "what only the target has in a new benchmark alone, or give --accept."
)


def with_failed_children(outcomes: Outcomes) -> Outcomes:
    """Fail a case whose child process fails in one set and not in another.

    A crash is quick, and would pass for a gain. Where all fail, the status may be the work's own.
    """
    ran = [(key, each) for (key, _), each in outcomes.items() if each.status is Status.OK]
    worked = {key for key, each in ran if not each.child_error}
    failed = {
        (key, each.set): Outcome(
            each.set, each.case, each.threads, Status.FAILED, each.child_error, raised=True
        )
        for key, each in ran
        if each.child_error and key in worked
    }
    return {**outcomes, **failed}


def with_new_cases_skipped(run: Run, outcomes: Outcomes) -> Outcomes:
    """Count a case as skipped in the baseline if it fails there, and works in a target.

    It stays failed if it crashed or timed out, which may be chance, or if an edit has cost the
    baseline a benchmark that it had. One new import can do that to a whole file.
    """
    config, was_there = run.config, cache(partial(_was_there, run))
    benchmarks = {(s.name, c.name): c.benchmark for s in run.catalog.suites for c in s.cases}
    own = {key: each for (key, name), each in outcomes.items() if name == config.baseline}
    working = {(k.suite, benchmarks[k.suite, k.case]) for k in own if own[k].status is Status.OK}
    was_edited, changed = cache(partial(_was_edited, run)), {}
    for key, outcome in own.items():
        targets = (outcomes[key, name].status for name in config.targets)
        # One that has a first call worked alone, and failed only in a round.
        never_ran = outcome.status is Status.FAILED and outcome.first_call_seconds is None
        if not never_ran or outcome.failure or Status.OK not in targets:
            continue
        benchmark = key.suite, benchmarks[key.suite, key.case]
        if is_accepted(key.case, config.accept) or was_there(*benchmark) is False:
            outcome = replace(outcome, status=Status.SKIPPED)
        elif benchmark not in working and was_there(*benchmark) and was_edited(key.suite):
            outcome = replace(outcome, error=f"{outcome.error}\n{_NOT_NEW}")
        elif outcome.raised and run.catalog.suite(key.suite).traits.can_be_new:
            outcome = replace(outcome, status=Status.SKIPPED)
        changed[key, config.baseline] = outcome
    return {**outcomes, **changed}


def with_unfit_tests_skipped(run: Run, outcomes: Outcomes) -> Outcomes:
    """Count an ordinary test that has failed in the baseline as skipped in all sets.

    If that would leave its suite with no test, and no survey has compared them, the failures stay.
    """
    own = {key: each for (key, name), each in outcomes.items() if name == run.config.baseline}
    working = {key.suite for key, each in own.items() if each.status is Status.OK}
    working |= {s.name for s in run.catalog.suites if s.by_change and IMPORT not in s.benchmarks}
    unfit = {
        key: f"left out, since it failed when repeated or after other tests: {each.error}"
        for key, each in own.items()
        if each.status is Status.FAILED and not each.failure and key.suite in working
        if run.catalog.suite(key.suite).traits.ordinary_tests
    }
    return {
        (key, name): replace(each, status=Status.SKIPPED, error=unfit[key])
        if key in unfit
        else each
        for (key, name), each in outcomes.items()
    }


def with_alike_failures_skipped(run: Run, outcomes: Outcomes) -> Outcomes:
    """Count a case that nobody asked for as skipped, if it fails alike on both sides.

    If no benchmark at all has worked, nothing was tested, and their failures stay.
    """
    by_case: dict[CaseKey, list[Outcome]] = {}
    for (key, _), each in outcomes.items():
        by_case.setdefault(key, []).append(each)
    suites = {key: run.catalog.suite(key.suite) for key in by_case}
    has_worked = any(each.status is Status.OK for each in outcomes.values())
    alike = {
        key
        for key, own in by_case.items()
        if suites[key].unasked and not suites[key].traits.ordinary_tests
        if has_worked or suites[key].traits.launched
        if all(each.status is Status.FAILED and not each.failure for each in own)
        if len({_INCIDENTAL.sub("", (each.error or "").strip().split("\n")[-1]) for each in own})
        == 1
    }
    return {
        (key, name): replace(each, status=Status.SKIPPED, error=f"{_ALIKE}{each.error}")
        if key in alike
        else each
        for (key, name), each in outcomes.items()
    }


def _was_there(run: Run, suite_name: str, benchmark: str) -> bool | None:
    """Say whether the baseline's commit has this benchmark, or None if git cannot tell."""
    if (suite := run.catalog.suite(suite_name)).traits.launched:
        return None
    file: Path | None = suite.source
    function = PREFIX + benchmark
    if not suite.traits.per_runtime:
        file, function = module_of(suite.source, benchmark), benchmark.rpartition(".")[2]
    if not (file and (found := _baseline_commit(run, suite))):
        return None
    top, commit = found
    return bool(ask(top, "grep", "-lwF", "-e", function, commit, "--", str(file)))


def _was_edited(run: Run, suite_name: str) -> bool:
    found = _baseline_commit(run, suite := run.catalog.suite(suite_name))
    return bool(found and edited_since(*found, suite.source))


def _baseline_commit(run: Run, suite: Suite) -> tuple[Path, str] | None:
    """Return the suite's repository and the baseline's commit, if the baseline is built from it."""
    top, addresses = top_of(suite.source), run.sets[slug(run.config.baseline)].repositories
    for pin in run.read_locks()[run.config.baseline].packages if top else ():
        if top and pin.commit and Path(addresses.get(pin.source or "", "")).is_relative_to(top):
            return top, pin.commit
    return None
