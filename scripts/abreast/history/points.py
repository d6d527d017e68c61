"""What the history takes from one run: an entry for the run, and a point for each case and set."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

import pyarrow as pa

from abreast.history.code import Code
from abreast.model.findings import LEAST_SECONDS
from abreast.report.answer import Row, leading, read_rows
from abreast.store.run import Run, locks_of
from abreast.store.schemas import HISTORY
from abreast.system.errors import UsageError, explain
from abreast.system.formatting import count
from abreast.system.machine import Machine

# The public columns, and the paired verdict whether or not its baseline is pinned.
POINTS = pa.schema(
    [
        *HISTORY,
        *(pa.field(name, pa.string()) for name in ("group", "against", "verdict")),
        *(pa.field(name, pa.float64()) for name in ("change", "low", "high")),
    ]
)


@dataclass(frozen=True)
class Entry:
    name: str  # its folder, <date>/<id>
    stamp: str  # changes when its files do
    state: str = "unreadable"  # or ok, failed, unfinished
    note: str = ""
    time: str = "00:00:00"
    reported: bool = False
    machines: tuple[Machine, ...] = ()
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # by set
    shards: tuple[str, ...] = ()  # the runs whose rows it holds, if it is a shard or joins some

    @property
    def day(self) -> str:
        return self.name[:10]

    @property
    def order(self) -> tuple[str, str, str]:
        return self.day, self.time, self.name


def stamp_of(folder: Path) -> str:
    files = ("run.json", "summary.parquet", "comparison.parquet", "report.html")
    found = (file.stat() for name in files if (file := folder / name).exists())
    return " ".join(f"{each.st_mtime_ns}:{each.st_size}" for each in found)


def read_run(folder: Path) -> tuple[Entry, pa.Table]:
    entry, rows = Entry(f"{folder.parent.name}/{folder.name}", stamp_of(folder)), list[Row]()
    try:
        run = Run.open(folder)
        plan = run.plan
        # A rerun holds old packages, and would be a false step among the day's.
        if run.finished and not plan.repeats:
            rows = list(_points(run, entry.name))
    except (UsageError, OSError, ValueError) as error:
        cause = explain(error) if isinstance(error, UsageError | OSError) else f"{folder}: {error}"
        return replace(entry, note=cause), POINTS.empty_table()
    failed = sum(row["seconds"] is None for row in rows)
    state, note = ("failed", count(failed, "failure")) if failed else ("ok", "")
    if not run.finished:
        state = "unfinished"
    elif plan.repeats:
        note = f"repeats {plan.repeats}, and is in no series"
    elif not rows:
        state, note = "failed", "nothing was measured"
    entry = replace(
        entry,
        state=state,
        note=note,
        time=plan.started_at[11:19],
        reported=run.report("html").exists(),
        machines=plan.timed_on or (plan.machine,),
        variables={each.name: each.variables for each in plan.config.sets},
        shards=(entry.name,) if plan.shard[1] > 1 else tuple(filter(None, plan.shards)),
    )
    return entry, pa.Table.from_pylist(rows, POINTS)


def _points(run: Run, name: str) -> Iterator[Row]:
    plan, day = run.plan, date.fromisoformat(name[:10])
    suites = {suite.name: suite for suite in plan.suites}
    locks = {each: lock.key for each, lock in locks_of(run).items() if not lock.error}
    baseline, steady = plan.config.baseline, plan.config.steady_baseline
    statistic = plan.imported.statistic if plan.imported else "median"
    code = cache(lambda suite, runtime: Code(run.code(suites[suite]), runtime))
    hash_of = cache(lambda suite, runtime, *what: code(suite, runtime).hash_of(*what))

    def key(row: Row, column: str) -> tuple[object, ...]:
        return row["suite"], row["case"], row["device"], row["threads"], row[column]

    names = ("suite", "case", "device", "threads")
    facts = ("set", "benchmark", "clock", "machine", "runtime", "stage", "status", statistic)
    summary = read_rows(run, "summary", [*names, *facts])
    judged = read_rows(
        run, "comparison", [*names, "target", "paired", "verdict", "ratio", "low", "high"]
    )
    clocks = {(*key(row, "set"), row["clock"]): row for row in summary}
    paired = {key(row, "target"): row for row in judged if row["paired"]}
    for first in leading(summary):
        if first["status"] == "skipped" or first["stage"] == "stored":
            continue
        benchmark = suites[first["suite"]].benchmarks[first["benchmark"]]
        row = clocks.get((*key(first, "set"), benchmark.clock), first)
        found = paired.get(key(row, "set"), {})
        followed = steady and row["set"] != baseline
        yield row | {
            "run": name,
            "date": day,
            "machine": row["machine"] or (*plan.timed_on, plan.machine)[0].name,
            "baseline": baseline if followed else None,
            "lock": locks.get(row["set"]),
            "benchmark_hash": hash_of(row["suite"], row["runtime"], row["benchmark"], row["clock"]),
            "seconds": None if row[statistic] is None else max(row[statistic], LEAST_SECONDS),
            "ratio": found.get("ratio") if followed else None,
            "group": benchmark.group or benchmark.title,
            "against": baseline,
            "verdict": None if benchmark.unstable else found.get("verdict"),
            "change": found.get("ratio"),
            "low": found.get("low"),
            "high": found.get("high"),
        }
