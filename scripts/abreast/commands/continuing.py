"""The command `continue`: a new run that adds rounds to a finished one's undecided cases."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.commands.output import show_answer, tell
from abreast.commands.run import measure
from abreast.config.flags import Flags
from abreast.judging.advice import what_it_lacks
from abreast.model.causes import MeasureRow
from abreast.model.enums import Verdict
from abreast.model.measures import threshold_of_measures
from abreast.model.rows import ComparisonRow
from abreast.model.suites import Suite
from abreast.store.causes import read_by_pair
from abreast.store.continuing import write_earlier
from abreast.store.records import SMALL_BUDGET, Result
from abreast.store.results import Results, new_id
from abreast.store.run import Run
from abreast.store.tables import read_comparison
from abreast.suites.selection import matching
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.formatting import count
from abreast.system.machine import hardware_changes, system_changes, this_machine
from abreast.workflow.snakemake import SnakemakeOptions
from abreast.workflow.staleness import changes_of_run

_PREFIX = "continued-"


def continue_run(flags: Flags, name: str, options: SnakemakeOptions, fail_on: str | None) -> int:
    original = _last_continuation(Results(flags.results).named(name)).accepting(flags.accept)
    if not original.finished:
        raise UsageError(f"run {original.name} is unfinished. Resume it first.")
    if why := what_it_lacks(original) or "; ".join(_changes(original, flags.cache)):
        raise UsageError(f"run {original.name} cannot be continued: {why}. Start a new run.")
    given = flags.own_settings
    rows = {row.pair: row for row in read_comparison(original)}
    chosen = (
        matching(list(rows.values()), given["filter"]) if "filter" in given else [*rows.values()]
    )
    threshold = given.get("threshold", original.config.threshold)
    measures = read_by_pair(original.folder, MeasureRow)
    # Not those that are only noisy, which have got all the rounds that they are worth.
    cut_short = {row.pair for own in measures.values() for row in own if row.note}
    for row in chosen if "threshold" in given else ():
        if not original.catalog.benchmark(row).threshold:
            rows[row.pair] = _at_threshold(row, threshold)
            moved = threshold_of_measures(threshold) != threshold_of_measures(row.threshold)
            if moved and (own := measures.get(row.pair)):
                measures[row.pair] = [replace(each, verdict=Verdict.INCONCLUSIVE) for each in own]
                cut_short.add(row.pair)
    undecided = cut_short | {p for p, row in rows.items() if row.verdict is Verdict.INCONCLUSIVE}
    reopened = [row.pair for row in chosen if row.pair in undecided]
    if not reopened:
        tell(f"Run {original.name} has no undecided case{' that matches' * ('filter' in given)}.")
        return show_answer(original, fail_on)

    results, run_id = Results.holding(original), _PREFIX + new_id()
    config = replace(
        original.config,
        threshold=threshold,
        budget=given.get("budget"),
        results=results.folder,
        cache=flags.cache,
        run=run_id,
        refresh=False,
        locks=None,
    )
    request = replace(
        original.request,
        config=config,
        fingerprint=digest([original.request.fingerprint, run_id]),
        continues=original.name,
        repeated_on=original.machines,
    )
    suites = tuple(replace(suite, dynamic=False) for suite in original.catalog.suites)
    if "threshold" in given:  # which replaces a case's floor too
        keys = {(row.suite, row.case) for row in chosen}
        suites = tuple(_without_floors(suite, keys) for suite in suites)
    warnings = (each for each in original.result.warnings if not each.startswith(SMALL_BUDGET))
    remarks = (*original.result.remarks, *warnings)
    result = Result(remarks=remarks, failures=original.result.failures)
    run = results.new_run(run_id, request, replace(original.catalog, suites=suites), result)
    tell(f"Continuing {count(len(reopened), 'undecided case')} of run {original.name}.")
    prepare = partial(
        write_earlier,
        original=original,
        rows=rows.values(),
        measures=[row for own in measures.values() for row in own],
        reopened=reopened,
    )
    return measure(run, options, fail_on, prepare)


def _without_floors(suite: Suite, keys: Collection[tuple[str, str]]) -> Suite:
    cases = (replace(c, floor=0) if (suite.name, c.name) in keys else c for c in suite.cases)
    return replace(suite, cases=tuple(cases))


def _last_continuation(run: Run) -> Run:
    """Follow a run's continuations. A second one beside the first would be a second chance."""
    later = {each.request.continues: each for each in Results.holding(run).finished(_PREFIX)}
    while run.name in later:
        tell(f"Run {run.name} has been continued as {later[run.name].name}.")
        run = later.pop(run.name)
    return run


def _at_threshold(row: ComparisonRow, threshold: float) -> ComparisonRow:
    """Give the row another threshold. A verdict that would not hold there is undecided again."""
    if row.verdict is Verdict.SAME:
        holds = 1 - threshold <= (row.low or 0) and (row.high or 0) <= 1 + threshold
    else:
        holds = not row.verdict.is_change or abs((row.ratio or 1) - 1) > threshold
    return replace(row, threshold=threshold, verdict=row.verdict if holds else Verdict.INCONCLUSIVE)


def _changes(run: Run, cache: Path) -> Iterator[str]:
    """Name what is not as it was, so that new rounds would not be like the old ones."""
    machines = [run.request.machine], [this_machine(run.config.machine)]
    if moved := hardware_changes(*machines) + system_changes(*machines):
        yield f"the machine has changed ({', '.join(moved)})"
    yield from changes_of_run(run, cache)
