"""Abreast's own format, in which each `bench_<name>` returns the function to time."""

from __future__ import annotations

import inspect
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..awaiting import cancel_tasks, finish
from ..case import Context, Hold, Prepared, Skipped, Suite, import_as
from ..launching import launch

_PREFIX = "bench_"
_numbers = itertools.count(1)


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    serve(Native(code, context))


class Native:
    def __init__(self, file: Path, context: Context) -> None:
        sys.path.append(str(file.parent))  # last, so that its neighbours shadow no package
        self._name, self._supplied, self._preset = file.name, context.supplied, context.preset
        self._module = import_as(f"_abreast_suite_{next(_numbers)}", file)

    def discover(self) -> dict[str, Any]:
        if listing := vars(self._module).get("_abreast_list"):  # only built-in suites have that
            return {"benchmarks": listing(self._preset)}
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
        has_steps = inspect.isgenerator(made) or inspect.isasyncgen(made)
        hold(_prepared(name, _next_step(made) if has_steps else finish(made)))
        if has_steps:
            _next_step(made)
        cancel_tasks()


def _next_step(steps: Any) -> Any:
    async def step() -> Any:
        with suppress(StopAsyncIteration):
            return await steps.__anext__()

    return next(steps, None) if inspect.isgenerator(steps) else finish(step())


def _required(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    named = (
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    )
    return [each.name for each in named if each.default is each.empty]


def _prepared(name: str, made: Any) -> Prepared:
    parts = dict(made) if isinstance(made, dict) else {"call": made}
    if launches := "command" in parts and not parts.keys() & {"call", "wait"}:
        parts["call"] = partial(launch, _words_of(name, parts.pop("command")))
    busy = bool(parts.pop("busy", False))
    known = {"call"} <= set(parts) <= {"call", "before", "wait"}
    if not (known and all(map(callable, parts.values()))):
        raise TypeError(
            f"{name} must return or yield the function to time, or "
            f'{{"call": f, "before": g, "wait": w}}, or {{"command": [...], "before": g}}, '
            f"and not a {type(made).__name__}"
        )
    return Prepared(busy=busy, launches=launches, **parts)


def _words_of(name: str, command: Any) -> list[str]:
    if command and isinstance(command, str):
        return ["sh", "-c", command]
    if not (command and isinstance(command, (list, tuple))):
        raise TypeError(f"the command of {name} must be a list of words, and not {command!r}")
    return list(map(str, command))
