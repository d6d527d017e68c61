"""Tells which files surely belong to a project's tests, so that all sides can be given the same.

Which tests there are, only their runner says.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

_FOLDER = re.compile(r"(unit|integration|functional|e2e)?[_-]*(tests?|testing|testsuite|specs?)_*")
_FILE = re.compile(r"tests?(_.*)?\.py|.*_(tests?|spec)\.py")
_SIGN = re.compile(rb"(?m)^\s*((async )?def (test|describe_)|class (Test|\w+\(.*Test))")
_OF_UNITTEST = re.compile(rb"(?ms)^\s*class \w+\([^)]*Test.*^\s+(async )?def test")
MODULES = "(modules)"  # in place of the tests that a worker is to collect: it only lists modules


def is_for_unittest(file: Path) -> bool:
    """Say whether unittest and Django would find tests in it, which pytest may pass over."""
    is_named = file.name.startswith("test") and file.suffix == ".py"
    return is_named and bool(_OF_UNITTEST.search(file.read_bytes()))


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


def is_named_for_tests(file: Path, root: Path) -> bool:
    """Say by its path alone whether a file below `root` is a test, or lies in a folder of tests."""
    folders = (each.name for each in file.parents if root in each.parents)
    is_inside = any(name.lower() in ("test", "tests") for name in folders)
    return is_inside or file.name == "conftest.py" or bool(_FILE.fullmatch(file.name))


def _is_module_of_tests(file: Path) -> bool:
    is_named = _FILE.fullmatch(file.name) or (file.parent.name == "tests" and file.suffix == ".py")
    return bool(is_named and _SIGN.search(file.read_bytes())) or is_for_unittest(file)
