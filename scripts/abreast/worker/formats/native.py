"""Abreast's own format, in which each `bench_<name>` returns the function to time."""

from __future__ import annotations

import inspect
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..case import Context, Hold, Prepared, Skipped, Suite, import_as

_PREFIX = "bench_"
_numbers = itertools.count(1)


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    serve(Native(code, context))


class Native:
    def __init__(self, file: Path, context: Context) -> None:
        sys.path.append(str(file.parent))  # last, so that its neighbours shadow no package
        self._name, self._supplied = file.name, context.supplied
        self._module = import_as(f"_abreast_suite_{next(_numbers)}", file)

    def discover(self) -> dict[str, Any]:
        found = (
            {"name": name.removeprefix(_PREFIX), "required": _required(value)}
            for name, value in vars(self._module).items()
            if name.startswith(_PREFIX) and callable(value)
        )
        return {"benchmarks": list(found)}

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        name = _PREFIX + benchmark
        if not (function := getattr(self._module, name, None)):
            raise Skipped(f"{self._name} has no {name}")
        asked = inspect.signature(function).parameters
        made = function(**{**{k: v for k, v in self._supplied.items() if k in asked}, **params})
        steps = made if inspect.isgenerator(made) else None
        hold(_prepared(name, next(steps, None) if steps else made))
        if steps:
            next(steps, None)


def _required(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    named = (
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    )
    return [each.name for each in named if each.default is each.empty]


def _prepared(name: str, made: Any) -> Prepared:
    parts = dict(made) if isinstance(made, dict) else {"call": made}
    busy = bool(parts.pop("busy", False))
    known = {"call"} <= set(parts) <= {"call", "before", "wait"}
    if not (known and all(map(callable, parts.values()))):
        raise TypeError(
            f"{name} must return or yield the function to time, or "
            f'{{"call": f, "before": g, "wait": w}}, and not a {type(made).__name__}'
        )
    return Prepared(busy=busy, **parts)
