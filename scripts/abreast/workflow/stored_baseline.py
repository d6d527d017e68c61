"""Finds a baseline's measurements in earlier runs, for `--fetch-result`."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from abreast.config.sets import Set
from abreast.model.findings import Outcome, Stored
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.run import Run, locks_of, stored_runs
from abreast.store.schemas import relabelled
from abreast.suites.code import code_hash
from abreast.system.errors import UsageError
from abreast.system.parquet import read_table

Found = dict[tuple[str, int], tuple[Outcome, pa.Table]]  # by case and threads


def stored_baseline(run: Run, suite: Suite, device: str, machine: str) -> Found:
    """Each case's newest measurement with the same code and lock, on this machine."""
    config, found = run.plan.config, Found()
    baseline = next(each for each in config.sets if each.name == config.baseline)
    lock = locks_of(run)[baseline.name]
    if not lock.exact:
        return found
    wanted = {(case.name, threads) for case in suite.cases for threads in config.threads}
    for other in stored_runs(run.folder.parents[1]):
        try:
            for name in _twins(other, baseline, lock) if _same_work(run, other, suite) else ():
                where = {"suite": suite.name, "device": device, "machine": machine, "set": name}
                found = _measurements(run, other, where, wanted - found.keys()) | found
        except (OSError, ValueError, UsageError) as error:
            print(f"Run {other.plan.name} is damaged, and was passed over: {error}")
        if len(found) == len(wanted):
            break
    return found


def _twins(other: Run, baseline: Set, lock: Lock) -> Iterator[str]:
    locks = locks_of(other)
    for each in other.plan.config.sets:
        theirs = locks.get(each.name, Lock(each.name))
        if (theirs.key, theirs.runtime, each.variables) == (
            lock.key,
            lock.runtime,
            baseline.variables,
        ):
            yield each.name


def _same_work(run: Run, other: Run, suite: Suite) -> bool:
    same_data = run.plan.config.data == other.plan.config.data
    kept = other.table("samples").exists()
    return same_data and kept and code_hash(run.code(suite)) == code_hash(other.code(suite))


def _measurements(
    run: Run, other: Run, where: dict[str, str], wanted: set[tuple[str, int]]
) -> Found:
    summary, samples = (
        _matching(read_table(other.table(name)), where) for name in ("summary", "samples")
    )
    found, baseline = Found(), run.plan.config.baseline
    for row in _matching(summary, {"status": "ok", "clock": "wall"}).to_pylist():
        key = (row["case"], row["threads"])
        # What that run had itself taken from another is found there, with its true age.
        if key in wanted and row["stage"] != "stored":
            own = _matching(
                samples, {column: row[column] for column in ("case", "threads", "stage")}
            )
            origin = Stored(other.plan.name, pc.max(own["started_at"]).value / 1e6)
            facts = (row["first_call_seconds"], row["peak_bytes"])
            own = relabelled(own, run=run.plan.name, set=baseline, stage="stored", pair=None)
            found[key] = (
                Outcome(
                    baseline,
                    *key,
                    "ok",
                    None,
                    *facts,
                    allocations=row.get("allocations"),
                    stored=origin,
                ),
                own,
            )
    return found


def _matching(table: pa.Table, values: Mapping[str, object]) -> pa.Table:
    for column, value in values.items():
        table = table.filter(pc.equal(table[column], value))
    return table
