"""Makes the rows of a run's three tables of an imported file's timings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import pyarrow as pa

from abreast.config.settings import Config
from abreast.exchange.records import Contents, Timing
from abreast.model.enums import Clock, Status, Verdict
from abreast.model.findings import LEAST_SECONDS
from abreast.model.keys import CaseKey
from abreast.model.rows import ComparisonRow, SummaryRow, leading
from abreast.model.suites import Case
from abreast.stats.summary import statistics
from abreast.stats.unpaired import MARGIN, judge_unpaired
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES

_CLOCKS = (Clock.WALL, Clock.DEVICE, Clock.SUBMIT)  # a case is judged on the first that it has


def rows_of(run: Run, contents: Contents) -> tuple[pa.Table, list[SummaryRow], list[ComparisonRow]]:
    """Return the samples, the summary and the comparison."""
    groups: dict[tuple[CaseKey, str], dict[Clock, list[Timing]]] = {}
    for each in contents.timings:
        key = CaseKey(each.suite, each.case.name, each.device, contents.threads)
        groups.setdefault((key, each.set), {}).setdefault(each.clock, []).append(each)
    runtimes = {lock.set: lock.runtime for lock in contents.locks}
    samples, summary = [], []
    for (key, name), clocks in groups.items():
        for timings in (clocks[clock] for clock in _CLOCKS if clock in clocks):
            timed = [each for each in timings if each.seconds is not None and not each.first_call]
            summary.append(row := _summary(run, key, timings[0], timed, runtimes[name]))
            samples += [vars(row) | own for own in _samples(timed, contents.fresh_processes)]
    judged = {(row.key, row.set): row for row in leading(summary)}
    comparison = [
        _comparison(
            run.config, row, _baseline_of(row, run.config.baseline, judged), contents.statistic
        )
        for row in judged.values()
        if row.set != run.config.baseline
    ]
    return pa.Table.from_pylist(samples, SAMPLES), summary, comparison


def _samples(timed: Sequence[Timing], fresh_processes: bool) -> Iterator[dict[str, object]]:
    for number, each in enumerate(timed):
        place = (
            {"round": number + 1, "iteration": 0}
            if fresh_processes
            else {"round": 1, "iteration": number}
        )
        yield {**place, "device_index": 0, "loops": each.loops, "seconds": each.seconds}


def _summary(
    run: Run, key: CaseKey, first: Timing, timed: Sequence[Timing], runtime: str | None
) -> SummaryRow:
    first_call = first.seconds if first.first_call else None
    row = partial(
        SummaryRow.of,
        *(run.name, key, first.case),
        machine=run.request.machine.name,
        clock=first.clock,
        set=first.set,
        runtime=runtime,
        first_call_seconds=first_call,
        peak_bytes=first.peak_bytes,
        allocations=first.allocations,
    )
    if timed:
        return row(status=Status.OK, **statistics([each.seconds or 0 for each in timed]))
    if first_call is not None:
        return row(status=Status.SKIPPED, error="its only call includes compilation")
    return row(status=Status.FAILED, error="the file has no time for it")


def _baseline_of(
    row: SummaryRow, name: str, rows: Mapping[tuple[CaseKey, str], SummaryRow]
) -> SummaryRow | None:
    """Find the same case, or else one that lacks a parameter or ran on the CPU."""
    params = list(json.loads(row.params).items())
    fewer = (dict(some) for some in combinations(params, max(0, len(params) - 1)))
    keys = [row.key, *(row.key._replace(case=Case(row.benchmark, each).name) for each in fewer)]
    keys += [row.key._replace(device="cpu")] if name == "numpy" else []
    return next((rows[key, name] for key in keys if (key, name) in rows), None)


def _comparison(
    config: Config, target: SummaryRow, baseline: SummaryRow | None, statistic: str
) -> ComparisonRow:
    sides: dict[str, Any] = {
        "baseline": config.baseline,
        "target": target.set,
        "threshold": config.threshold,
    }
    row = partial(ComparisonRow, **(target.shared_columns() | sides))
    if baseline is None:
        return row(verdict=Verdict.SKIPPED, note=f"{config.baseline} has no such case")
    if absent := [side for side in (baseline, target) if side.status != Status.OK]:
        note = "; ".join(f"{side.set}: {side.error}" for side in absent)
        return row(verdict=Verdict(absent[0].status), note=note)
    one, other = (
        {name: max(getattr(side, name), LEAST_SECONDS) for name in (statistic, "median", "min")}
        for side in (baseline, target)
    )
    note = f"unpaired, so only a change of {MARGIN:g}× counts"
    if baseline.key != target.key:
        note += f"; against {baseline.case} on {baseline.device}"
    return row(
        baseline_seconds=one[statistic],
        target_seconds=other[statistic],
        ratio=other[statistic] / one[statistic],
        verdict=judge_unpaired(one, other, config.threshold),
        note=note,
    )
