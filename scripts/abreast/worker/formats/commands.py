"""The suite `commands`, in which a case is one launch of its words, or one step of that."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ..case import Context, Hold, Prepared, Suite
from ..children import start_in_children
from ..launching import launch
from ..restoring import remove, restore
from ..steps import hook
from ..steps.script import Script


def load(_code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    os.environ["ABREAST_DEVICE"] = device = context.supplied["device"]
    if device == "cpu":  # or a program that takes any card that it finds would not be on the CPU
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    serve(Commands())


class Commands:
    def __init__(self) -> None:
        self._folder, self._written = os.getcwd(), ""  # noqa: PTH109

    def discover(self) -> dict[str, Any]:
        return {"benchmarks": []}

    def run(self, _benchmark: str, params: dict[str, Any], hold: Hold, /) -> None:
        renew = partial(self._renew, **params["copy"]) if params.get("copy") else None
        if not params.get("steps"):
            hold(Prepared(partial(launch, params["command"]), renew, launches=True))
            return
        with closing(Script(params["command"], start_in_children(hook), renew or int)) as script:
            hold(Prepared(script.step, int, timed=lambda: script.seconds, script=script))

    def _renew(self, files: list[str], views: list[Any] | None) -> None:
        """Undo what the last launch has written, so that each one does the same work."""
        restore(*files)
        os.chdir(self._folder)
        if views:
            from ..confining import mount_views

            earlier, self._written = self._written, tempfile.mkdtemp()
            mount_views(views[0], views[1], views[2], self._written)
            remove(earlier)
