"""Puts a scratch copy of a side's tree back as the tree is, by copying only what has changed."""
# ruff: noqa: PTH101, PTH102, PTH108, PTH115, PTH116, PTH123, PTH211

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress


def restore(tree: str, copy: str, record: str) -> None:
    """Make the folder `copy` equal to `tree`. The file `record` says what was copied before."""
    known: dict[str, list[int]] = {}
    with suppress(OSError, ValueError), open(record) as file:
        known = json.load(file)
    if _restore_folder(tree, copy, known):
        with open(record, "w") as file:
            file.write(json.dumps(known))


def remove(path: str) -> None:
    """Remove a file or a folder, also one that was made read-only. No link is followed."""
    if os.path.islink(path) or not os.path.isdir(path):  # noqa: PTH112, PTH114
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    os.chmod(path, 0o700)
    for entry in list(os.scandir(path)):
        remove(entry.path)
    os.rmdir(path)  # noqa: PTH106


def _restore_folder(source: str, place: str, known: dict[str, list[int]]) -> int:
    """Return how many files were copied."""
    with suppress(FileExistsError):
        os.mkdir(place)
    if os.stat(place).st_mode != (mode := os.stat(source).st_mode):
        os.chmod(place, mode)
    wanted, copied = {entry.name: entry for entry in os.scandir(source)}, 0
    for entry in list(os.scandir(place)):
        if (original := wanted.get(entry.name)) and _is_folder(original) and _is_folder(entry):
            continue
        if original and known.get(entry.path) == _identity(entry.path):
            del wanted[entry.name]
        else:
            remove(entry.path)
    for name, original in wanted.items():
        if _is_folder(original):
            copied += _restore_folder(original.path, f"{place}/{name}", known)
        else:
            path = f"{place}/{name}"
            if original.is_symlink():  # shutil refuses one that leads to a named pipe
                os.symlink(os.readlink(original.path), path)
            else:
                shutil.copy2(original.path, path)
            known[path], copied = _identity(path), copied + 1
    return copied


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _identity(path: str) -> list[int]:
    facts = os.lstat(path)
    return [facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]
