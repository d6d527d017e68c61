"""Joins shards into a run of their own, in which a shard without results has failed rows."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

from abreast.model.enums import FailureKind, Status, Verdict
from abreast.model.findings import Failure
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.model.suites import Suite
from abreast.report.plots import write_plots
from abreast.report.write import write_reports
from abreast.sharing.shards import common_locks
from abreast.store.causes import carry_over
from abreast.store.records import Result, now
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.schemas import ROUNDS, SAMPLES, TABLES, relabelled
from abreast.store.tables import read_comparison, read_summary, read_table_parts, write_rows
from abreast.suites.selection import dealt_to
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.parquet import write_tables

T = TypeVar("T")


def join(shards: Mapping[int, Run], results: Results, run_id: str, accept: Sequence[str]) -> Run:
    first = next(iter(shards.values()))
    suites, count = first.catalog.of_all_shards, first.request.shard[1]
    # With fewer cases than shards, the last ones had nothing to run.
    numbers = range(1, min(count, sum(len(suite.cases) for suite in suites)) + 1)
    lost = {n: failure for n in numbers if (failure := _failure(shards.get(n), f"{n}/{count}"))}
    whole = [shard for number, shard in shards.items() if number not in lost]
    request = replace(
        first.request,
        config=replace(first.config, results=results.folder, run=run_id),
        devices=_union(shard.request.devices for shard in shards.values()),
        fingerprint=digest([shard.request.fingerprint for shard in shards.values()]),
        shard=(1, 1),
        joins=tuple(shards[number].name if number in shards else None for number in numbers),
    )
    catalog = replace(first.catalog, suites=suites, all_suites=())
    own = [shard.result for shard in shards.values()]
    run = results.new_run(run_id, request, catalog, Result()).with_result(
        started_at=min(each.started_at for each in own),
        finished_at=now(),
        timed_on=_union(each.timed_on for each in own),
        cards=_union(each.cards for each in own),
        warnings=_union(each.warnings for each in own),
        failures=_union([*(each.failures for each in own), lost.values()]),
    )
    run = run.accepting(accept)
    with results.creating(run) as draft:
        draft.write_locks(common_locks(shards.values()).values())
        _copy_files(draft, shards)
        _join_tables(draft, whole, [(s, lost[n]) for n in lost for s in dealt_to(suites, n, count)])
        write_plots(draft)
        write_reports(draft)
    return run


def _union(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(each for group in groups for each in group))


def _failure(shard: Run | None, label: str) -> Failure | None:
    if shard and (shard.finished or all(shard.table(name).exists() for name in TABLES)):
        return None
    cause = "ended before it had results" if shard else "is missing"
    return Failure(FailureKind.MISSING_SHARD, f"shard {label} {cause}")


def _copy_files(run: Run, shards: Mapping[int, Run]) -> None:
    run.take_suites_of(next(iter(shards.values())))
    run.logs.mkdir()
    for number, shard in shards.items():
        carry_over(shard.folder, run.folder, run.name)
        if shard.logs.is_dir():
            shutil.copytree(shard.logs, run.logs / f"shard-{number}", symlinks=True)


def _join_tables(run: Run, shards: Sequence[Run], lost: Iterable[tuple[Suite, Failure]]) -> None:
    """Write the shards' rows, and failed ones for the `lost` parts of suites."""
    try:
        parts = (p for each in shards for p in read_table_parts(each.table("samples"), SAMPLES))
        write_tables(run.table("samples"), SAMPLES, (relabelled(p, run=run.name) for p in parts))
        own = (each.rounds for each in shards if each.rounds.exists())
        parts = (part for file in own for part in read_table_parts(file, ROUNDS))
        write_tables(run.rounds, ROUNDS, (relabelled(part, run=run.name) for part in parts))
        summary = [replace(row, run=run.name) for each in shards for row in read_summary(each)]
        judged = [replace(row, run=run.name) for each in shards for row in read_comparison(each)]
    except FileNotFoundError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}") from None
    config = run.config
    for (suite, failure), device in product(lost, run.request.devices):
        for key, case in suite.keys(device, config.threads):
            failed = partial(SummaryRow.of, run.name, key, case, status=Status.FAILED)
            summary += [failed(set=each.name, error=failure.message) for each in config.sets]
            facts = {
                "baseline": config.baseline,
                "verdict": Verdict.FAILED,
                "note": failure.message,
                "threshold": suite.threshold_of(case, config.threshold),
            }
            judged += [
                ComparisonRow.of(run.name, key, case, target=t, **facts) for t in config.targets
            ]
    write_rows(run, summary, judged)
