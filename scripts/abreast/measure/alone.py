"""The measure stage: each case once, in one set, for its absolute time, memory and output."""

from collections.abc import Callable, Sequence

from abreast.measure.crew import Crew, Spawn
from abreast.measure.records import CaseError, Outcome, Sample
from abreast.measure.schedule import calibrate
from abreast.plan.suites import Case


def measure_alone(
    spawn: Spawn, set_name: str, cases: Sequence[Case], threads: int, report: Callable[[str], None]
) -> tuple[list[Outcome], list[Sample]]:
    outcomes, samples = [], []
    with Crew(spawn) as crew:
        for case in cases:
            try:
                [worker] = crew.workers([set_name])
                first = worker.setup(case).seconds["wall"]
                # Before calibration, so that both sides have made as many calls.
                peak_bytes, output = worker.describe()
                schedule = calibrate([worker])
                turns = [
                    worker.turn(schedule.loops, warm=schedule.warm)
                    for _ in range(schedule.pairs // 2)
                ]
                worker.teardown()
            except CaseError as error:
                outcomes.append(error.outcome(case.name, threads))
                report(f"{case.name} {error.status}")
                if error.status == "failed":
                    crew.dismiss()
                continue
            outcomes.append(
                Outcome(set_name, case.name, threads, "ok", None, first, peak_bytes, output)
            )
            samples += [Sample(set_name, case.name, threads, 1, *each) for each in enumerate(turns)]
    return outcomes, samples
