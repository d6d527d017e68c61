"""From an imported file's timings to the rows of a run's three tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from abreast.exchange.records import Contents, Timing
from abreast.model.findings import LEAST_SECONDS
from abreast.model.suites import Case
from abreast.stats.unpaired import MARGIN, judge_unpaired
from abreast.store.run import Plan
from abreast.tables.aggregate import Row, statistics

_CLOCKS = ("wall", "device", "submit")  # a case is judged on the first that it has
Key = tuple[str, str, str, str]  # suite, case, device, set


def rows_of(plan: Plan, contents: Contents) -> tuple[list[Row], list[Row], list[Row]]:
    """The samples, the summary and the comparison."""
    groups: dict[Key, dict[str, list[Timing]]] = {}
    for each in contents.timings:
        key = (each.suite, each.case.name, each.device, each.set)
        groups.setdefault(key, {}).setdefault(each.clock, []).append(each)
    runtimes = {lock.set: lock.runtime for lock in contents.locks}
    samples, summary, judged = [], [], {}
    for key, clocks in groups.items():
        rows = []
        for timings in (clocks[clock] for clock in _CLOCKS if clock in clocks):
            first = timings[0]
            common = first.case.columns(first.suite, first.device, contents.threads)
            common |= {"run": plan.name, "machine": plan.machine.name, "clock": first.clock}
            common |= {"set": first.set, "stage": "alone"}
            timed = [each for each in timings if each.seconds is not None and not each.first_call]
            samples += [common | row for row in _samples(timed, contents.fresh_processes)]
            rows.append(common | {"runtime": runtimes[first.set]} | _summary(first, timed))
        summary += rows
        judged[key] = (first.case, rows[0])
    rows_only = {key: row for key, (_, row) in judged.items()}
    comparison = [
        _comparison(plan, row, _baseline_of(case, row, plan, rows_only), contents.statistic)
        for case, row in judged.values()
        if row["set"] != plan.config.baseline
    ]
    return samples, summary, comparison


def _samples(timed: Sequence[Timing], fresh_processes: bool) -> Iterator[Row]:
    for number, each in enumerate(timed):
        place = (number + 1, 0) if fresh_processes else (1, number)
        row = dict(zip(("round", "iteration"), place, strict=True))
        yield row | {"device_index": 0, "loops": each.loops, "seconds": each.seconds}


def _summary(first: Timing, timed: Sequence[Timing]) -> Row:
    first_call = first.seconds if first.first_call else None
    row: Row = {"peak_bytes": first.peak_bytes, "allocations": first.allocations}
    row |= {"first_call_seconds": first_call, "n": 0}
    if timed:
        return row | {"status": "ok"} | statistics([each.seconds or 0 for each in timed])
    if first_call is not None:
        return row | {"status": "skipped", "error": "its only call includes compilation"}
    return row | {"status": "failed", "error": "the file has no time for it"}


def _baseline_of(case: Case, row: Row, plan: Plan, rows: Mapping[Key, Row]) -> Row | None:
    """The same case; or else one that lacks a parameter, or ran on the CPU for want of a GPU."""
    name, params = plan.config.baseline, list(case.params.items())
    fewer = (dict(some) for some in combinations(params, max(0, len(params) - 1)))
    keys = [(row["suite"], Case(case.benchmark, p).name, row["device"], name) for p in fewer]
    keys.insert(0, (row["suite"], case.name, row["device"], name))
    keys += [(row["suite"], case.name, "cpu", name)] if name == "numpy" else []
    return next((rows[key] for key in keys if key in rows), None)


def _comparison(plan: Plan, target: Row, baseline: Row | None, statistic: str) -> Row:
    config = plan.config
    row = target | {"baseline": config.baseline, "target": target["set"], "paired": False}
    row |= {"threshold": config.threshold, "rounds": 0}
    if baseline is None:
        return row | {"verdict": "skipped", "note": f"{config.baseline} has no such case"}
    if absent := [side for side in (baseline, target) if side["status"] != "ok"]:
        note = "; ".join(f"{side['set']}: {side['error']}" for side in absent)
        return row | {"verdict": absent[0]["status"], "note": note}
    one, other = (
        {name: max(side[name], LEAST_SECONDS) for name in (statistic, "median", "min")}
        for side in (baseline, target)
    )
    note = f"unpaired, so only a change of {MARGIN:g}× counts"
    if (baseline["case"], baseline["device"]) != (target["case"], target["device"]):
        note += f"; against {baseline['case']} on {baseline['device']}"
    return row | {
        "baseline_seconds": one[statistic],
        "target_seconds": other[statistic],
        "ratio": other[statistic] / one[statistic],
        "verdict": judge_unpaired(one, other, config.threshold),
        "note": note,
    }
