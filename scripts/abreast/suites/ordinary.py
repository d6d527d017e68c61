"""Makes a suite of ordinary tests, and finds the packages of a project that has only those."""

from pathlib import Path

from abreast.config.addresses import has_project_files
from abreast.config.against import is_aside
from abreast.model.enums import Format
from abreast.model.suites import Suite
from abreast.suites.code import code_files
from abreast.system.errors import UsageError
from abreast.worker.formats.layout_of_tests import files_of_tests, folders_of_tests

BY_CHANGE = "tests of changes:"  # before a project's folder: the tests that run what has changed


def tests_at(path: Path, results: Path | None = None) -> set[Path]:
    """Return the tests in a file or a folder, with their helpers and their data."""
    is_project = path.is_dir() and (has_project_files(path) or (path / ".git").exists())
    root, modules = path if is_project else path.parent, code_files(path, results, ".py")
    beside = (
        file for each in folders_of_tests(modules, root) for file in code_files(each, results)
    )
    return files_of_tests({*modules, *beside}, root)


def suite_of_tests(path: Path, *, by_change: bool = False) -> Suite:
    if not code_files(path, suffix=".py"):
        raise UsageError(f"{path}: it holds no Python file, and so no tests")
    name = "tests" if by_change else path.name if path.is_dir() else path.stem
    return Suite(
        name, name, path, (), {}, (), format=Format.TESTS, dynamic=True, by_change=by_change
    )


def packages_in(project: Path) -> list[str]:
    """List a project's top-level packages. A script is none, since importing it may run it."""
    folders = [f.parent for glob in ("*", "src/*") for f in project.glob(f"{glob}/__init__.py")]
    names = {each.name for each in folders if each.name.isidentifier() and each.name != "src"}
    return sorted(name for name in names if name == project.name or not is_aside(name))
