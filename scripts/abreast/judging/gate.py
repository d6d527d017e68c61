"""Sorts a run's comparisons by what they mean for the gate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap

from abreast.config.accepting import is_accepted
from abreast.model.causes import CauseRow, DoubtRow, MeasureRow, OutputRow
from abreast.model.doubts import Doubt
from abreast.model.enums import CauseStatus, Verdict
from abreast.model.keys import Pair
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.model.statuses import GATES
from abreast.store.causes import read_by_pair
from abreast.store.doubts import is_gone, lost_and_new
from abreast.store.run import Run


@dataclass(frozen=True)
class Gate:
    rows: Sequence[ComparisonRow]  # those that can fail it, being neither accepted nor unstable
    accepted: frozenset[Pair]
    doubts: dict[Pair, list[Doubt]]  # of each comparison that has any, the gravest first
    new: frozenset[Pair]  # those that only the target can run
    gone: frozenset[Pair]  # those whose function the target's library has dropped
    rests_on_survey: bool  # whether the survey has left no case that had to be timed
    compared_nothing: bool
    measures: dict[Pair, list[MeasureRow]]
    of_memory: frozenset[Pair]  # the benchmarks whose peak memory is all that they ask for
    outputs: dict[Pair, OutputRow]  # of the cases whose outputs were compared

    @property
    def wrong_outputs(self) -> set[Pair]:
        return {pair for pair, row in self.outputs.items() if not row.agree}

    @property
    def untested(self) -> list[ComparisonRow]:
        """The rows that make any `--fail-on` exit 3."""
        return [row for row in self.rows if row.doubt]

    def failed_by(self, is_bad: Callable[[ComparisonRow, MeasureRow], bool]) -> list[str]:
        """List the gates that watch a measure which is bad in that way."""
        return [gate for gate in GATES if any(starmap(is_bad, self._watched(gate)))]

    def _watched(self, fail_on: str) -> Iterator[tuple[ComparisonRow, MeasureRow]]:
        for row in self.rows:
            whole = fail_on == "worse" or row.pair in self.of_memory
            own = self.measures.get(row.pair, ())
            yield from ((row, each) for each in own if whole or each.measure is Measure.FIRST_CALL)


def gate_of(
    run: Run,
    summary: Sequence[SummaryRow],
    rows: Sequence[ComparisonRow],
    causes: Mapping[Pair, Sequence[CauseRow]],
) -> Gate:
    accepted = frozenset(row.pair for row in rows if is_accepted(row.case, run.config.accept))
    doubts = {
        pair: [r.doubt for r in own] for pair, own in read_by_pair(run.folder, DoubtRow).items()
    }
    for row in rows:
        statuses = (
            cause.status for cause in causes.get(row.pair, ()) if cause.measure is Measure.TIME
        )
        if row.verdict is Verdict.SLOWER and CauseStatus.NOT_REPRODUCED in statuses:
            doubts.setdefault(row.pair, []).insert(0, Doubt.NOT_REPRODUCED)
        if row.doubt:
            doubts.setdefault(row.pair, []).insert(0, row.doubt)
    # A benchmark of peak memory has no ratio, and yet was compared if both sides ran it.
    absent = {(row.key, row.set) for row in summary if row.error}
    of_memory = frozenset(row.pair for row in rows if run.catalog.benchmark(row).memory_only)
    compared = (
        r.ratio or (r.pair in of_memory and absent.isdisjoint([r.pair, (r.key, r.baseline)]))
        for r in rows
    )
    is_left_out = run.catalog.is_surveyed and all(r.verdict is Verdict.SKIPPED for r in rows)
    rests_on_survey = is_left_out or run.catalog.has_nothing_to_time
    return Gate(
        [r for r in rows if not (r.pair in accepted or run.catalog.benchmark(r).unstable)],
        accepted,
        doubts,
        frozenset(lost_and_new(run, summary)[1]),
        frozenset(row.pair for row in rows if is_gone(run, row, row.target)),
        rests_on_survey,
        # A shard may get only new cases, and the merged run is judged as a whole.
        bool(run.config.targets)
        and run.request.shard[1] == 1
        and not (any(compared) or rests_on_survey),
        read_by_pair(run.folder, MeasureRow),
        of_memory,
        {pair: own[0] for pair, own in read_by_pair(run.folder, OutputRow).items()},
    )
