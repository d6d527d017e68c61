"""Finds a test's calls whose arguments can be grown, and finds one of them again."""

from __future__ import annotations

import inspect
import random
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice, zip_longest
from types import FrameType
from typing import Any

from ..reach import Reach
from .recipe import Recipe
from .values import in_step, is_off_limits, variant, ways_of

_FIRST_CALLS, _TAKEN = 2, (1, 2, 3, 5, 9, 17, 33, 65)  # of one function
_MOST_SITES, _MOST_WAYS = 24, 200  # of a test, and of a call
_MOST_FOUND = 5000  # ways of one argument, from which those are drawn


def name_of(frame: FrameType) -> tuple[str, str] | None:
    """Return the module and the function that a call starts, or None as a generator goes on."""
    if frame.f_lineno != (code := frame.f_code).co_firstlineno:
        return None
    return frame.f_globals.get("__name__", ""), getattr(code, "co_qualname", code.co_name)


def arguments_of(frame: FrameType) -> dict[str, Any]:
    names, more, keywords, values = inspect.getargvalues(frame)
    return {name: values[name] for name in (*names, more, keywords) if name and name in values}


def at_the_call(recipe: Recipe, act: Callable[[FrameType], None]) -> None:
    """Have `act` called as that call starts, when it can still replace the frame's arguments."""
    calls = 0

    def trace(frame: FrameType, *_: object) -> None:
        nonlocal calls
        if name_of(frame) == (recipe.module, recipe.function):
            calls += 1
            if calls == recipe.call:
                sys.settrace(None)
                sys.call_tracing(act, (frame,))

    sys.settrace(trace)


def spell_call(frame: FrameType, arguments: dict[str, str]) -> str:
    """Return the expression of a frame's call, from one for each argument that is to be given."""
    code = frame.f_code
    names, more, keywords, _ = inspect.getargvalues(frame)
    is_method = names[:1] in (["self"], ["cls"])
    words, by_name = [], False
    for place, name in list(enumerate(names))[is_method:]:
        by_name |= name not in arguments or place >= code.co_argcount
        if name in arguments:
            words.append(f"{name}={arguments[name]}" if by_name else arguments[name])
    stars = ((more, "*"), (keywords, "**"))
    words += [star + arguments[name] for name, star in stars if name in arguments]
    return f"{f'{names[0]}.' * is_method}{code.co_name}({', '.join(words)})"


class _Call:
    def __init__(self, plain: Recipe, frame: FrameType) -> None:
        self.plain, self.frame, self.arguments = plain, frame, arguments_of(frame)
        self.is_taken = False


class Sites:
    """Its `trace` notes the calls from tests into the project, and those of changed functions."""

    def __init__(
        self, reach: Reach, parts: Collection[str], is_test: Callable[[str], bool], seed: str
    ) -> None:
        self._reach, self._is_test, self._random = reach, is_test, random.Random(seed)
        self._packages = {name.partition(".")[0] for name in reach.loaded_modules().values()}
        self._owner_of = cache(self._find_owner)
        self._changed = set(parts)
        self._entry: _Call | None = None  # the latest from a test, until it reaches the change
        self._calls, self._leading = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        self._tests: set[str] = set()
        self._found: list[list[Recipe]] = []
        self.is_in_fixtures = False

    def recipes(self) -> list[list[Recipe]]:
        """List the ways of each call, with their kinds taking turns."""
        return [[replace(each, tests=sorted(self._tests)) for each in own] for own in self._found]

    def trace(self, frame: FrameType, *_: object) -> None:
        if (owner := self._owner(frame)) == "tests":
            self._tests.add(frame.f_globals["__name__"])
        if owner != "project" or not (name := name_of(frame)):
            return
        self._calls[name] += 1
        code = frame.f_code
        if not code.co_name.isidentifier():
            return
        keys = self._reach.keys_of(code.co_filename, code.co_firstlineno, code.co_name)
        is_entry, is_changed = self._is_from_a_test(frame), self._changed.intersection(keys)
        if not (is_entry or is_changed):
            return
        call = _Call(Recipe(*name, self._calls[name], [], self.is_in_fixtures), frame)
        if is_entry:
            self._entry = call
            if self._calls[name] <= _FIRST_CALLS:  # it may make what the changed code gets later
                self._take(call)
        if is_changed:
            for each in filter(None, (self._entry, call if len(keys) > 1 else None)):
                self._consider(each)
            self._entry = None

    def _consider(self, call: _Call) -> None:
        """Take ever fewer of the calls that lead to the change, of which a loop makes many."""
        name = call.plain.module, call.plain.function
        self._leading[name] += 1
        if self._leading[name] in _TAKEN:
            self._take(call)

    def _take(self, call: _Call) -> None:
        if not call.is_taken and len(self._found) < _MOST_SITES:
            call.is_taken = True
            with suppress(Exception):  # a value may do anything when it is looked at
                self._found += filter(None, [self._drawn(_recipes(call))])

    def _owner(self, frame: FrameType) -> str:
        return self._owner_of(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))

    def _find_owner(self, file: str, module: str) -> str:
        path = self._reach.path_of(file)
        if path and self._is_test(path):
            return "tests"
        return "project" if path or module.partition(".")[0] in self._packages else ""

    def _is_from_a_test(self, frame: FrameType) -> bool:
        caller = frame.f_back
        while caller and not self._owner(caller):
            caller = caller.f_back
        return not caller or self._owner(caller) == "tests"

    def _drawn(self, recipes: Iterator[Recipe]) -> list[Recipe]:
        kinds: dict[tuple[str, str], dict[str, Recipe]] = {}
        for each in recipes:
            kinds.setdefault((each.argument, each.kind), {}).setdefault(each.words, each)
        queues = [list(own.values()) for own in kinds.values()]
        self._random.shuffle(queues)
        for queue in queues:
            self._random.shuffle(queue)
        return list(islice(filter(None, chain(*zip_longest(*queues))), _MOST_WAYS))


def _recipes(call: _Call) -> Iterator[Recipe]:
    plain, frame, given = call.plain, call.frame, call.arguments
    free = {name: value for name, value in given.items() if not is_off_limits(name, value)}
    for name, value in free.items():
        for way in islice(ways_of(value, name), _MOST_FOUND):
            words = way.words.format(f"`{name}`")
            yield replace(
                plain, arguments={name: way.code}, kind=way.kind, argument=name, words=words
            )
    for kind, codes in in_step({name: (value, name) for name, value in free.items()}):
        words = f"{' and '.join(f'`{name}`' for name in codes)} together, {kind}"
        yield replace(plain, arguments=codes, kind=kind, argument="+".join(codes), words=words)
    owner = next(iter(given), "")
    if owner == "self" and frame.f_code.co_name != "__init__":
        same = {name: name for name in given}
        varied = same | {name: variant(value, name) for name, value in free.items()}
        for kind, codes in {"calls": same, "numbered calls": varied}.items():
            if kind == "calls" or varied != same:
                repeats = f"[{spell_call(frame, codes)} for nth in range(1, TIMES)]"
                words = f"the call of `{frame.f_code.co_name}` on one object"
                words += ", with numbered arguments" * (kind != "calls")
                yield replace(plain, repeats=repeats, kind=kind, argument=owner, words=words)
