"""A case that has been set up, and what a suite format is given to make one."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from .runtimes.python import Calls, Runtime
from .state import State

# A module of this text stands for the file at PATH.
_STAND_IN = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location(__name__, {path!a})
sys.modules[__name__] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[__name__])
"""


@dataclass(frozen=True)
class Prepared:
    call: Callable[[], Any]
    before: Callable[[], Any] | None = None  # untimed, ahead of each call
    busy: bool = False  # whether the call comes while the work of `before` is still under way
    wait: Callable[[Any], Any] | None = None  # for the work behind a call's output
    collects: bool = True  # whether garbage is collected while it is timed
    launches: bool = False  # whether the call starts a fresh process, and returns `Launched`
    awaited: Callable[[], Any] | None = None  # gives the coroutine that the call runs to its end
    forget: Callable[[], Any] = int  # drops what a test runner has recorded of the calls
    timed: Callable[[], float] | None = None  # gives the seconds that count of the last call
    # Makes one call, of which only a part counts, and runs a start and a stop around that part.
    between: Callable[[Callable[[], Any], Callable[[], Any]], None] | None = None
    # Runs a profiler of one call in the process of its own in which a launch is made.
    apart: Callable[[Callable[[Calls], dict[str, Any]]], dict[str, Any]] | None = None
    script: Any = None  # the `Script` of steps/script.py, if each call makes one of its steps


class Launched(NamedTuple):
    seconds: float
    peak_bytes: int | None
    only_computed: bool = False  # whether it is known not to have waited


# Serves the conductor's requests for a case, and returns when it is to be torn down.
Hold = Callable[[Prepared], None]


class Skipped(Exception):
    """The case is not to be measured in this set."""


class Failed(Exception):
    """The message says all, and the traceback has been printed."""


class Suite(Protocol):
    def discover(self) -> dict[str, Any]:
        """Return the reply to `discover`, which docs/development.md describes."""

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold, /) -> None:
        """Set the case up, pass it to `hold`, and tear it down."""


@dataclass(frozen=True)
class Context:
    supplied: dict[str, Any]  # arguments for the benchmarks that ask for them
    state: State
    root: Path  # holds all files that were kept with the suite
    cache: Path  # lasts for the run, and is this set's own
    benchmarks: list[str]  # if only these will be asked for
    tools: dict[str, str]  # the folders of packages that the conductor lends
    pytest_args: list[str]
    preset: str
    runtime: Runtime
    start: dict[str, Any]  # the request that started this worker


def import_as(name: str, file: Path) -> ModuleType:
    """Import a file under a name by which spawned children can import it too."""
    folder = tempfile.mkdtemp()
    Path(folder, f"{name}.py").write_text(_STAND_IN.format(path=os.fspath(file)))
    sys.path.insert(0, folder)
    return importlib.import_module(name)
