"""Puts a run's copy of its suites into a tree, where the originals lie in the checkout."""

import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from abreast.config.addresses import has_project_files
from abreast.model.enums import Format
from abreast.model.suites import Suite
from abreast.suites.code import CODE, OF_SUITES, code_files
from abreast.suites.foreign import holds
from abreast.trees.borrowing import Allowance, Borrower
from abreast.trees.files import make_room
from abreast.trees.tree import Mirror
from abreast.worker.formats.layout_of_tests import files_of_tests, folders_of_tests

_SURELY_OF_SUITES = {"test", "tests", "benchmarks"}
_OF_BENCHMARKS = re.compile(r"conftest\.py|bench.*\.py|suite\.yaml|on_\w+\.(py|R|jl)")


def real_origin(suite: Suite) -> Path:
    """Return the path that a run's copy of the suite stands for, without links."""
    origin = suite.origin
    return origin.resolve() if suite.entry else origin.parent.resolve() / origin.name


class KeptSuite:
    """All paths are real ones, but those of the copies."""

    def __init__(self, suite: Suite, kept: Path, top: Path) -> None:
        self._suite, self._kept, self._top, self._origin = suite, kept, top, real_origin(suite)
        self._copies = {self._real(file): file for file in code_files(kept)}
        self._source = self._origin / suite.entry

    def _real(self, copy: Path) -> Path:
        return self._origin / copy.relative_to(self._kept)

    @cached_property
    def folders(self) -> set[Path]:
        """The folders of the checkout that hold nothing but the suite."""
        is_folder = self._source not in self._copies
        folder = self._source if is_folder else self._source.parent
        found = {self._real(each) for each in folders_of_tests(self._tests, self._kept)}
        is_whole = is_folder and not self._suite.traits.under_pytest
        if self._top in folder.parents and not has_project_files(folder):
            found |= {folder} if is_whole or self._is_named_for_suites(folder) else set()
        return {each for each in found if self._top in each.parents}

    def _is_named_for_suites(self, folder: Path) -> bool:
        project = next(p for p in folder.parents if p == self._top or has_project_files(p))
        inner = folder.relative_to(project)
        if (folder / "__init__.py").exists():  # a package `perf` may well be the library
            return not _SURELY_OF_SUITES.isdisjoint(inner.parts)
        return bool(OF_SUITES.search(str(inner).lower()))

    @cached_property
    def _tests(self) -> set[Path]:
        under_pytest = self._suite.traits.under_pytest
        return files_of_tests(self._copies.values(), self._kept) if under_pytest else set()

    @cached_property
    def own_files(self) -> set[Path]:
        """The suite's own files, which all sides share. Any other may be the project's code."""
        return {
            real
            for real, copy in self._copies.items()
            if real == self._source
            or copy in self._tests
            or not real.is_relative_to(self._top)
            or not self.folders.isdisjoint(real.parents)
            or (
                real.parent == self._source
                and self._suite.traits.per_runtime
                and real.suffix != ".py"
            )
            or (_OF_BENCHMARKS.fullmatch(real.name) and not self._is_in_a_package(real))
            or (self._suite.format is Format.PYTEST and holds(copy, Format.PYTEST))
        }

    def _is_in_a_package(self, real: Path) -> bool:
        return real.name != "conftest.py" and (real.parent / "__init__.py").exists()

    def words(self) -> Iterator[str]:
        """Yield the words of its own code, among which are the names of its inputs."""
        for real in (each for each in self.own_files if each.suffix in (".py", ".R", ".jl")):
            yield from re.findall(r"[\w.-]+", self._copies[real].read_text("utf-8", "replace"))

    def clear(self, files: Mirror) -> None:
        """Remove the side's own version of the suite."""
        for folder in filter(Path.is_dir, self.folders):
            make_room(files, folder).mkdir()

    def lay(self, files: Mirror, packages: list[Path], borrower: Borrower) -> None:
        """Write its own files, and the helpers and inputs that the side has no version of."""
        others = self._copies.keys() - self.own_files
        outside = (real for real in others if not any(map(real.is_relative_to, packages)))
        lacking = [real for real in outside if self._is_lacking(real, files)]
        allowance = Allowance.for_the_checkout()
        for real in sorted((*self.own_files, *lacking)):
            if (copy := self._copies[real]).is_symlink():  # as a run keeps a large file
                borrower.borrow(copy.resolve(), make_room(files, real), allowance)
            else:
                shutil.copy2(copy, make_room(files, real))

    def _is_lacking(self, real: Path, files: Mirror) -> bool:
        """Say whether the side lacks this file, and any module or package that it would join."""
        if real.suffix not in CODE:
            return not files(real).exists() and not (files(real.parent) / "__init__.py").exists()
        steps = (
            each for each in (real.with_suffix(""), *real.parents) if self._top in each.parents
        )
        rivals = (file for each in steps for file in (Path(f"{each}.py"), each / "__init__.py"))
        return not any(files(file).exists() for file in (real, *rivals))
