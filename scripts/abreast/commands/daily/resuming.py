"""One call at a time, each of which takes over from the one before."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from abreast.store.run import Plan, Run
from abreast.system.errors import UsageError
from abreast.system.files import slug
from abreast.system.processes import end_family

PREFIX = "daily-"  # of its runs' ids
# A run that brings the machine down is taken up once more, and then left.
_WORTH_RESUMING = timedelta(hours=36)
_STILL_TODAYS = timedelta(hours=12)


@contextmanager
def sole_call(plan: Plan) -> Iterator[Path]:
    """A folder for what calls hand on. Machines that share their results have one each."""
    results = plan.config.results
    folder = results.resolve() / ".daily" / slug(plan.machine.name)
    # It ends with its process, so that no kill or reboot leaves it behind.
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"another `abreast daily` is still running on {results}") from None
    except OSError as error:
        raise UsageError(f"cannot write results to {results}: {error.strerror}") from None
    try:
        end_family(str(folder))
        yield folder
    finally:
        lock.release()


def interrupted_run(plan: Plan) -> Run | None:
    """The last call's run, if it is unfinished, recent, and has the settings of this plan."""
    for record in sorted(plan.config.results.glob(f"????-??-??/{PREFIX}*/run.json"), reverse=True):
        with suppress(UsageError):
            run = Run.open(record.parent)
            if _age(run) > _WORTH_RESUMING:
                break
            if (run.plan.fingerprint, run.plan.machine.name) == (
                plan.fingerprint,
                plan.machine.name,
            ):
                return None if run.finished else run
    return None


def is_todays(run: Run) -> bool:
    """By its age and not its date, so that a run from just before midnight is not made twice."""
    return _age(run) < _STILL_TODAYS


def _age(run: Run) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(run.plan.started_at)
