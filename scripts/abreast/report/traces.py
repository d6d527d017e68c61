"""A run's samples in the order in which they were taken, and what they say of the machine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median, quantiles

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from abreast.measure.records import log_ratio
from abreast.measure.verdict import typical
from abreast.plan.run import Run

_KEY = ("suite", "case", "device", "threads", "set", "stage", "clock")
Key = tuple[str, str, str, int, str, str, str]


@dataclass(frozen=True)
class Round:
    at: float  # seconds since the epoch
    seconds: list[float]


Trace = dict[int, Round]  # by its number


@dataclass(frozen=True)
class Noise:
    """Of the baseline, whose work never changes. Each is a fraction of its time."""

    within: float  # a typical round's interquartile range
    between: float | None  # a typical case's slowest round against its fastest
    worst: float | None  # the same, of the case that moved most
    moments: list[tuple[float, float]]  # each round's start, and its time against the case's best


def read_traces(run: Run) -> dict[Key, Trace]:
    columns = [*_KEY, "round", "device_index", "started_at", "seconds"]
    samples = pq.ParquetFile(run.table("samples")).read(columns)
    samples = samples.filter(pc.equal(samples["device_index"], 0))
    samples = samples.append_column("at", samples["started_at"].cast(pa.int64()))
    # One thread keeps each round's samples in order.
    groups = samples.group_by([*_KEY, "round"], use_threads=False)
    traces: dict[Key, Trace] = {}
    for row in groups.aggregate([("seconds", "list"), ("at", "min")]).to_pylist():
        trace = traces.setdefault(tuple(row[column] for column in _KEY), {})
        trace[row["round"]] = Round(row["at_min"] / 1e6, row["seconds_list"])
    return traces


def round_ratios(baseline: Trace, target: Trace) -> dict[int, float]:
    """The log ratio of a typical call in each round, as the verdict saw it."""
    return {
        number: typical(list(map(log_ratio, baseline[number].seconds, each.seconds)))
        for number, each in target.items()
        if number in baseline
    }


def noise_of(traces: Mapping[Key, Trace], baseline: str) -> Noise | None:
    def of(stage: str) -> list[Trace]:
        return [trace for key, trace in traces.items() if key[4:] == (baseline, stage, "wall")]

    own = of("paired") or of("alone")
    spreads = [_spread(r.seconds) for trace in own for r in trace.values() if len(r.seconds) > 3]
    if not spreads:
        return None
    moments: list[tuple[float, float]] = []
    ranges = []
    for trace in (each for each in own if len(each) > 1):
        medians = [median(each.seconds) or 1e-12 for each in trace.values()]
        slowness = [each / min(medians) - 1 for each in medians]
        moments += zip((each.at for each in trace.values()), slowness, strict=True)
        ranges.append(max(slowness))
    between = median(ranges) if ranges else None
    return Noise(median(spreads), between, max(ranges, default=None), sorted(moments))


def _spread(seconds: Iterable[float]) -> float:
    low, middle, high = quantiles(seconds)
    return (high - low) / (middle or 1)
