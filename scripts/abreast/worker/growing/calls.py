"""Lists the ways to grow one call: an argument, two at once, or the number of calls."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from types import FrameType
from typing import Any

from .recipe import Recipe, SlowText
from .values import in_step, is_count, is_off_limits, variant, ways_of

_MOST_FOUND = 5000  # ways of one argument
# A window, a batch or a capacity costs most when the data is a few times as large.
_HALF = "(TIMES + 1) // 2"
_LONGER = ("repeated", "numbered", "text")  # the kinds of way that go with such a number


def arguments_of(frame: FrameType) -> dict[str, Any]:
    names, more, keywords, values = inspect.getargvalues(frame)
    return {name: values[name] for name in (*names, more, keywords) if name and name in values}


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


class Call:
    def __init__(self, plain: Recipe, frame: FrameType) -> None:
        self.plain, self.frame, self.arguments = plain, frame, arguments_of(frame)
        self.is_taken = False

    @cached_property
    def _free(self) -> dict[str, Any]:
        return {k: v for k, v in self.arguments.items() if not is_off_limits(k, v)}

    def recipes(self, slow: Sequence[SlowText], made: Mapping[int, Call]) -> Iterator[Recipe]:
        """`made` has the calls that made the test's objects, by their ids."""
        counts = [name for name, value in self._free.items() if is_count(value)]
        for name, value in self._free.items():
            for way in islice(ways_of(value, name, slow), _MOST_FOUND):
                words = way.words.format(f"`{name}`")
                yield self._growing({name: way.code}, way.kind, words)
                for count in counts if way.kind in _LONGER else ():
                    said = f"{words}, with `{count}` half as large"
                    yield self._growing({name: way.code, count: _HALF}, "two", said)
        for kind, codes in in_step({name: (value, name) for name, value in self._free.items()}):
            words = f"{' and '.join(f'`{name}`' for name in codes)} together, {kind}"
            yield self._growing(codes, kind, words)
        if next(iter(self.arguments), "") == "self" and self.frame.f_code.co_name != "__init__":
            yield from self._repeating(made.get(id(self.arguments["self"])))

    def _growing(self, codes: dict[str, str], kind: str, words: str) -> Recipe:
        return replace(
            self.plain, arguments=codes, kind=kind, argument="+".join(codes), words=words
        )

    def _repeating(self, making: Call | None) -> Iterator[Recipe]:
        same = {name: name for name in self.arguments}
        varied = same | {name: variant(value, name) for name, value in self._free.items()}
        objects = {"on one object": ""}
        for name, code in making.larger_objects() if making else ():
            objects[f"on one object whose `{name}` is half as large"] = f" for self in [{code}]"
        for kind, codes in {"calls": same, "numbered calls": varied}.items():
            for said, made in objects.items() if kind == "calls" or varied != same else ():
                repeats = f"[{spell_call(self.frame, codes)}{made} for nth in range(1, TIMES)]"
                words = f"the call of `{self.frame.f_code.co_name}` {said}"
                words += ", with numbered arguments" * (kind != "calls")
                yield replace(self.plain, repeats=repeats, kind=kind, argument="self", words=words)

    def larger_objects(self) -> Iterator[tuple[str, str]]:
        """Yield each whole number of this `__init__`, and what makes the object with it grown."""
        plain = (bool, int, float, type(None))
        known = {name: repr(value) for name, value in self._free.items() if type(value) in plain}
        for name in (each for each in known if is_count(self._free[each])):
            call = spell_call(self.frame, known | {name: _HALF})
            yield name, call.replace("self.__init__", "type(self)", 1)
