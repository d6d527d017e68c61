"""The plugin that makes pytest collect the modules that are needed, and no others.

Benchmarks are collected whatever the project's settings leave out. Those are for its ordinary test
run, out of which benchmarks are often kept.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .layout_of_tests import MODULES, is_for_unittest
from .pytest_versions import HOOKS_TAKE_PATHS, path_of, root_of

_TESTS = ("test", "Test")
_COPIES = {"build", "dist", "node_modules", "venv"}  # folders that pytest rightly passes over


class Collection:
    def __init__(self, code: Path, wanted: Sequence[str], sign: bytes, *, deselects: bool) -> None:
        """`sign` is the pattern of a file with benchmarks, and empty for ordinary tests."""
        folder, self._sign, self._deselects = (
            code if code.is_dir() else code.parent,
            sign,
            deselects,
        )
        # If it is only asked which modules pytest would collect, it imports none of them.
        self.modules: list[Path] | None = [] if MODULES in wanted else None
        self._folder, self._wanted = folder, [f"{name}." for name in wanted if name != MODULES]
        self._files = [
            file
            for file in (folder.rglob("*.py") if sign else ())
            if file.name != "conftest.py"
            and _COPIES.isdisjoint(file.relative_to(folder).parts)
            and file.is_file()
            and self.is_needed(file)
            and ((wanted and file.stem != "__init__") or re.search(sign, file.read_bytes()))
        ]
        self._ignored: list[Path] = []  # by the project, and collected all the same
        self._items: list[Any] = []
        self.broken: dict[str, Any] = {}  # the reports of modules that failed or were skipped
        self.ruled_out: set[str] = set()  # those of them that the project ignores

    def items(self, session: Any) -> list[Any]:
        """Return the tests in the order of their files."""
        if self._deselects:
            kept = set(session.items)
            return [item for item in self._items if item in kept]
        return list({item.nodeid: item for item in (*self._items, *session.items)}.values())

    def dotted(self, path: Path) -> str:
        with suppress(ValueError):
            return ".".join(path.relative_to(self._folder).parts).removesuffix(".py")
        return ""

    def inner(self, path: Path) -> str:
        return str(path.relative_to(self._folder))

    def is_needed(self, path: Path) -> bool:
        is_module = path.suffix == ".py" and path.stem != "__init__"
        if not (self._wanted and self.dotted(path) and (is_module or path.is_dir())):
            return True
        module = f"{self.dotted(path)}."
        return any(name.startswith(module) for name in self._wanted)

    def pytest_sessionstart(self, session: Any) -> None:
        self._config, self._root = session.config, root_of(session.config)
        if self.modules is not None:
            self._config.args = [each.partition("::")[0] for each in self._config.args]
        for file in self._files:
            self._take(file)

    def _take(self, file: Path) -> None:
        self._config.addinivalue_line("python_files", glob.escape(str(file)))

    # A hook's arguments are found by their names, which have changed.
    if not (TYPE_CHECKING or HOOKS_TAKE_PATHS):

        @pytest.hookimpl(hookwrapper=True)
        def pytest_ignore_collect(self, path: Any) -> Generator[None, Any, None]:
            yield from self._ignoring(Path(path))

        @pytest.hookimpl(hookwrapper=True)
        def pytest_collect_file(self, path: Any) -> Generator[None, Any, None]:
            yield from self._collecting(Path(path))

    else:

        @pytest.hookimpl(hookwrapper=True)
        def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, Any, None]:
            yield from self._ignoring(collection_path)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_collect_file(self, file_path: Path) -> Generator[None, Any, None]:
            yield from self._collecting(file_path)

    def _ignoring(self, path: Path) -> Generator[None, Any, None]:
        outcome = yield
        if not self.is_needed(path):  # since every round imports anew
            outcome.force_result(True)
        elif outcome.get_result() and any(file.is_relative_to(path) for file in self._files):
            self._ignored.append(path)
            outcome.force_result(False)

    def _collecting(self, file: Path) -> Generator[None, Any, None]:
        if not self._sign and is_for_unittest(file):
            self._take(file)
        outcome = yield
        if self.modules is not None and file.name != "__init__.py":
            if any(isinstance(each, pytest.Module) for each in outcome.get_result()):
                self.modules.append(file)
            for each in outcome.get_result():  # which stays, since the settings may name its file
                each.collect = list

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        """Pass over a module's other tests, of which parameters can make tens of thousands."""
        if self._sign or not isinstance(collector, pytest.Module) or not name.startswith(_TESTS):
            return None
        test = f"{self.dotted(path_of(collector))}.{name}."
        is_needed = (each.startswith(test) or test.startswith(each) for each in self._wanted)
        return [] if self._wanted and not any(is_needed) else None

    def pytest_itemcollected(self, item: Any) -> None:
        self._items.append(item)

    def pytest_collectreport(self, report: Any) -> None:
        path = self._root / report.nodeid.partition("::")[0]
        # A module of ordinary tests may well need packages that the benchmarks do not.
        if not report.passed and self._may_hold_benchmarks(path):
            print(report.longreprtext)
            self.broken[self.dotted(path)] = report
            if any(map(path.is_relative_to, self._ignored)):
                self.ruled_out.add(self.dotted(path))

    def _may_hold_benchmarks(self, path: Path) -> bool:
        return not (self._sign and path.is_file()) or b"bench" in path.read_bytes()
