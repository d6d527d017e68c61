"""Finds out where a test spends its time, and whether it can serve as a benchmark."""

from __future__ import annotations

import cProfile
import gc
import inspect
import random
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from ..case import Failed, Skipped
from ..clocks import perf_counter, process_time
from ..neighbours import Neighbours
from ..reach import Reach
from .repeating import Repeated

_REPEATS, _REPEATING_SECONDS = 60, 0.05  # whichever comes first
_WAITING, _LEAST_WAIT = 0.5, 0.0002  # the part of a body, and its seconds, that make it a wait
_STEADY = 1.02  # the most by which the numbers of calls in two runs of a body may differ
_NEIGHBOURS = Neighbours()


class _TooLong(BaseException):
    pass


def try_test(test: Repeated, reach: Reach, *, closely: bool, limit: float) -> dict[str, Any]:
    """Run it once, or `closely` as often as it takes to tell its trouble.

    A body is cut short after `limit` seconds, unless that is 0.
    """
    trial, trouble, cause = _Trial(test, limit), None, ""
    try:
        if closely:
            trouble = trial.vet()
        else:
            trial.profiled()
    except (Failed, Skipped) as error:
        trouble = "unrepeatable" if trial.runs > 1 else trouble_of(error)
        trouble, cause = "long" if trial.was_cut else trouble, cause_in(error)
    seconds = limit if trial.was_cut else test.seconds
    shares = reach.shares(trial.profile)
    return {"trouble": trouble, "cause": cause, "seconds": seconds, "shares": shares}


def trouble_of(error: Exception) -> str:
    return "skipped" if isinstance(error, Skipped) else "fails"


def cause_in(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


class _Trial:
    def __init__(self, test: Repeated, limit: float) -> None:
        self._test, self._limit, self._waited = test, limit, 0.0
        self.runs, self.was_cut = 0, False
        self.profile: list[Any] = []

    def vet(self) -> str | None:
        self._run(None)
        deadline, waits = perf_counter() + _REPEATING_SECONDS, list[bool]()
        while not waits or (len(waits) < _REPEATS and perf_counter() < deadline):
            self._run(None)
            waits.append(self._waited > max(_LEAST_WAIT, _WAITING * self._test.seconds))
        seconds, self._limit = self._test.seconds, 0  # since profiling slows it down
        fewer, more = sorted((self.profiled(), self.profiled()))
        self._test.seconds = seconds
        if 2 * sum(waits) > len(waits):
            return "waits"
        return "random" if more > _STEADY * fewer or any(map(_draws, self.profile)) else None

    def profiled(self) -> int:
        """Run it under the profiler, and return how many calls it made."""
        try:
            self._run(profiler := cProfile.Profile())
        finally:
            self.profile = profiler.getstats()
        return sum(entry.callcount for entry in self.profile)

    def _run(self, profiler: cProfile.Profile | None) -> None:
        self.runs += 1
        self._test.around_body = partial(self._watching, profiler)
        self._test.renew()
        self._test.call()

    @contextmanager
    def _watching(self, profiler: cProfile.Profile | None) -> Iterator[None]:
        before = signal.signal(signal.SIGALRM, self._cut_short)
        signal.setitimer(signal.ITIMER_REAL, self._limit, self._limit)
        _NEIGHBOURS.watch()
        began, worked = perf_counter(), process_time()
        thresholds = gc.get_threshold()
        try:
            if profiler:
                gc.set_threshold(0)  # or the finalizers of earlier runs would count as its calls
                profiler.enable()
            yield
        finally:
            if profiler:
                profiler.disable()
                gc.set_threshold(*thresholds)
            elapsed, worked = perf_counter() - began, process_time() - worked
            self._waited = elapsed * (1 - _NEIGHBOURS.share_of(elapsed)) - worked
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def _cut_short(self, _number: int, frame: FrameType | None) -> None:
        while frame and frame.f_code.co_filename != inspect.getfile(Repeated):
            if frame.f_code.co_name == "<module>":  # half an import would spoil later tests
                return
            frame = frame.f_back
        self.was_cut = True
        raise _TooLong


def _draws(entry: Any) -> bool:
    """Say whether this is the system's randomness, from which unseeded generators start."""
    return entry.code is random.SystemRandom.getrandbits.__code__
