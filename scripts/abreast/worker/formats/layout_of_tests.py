"""Tells a project's tests from its code. The conductor and the workers must agree on that."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

_FOLDER = re.compile(r"(unit|integration|functional|e2e)?[_-]*(tests?|testing|testsuite)_*")
_FILE = re.compile(r"test.*\.py|.*_tests?\.py")
_SIGN = re.compile(rb"(?m)^\s*((async )?def test|class (Test|\w+\(.*Test))")


def files_of_tests(files: Iterable[Path], root: Path) -> set[Path]:
    """Return the files that are tests, or lie in a folder for them that is below `root`."""
    files = list(files)
    modules = {f for f in files if _FILE.fullmatch(f.name) and _SIGN.search(f.read_bytes())}
    # The nearest alone, since a package `testing` with tests of its own is part of the library.
    folders = {_folder_of(file, root) for file in modules}
    inside = {file for file in files if not folders.isdisjoint(file.parents)}
    return modules and modules | inside | {file for file in files if file.name == "conftest.py"}


def _folder_of(file: Path, root: Path) -> Path | None:
    above = (each for each in file.parents if root in each.parents)
    return next((each for each in above if _FOLDER.fullmatch(each.name.lower())), None)
