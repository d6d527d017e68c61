"""What a rule runs: `python -m abreast.workflow.jobs STAGE RUN [ARGUMENT...]`.

Every import beyond the lock waits until the lock is held: importing pandas is itself
a second's work, which must not fall into another job's timing.
"""

import argparse
import gc
import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from abreast.system import timing_lock
from abreast.system.errors import Refused, UsageError, explain
from abreast.system.files import save
from abreast.system.processes import killed_by
from abreast.system.stopwatch import time_by_part
from abreast.workflow.events import WAITING, Kind, Refusal, complain, say
from abreast.workflow.guard import guarded
from abreast.workflow.seats import Seat, seated

# Where each stage that times has its device, among its arguments.
_DEVICE_AT = {"measure": 2, "pair": 1}


def main(stage: str, place: Path, arguments: Sequence[str], seats: Sequence[Seat]) -> int:
    timing = stage in _DEVICE_AT
    waiting = partial(say, place, WAITING)
    with (
        seated(place / "work", arguments[_DEVICE_AT[stage]] if timing else "", seats) as team,
        timing_lock.hold(timing=timing, team=team, run=place, on_wait=waiting),
    ):
        from abreast.store.run import Run
        from abreast.workflow import stages

        run = Run.open(place.absolute())
        if run.finished and stage not in stages.ALLOWED_WHEN_SEALED:
            sys.exit(f"Run {run.name} is finished, and nothing is measured into it again.")
        label = stages.label(run, stage, arguments)
        say(run.folder, label, Kind.TABLES if stage == "plot" else Kind.PROGRESS)
        began = time.monotonic()
        try:
            status = stages.run_stage(run, stage, arguments, lambda t: say(place, f"{label}: {t}"))
        except Refused as error:
            save(run.refusal, Refusal(str(error), is_no_error=False))
            return 1
        spent = f"{time.monotonic() - began:.1f} s", label, time_by_part()
        say(run.folder, "{:>8}  {}: {}".format(*spent).removesuffix(": "), Kind.TIME)
        if timing and Run.open(place).finished:  # by a twin of this job, as a cluster may start
            shutil.rmtree(run.work, ignore_errors=True)
        return status


@dataclass(frozen=True)
class Hidden:
    """Makes a package look as if it were not installed."""

    package: str

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == self.package:
            raise ModuleNotFoundError(f"{name} is hidden from this job", name=name)


def run_job(words: Sequence[str], client: int | None = None) -> NoReturn:
    """Make this process the job. It skips Python's slow shutdown, since the next job waits."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--owner", type=int, default=os.getppid())
    parser.add_argument("--seats", type=json.loads, default=[])
    options, (stage, place, *arguments) = parser.parse_known_args(words)
    folder, named = Path(place), arguments[: _DEVICE_AT.get(stage, 0) + 1]
    job = f"the job {' '.join([stage, *named])}"

    def work() -> NoReturn:
        # seaborn and pyarrow import these if they can, for features that Abreast does not use.
        if client is None:
            sys.meta_path.insert(0, Hidden("scipy" if stage == "plot" else "pandas"))
        gc.set_threshold(100_000)
        try:
            status = main(stage, folder, arguments, options.seats)
            sys.stdout.flush()
        except (UsageError, OSError) as error:
            complain(folder, f"{job} failed: {explain(error)}")
            status = 1
        os._exit(status)

    guarded(work, lambda n: complain(folder, f"{job} was {killed_by(n)}"), options.owner, client)


if __name__ == "__main__":
    run_job(sys.argv[1:])
