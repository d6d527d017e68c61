"""Ordinary tests, which each side runs in its own tree. pytest runs those of unittest too."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..case import Context, Suite
from .django import run_inside, runner_of
from .pytest import need_pytest, run_session


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    need_pytest()
    from .pytest_collection import Collection
    from .pytest_tests import Tests

    sys.path.append(str(Path.cwd()))  # as under `python -m pytest`
    # Rewriting assertions would be most of a round's start, and is no work of the project's.
    # Without a path, the project's `testpaths` apply.
    words = ["--assert=plain", *([] if code == Path.cwd() else [str(code)])]

    def make_plugin() -> Tests:
        return Tests(Collection(code, context.benchmarks, b"", deselects=True), context, serve)

    if runner := runner_of(Path.cwd()):
        run_inside(runner, partial(run_session, make_plugin, ["-pno:django", *words]))
    else:
        run_session(make_plugin, words)
