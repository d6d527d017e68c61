"""Says for each part of a change whether anything that ran it was compared."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from abreast.model.survey import CoverageRow, Covered
from abreast.survey.change import Change
from abreast.worker.reach import package_key

# What is compiled into an extension, in which no profiler shows whose code runs.
_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".pyx", ".pxd", ".pxi", ".rs", ".f90")


@dataclass
class Coverage:
    change: Change
    runs: Counter[str] = field(default_factory=Counter)  # the tests and benchmarks, by part
    compared: int = 0  # all of those
    loaded: set[str] = field(default_factory=set)  # the changed modules that they have imported
    left_out: set[str] = field(default_factory=set)  # the parts of tests that were too long
    is_partial: bool = False  # whether there are tests that were not surveyed

    def add(self, reaches: Iterable[Collection[str]]) -> None:
        for reach in reaches:
            self.runs.update(reach)
            self.compared += 1

    @property
    def unreached(self) -> list[str]:
        """The code that both sides have, and that nothing is known to run."""
        code = (*self.change.functions, *(p for p in self.change.modules if p not in self.loaded))
        return [key for key in code if not self.runs[key] and key not in self.change.new]

    def rows(self, run: str) -> Iterator[CoverageRow]:
        change = self.change
        for key in change.functions:
            path, _, name = key.partition(":")
            is_new = key in change.new
            status = Covered.NEW if is_new else self._status(key, is_run=False)
            yield CoverageRow(run=run, path=path, name=name, status=status, tests=self.runs[key])
        for path in change.modules:
            status = self._status(path, is_run=path in self.loaded)
            status = Covered.NEW if status is Covered.UNREACHED and path in change.new else status
            yield CoverageRow(run=run, path=path, status=status, tests=self.runs[path])
        for path in change.files:
            tests = self.compared if path.endswith(_NATIVE) else self.runs[path]
            status = self._status(path, is_run=bool(tests))
            yield CoverageRow(run=run, path=path, status=status, tests=tests)
        for name in change.packages:
            status = self._status(key := package_key(name), is_run=False)
            yield CoverageRow(run=run, name=name, status=status, tests=self.runs[key])

    def _status(self, key: str, *, is_run: bool) -> Covered:
        if self.is_partial or key in self.left_out:
            return Covered.UNTIMED
        return Covered.COMPARED if is_run or self.runs[key] else Covered.UNREACHED
