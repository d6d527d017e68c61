"""Joins shards into a run of their own, in which a shard without results has failed rows."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa

from abreast import __version__
from abreast.sharing.shards import common_locks
from abreast.store.run import Run
from abreast.store.schemas import TABLES, relabelled
from abreast.suites.selection import dealt_to
from abreast.system.errors import UsageError
from abreast.system.files import digest, save, slug
from abreast.system.parquet import read_parts, write_tables
from abreast.tables.aggregate import write_results
from abreast.workflow.lifecycle import seal
from abreast.workflow.planning import now
from abreast.workflow.stages import draw


def join(shards: Mapping[int, Run], results: Path, run_id: str) -> Run:
    locks = common_locks(shards.values())
    run = _plan(shards, results, run_id)
    try:
        run.folder.mkdir(parents=True)
    except OSError as error:
        raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
    try:
        for name, lock in locks.items():
            save(run.lock(slug(name)), lock)
        _copy_files(run, shards)
        _join_tables(run, shards)
        draw(run)
    except BaseException:
        shutil.rmtree(run.folder)
        raise
    return seal(run)


def _plan(shards: Mapping[int, Run], results: Path, run_id: str) -> Run:
    plans = {number: shard.plan for number, shard in shards.items()}
    first = next(iter(plans.values()))
    suites, count = first.all_suites or first.suites, first.shard[1]
    # With fewer cases than shards, the last ones had nothing to run.
    expected = range(1, min(count, sum(len(suite.cases) for suite in suites)) + 1)
    plan = replace(
        first,
        abreast_version=__version__,
        name=f"{now()[:10]}/{run_id}",
        fingerprint=digest([each.fingerprint for each in plans.values()]),
        started_at=min(each.started_at for each in plans.values()),
        finished_at=None,
        config=replace(first.config, results=results, run=run_id),
        timed_on=tuple(dict.fromkeys(m for each in plans.values() for m in each.timed_on)),
        devices=tuple(dict.fromkeys(d for each in plans.values() for d in each.devices)),
        cards=tuple(sorted({card for each in plans.values() for card in each.cards})),
        warnings=tuple(dict.fromkeys(w for each in plans.values() for w in each.warnings)),
        shard=(1, 1),
        suites=suites,
        all_suites=(),
        shards=tuple(plans[number].name if number in plans else None for number in expected),
    )
    return Run(results / plan.name, plan)


def _copy_files(run: Run, shards: Mapping[int, Run]) -> None:
    shutil.copytree(next(iter(shards.values())).folder / "suites", run.folder / "suites", True)
    run.logs.mkdir()
    for number, shard in shards.items():
        if shard.logs.is_dir():
            shutil.copytree(shard.logs, run.logs / f"shard-{number}", symlinks=True)


def _join_tables(run: Run, shards: Mapping[int, Run]) -> None:
    for name, schema in TABLES.items():
        # An earlier release's table may lack a column.
        parts = (
            pa.concat_tables([schema.empty_table(), part], promote_options="default")
            for part in _parts(run, shards, name)
        )
        write_tables(run.table(name), schema, (relabelled(p, run=run.plan.name) for p in parts))
    write_results(run)


def _parts(run: Run, shards: Mapping[int, Run], table: str) -> Iterator[pa.Table]:
    count = next(iter(shards.values())).plan.shard[1]
    for number in range(1, count + 1):
        shard = shards.get(number)
        if shard and (shard.finished or all(shard.table(t).exists() for t in TABLES)):
            try:
                yield from read_parts(shard.table(table))
            except FileNotFoundError as error:
                raise UsageError(f"{error.filename} cannot be read: {error.strerror}") from None
        else:
            cause = "ended before it had results" if shard else "is missing"
            rows = _failed(run, table, number, count, f"shard {number}/{count} {cause}")
            yield pa.Table.from_pylist(list(rows), TABLES[table])


def _failed(run: Run, table: str, number: int, count: int, cause: str) -> Iterator[dict[str, Any]]:
    plan, config = run.plan, run.plan.config
    for suite in dealt_to(plan.suites, number, count):
        for case, device, threads in product(suite.cases, plan.devices, config.threads):
            row = case.columns(suite.name, device, threads) | {"clock": "wall"}
            if table == "summary":
                row |= {"stage": "alone", "status": "failed", "error": cause, "n": 0}
                yield from (row | {"set": each.name} for each in config.sets)
            elif table == "comparison":
                row |= {"baseline": config.baseline, "paired": False, "rounds": 0}
                row |= {"verdict": "failed", "note": cause}
                row["threshold"] = suite.threshold_of(case, config.threshold)
                yield from (row | {"target": name} for name in config.targets)
