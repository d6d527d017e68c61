"""A run's samples in the order in which they were taken, and what they say of the machine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from abreast.model.enums import Clock, Stage
from abreast.model.findings import LEAST_SECONDS
from abreast.model.keys import SampleKey
from abreast.store.run import Run
from abreast.store.samples import Array, grouped_samples


@dataclass(frozen=True)
class Trace:
    """One case's samples in one set, on one clock."""

    rounds: Array  # each round's number
    at: Array  # its start in seconds since the epoch, or NaN if that was not recorded
    first: Array  # where its samples begin
    sizes: Array
    seconds: Array


@dataclass(frozen=True)
class Noise:
    """The noise of the baseline, whose work never changes, as fractions of its time."""

    within: float  # a typical round's interquartile range
    between: float | None  # a typical case's slowest round against its fastest
    worst: float | None  # the same, of the case that moved most
    moments: list[tuple[float, float]]  # each round's start, and its time against the case's best


def read_traces(
    run: Run, wanted: Callable[[SampleKey], bool] = lambda _: True
) -> dict[SampleKey, Trace]:
    groups = grouped_samples(run, ["round", "device_index", "started_at", "seconds"])
    return {key: _trace(*groups.pop(key)) for key in list(groups) if wanted(key)}


def _trace(rounds: Array, cards: Array, started_at: Array, seconds: Array) -> Trace:
    order = np.argsort(rounds, kind="stable")
    order = order[cards[order] == 0]
    numbers, first, sizes = np.unique(rounds[order], return_index=True, return_counts=True)
    at = (started_at[order][first] - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return Trace(numbers, at, first, sizes, seconds[order])


def _blocks(sizes: Array) -> Iterator[tuple[Array, Array]]:
    """Rounds of one size are worked on together: which they are, and the places within one."""
    for size in set(sizes.tolist()):
        yield sizes == size, np.arange(size)


def round_ratios(baseline: Trace, target: Trace) -> dict[int, float]:
    """Return each round's ratio in a run of format 1: the Hodges-Lehmann median of its pairs."""
    numbers, one, other = np.intersect1d(baseline.rounds, target.rounds, True, return_indices=True)
    logs = [np.log(np.maximum(each.seconds, LEAST_SECONDS)) for each in (baseline, target)]
    typical = np.empty(len(numbers))
    for which, places in _blocks(np.minimum(baseline.sizes[one], target.sizes[other])):
        pairs = logs[1][target.first[other[which], None] + places]
        pairs -= logs[0][baseline.first[one[which], None] + places]
        left, right = np.nonzero(places[:, None] <= places)
        sums = np.sort(pairs[:, left] + pairs[:, right])
        typical[which] = (sums[:, (len(left) - 1) // 2] + sums[:, len(left) // 2]) / 4
    return dict(zip(numbers.tolist(), np.exp(typical).round(5).tolist(), strict=True))


def noise_of(traces: Mapping[SampleKey, Trace], baseline: str) -> Noise | None:
    def of(stage: Stage) -> list[Trace]:
        return [trace for key, trace in traces.items() if key[1:] == (baseline, stage, Clock.WALL)]

    spreads: list[float] = []
    moments: list[tuple[float, float]] = []
    ranges = []
    for trace in of(Stage.PAIRED) or of(Stage.ALONE):
        low, middle, high = _quartiles(trace)
        spreads += ((high - low) / middle)[trace.sizes > 3].tolist()
        if len(middle) > 1:
            slowness = middle / middle.min() - 1
            moments += zip(trace.at.tolist(), slowness.tolist(), strict=True)
            ranges.append(float(slowness.max()))
    if not spreads:
        return None
    between = float(np.median(ranges)) if ranges else None
    return Noise(float(np.median(spreads)), between, max(ranges, default=None), sorted(moments))


def _quartiles(trace: Trace) -> Array:
    """Three rows, with a column for each round."""
    found = np.empty((3, len(trace.rounds)))
    for which, places in _blocks(trace.sizes):
        rounds = trace.seconds[trace.first[which, None] + places]
        found[:, which] = np.quantile(rounds, [0.25, 0.5, 0.75], axis=1, method="weibull")
    return np.maximum(found, LEAST_SECONDS)
