"""Lists the projects that a set has built from checkouts on this machine."""

from dataclasses import dataclass
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.projects.members import INSIDE, folder_named
from abreast.environments.repositories import split_address
from abreast.model.locks import Lock, Pin


@dataclass(frozen=True)
class LocalProject:
    pin: Pin
    top: Path  # of its repository
    folder: Path
    is_worktree: bool


def local_projects(wanted: Set, lock: Lock) -> list[LocalProject]:
    """List what a set has built from folders of this machine, also through its project files."""
    found, packages = [], {package.source: package for package in wanted.parsed}
    for pin in (each for each in lock.packages if each.commit and each.source):
        source, _, step = str(pin.source).partition(INSIDE)
        if (address := wanted.repositories.get(source, "")).startswith("/"):
            address = folder_named(address, step) if step else address
            now = source in packages and not packages[source].revision
            found.append(LocalProject(pin, Path(split_address(address)[0]), Path(address), now))
    return found
