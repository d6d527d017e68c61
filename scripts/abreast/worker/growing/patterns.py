"""Notes the regular expressions that a test uses, and finds texts on which some of them are slow.

A pattern may backtrack only on characters that no test has, so these come from its own repeats.
"""

from __future__ import annotations

import re
import signal
from collections.abc import Collection, Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

from ..clocks import thread_time
from .mixing import in_turns
from .recipe import SlowText, Use
from .repeats import Repeats

_ANYWHERE = ("search", "sub", "subn", "split", "findall", "finditer")
_METHODS = {"match": "match", "fullmatch": "fullmatch", **dict.fromkeys(_ANYWHERE, "search")}
_SUFFIXES = ("!", "\n!")  # at which a match is likely to fail
_SIZES = (16, 64, 256, 1024, 4096)  # copies, of which a linear match takes under a millisecond
_SLOW, _QUICK = 0.003, 0.001  # seconds, of one side and of the other
_MOST_TEXTS, _MOST_SECONDS = 6, 0.5


class Uses:
    """Its `profile` notes each pattern that is matched, and whether at one place or anywhere."""

    def __init__(self) -> None:
        self._seen: set[tuple[re.Pattern[Any], str]] = set()

    def profile(self, _frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and type(getattr(function, "__self__", None)) is re.Pattern:
            self._seen.add((function.__self__, function.__name__))

    def __iter__(self) -> Iterator[Use]:
        """Yield them, with a pattern of bytes as one of text."""
        for own, name in self._seen:
            if name in _METHODS and isinstance(own.pattern, bytes):
                yield Use(own.pattern.decode("latin-1"), own.flags | re.ASCII, _METHODS[name])
            elif name in _METHODS and own.pattern:
                yield Use(own.pattern, own.flags, _METHODS[name])


def slow_texts(uses: Collection[Use], others: Collection[Use]) -> list[SlowText]:
    """List those on which one side's patterns are slow and the `others` are not, the worst first.

    It takes over a signal, so it is for a fork.
    """
    signal.signal(signal.SIGVTALRM, _interrupt)
    end, sizes = thread_time() + _MOST_SECONDS, dict[SlowText, int]()
    for use, text in in_turns(map(_candidates, uses)):
        if thread_time() > end:
            break
        if text._replace(suffix=_SUFFIXES[0]) in sizes:  # a line's end may split the text too soon
            continue
        size = next((n for n in _SIZES if _seconds(use, text, n) > _SLOW), None)
        if size and all(_seconds(each, text, size) < _QUICK for each in others):
            sizes[text] = size
    # Those with one prefix are mostly one fault, so each prefix has its turn.
    kinds: dict[str, dict[str, SlowText]] = {}
    for text in sorted(sizes, key=sizes.__getitem__):
        kinds.setdefault(text.prefix, {}).setdefault(text.pump, text)
    return [*in_turns(each.values() for each in kinds.values())][:_MOST_TEXTS]


def _candidates(use: Use) -> Iterator[tuple[Use, SlowText]]:
    for prefix, pump in dict.fromkeys(Repeats(use.source, use.flags)):
        yield from ((use, SlowText(prefix, pump, suffix)) for suffix in _SUFFIXES)
        if prefix:  # each copy then starts a match that runs to the end
            yield use, SlowText("", prefix + pump, _SUFFIXES[0], is_scanned=True)


def _interrupt(*_: object) -> None:
    raise TimeoutError


def _seconds(use: Use, text: SlowText, size: int) -> float:
    match = getattr(re.compile(use.source, use.flags), "search" if text.is_scanned else use.method)
    subject, began = text.prefix + text.pump * size + text.suffix, thread_time()
    with suppress(TimeoutError):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 2 * _SLOW)
            match(subject)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return thread_time() - began
