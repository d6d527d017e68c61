"""Finds a baseline's measurements in earlier runs, for `--fetch-result`."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from abreast.config.sets import Set
from abreast.model.enums import Clock, Stage, Status
from abreast.model.findings import Outcome, Stored
from abreast.model.keys import CaseKey
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES, relabelled
from abreast.store.tables import read_summary, read_table_parts
from abreast.suites.code import code_hash
from abreast.system.errors import UsageError

Found = dict[CaseKey, tuple[Outcome, pa.Table]]


def stored_baseline(run: Run, suite: Suite, device: str, machine: str) -> Found:
    """Find each case's newest measurement with the same code and lock, on this machine."""
    config, found = run.config, Found()
    baseline = next(each for each in config.sets if each.name == config.baseline)
    lock = run.read_locks()[baseline.name]
    if not lock.exact:
        return found
    wanted = {key for key, _ in suite.keys(device, config.threads)}
    for other in Results.holding(run).finished():
        try:
            for name in _twins(other, baseline, lock) if _same_work(run, other, suite) else ():
                found = _measurements(run, other, name, machine, wanted - found.keys()) | found
        except (OSError, ValueError, UsageError) as error:
            print(f"Run {other.name} is damaged, and was passed over: {error}")
        if len(found) == len(wanted):
            break
    return found


def _twins(other: Run, baseline: Set, lock: Lock) -> Iterator[str]:
    locks, shell = other.read_locks(), baseline.shell_hash if baseline.passed else None
    for each in other.config.sets:
        theirs = locks.get(each.name, Lock(each.name))
        same_lock = (theirs.key, theirs.runtime) == (lock.key, lock.runtime)
        # A run of format 1 has no hash of the shell's values.
        same_shell = other.request.shell.get(each.name, "") == shell if each.passed else not shell
        if same_lock and same_shell and each.variables == baseline.variables:
            yield each.name


def _same_work(run: Run, other: Run, suite: Suite) -> bool:
    same_data = run.config.data == other.config.data
    kept = other.table("samples").exists()
    return same_data and kept and code_hash(run.kept(suite)) == code_hash(other.kept(suite))


def _measurements(run: Run, other: Run, name: str, machine: str, wanted: set[CaseKey]) -> Found:
    found, baseline = Found(), run.config.baseline
    parts = (_matching(p, {"set": name}) for p in read_table_parts(other.table("samples"), SAMPLES))
    samples = pa.concat_tables([SAMPLES.empty_table(), *parts])
    for row in read_summary(other):
        usable = (row.set, row.machine, row.status, row.clock) == (
            name,
            machine,
            Status.OK,
            Clock.WALL,
        )
        # What that run had itself taken from another is found there, with its true age.
        if usable and row.key in wanted and row.stage != Stage.STORED:
            own = _matching(samples, row.key._asdict() | {"stage": row.stage})
            outcome = Outcome(
                *(baseline, row.case, row.threads, Status.OK),
                first_call_seconds=row.first_call_seconds,
                peak_bytes=row.peak_bytes,
                allocations=row.allocations,
                stored=Stored(other.name, pc.max(own["started_at"]).value / 1e6),
            )
            found[row.key] = (
                outcome,
                relabelled(own, run=run.name, set=baseline, stage=Stage.STORED, pair=None),
            )
    return found


def _matching(table: pa.Table, values: Mapping[str, object]) -> pa.Table:
    for column, value in values.items():
        table = table.filter(pc.equal(table[column], value))
    return table
