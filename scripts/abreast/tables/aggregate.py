"""From samples and findings to the summary and the comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from abreast.model.findings import LOST, Comparison, Findings, Judgement, Outcome
from abreast.model.suites import Case, Suite
from abreast.stats.unpaired import judge_unpaired, unpaired_note
from abreast.store.run import Run, locks_of
from abreast.store.samples import Array, grouped_samples
from abreast.store.schemas import COMPARISON, SUMMARY
from abreast.system.files import load, save
from abreast.system.parquet import read_table, write_table
from abreast.tables.remarks import allocations_moved, memory_moved, outputs_differ

Row = dict[str, Any]
Key = tuple[str, str, str, int, str]  # suite, case, device, threads, set
_TRIM = 0.2  # from each end


@dataclass(frozen=True)
class _Slot:
    """One case on one device at one thread count."""

    suite: Suite
    case: Case
    device: str
    threads: int

    def key(self, set_name: str) -> Key:
        return (self.suite.name, self.case.name, self.device, self.threads, set_name)


def statistics(seconds: ArrayLike) -> Row:
    ordered = np.sort(seconds)
    cut = int(_TRIM * len(ordered))
    places = np.arange(len(ordered))  # np.quantile gives the same, in ten times the time
    q1, median, q3 = np.interp(
        [part * places[-1] for part in (0.25, 0.5, 0.75)], places, ordered
    ).tolist()
    trimmed = float(ordered[cut : len(ordered) - cut].mean())
    least = float(ordered[0])
    return {
        "n": len(ordered),
        "median": median,
        "trimmed_mean": trimmed,
        "min": least,
        "q1": q1,
        "q3": q3,
    }


def aggregate(run: Run) -> None:
    facts = _Facts(run)
    config = run.plan.config
    slots = [
        _Slot(suite, case, device, threads)
        for suite in run.plan.suites
        for case, device, threads in product(suite.cases, run.plan.devices, config.threads)
    ]
    summary = [row for slot in slots for s in config.sets for row in facts.summary(slot, s.name)]
    comparison = [facts.comparison(slot, target) for slot in slots for target in config.targets]
    write_rows(run, summary, comparison)


def write_rows(run: Run, summary: Sequence[Row], comparison: Sequence[Row]) -> None:
    write_table(run.table("summary"), pa.Table.from_pylist(summary, SUMMARY))
    write_table(run.table("comparison"), pa.Table.from_pylist(comparison, COMPARISON))
    write_results(run)


def write_results(run: Run) -> None:
    rows = read_table(run.table("summary")).to_pylist()
    for name, path in run.result_files.items():
        save(path, [row for row in rows if row["set"] == name])


class _Facts:
    def __init__(self, run: Run) -> None:
        self._plan = run.plan
        self._runtimes = {name: lock.runtime for name, lock in locks_of(run).items()}
        self._outcomes: dict[Key, Outcome] = {}
        self._comparisons: dict[Key, Comparison] = {}
        self._machines: dict[tuple[Key, str], str] = {}  # by key and stage
        for job in load(run.merged, list[Findings]):
            self._take(job)
        self._seconds: dict[tuple[Key, str], dict[str, Array]] = {}
        for key, [seconds] in grouped_samples(run, ["seconds"]).items():
            self._seconds.setdefault((key[:5], key.stage), {})[key.clock] = seconds

    def _take(self, job: Findings) -> None:
        # A lost job would have run where the others did, and not on a cluster's login node.
        machine = (job.machine or (*self._plan.timed_on, self._plan.machine)[0]).name
        for outcome in job.outcomes:
            key = (job.suite, outcome.case, job.device, outcome.threads, outcome.set)
            if alone := self._outcomes.get(key):  # it went well alone, and then not in a round
                outcome = replace(alone, status=outcome.status, error=outcome.error)
            self._outcomes[key] = outcome
            self._machines[key, "alone"] = machine
        for each in job.comparisons:
            for name in (self._plan.config.baseline, each.target):
                self._machines[(job.suite, each.case, job.device, each.threads, name), "paired"] = (
                    machine
                )
            self._comparisons[job.suite, each.case, job.device, each.threads, each.target] = each

    def _common(self, slot: _Slot, key: Key, stage: str) -> Row:
        return slot.case.columns(slot.suite.name, slot.device, slot.threads) | {
            "run": self._plan.name,
            "clock": "wall",
            "machine": self._machines.get((key, stage)) or self._machines[key, "alone"],
        }

    def summary(self, slot: _Slot, set_name: str) -> Iterator[Row]:
        key = slot.key(set_name)
        outcome = self._outcomes[key]
        stage = next((s for s in ("paired", "stored") if (key, s) in self._seconds), "alone")
        row = self._common(slot, key, stage) | {
            "set": set_name,
            "runtime": self._runtimes.get(set_name),
            "stage": stage,
            "status": outcome.status,
            "error": outcome.error,
            "first_call_seconds": outcome.first_call_seconds,
            "peak_bytes": outcome.peak_bytes,
            "allocations": outcome.allocations,
        }
        if outcome.status != "ok":
            yield row | {"n": 0}
            return
        for clock, seconds in sorted(self._seconds[key, stage].items(), reverse=True):
            yield row | {"clock": clock} | statistics(seconds)

    def _unpaired(self, slot: _Slot, sides: Sequence[Outcome]) -> tuple[Row, Row]:
        baseline, target = (
            statistics(self._seconds[slot.key(s.set), "stored" if s.stored else "alone"]["wall"])
            for s in sides
        )
        return baseline, target

    def comparison(self, slot: _Slot, target: str) -> Row:
        config, benchmark = self._plan.config, slot.suite.benchmarks[slot.case.benchmark]
        threshold = slot.suite.threshold_of(slot.case, config.threshold)
        sides = [self._outcomes[slot.key(name)] for name in (config.baseline, target)]
        row = self._common(slot, slot.key(target), "paired") | {
            "baseline": config.baseline,
            "target": target,
            "threshold": threshold,
            "paired": False,
            "rounds": 0,
        }
        if absent := [side for side in sides if side.status != "ok"]:
            verdict = "failed" if any(side.status == "failed" for side in absent) else "skipped"
            note = "; ".join(f"{side.set}: {side.error}" for side in absent)
            return row | {"verdict": verdict, "note": note}
        found = self._comparisons.get(slot.key(target))
        if stored := sides[0].stored:
            verdict = judge_unpaired(*self._unpaired(slot, sides), threshold)
            note = unpaired_note(stored, datetime.fromisoformat(self._plan.started_at).timestamp())
            judgement = Judgement(verdict, 0, note=note)
            found = Comparison(target, slot.case.name, slot.threads, "wall", None, judgement)
        elif found is None:
            return row | {"verdict": "failed", "note": f"the pair {LOST}"}

        judgement, seconds, ratio = found.judgement, found.baseline_seconds, found.judgement.ratio
        paired = seconds is not None and ratio is not None
        if seconds is None or ratio is None:
            seconds, other = (each["median"] for each in self._unpaired(slot, sides))
            ratio = other / seconds
        notes = (
            judgement.note,
            None if paired or stored else "the times are unpaired",
            benchmark.unstable and f"unstable: {benchmark.unstable}",
            benchmark.check and outputs_differ(sides[0].output, sides[1].output),
            memory_moved(*sides),
            allocations_moved(*sides),
        )
        return row | {
            "clock": found.clock if paired else "wall",
            "paired": paired,
            "baseline_seconds": seconds,
            # Not a median of its own, which the machine's moods would set against the ratio.
            "target_seconds": seconds * ratio,
            "ratio": ratio,
            "low": judgement.low,
            "high": judgement.high,
            "verdict": judgement.verdict,
            "rounds": judgement.rounds,
            "note": "; ".join(note for note in notes if note) or None,
        }
