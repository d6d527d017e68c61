"""Finds a test's calls whose arguments can be grown, and finds one of them again."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from types import FrameType

from ..reach import Reach
from .calls import Call
from .mixing import in_turns
from .recipe import OF_A_PATTERN, Recipe, SlowText

_FIRST_CALLS, _TAKEN = 2, (1, 2, 3, 5, 9, 17, 33, 65)  # of one function
_MOST_SITES, _MOST_WAYS = 24, 200  # of a test, and of a call
_FIRST_SLOW = 24  # of those, the ways with a slow text that come before all others


def name_of(frame: FrameType) -> tuple[str, str] | None:
    """Return the module and the function that a call starts, or None as a generator goes on."""
    if frame.f_lineno != (code := frame.f_code).co_firstlineno:
        return None
    return frame.f_globals.get("__name__", ""), getattr(code, "co_qualname", code.co_name)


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


class Sites:
    """Its `trace` notes the calls from tests into the project, and those of changed functions."""

    def __init__(
        self,
        reach: Reach,
        parts: Collection[str],
        is_test: Callable[[str], bool],
        slow: Sequence[SlowText],
        seed: str,
    ) -> None:
        self._reach, self._is_test, self._random = reach, is_test, random.Random(seed)
        self._packages = {name.partition(".")[0] for name in reach.loaded_modules().values()}
        self._owner_of = cache(self._find_owner)
        self._changed, self._slow = set(parts), slow
        self._made: dict[int, Call] = {}  # by the id of the object, which each keeps alive
        self._entry: Call | None = None  # the latest from a test, until it reaches the change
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
        call = Call(Recipe(*name, self._calls[name], [], self.is_in_fixtures), frame)
        if is_entry:
            self._entry = call
            if code.co_name == "__init__" and "self" in call.arguments:
                self._made[id(call.arguments["self"])] = call
            if self._calls[name] <= _FIRST_CALLS:  # it may make what the changed code gets later
                self._take(call)
        if is_changed:
            for each in filter(None, (self._entry, call if len(keys) > 1 else None)):
                self._consider(each)
            self._entry = None

    def _consider(self, call: Call) -> None:
        """Take ever fewer of the calls that lead to the change, of which a loop makes many."""
        name = call.plain.module, call.plain.function
        self._leading[name] += 1
        if self._leading[name] in _TAKEN:
            self._take(call)

    def _take(self, call: Call) -> None:
        if not call.is_taken and len(self._found) < _MOST_SITES:
            call.is_taken = True
            with suppress(Exception):  # a value may do anything when it is looked at
                self._found += filter(None, [self._drawn(call.recipes(self._slow, self._made))])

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
        slow = (own for own in queues if OF_A_PATTERN in own[0].kind)
        first = [*islice(in_turns(slow), _FIRST_SLOW)]
        rest = (each for each in in_turns(queues) if each not in first)
        return [*islice(chain(first, rest), _MOST_WAYS)]
