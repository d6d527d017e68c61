"""Says what it means that only one side of a comparison has run a case."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from abreast.config.runtimes import runtimes
from abreast.model.doubts import Doubt
from abreast.model.enums import Status
from abreast.model.keys import Pair
from abreast.model.rows import ComparisonRow, Row, SummaryRow, leading
from abreast.store.run import Run


def lost_and_new(run: Run, summary: Iterable[SummaryRow]) -> tuple[set[Pair], set[Pair]]:
    """Return the comparisons that only the baseline has run, and those that only the target has."""
    rows = {(row.key, row.set): row for row in leading(summary)}
    lost, new = set[Pair](), set[Pair]()
    for pair, target in () if run.request.imported else rows.items():
        if not (baseline := rows.get((target.key, run.config.baseline))):
            continue
        for found, ran, absent in ((lost, baseline, target), (new, target, baseline)):
            one_sided = (ran.status, absent.status) == (Status.OK, Status.SKIPPED)
            if one_sided and not _is_ruled_out(run, ran, absent):
                found.add(pair)
    return {pair for pair in lost if not is_gone(run, rows[pair], pair[1])}, new


def is_gone(run: Run, row: Row, target: str) -> bool:
    """Say whether a case times a function of a library, which the target's release has dropped."""
    lacking = run.catalog.benchmark(row).lacked_by
    return target in lacking and run.config.baseline not in lacking


def _is_ruled_out(run: Run, ran: SummaryRow, absent: SummaryRow) -> bool:
    """Say whether the side that skipped has a runtime that the case was never meant for."""
    one, other = (runtimes().get(side.runtime or "") for side in (ran, absent))
    if not (one and other) or one is other:
        return False
    suite = run.catalog.suite(ran.suite)
    files = {each.implementation(run.code(suite), suite.traits) for each in (one, other)}
    return len(files) > 1 or absent.device not in other.devices


def with_doubts(
    run: Run, rows: Iterable[ComparisonRow], summary: Iterable[SummaryRow]
) -> Iterator[ComparisonRow]:
    """Migrate the rows of formats 1 and 2, in which only a note told of a lazy result."""
    lost, _ = lost_and_new(run, summary)
    for row in rows:
        lazy = row.ratio and "the call returns a lazy " in (row.note or "")
        yield replace(row, doubt=Doubt.LOST if row.pair in lost else Doubt.LAZY if lazy else None)
