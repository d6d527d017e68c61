"""What the history takes from one run: an entry for the run, and a point for each case and set."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from abreast.history.code import Code
from abreast.history.measures import Measures
from abreast.model.enums import Stage, Status, Verdict
from abreast.model.findings import LEAST_SECONDS
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow, leading
from abreast.store.run import RECORD, Run
from abreast.store.schemas import HISTORY
from abreast.store.tables import read_comparison, read_summary
from abreast.system.errors import UsageError, explain
from abreast.system.formatting import count
from abreast.system.machine import Machine
from abreast.system.text import gist

# The public columns, and the paired verdict whether or not its baseline is pinned. For a measure
# beside time, `seconds` and the ratios are of padded values.
POINTS = pa.schema(
    [
        *HISTORY,
        *(pa.field(name, pa.string()) for name in ("group", "against", "verdict", "measure")),
        pa.field("error", pa.string()),
        *(pa.field(name, pa.float64()) for name in ("change", "low", "high", "value")),
    ]
)
_ERROR_LENGTH = 200
_OF_TIME = ("baseline", "ratio", "verdict", "change", "low", "high")


@dataclass(frozen=True)
class Entry:
    name: str  # its folder, <date>/<id>
    stamp: str  # changes when its files do
    state: str = "unreadable"  # or ok, undecided, failed, unfinished
    note: str = ""
    time: str = "00:00:00"
    reported: bool = False
    machines: tuple[Machine, ...] = ()
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # by set
    shards: tuple[str, ...] = ()  # the runs whose rows it holds, if it is a shard or joins some
    continues: str | None = None  # the run whose rows it holds too
    statistic: str = "median"  # the column of the summary that its times are from

    @property
    def day(self) -> str:
        return self.name[:10]

    @property
    def order(self) -> tuple[str, str, str]:
        return self.day, self.time, self.name


def stamp_of(folder: Path) -> str:
    files = (RECORD, "summary.parquet", "comparison.parquet", "report.html")
    found = (file.stat() for name in files if (file := folder / name).exists())
    return " ".join(f"{each.st_mtime_ns}:{each.st_size}" for each in found)


def read_run(folder: Path) -> tuple[Entry, pa.Table]:
    entry, rows = (
        Entry(f"{folder.parent.name}/{folder.name}", stamp_of(folder)),
        list[dict[str, Any]](),
    )
    try:
        run = Run.open(folder)
        request = run.request
        comparison = read_comparison(run) if run.finished else ()
        # A rerun holds old packages, and would be a false step among the day's.
        if run.finished and not request.repeats:
            rows = list(_points(run, entry.name, comparison))
    except (UsageError, OSError, ValueError) as error:
        cause = explain(error) if isinstance(error, UsageError | OSError) else f"{folder}: {error}"
        return replace(entry, note=cause), POINTS.empty_table()
    failed = sum(row["seconds"] is None for row in rows)
    state, note = ("failed", count(failed, "failure")) if failed else ("ok", "")
    if not run.finished:
        state = "unfinished"
    elif request.repeats:
        note = f"repeats {request.repeats}, and is in no series"
    elif not rows:
        state, note = "failed", "nothing was measured"
    elif not (failed or request.imported) and (undecided := none_decided(comparison)):
        state, note = "undecided", undecided
    entry = replace(
        entry,
        state=state,
        note=note,
        time=run.result.started_at[11:19],
        reported=run.report("html").exists(),
        machines=run.machines,
        variables={each.name: each.variables for each in run.config.sets},
        shards=(entry.name,) if request.shard[1] > 1 else tuple(filter(None, request.joins)),
        continues=request.continues if run.finished else None,
        statistic=request.imported.statistic if request.imported else "median",
    )
    return entry, pa.Table.from_pylist(rows, POINTS)


def none_decided(comparison: Iterable[ComparisonRow]) -> str | None:
    """Say so if the run compared cases and decided none, since it then has no news to give."""
    verdicts = Counter(row.verdict for row in comparison)
    if verdicts[Verdict.INCONCLUSIVE] and not any(each.is_decided for each in verdicts):
        return f"nothing was decided: {count(verdicts[Verdict.INCONCLUSIVE], 'case')} inconclusive"
    return None


def _points(run: Run, name: str, comparison: Iterable[ComparisonRow]) -> Iterator[dict[str, Any]]:
    """Yield the run's rows of POINTS, which go straight into an Arrow table."""
    day, imported = date.fromisoformat(name[:10]), run.request.imported
    locks = {each: lock.key for each, lock in run.read_locks().items() if not lock.error}
    baseline, steady = run.config.baseline, run.config.steady_baseline
    code = cache(lambda suite, runtime: Code(run, run.catalog.suite(suite), runtime))
    hash_of = cache(lambda suite, runtime, *what: code(suite, runtime).hash_of(*what))
    summary = read_summary(run)
    clocks = {(row.key, row.set, row.clock): row for row in summary}
    paired = {(row.key, row.target): row for row in comparison if row.paired}
    measures = Measures(run)
    for first in leading(summary):
        if first.status == Status.SKIPPED or first.stage == Stage.STORED:
            continue
        benchmark = run.catalog.benchmark(first)
        row = clocks.get((first.key, first.set, benchmark.clock), first)
        found, followed = paired.get((row.key, row.set)), steady and row.set != baseline
        seconds = getattr(row, imported.statistic) if imported else row.median
        point = vars(row) | {
            "measure": Measure.TIME,
            "run": name,
            "date": day,
            "machine": row.machine or run.machines[0].name,
            "baseline": baseline if followed else None,
            "lock": locks.get(row.set),
            "benchmark_hash": hash_of(row.suite, row.runtime, row.benchmark, row.clock),
            "seconds": None if seconds is None else max(seconds, LEAST_SECONDS),
            "ratio": found.ratio if found and followed else None,
            "group": benchmark.group or benchmark.title,
            "error": row.error and gist(row.error, _ERROR_LENGTH),
            "against": baseline,
            "verdict": found.verdict if found and not benchmark.unstable else None,
            "change": found and found.ratio,
            "low": found and found.low,
            "high": found and found.high,
        }
        yield point
        for own in measures.of(first, found):
            own |= {"verdict": None} if benchmark.unstable else {}
            yield point | dict.fromkeys(_OF_TIME) | own
