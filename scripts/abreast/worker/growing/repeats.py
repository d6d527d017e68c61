"""Reads a regular expression for texts that go through one of its repeats many times."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from .mixing import in_turns

# The standard library has no public parser of patterns.
_NAMES = (
    ("re._parser", "re._compiler") if sys.version_info >= (3, 11) else ("sre_parse", "sre_compile")
)
_parser: Any = import_module(_NAMES[0])
_compiler: Any = import_module(_NAMES[1])

_CHARACTERS = "a0 \t\n.A-_\r\\/\"'*"  # which stand for any class that holds them
_MOST_SAMPLES = 12  # of one part
_OFTEN = 100  # the most copies that a repeat must allow

_Item = tuple[Any, Any]  # an operation of a parsed pattern, and its argument


class Repeats:
    def __init__(self, source: str, flags: int) -> None:
        self._parsed = _parser.parse(source, flags)
        self._classes: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield what leads up to each repeat, with each sample of what it repeats."""
        return self._repeats_in(self._parsed, "")

    def _repeats_in(self, items: Sequence[_Item], before: str) -> Iterator[tuple[str, str]]:
        for item in items:
            for inner in _inner_parts(item):
                if _is_repeat(item) and item[1][1] >= _OFTEN:
                    yield from ((before, each) for each in self._samples(inner) if each)
                yield from self._repeats_in(inner, before)
            before += self._choices(item)[0]

    def _samples(self, items: Sequence[_Item]) -> list[str]:
        """List texts that probably match: a short one, and those that differ in one part."""
        parts = [self._choices(item) for item in items]
        short = [each[0] for each in parts]
        varied = (
            "".join([*short[:place], other, *short[place + 1 :]])
            for place, own in enumerate(parts)
            for other in own[1:]
        )
        return [*dict.fromkeys(("".join(short), *varied))]

    def _choices(self, item: _Item) -> list[str]:
        name, argument = str(item[0]), item[1]
        if name == "LITERAL":
            return [chr(argument)]
        if name in ("IN", "ANY", "NOT_LITERAL"):
            return self._members(item)
        found = [self._samples(inner) for inner in _inner_parts(item) if "ASSERT" not in name]
        texts = list(in_turns(own[:_MOST_SAMPLES] for own in found))
        if _is_repeat(item):
            least = min(argument[0], _OFTEN)
            texts = [texts[0] * least, *(each * max(1, least) for each in texts)]
        return [*dict.fromkeys(texts)][:_MOST_SAMPLES] or [""]

    def _members(self, item: _Item) -> list[str]:
        """List a few characters of a class."""
        if (key := repr(item)) not in self._classes:
            named = item[1] if str(item[0]) == "IN" else ()
            own = [chr(of) for kind, of in named if str(kind) == "LITERAL"]
            own += [chr(of[0]) for kind, of in named if str(kind) == "RANGE"]
            pattern = _compiler.compile(_parser.SubPattern(self._parsed.state, [item]))
            members = filter(pattern.fullmatch, dict.fromkeys((*_CHARACTERS, *own)))
            self._classes[key] = [*members][:_MOST_SAMPLES] or [""]
        return self._classes[key]


def _is_repeat(item: _Item) -> bool:
    return str(item[0]).endswith("_REPEAT")


def _inner_parts(item: _Item) -> list[Sequence[_Item]]:
    """List the patterns inside a group, a repeat, an assertion or a choice."""
    kind, argument = item
    parts = argument[1] if str(kind) == "BRANCH" else argument
    parts = parts if isinstance(parts, (list, tuple)) else [parts]
    return [each for each in parts if isinstance(each, _parser.SubPattern)]
