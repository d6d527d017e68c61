"""What a rule runs: `python -m abreast.workflow.jobs STAGE RUN [WILDCARD...]`.

Every import beyond the lock waits until the lock is held: importing pandas is itself
a second's work, which must not fall into another job's timing.
"""

import gc
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from abreast.system import timing_lock
from abreast.system.errors import Refused, UsageError, explain
from abreast.system.files import save
from abreast.system.processes import killed_by
from abreast.workflow.guard import guarded
from abreast.workflow.progress import WAITING, Refusal, complain, say
from abreast.workflow.seats import seated

_TIMING = ("measure", "pair")


def main(stage: str, folder: str, *wildcards: str) -> int:
    place, timing = Path(folder), stage in _TIMING
    waiting = partial(say, place, WAITING)
    with (
        seated(place / "work", wildcards[-1] if timing else "") as team,
        timing_lock.hold(timing=timing, team=team, run=place, on_wait=waiting),
    ):
        from abreast.store.run import Run
        from abreast.workflow import stages

        run = Run.open(place.absolute())
        if run.finished and stage not in stages.ALLOWED_WHEN_SEALED:
            sys.exit(f"Run {run.name} is finished, and nothing is measured into it again.")
        label = stages.label(run, stage, wildcards)
        say(run.folder, label)
        try:
            status = stages.run_stage(run, stage, wildcards, lambda t: say(place, f"{label}: {t}"))
        except Refused as error:
            save(run.refusal, Refusal(str(error), empty_shard=False))
            return 1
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
    stage, folder, *wildcards = words
    job = f"the job {' '.join([stage, *wildcards])}"

    def work() -> NoReturn:
        # seaborn and pyarrow import these if they can, for features that Abreast does not use.
        if client is None:
            sys.meta_path.insert(0, Hidden("scipy" if stage == "plot" else "pandas"))
        gc.set_threshold(100_000)
        try:
            status = main(stage, folder, *wildcards)
            sys.stdout.flush()
        except (UsageError, OSError) as error:
            complain(Path(folder), f"{job} failed: {explain(error)}")
            status = 1
        os._exit(status)

    guarded(work, lambda number: complain(Path(folder), f"{job} was {killed_by(number)}"), client)


if __name__ == "__main__":
    run_job(sys.argv[1:])
