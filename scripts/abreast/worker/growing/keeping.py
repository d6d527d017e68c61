"""Writes a grown call as a benchmark, and tries that, since it may lack what the test did."""

from __future__ import annotations

import ast
import inspect
import io
import re
from contextlib import suppress
from types import FrameType
from typing import Any

from ..clocks import thread_time
from .calls import arguments_of, spell_call
from .recipe import Recipe
from .sandbox import Inside
from .values import MODULES, SECRET

_LONGEST_VALUE = 2000  # characters
_BENCHMARK = """\
{imports}

TIMES = {times}


def bench_{name}():
    def call():
        {lines}

    return call
"""


def try_benchmark(
    recipe: Recipe, times: int, limit: float, inside: Inside, frame: FrameType
) -> None:
    """Tell the benchmark and what one call of it takes. Also tell the input alone."""
    writer = _Writer(recipe, times, frame)
    inside.tell(input=writer.input(), benchmark=(text := writer.benchmark()), input_bytes=0)
    with suppress(Exception):
        exec(text, made := dict[str, Any]())
        call, peak = next(reversed(made.values()))(), inside.watch_peak()
        inside.limit(limit)
        began = thread_time()
        try:
            call()
        except Exception:
            inside.tell(benchmark=writer.benchmark(raises=True))
        inside.tell(seconds=thread_time() - began, peak_bytes=peak())
    inside.give_up("")  # since the rest of the test is of no use


class _Writer:
    def __init__(self, recipe: Recipe, times: int, frame: FrameType) -> None:
        self._recipe, self._times, self._frame = recipe, times, frame
        self._imports: set[str] = set()
        given, name = arguments_of(frame), frame.f_code.co_name
        self._owner = next((each for each in list(given)[:1] if each in ("self", "cls")), "")
        function = getattr(given[self._owner], name) if self._owner else frame.f_globals.get(name)
        defaults = _defaults_of(function)
        used = set(re.findall(r"\w+", " ".join([*recipe.arguments.values(), recipe.repeats])))
        self._values = {
            name: self._spelled(name, value)
            for name, value in given.items()
            if name in used or not _is_default(value, defaults.get(name, inspect.Parameter.empty))
        }

    def input(self) -> str:
        """Return the statements that make the input, with `...` for what has no spelling."""
        plain = (f"{name} = {self._values[name]}" for name in self._recipe.arguments)
        return "\n".join([f"TIMES = {self._times}", *plain, *self._growing()])

    def _growing(self) -> list[str]:
        grown = self._recipe.arguments.items()
        return [
            *(f"{name} = {code}" for name, code in grown),
            *filter(None, [self._recipe.repeats]),
        ]

    def benchmark(self, *, raises: bool = False) -> str:
        code, values, imports = self._frame.f_code, dict(self._values), set(self._imports)
        call = spell_call(self._frame, {name: name for name in values})
        if code.co_name == "__init__":
            call = call.replace("self.__init__", values.pop("self").partition("(")[0], 1)
        elif not self._owner:
            imports.add(f"from {self._recipe.module} import {code.co_name}")
        call = f"list({call})" if code.co_flags & inspect.CO_GENERATOR else call
        lines = [*(f"{name} = {own}" for name, own in values.items()), *self._growing()]
        lines += ["with contextlib.suppress(Exception):", f"    {call}"] if raises else [call]
        named = re.findall(r"(?<![\w.])(\w+)\.", "\n".join(lines))
        modules = {f"import {each}" for each in named if each in (*MODULES, "contextlib")}
        return _BENCHMARK.format(
            imports="\n".join([*sorted(modules), *sorted(imports)]),
            times=self._times,
            name=code.co_name.strip("_"),
            lines="\n        ".join(lines),
        )

    def _spelled(self, name: str, value: Any) -> str:
        """Return an expression that probably gives the value, and note what it imports."""
        with suppress(Exception):
            text = self._spell(value)
            if len(text) <= _LONGEST_VALUE and not SECRET.search(f"{name} {text}"):
                return text
        return "..."

    def _spell(self, value: Any) -> str:
        with suppress(ValueError, SyntaxError):
            ast.literal_eval(text := repr(value))
            return text
        if isinstance(value, (io.StringIO, io.BytesIO)):
            return f"io.{type(value).__name__}({value.getvalue()!r})"
        if (library := type(value).__module__) in ("numpy", "torch"):
            return f"{library}.asarray({value.tolist()!r})"
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._imported(value)
        with suppress(Exception):
            eval(text := repr(value), {type(value).__name__: type(value)})
            self._imported(type(value))
            return text
        return f"{self._imported(type(value))}()"

    def _imported(self, named: Any) -> str:
        if named.__module__ in self._recipe.tests or not named.__qualname__.isidentifier():
            raise ImportError(named)
        if named.__module__ != "builtins":
            self._imports.add(f"from {named.__module__} import {named.__name__}")
        return str(named.__name__)


def _defaults_of(function: Any) -> dict[str, Any]:
    with suppress(TypeError, ValueError):
        empty: dict[object, Any] = {
            inspect.Parameter.VAR_POSITIONAL: (),
            inspect.Parameter.VAR_KEYWORD: {},
        }
        parameters = inspect.signature(function).parameters.values()
        return {each.name: empty.get(each.kind, each.default) for each in parameters}
    return {}


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) is dict and not (value or default))
