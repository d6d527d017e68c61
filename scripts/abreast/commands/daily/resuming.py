"""One call at a time, each of which takes over from the one before."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from abreast.store.results import Results
from abreast.store.run import Run
from abreast.system.errors import UsageError
from abreast.system.families import end_family
from abreast.system.files import slug

PREFIX = "daily-"  # of its runs' ids
# A run that brings the machine down is taken up once more, and then left.
_WORTH_RESUMING = timedelta(hours=36)
_STILL_TODAYS = timedelta(hours=12)


@contextmanager
def sole_call(planned: Run) -> Iterator[Path]:
    """Keep other calls out, and yield a folder for what one hands on to the next.

    Machines that share their results have one each.
    """
    results = planned.config.results
    folder = results.resolve() / ".daily" / slug(planned.request.machine.name)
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


def interrupted_run(planned: Run) -> Run | None:
    """Find the last call's run, if it is unfinished, recent, and has the planned settings."""
    wanted = (planned.request.fingerprint, planned.request.machine.name)
    for run in Results.holding(planned).runs(PREFIX):
        if _age(run) > _WORTH_RESUMING:
            break
        if (run.request.fingerprint, run.request.machine.name) == wanted:
            return None if run.finished else run
    return None


def is_todays(run: Run) -> bool:
    """Judge by age and not by date, so that a run from just before midnight is not made twice."""
    return _age(run) < _STILL_TODAYS


def _age(run: Run) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(run.result.started_at)
