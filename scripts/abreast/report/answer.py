"""What a run says, in the order and words that the screen and both reports share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from abreast.environments.differences import Difference, cautions, differences
from abreast.model.locks import Lock
from abreast.report.reproduction import reproduction
from abreast.store.run import Plan, Run, locks_of
from abreast.system import formatting
from abreast.system.parquet import read_table
from abreast.system.text import printable

Row = dict[str, Any]
VERDICTS = ("slower", "faster", "same", "inconclusive", "skipped", "failed")


@dataclass(frozen=True)
class Line:
    where: str  # the suite, and whichever of set, device, threads and clock is not obvious
    case: str
    times: str
    change: str = ""
    note: str = ""
    id: str = ""


@dataclass(frozen=True)
class Absence:
    """Cases that have no measurement, all for one cause."""

    sets: tuple[str, ...]
    cases: tuple[str, ...]
    cause: str
    example: Row


@dataclass(frozen=True)
class Answer:
    title: str
    counts: dict[str, int]
    lines: dict[
        str, list[Line]
    ]  # by verdict, the largest changes first; with one set, under "measured"
    failures: list[Absence]
    skips: list[Absence]
    measured_nothing: bool
    gating: frozenset[str]  # the verdicts of all benchmarks that are not marked unstable
    paired: bool  # whether any sets took turns
    stored: bool  # whether any of the baseline is from an earlier run
    exact: bool  # whether the locks say all that the sets hold
    cautions: list[str]
    locked: list[str]  # the sets that have a lock, which are the columns of the differences
    differences: list[Difference]

    @property
    def tally(self) -> str:
        said = ", ".join(f"{number:,} {word}" for word, number in self.counts.items())
        return f"{said}. Nothing was measured." if self.measured_nothing else said

    @property
    def went_wrong(self) -> bool:
        return bool(self.failures) or self.measured_nothing


def read_rows(run: Run, table: str, columns: Sequence[str] | None = None) -> list[Row]:
    rows: list[Row] = read_table(run.table(table), columns).to_pylist()
    return rows


def read_answer(run: Run) -> Answer:
    preface, comparison = read_comparison(run)
    plan = replace(run.plan, remarks=(*preface, *run.plan.remarks))
    return make_answer(plan, read_rows(run, "summary"), comparison, list(locks_of(run).values()))


def read_comparison(run: Run) -> tuple[list[str], list[Row]]:
    """For a rerun, with a sentence and notes on which verdicts were reproduced."""
    rows = read_rows(run, "comparison")
    if not run.plan.repeats:
        return [], rows
    said, rows = reproduction(run.plan.repeats, read_table(run.original).to_pylist(), rows)
    return [said], rows


def make_answer(
    plan: Plan, summary: Sequence[Row], comparison: Sequence[Row], locks: Sequence[Lock] = ()
) -> Answer:
    config, locks = plan.config, [lock for lock in locks if not lock.error]
    summary = leading(summary)
    measured = [row for row in summary if row["status"] == "ok"]
    if config.targets:
        title = f"{', '.join(config.targets)} against {config.baseline}"
        found = Counter(row["verdict"] for row in comparison)
        counts = {word: found[word] for word in VERDICTS if found[word] or word in VERDICTS[:3]}
        timed = sorted((row for row in comparison if row["ratio"]), key=lambda row: -row["ratio"])
        lines = {
            word: [line_of(plan, row) for row in timed if row["verdict"] == word]
            for word in ("slower", "faster", "inconclusive", "same")
        }
        lines["faster"].reverse()
    else:
        title = config.baseline
        found = Counter(row["status"] for row in summary)
        counts = {"measured": found["ok"]} | {w: found[w] for w in VERDICTS[-2:] if found[w]}
        lines = {"measured": [line_of(plan, row) for row in measured]}
    unstable = {
        (s.name, name) for s in plan.suites for name, b in s.benchmarks.items() if b.unstable
    }
    return Answer(
        title=title,
        counts=counts,
        lines={word: each for word, each in lines.items() if each},
        failures=_absences(plan, [*_rows(summary, "failed"), *_lost_pairs(summary, comparison)]),
        skips=_absences(plan, _rows(summary, "skipped")),
        measured_nothing=not measured,
        gating=frozenset(
            row["verdict"] for row in comparison if (row["suite"], row["benchmark"]) not in unstable
        ),
        paired=any(row.get("paired") for row in comparison),
        stored=any(row.get("stage") == "stored" for row in summary),
        exact=all(lock.exact for lock in locks),
        cautions=list(cautions(plan, locks)),
        locked=[lock.set for lock in locks],
        differences=differences(plan, locks),
    )


def leading(summary: Sequence[Row]) -> list[Row]:
    """One row for each case in each set: that on `wall`, unless an import lacks that clock."""
    first: dict[tuple[Any, ...], Row] = {}
    for row in summary:
        first.setdefault(
            (row["suite"], row["case"], row["device"], row["threads"], row["set"]), row
        )
    return list(first.values())


def where_of(plan: Plan, row: Row) -> str:
    parts = (
        row["suite"],
        len(plan.config.targets) > 1 and row.get("target"),
        plan.devices != ("cpu",) and row["device"],
        len(plan.config.threads) > 1 and formatting.count(row["threads"], "thread"),
        row["clock"] != "wall" and f"{row['clock']} clock",
    )
    return ", ".join(part for part in parts if part)


def row_id(row: Row) -> str:
    """Names a row of the comparison, or of a lone set's summary, in the page's address."""
    parts = (row["suite"], row["case"], row["device"], row["threads"], row.get("target"))
    return "/".join(str(part) for part in parts if part)


def line_of(plan: Plan, row: Row) -> Line:
    """From a row of the comparison or of the summary."""
    ratio, times, change, factor = row.get("ratio"), "", "", None
    if ratio:
        times = formatting.durations(row["baseline_seconds"], row["target_seconds"])
        change = formatting.change(ratio, row["low"], row["high"])
        factor = None if row["verdict"] == "inconclusive" else formatting.factor(ratio)
    elif row.get("median") is not None:
        times = formatting.durations(row["median"])
    note = "; ".join(each for each in (factor, row.get("note"), row.get("error")) if each)
    return Line(where_of(plan, row), row["case"], times, change, note, row_id(row))


def _rows(summary: Sequence[Row], status: str) -> list[Row]:
    return [row for row in summary if row["status"] == status]


def _lost_pairs(summary: Sequence[Row], comparison: Sequence[Row]) -> Iterator[Row]:
    """Comparisons that failed although neither side did."""
    key = ("suite", "case", "device", "threads")
    failed = {(row["set"], *map(row.get, key)) for row in _rows(summary, "failed")}
    for row in comparison:
        sides = {(row[side], *map(row.get, key)) for side in ("baseline", "target")}
        if row["verdict"] == "failed" and not sides & failed:
            yield row | {"set": row["target"], "error": row["note"]}


def _absences(plan: Plan, rows: Sequence[Row]) -> list[Absence]:
    """One entry for a cause and the cases that it cost, with every set in which it did."""
    lost: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        lost.setdefault((row["error"], row["set"]), []).append(row)
    alike: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
    for (cause, _), own in lost.items():
        cases = tuple(f"{where_of(plan, row)}: {row['case']}" for row in own)
        alike.setdefault((cause, cases), []).append(own[0])
    return [
        Absence(tuple(row["set"] for row in firsts), cases, printable(cause), firsts[0])
        for (cause, cases), firsts in alike.items()
    ]
