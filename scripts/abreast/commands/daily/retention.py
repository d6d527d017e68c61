"""Removes what has grown old."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from abreast.environments.cache import Cache
from abreast.environments.upkeep import prune
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.system.errors import UsageError

_DAY = 86_400


def prune_environments(cache: Path, days: float, since: datetime) -> None:
    """Remove unused environments. What has been used `since` stays, however few the days."""
    if cache.is_dir():
        busy = (datetime.now(UTC) - since).total_seconds()
        list(prune(Cache(cache), max(days * _DAY, busy + 60)))


def prune_samples(results: Results, days: float) -> None:
    """Remove the samples of old finished runs, whose other tables and report have all else."""
    oldest = (datetime.now(UTC) - timedelta(days)).date().isoformat()
    for folder in results.folders():
        if folder.parent.name < oldest and (samples := folder / "samples.parquet").exists():
            with suppress(UsageError):  # a run that cannot be read is not touched
                if Run.open(folder).finished:
                    samples.unlink()
