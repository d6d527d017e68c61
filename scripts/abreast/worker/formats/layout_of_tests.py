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
    modules = set(filter(_is_module_of_tests, files))
    folders = folders_of_tests(modules, root)
    inside = {file for file in files if not folders.isdisjoint(file.parents)}
    return modules and modules | inside | {file for file in files if file.name == "conftest.py"}


def folders_of_tests(files: Iterable[Path], root: Path) -> set[Path]:
    """Return the folders below `root` that are for the tests among these files."""
    folders = set()
    for file in filter(_is_module_of_tests, files):
        above = (each for each in file.parents if root in each.parents)
        # The nearest alone, since a package `testing` with tests of its own is part of the library.
        folders.update([each for each in above if _FOLDER.fullmatch(each.name.lower())][:1])
    return folders


def _is_module_of_tests(file: Path) -> bool:
    return bool(_FILE.fullmatch(file.name) and _SIGN.search(file.read_bytes()))
