"""The measure stage: each case once, in one set, for its absolute time, memory and output."""

import time
from collections.abc import Sequence

from abreast.engine.crew import Crew, Spawn
from abreast.engine.warm_up import BRIEF_SECONDS, WAIT_SECONDS, warm_up
from abreast.model.enums import Status
from abreast.model.findings import CaseError, Outcome, Sample
from abreast.model.suites import Case


def measure_alone(
    spawn: Spawn,
    set_name: str,
    cases: Sequence[Case],
    threads: int,
    *,
    brief: bool = True,
) -> tuple[list[Outcome], list[Sample]]:
    """`brief` if a pair stage follows, whose times are then the ones that count."""
    outcomes, samples = [], []
    with Crew(spawn) as crew:
        for case in cases:
            try:
                [worker] = crew.workers([set_name])
                began = time.monotonic()
                first = worker.setup(case).seconds["wall"]
                setting_up = time.monotonic() - began
                # Before calibration, so that both sides have made as many calls.
                peak_bytes, allocations, output = worker.describe()
                schedule = warm_up([worker], BRIEF_SECONDS if brief else WAIT_SECONDS)[1][set_name]
                count = schedule.pairs // 2 if brief else schedule.pairs
                turns = [worker.turn(schedule.loops, warm=schedule.warm) for _ in range(count)]
                worker.teardown()
            except CaseError as error:
                outcomes.append(error.outcome(case.name, threads))
                if error.status == Status.FAILED:
                    crew.dismiss()
                continue
            visit = setting_up + (schedule.pairs + 1) * min(turn.elapsed for turn in turns)
            outcomes.append(
                Outcome(
                    set_name,
                    case.name,
                    threads,
                    Status.OK,
                    None,
                    first,
                    peak_bytes,
                    output,
                    visit,
                    allocations,
                )
            )
            samples += [Sample(set_name, case.name, threads, 1, *each) for each in enumerate(turns)]
    return outcomes, samples
