"""Ordinary pytest tests. Every set runs the run's copy of them, on its own code."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ..case import Context, Suite
from .layout_of_tests import files_of_tests
from .pytest import FromEnvironment, need_pytest, run_session


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    need_pytest()
    from .pytest_collection import Collection
    from .pytest_tests import Tests

    root, workdir = context.root, Path.cwd()
    tests = files_of_tests(root.rglob("*.py"), root)
    holders = {root / file.relative_to(root).parts[0] for file in tests}
    packages = {each for each in holders if (each / "__init__.py").exists()} - {*map(_up, tests)}
    sys.meta_path.insert(0, FromEnvironment({*root.iterdir()} - holders | packages))
    sys.meta_path.insert(0, finder := _FromCopy(tests, root))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _FromOwnSide(tests, root, workdir))
    sys.path.append(str(root))  # as under `python -m pytest`
    collection = Collection(code, context.benchmarks, b"", deselects=True)
    finder.import_libraries(collection.is_needed)

    def serve_in_workdir(suite: Suite) -> None:
        os.chdir(workdir)
        serve(suite)

    os.chdir(root)  # from where the project's `testpaths` apply
    # Rewriting assertions would be most of a round's start, and is no work of the project's.
    words = ["--assert=plain", *([] if code == root else [str(code)])]
    run_session(code, Tests(collection, context, serve_in_workdir), words)


def _up(file: Path) -> Path | None:
    return file.parent if file.name == "__init__.py" else None


class _FromOwnSide:
    """Takes code that lies beside the tests, and in no package of the set's, from its own side."""

    def __init__(self, tests: set[Path], root: Path, project: Path) -> None:
        self._tests, self._root, self._project = tests, root, project

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path)
        if spec and (spec.origin or "").startswith(f"{self._root}/"):
            file = Path(str(spec.origin))
            own = self._project / file.relative_to(self._root)
            if file not in self._tests and own.is_file():
                return importlib.util.spec_from_file_location(name, own)
        return spec


class _FromCopy:
    """Finds the tests that lie inside a package, which is the set's own and may lack them."""

    def __init__(self, tests: Iterable[Path], root: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in tests:
            parts, folder = [] if _up(file) else [file.stem], file.parent
            while folder != root and (folder / "__init__.py").exists():
                parts, folder = [folder.name, *parts], folder.parent
            if folder != file.parent:
                self._files[".".join(parts)] = file

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        file = self._files.get(name)
        return file and importlib.util.spec_from_file_location(name, file)

    def import_libraries(self, is_needed: Callable[[Path], bool]) -> None:
        """Import the packages around the tests. pytest's importlib mode would run the copy's."""
        for name in (name for name, file in self._files.items() if is_needed(file.parent)):
            if (parent := name.rpartition(".")[0]) and parent not in self._files:
                with suppress(Exception):  # pytest will meet it too, and report it
                    importlib.import_module(parent)
