"""What a rule runs: `python -m abreast.workflow.jobs STAGE RUN [WILDCARD...]`.

Every import beyond the lock waits until the lock is held: importing pandas is itself
a second's work, which must not fall into another job's timing.
"""

import sys
from pathlib import Path

from abreast import timing_lock
from abreast.workflow.progress import say

_TIMING = ("measure", "pair")


def main(stage: str, folder: str, *wildcards: str) -> int:
    def waiting() -> None:
        print("Waiting for another job on this machine.", flush=True)

    with timing_lock.hold(timing=stage in _TIMING, on_wait=waiting):
        from abreast.plan.run import Run
        from abreast.workflow import stages

        run = Run.open(Path(folder).absolute())
        if run.finished and stage not in stages.ALLOWED_WHEN_SEALED:
            sys.exit(f"Run {run.plan.name} is finished, and nothing is measured into it again.")
        label = stages.label(run, stage, wildcards)
        say(run.folder, label)
        return stages.run_stage(run, stage, wildcards, lambda t: say(run.folder, f"{label}: {t}"))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
