"""The command `cache`."""

from pathlib import Path

from abreast.environments.cache import Cache
from abreast.environments.upkeep import entries, prune, sizes
from abreast.model.statuses import DONE
from abreast.system.errors import UsageError
from abreast.system.text import printable

_DAY = 86_400


def list_cache(folder: Path, prune_days: float | None) -> int:
    found = Cache(folder)
    try:
        for entry in prune(found, prune_days * _DAY) if prune_days is not None else ():
            print(printable(f"Removed {entry.folder.relative_to(found.folder)}  {entry.label}"))
    except OSError as error:
        raise UsageError(f"cannot prune {error.filename}: {error.strerror}") from None
    if held := entries(found):
        print(f"{'Folder':29}  {'Size':>8}  Days unused  Holds")
    own_sizes, whole = sizes(found, held)
    for entry, size in zip(held, own_sizes, strict=True):
        name, days = str(entry.folder.relative_to(found.folder)), int(entry.idle_seconds / _DAY)
        print(printable(f"{name:29}  {size / 1e6:5,.0f} MB  {days:11}  {entry.label}"))
    print(printable(f"{found.folder} takes {whole / 1e9:.1f} GB in all."))
    return DONE
