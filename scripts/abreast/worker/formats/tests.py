"""Ordinary pytest tests, which each side runs in its own tree."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from ..case import Context, Suite
from .pytest import need_pytest, run_session


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    need_pytest()
    from .pytest_collection import Collection
    from .pytest_tests import Tests

    sys.path.append(str(Path.cwd()))  # as under `python -m pytest`
    collection = Collection(code, context.benchmarks, b"", deselects=True)
    # Rewriting assertions would be most of a round's start, and is no work of the project's.
    # Without a path, the project's `testpaths` apply.
    words = ["--assert=plain", *([] if code == Path.cwd() else [str(code)])]
    run_session(Tests(collection, context, serve), words)
