"""The suite `commands`, in which a case is one launch of the words that it is given."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..case import Context, Hold, Prepared, Suite
from ..launching import launch


def load(_code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    os.environ["ABREAST_DEVICE"] = device = context.supplied["device"]
    if device == "cpu":  # or a program that takes any card that it finds would not be on the CPU
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    serve(Commands())


class Commands:
    def discover(self) -> dict[str, Any]:
        return {"benchmarks": []}

    def run(self, _benchmark: str, params: dict[str, Any], hold: Hold, /) -> None:
        hold(Prepared(partial(launch, params["command"]), launches=True))
