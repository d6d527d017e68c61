"""A round in which the sets run one after the other, where they cannot be alive at once.

The machine's changes no longer cancel within a round. But the order is drawn anew each time, so
they only add to the scatter between rounds, and so widen the interval.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from abreast.engine.evidence import Evidence
from abreast.engine.pool import WorkerPool
from abreast.engine.visit import Visit, VisitPlan, visit
from abreast.engine.worker import Worker
from abreast.model.findings import CaseError


class CaseFailed(Exception):
    def __init__(self, case: Evidence, error: CaseError) -> None:
        self.case, self.error = case, error


def alternate(
    plans: Mapping[Evidence, VisitPlan],
    order: Sequence[str],
    baseline: str,
    spawn: Callable[[str], Worker],
    clock: Callable[[], float],
) -> dict[Evidence, Visit]:
    """Let one process of each set visit all of its cases, and join each case's visits."""
    made: dict[Evidence, list[Visit]] = {case: [] for case in plans}
    for name in order:
        with WorkerPool(spawn) as pool:
            for case in (case for case in plans if name in (baseline, *case.open)):
                plan = replace(plans[case], schedules={})
                try:
                    made[case].append(visit(pool.workers([name]), case.task, name, plan, clock))
                except CaseError as error:
                    raise CaseFailed(case, error) from None
    return {case: _joined(own) for case, own in made.items()}


def _joined(visits: Sequence[Visit]) -> Visit:
    turns = {name: own for each in visits for name, own in each.turns.items()}
    shortest = min(map(len, turns.values()), default=0)
    probes = [each.started_slowly for each in visits]
    return Visit(
        {name: own.after(len(own) - shortest) for name, own in turns.items()},
        {name: own for each in visits for name, own in each.schedules.items()},
        all(each.waited for each in visits),
        None if None in probes else any(probes),
        sum(each.setup_seconds for each in visits),
        throttled=any(each.throttled for each in visits),
        values={name: own for each in visits for name, own in each.values.items()},
        weighing_seconds=sum(each.weighing_seconds for each in visits),
    )
