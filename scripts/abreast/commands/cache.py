"""The command `cache`."""

import argparse

from abreast.cli.settings import cache_folder
from abreast.commands.output import DONE
from abreast.environments.cache import Cache
from abreast.environments.upkeep import entries, prune, size
from abreast.system.errors import UsageError
from abreast.system.text import printable

_DAY = 86_400


def cache(options: argparse.Namespace) -> int:
    found = Cache(cache_folder(options))
    try:
        for entry in prune(found, options.prune * _DAY) if options.prune is not None else ():
            print(printable(f"Removed {entry.folder.relative_to(found.folder)}  {entry.label}"))
    except OSError as error:
        raise UsageError(f"cannot prune {error.filename}: {error.strerror}") from None
    if held := entries(found):
        print(f"{'Folder':29}  {'Size':>8}  Days unused  Holds")
    for entry in held:
        name, days = str(entry.folder.relative_to(found.folder)), int(entry.idle_seconds / _DAY)
        print(
            printable(f"{name:29}  {size(entry.folder) / 1e6:5,.0f} MB  {days:11}  {entry.label}")
        )
    print(printable(f"{found.folder} takes {size(found.folder) / 1e9:.1f} GB in all."))
    return DONE
