"""Chooses the files that a run keeps of a suite, and copies them. docs/details.md says which."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from abreast.model.suites import Suite
from abreast.suites.code import code_files, is_code
from abreast.suites.ignored import list_ignored
from abreast.suites.ordinary import tests_at
from abreast.suites.references import references_of
from abreast.system.files import slug
from abreast.worker.formats.pytest import settings_in

Files = dict[Path, Path]  # each original, by its name in a run's `suites` folder
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_TOP_SIGNS = (".git", *_PROJECT_FILES)
_HELPERS = re.compile(r"_*(bench|test|perf|tool|script|util|helper|common|data|fixture)", re.I)
_MOST_COPIED = 20_000_000  # bytes of one file


def with_files(suite: Suite, results: Path | None) -> tuple[Suite, Files]:
    """Return the files to keep, and the suite with its `entry` among them."""
    source, finder = suite.source, _Finder(suite, results)
    files = code_files(source, results) if suite.traits.bundled else finder.files()
    is_alone = all(file.is_relative_to(source) for file in files)
    if is_alone and not suite.traits.under_pytest and suite.name in (source.name, source.stem):
        return suite, {file.relative_to(source.parent): file for file in files}
    root = Path(os.path.commonpath([finder.folder, *files]))
    if (root / "__init__.py") in files:  # a package needs its name
        root = root.parent
    named = {slug(suite.base_name) / file.relative_to(root): file for file in files}
    return replace(suite, entry=str(source.relative_to(root))), named


def copy_files(files: Mapping[Path, Path], folder: Path) -> None:
    """Copy the files with their modes. A large one becomes a link, or every run would hold it."""
    list_ignored(files, folder)
    for name, file in files.items():
        (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if file.stat().st_size > _MOST_COPIED:
            with suppress(OSError):  # some file systems have no links
                copy.symlink_to(file.resolve())
                continue
        shutil.copy(file, copy)


class _Finder:
    def __init__(self, suite: Suite, results: Path | None) -> None:
        self._source, self._traits, self._results = suite.source, suite.traits, results
        self.folder = suite.source if suite.source.is_dir() else suite.source.parent
        # The suite's folder and those above it, up to the top of its project.
        above = [self.folder, *self.folder.parents]
        tops = [n for n, each in enumerate(above) if _is_top(each) and each != Path.home()]
        in_git = next((n for n in tops if (above[n] / ".git").exists()), None)
        self._above = above[: 1 + (in_git or min(tops, default=min(1, len(above) - 1)))]
        self._libraries = {path for each in self._above for path in _libraries_in(each)}

    def files(self) -> set[Path]:
        """Follow what the suite's own files import and name."""
        found, waiting = set[Path](), list(self._own())
        while waiting:
            if (file := waiting.pop()) not in found:
                found.add(file)
                if file.suffix == ".py":
                    waiting += self._needed_by(file)
        return found

    def _own(self) -> Iterator[Path]:
        source = self._source
        if self._traits.ordinary_tests:
            # Where no name gives them away, the runner may still find tests in any file.
            yield from tests_at(source, self._results) or code_files(source, self._results, ".py")
        elif source.is_file() or not _is_top(source):
            yield from code_files(source, self._results)
        elif self._traits.per_runtime:
            yield from (source / "suite.yaml", *(f for f in source.glob("on_*") if f.is_file()))
            yield from (file for suffix in (".R", ".jl") for file in source.glob(f"*{suffix}"))
        else:
            files = (f for f in self._files_at(source) if f.suffix == ".py")
            yield from (f for f in files if re.search(rb"benchmark|time_", f.read_bytes()))
        if self._traits.under_pytest:
            yield from [*filter(None, map(settings_in, self._above))][:1]

    def _needed_by(self, file: Path) -> Iterator[Path]:
        found, for_pytest = references_of(file), self._traits.under_pytest
        above = [each for each in file.parents if each.is_relative_to(self._above[-1])]
        if for_pytest:
            names = ("conftest.py", "__init__.py")
            yield from (f for each in above for name in names if (f := each / name).is_file())
        for module in found.modules:
            dots = len(module) - len(name := module.lstrip("."))
            places = above if for_pytest else [self.folder] * self._traits.per_runtime
            for place in above[dots - 1 : dots] if dots else places:
                yield from self._module_files(place, name)
        for pattern in found.patterns:
            for place in above if found.climbs else above[:1]:
                with suppress(OSError, ValueError):  # most texts are no paths
                    paths = (p for p in place.glob(pattern) if p not in self._above)
                    yield from (f for path in paths for f in self._files_at(path, place))

    def _module_files(self, place: Path, name: str) -> Iterator[Path]:
        path = place
        for part in filter(None, name.split(".")):
            path /= part
            if path in self._libraries or not is_code(path, self._results):
                return
            files = (
                path / "__init__.py",
                path.with_suffix(".py"),
                *path.parent.glob(f"{part}.*so"),
            )
            yield from (f for f in files if os.path.isfile(f) and f not in self._libraries)  # noqa: PTH113

    def _files_at(self, path: Path, place: Path | None = None) -> Iterator[Path]:
        steps = [each for each in (path, *path.parents) if place and place in each.parents]
        if path.exists() and all(is_code(each, self._results) for each in steps):
            for file in code_files(path, self._results):
                if file.suffix != ".py" or self._libraries.isdisjoint([file, *file.parents]):
                    yield file


def _is_top(folder: Path) -> bool:
    return any((folder / sign).exists() for sign in _TOP_SIGNS) or bool(settings_in(folder))


def _libraries_in(folder: Path) -> Iterator[Path]:
    """Yield the code that installing this project would install, which a set must bring itself."""
    texts = (
        (file.name, file.read_text("utf-8", "replace"))
        for name in _PROJECT_FILES
        if (file := folder / name).is_file()
    )
    for name, text in texts:
        if name == "setup.py" or re.search(r"^\[(project|build-system|tool.poetry)\]", text, re.M):
            packages = (file.parent for file in folder.glob("*/__init__.py"))
            yield from (each for each in packages if not _HELPERS.match(each.name))
            yield folder / "src"
            for project in re.findall(r"""\bname\s*=\s*["']([\w.-]+)["']""", text)[:1]:
                module = re.sub(r"[-.]", "_", project)
                yield from (folder / module, folder / f"{module}.py")
