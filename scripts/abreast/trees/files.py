"""Changes a tree that is being made, without ever writing through a link."""

import os
import shutil
from pathlib import Path

from abreast.trees.tree import Mirror
from abreast.worker.restoring import remove


def make_folder(files: Mirror, real: Path) -> Path:
    """Make the tree's folder for a real one. No step of it stays a link."""
    place = files.root
    for step in real.parts[1:]:
        place /= step
        if place.is_symlink() or not place.is_dir():
            remove(str(place))
            place.mkdir(parents=True)
    return place


def make_room(files: Mirror, real: Path) -> Path:
    """Return the tree's place for a real path, with nothing in it."""
    remove(str(place := make_folder(files, real.parent) / real.name))
    return place


def link_or_copy(source: str, place: str) -> None:
    """Share a file that nothing writes to, where the file system can."""
    try:
        os.link(source, place)
    except OSError:
        shutil.copy2(source, place)
