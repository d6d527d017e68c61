"""Keeps Snakemake's SLURM executor from waiting for ever.

It forgets its jobs when `sacct` does not answer, as without accounting. It also counts a job as
running if the reply lacks it, if it was preempted and not put back in the queue, or if its state
is more than a word, as in `CANCELLED by 1000`.
"""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

# A job that was only just submitted to another cluster may be in neither list for a moment.
_POLLS_UNTIL_LOST = 3


def guard_executor() -> None:
    import snakemake_executor_plugin_slurm as plugin

    query, check, absences = (
        plugin.query_job_status,
        plugin.Executor.check_active_jobs,
        Counter[str](),
    )

    async def check_active_jobs(executor: Any, active: Sequence[Any]) -> AsyncIterator[Any]:
        jobs = {each.external_jobid.partition(";")[0]: each.job for each in active}

        async def states_of_all(command: str, logger: object) -> tuple[dict[str, str], float]:
            states, seconds = await query(command, logger)
            states = {n: state.partition(" ")[0] for n, state in (states or {}).items()}
            if unknown := [n for n in jobs if states.get(n, "PREEMPTED") == "PREEMPTED"]:
                queued, _ = await query(plugin.query_job_status_squeue(executor.run_uuid), logger)
                for number in unknown if queued is not None else ():  # or SLURM itself is down
                    state = queued.get(number, "PREEMPTED")
                    absences[number] = absences[number] + 1 if state == "PREEMPTED" else 0
                    if absences[number] >= _POLLS_UNTIL_LOST:
                        done = all(Path(file).exists() for file in jobs[number].output)
                        state = "COMPLETED" if done else "CANCELLED"
                    states[number] = "PENDING" if state == "PREEMPTED" else state
            return states, seconds or 0

        plugin.query_job_status = states_of_all
        async for still_active in check(executor, active):
            yield still_active

    plugin.Executor.check_active_jobs = check_active_jobs
