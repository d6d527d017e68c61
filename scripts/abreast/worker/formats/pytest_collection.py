"""The plugin that makes pytest collect every benchmark, whatever the project's settings leave out.

Those settings are for its ordinary test run, out of which benchmarks are often kept.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

_COPIES = {"build", "dist", "node_modules", "venv"}  # folders that pytest rightly passes over


class Collection:
    def __init__(self, folder: Path, wanted: Sequence[str], sign: bytes) -> None:
        """`sign` is the pattern of a file with benchmarks."""
        self._folder, self._wanted = folder, [f"{name}." for name in wanted]
        self._files = [
            file
            for file in folder.rglob("*.py")
            if file.name != "conftest.py"
            and _COPIES.isdisjoint(file.relative_to(folder).parts)
            and file.is_file()
            and self._is_needed(file)
            and ((wanted and file.stem != "__init__") or re.search(sign, file.read_bytes()))
        ]
        self._ignored: list[Path] = []  # by the project, and collected all the same
        self._items: list[Any] = []
        self.broken: dict[str, Any] = {}  # the reports of modules that failed or were skipped
        self.ruled_out: set[str] = set()  # those of them that the project ignores

    def items(self, session: Any) -> list[Any]:
        """Return the tests in the order of their files, with those that were deselected."""
        return list({item.nodeid: item for item in (*self._items, *session.items)}.values())

    def dotted(self, path: Path) -> str:
        with suppress(ValueError):
            return ".".join(path.relative_to(self._folder).parts).removesuffix(".py")
        return ""

    def _is_needed(self, path: Path) -> bool:
        if not self._wanted or path.suffix != ".py" or path.stem == "__init__":
            return True
        module = f"{self.dotted(path)}."
        return any(name.startswith(module) for name in self._wanted)

    def pytest_sessionstart(self, session: Any) -> None:
        self._root = session.config.rootpath
        for file in self._files:
            session.config.addinivalue_line("python_files", glob.escape(str(file)))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, Any, None]:
        outcome = yield
        if not self._is_needed(collection_path):  # since every round imports anew
            outcome.force_result(True)
        elif outcome.get_result() and any(f.is_relative_to(collection_path) for f in self._files):
            self._ignored.append(collection_path)
            outcome.force_result(False)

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
        return not path.is_file() or b"bench" in path.read_bytes()
