"""Makes a suite of ordinary tests, and finds the packages of a project that has only those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.addresses import has_project_files
from abreast.config.against import is_aside
from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.model.enums import Format, Version
from abreast.model.suites import Benchmark, Case, Suite
from abreast.suites.code import code_files
from abreast.system.errors import UsageError
from abreast.system.git import ask, edited_since, top_of
from abreast.worker.formats.layout_of_tests import (
    files_of_tests,
    folders_of_tests,
    is_named_for_tests,
)

BY_CHANGE = "tests of changes:"  # before a project's folder: its tests, which are surveyed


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


def with_tests(suite: Suite, cases: Sequence[Case], config: Config) -> Suite:
    devices = ("cpu",) * (config.devices == ("auto",))  # once, since a test chooses its own
    benchmarks = {case.benchmark: Benchmark(case.benchmark, devices=devices) for case in cases}
    return replace(suite, benchmarks=benchmarks, cases=tuple(cases))


def in_each_version(suite: Suite, baseline: Set) -> list[Suite]:
    """Return a surveyed suite, and where tests were edited, one for each way to compare those."""
    project = baseline.project
    if not (suite.by_change and project and project.revision and (top := top_of(suite.source))):
        return [suite]
    is_test = tells_tests(suite.source)
    names = edited_since(top, project.revision, suite.source)
    old = set(ask(top, "ls-tree", "-rz", "--name-only", project.revision).split("\0"))
    # New data does the old tests no harm, and may be untracked only because it is large or private.
    edited = tuple(n for n in names if is_test(top / n) and (n in old or n.endswith(".py")))
    suite = replace(suite, version=Version.BASELINE, edited=edited)
    others = (
        {f"{suite.name}-new": Version.TARGET, f"{suite.name}-own": Version.OWN} if edited else {}
    )
    return [
        suite,
        *(
            replace(suite, name=n, title=n, version=v, kept_as=suite.name)
            for n, v in others.items()
        ),
    ]


def tells_tests(project: Path) -> Callable[[Path], bool]:
    """Return what says whether a file belongs to a project's tests, even if it has been deleted."""
    tests = tests_at(project)
    folders = folders_of_tests(tests, project)

    def is_test(file: Path) -> bool:
        if file in tests or not folders.isdisjoint(file.parents):
            return True
        return not file.exists() and is_named_for_tests(file, project)

    return is_test


def packages_in(project: Path) -> list[str]:
    """List a project's top-level packages. A script is none, since importing it may run it."""
    folders = [f.parent for glob in ("*", "src/*") for f in project.glob(f"{glob}/__init__.py")]
    names = {each.name for each in folders if each.name.isidentifier() and each.name != "src"}
    return sorted(name for name in names if name == project.name or not is_aside(name))
