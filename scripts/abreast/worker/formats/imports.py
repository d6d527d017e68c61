"""The suite `imports`, in which a case is the import of a module in a fresh interpreter."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..case import Context, Failed, Hold, Launched, Prepared, Suite
from ..launching import launch
from ..survey import Survey, Work

_CHILD = Path(__file__).parents[1] / "one_import.py"
_WORKING = 0.9  # the part of its time, from which an import counts as only computing


def load(_code: Path, _context: Context, serve: Callable[[Suite], None]) -> None:
    serve(Imports())


class Imports:
    def discover(self) -> dict[str, Any]:
        return {"benchmarks": []}

    def run(self, benchmark: str, _params: dict[str, Any], hold: Hold, /) -> None:
        hold(Prepared(partial(_import, benchmark), launches=True))

    def survey(self, survey: Survey, benchmark: str, *, counted: bool, **_: Any) -> dict[str, Any]:
        """Import a module in a fork. This process keeps its package, which most modules need."""
        sys.path[:0] = [""] * ("" not in sys.path)
        with tempfile.TemporaryFile() as file:
            if (package := benchmark.partition(".")[0]) != benchmark:
                with suppress(Exception):  # the fork will say so
                    __import__(package)
            if not (child := os.fork()):
                try:
                    with survey.watching(work := Work(), counted=counted):
                        __import__(benchmark)
                    os.write(file.fileno(), json.dumps(survey.summary(work)).encode())
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            file.seek(0)
            summary = file.read()
        return {"status": "ok", "whole": json.loads(summary)} if summary else {"status": "failed"}


def _import(module: str) -> Launched:
    with tempfile.NamedTemporaryFile() as file:
        # As text, so that sys.path starts as for `python -c "import MODULE"`.
        peak = launch([sys.executable, "-c", _CHILD.read_text(), module, file.name]).peak_bytes
        if not (said := file.read().split()):
            raise Failed(f"importing {module} ends the interpreter")
    seconds, held, worked = map(float, said)
    return Launched(seconds, peak and max(0, peak - int(held)), worked > _WORKING * seconds)
