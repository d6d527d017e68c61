"""Watches a trial for how much of its work is the changed code's."""

from __future__ import annotations

import signal
import sys
import traceback
from collections.abc import Callable, Collection
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..clocks import thread_time

_SAMPLE_SECONDS = 0.0005


class Lines:
    """Counts how often some lines are run. The count has no noise, but taking it is slow."""

    def __init__(self, lines_of: Callable[[str], Collection[int]]) -> None:
        self._lines_of = cache(lambda file: frozenset(lines_of(file)))
        self.count = self.steps = 0  # the latter of all calls, and of all lines in those files

    def start(self) -> None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            frame.f_trace = self._on_call(frame)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        self.steps += 1
        return self._on_line if self._lines_of(frame.f_code.co_filename) else None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        self.steps += 1
        self.count += event == "line" and frame.f_lineno in self._lines_of(frame.f_code.co_filename)
        return self._on_line


class Samples:
    """Notes twice a millisecond which functions are running, without slowing any one."""

    def __init__(self) -> None:
        self._seconds: dict[CodeType, float] = {}

    def start(self) -> None:
        self._last = thread_time()
        signal.signal(signal.SIGALRM, self._take)
        signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS)

    def stop(self) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)

    def _take(self, _number: int, frame: FrameType | None) -> None:
        codes, passed = set(), thread_time() - self._last
        while frame:
            codes.add(frame.f_code)
            frame = frame.f_back
        for code in codes:
            self._seconds[code] = self._seconds.get(code, 0) + passed
        self._last = thread_time()
        signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS)

    def entries(self) -> list[tuple[str, int, str, int, float]]:
        """Return them as worker/counting.py does, with no calls."""
        spent = self._seconds.items()
        return [(c.co_filename, c.co_firstlineno, c.co_name, 0, seconds) for c, seconds in spent]
