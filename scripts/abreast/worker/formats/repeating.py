"""Runs one ordinary test again and again, each time on fresh fixtures."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial, wraps
from inspect import iscoroutinefunction, ismethod
from types import SimpleNamespace
from typing import Any, TypeVar

import pytest
from _pytest.runner import call_and_report

from ..awaiting import finish, forget_loop, outside_any_loop
from ..case import Failed, Skipped
from ..clocks import perf_counter
from ..runtimes.python import Runtime
from .pytest_plugin import forget_records, is_plain, raise_for
from .pytest_versions import finalizers_of, tear_down_to

T = TypeVar("T")


class Repeated:
    """Its methods raise Failed or Skipped. `seconds` is the time of the last run or call."""

    def __init__(self, item: Any, runtime: Runtime, *, renews_all: bool) -> None:
        """With `renews_all`, the fixtures of a wider scope are made anew each time too."""
        self.item, self._runtime = item, runtime
        self.around_body: Callable[[], AbstractContextManager[Any]] = nullcontext
        self.around_whole: Callable[[], AbstractContextManager[Any]] = nullcontext
        self.seconds, self._is_set_up = 0.0, False
        self._kept = None if renews_all else item.parent
        if renews_all:
            tear_down_to(item, None)

    def run_with_fixtures(
        self, start: Callable[[], Any] = int, stop: Callable[[], Any] = int
    ) -> None:
        """Set the test up, call it and tear it down, with `start` and `stop` around all that."""
        with self.around_whole():
            start()
            began = perf_counter()
            self.renew()
            self.call()
            self.tear_down()
            self.seconds = perf_counter() - began
            stop()

    def renew(self) -> None:
        """Give the test fresh fixtures, a fresh instance of its class, and the same seeds."""
        self.tear_down()
        item = self.item
        if item.cls:
            vars(item).pop("_instance", None)
            item._obj = None
        item._initrequest()
        forget_loop()
        forget_records()
        self._runtime.reset()
        self._is_set_up = True
        self._run("setup")
        _without_subtests(item)
        _seed_hypothesis(item.obj)

    def call(self, start: Callable[[], Any] = int, stop: Callable[[], Any] = int) -> None:
        """Run the test, with `start` and `stop` right around its body."""
        self._call_as(self._timed(self.item.obj, start, stop))

    def lend_body(self, use: Callable[[Callable[[], Any]], T]) -> T:
        """Set the test up, and where its body would run, give that to `use` instead."""
        self.renew()
        function, outcome = self.item.obj, Future[T]()

        def plain(*args: Any, **kwargs: Any) -> None:
            try:
                outcome.set_result(use(partial(function, *args, **kwargs)))
            except Exception as error:  # which pytest would take for the test's
                outcome.set_exception(error)

        async def awaited(*args: Any, **kwargs: Any) -> None:
            with outside_any_loop():
                plain(*args, **kwargs)

        try:
            self._call_as(wraps(function)(awaited if iscoroutinefunction(function) else plain))
        except Failed:  # its tear-down may look for what the body does
            if not outcome.done():
                raise
        if not outcome.done():
            raise Skipped("its runner does not call its body")
        return outcome.result()

    def _call_as(self, stand_in: Callable[..., Any]) -> None:
        item, function = self.item, self.item.obj
        item.obj = stand_in
        if ismethod(function):  # from which pytest before 8.2 takes the test's instance
            vars(stand_in)["__self__"] = function.__self__
        if iscoroutinefunction(function) and is_plain(item):
            item.obj = lambda **arguments: finish(stand_in(**arguments))
        elif hasattr(item, "_testcase"):  # unittest takes an async method from the instance
            setattr(item._testcase, item.name, stand_in)
        try:
            self._run("call")
        finally:
            item.obj = function

    def forget(self) -> None:
        """Drop what pytest keeps of each call, which would pass for a leak."""
        forget_records()
        self.item._report_sections.clear()
        self.item.user_properties.clear()
        fixtures = self.item._fixtureinfo.name2fixturedefs.values()
        lists = [fixture._finalizers for own in fixtures for fixture in own]
        for each in (*lists, *finalizers_of(self.item.session)):
            each[:] = {_identity(finalizer): finalizer for finalizer in each}.values()

    def close(self) -> None:
        with suppress(Failed, Skipped):  # an earlier one would have shown what matters
            self.tear_down()
        self.item.funcargs = None

    def tear_down(self) -> None:
        if self._is_set_up:
            self._is_set_up = False
            self._run("teardown", nextitem=self._kept)

    def _run(self, phase: Any, **more: Any) -> None:
        if not (report := call_and_report(self.item, phase, log=False, **more)).passed:
            raise_for(report)

    def _timed(
        self, function: Callable[..., Any], start: Callable[[], Any], stop: Callable[[], Any]
    ) -> Callable[..., Any]:
        wait = self._runtime.wait

        def plain(*args: Any, **kwargs: Any) -> Any:
            with self.around_body():
                start()
                began = perf_counter()
                wait(result := function(*args, **kwargs))
                self.seconds = perf_counter() - began
                stop()
            return result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self.around_body():
                start()
                began = perf_counter()
                wait(result := await function(*args, **kwargs))
                self.seconds = perf_counter() - began
                stop()
            return result

        return wraps(function)(awaited if iscoroutinefunction(function) else plain)


def _without_subtests(item: Any) -> None:
    """Let a subtest's failure end the test. pytest would report it apart, and on the clock."""

    def subtest(*_: Any, **__: Any) -> AbstractContextManager[None]:
        skip = pytest.skip.Exception
        return suppress(skip, getattr(sys.modules.get("unittest"), "SkipTest", skip))

    if case := getattr(item, "_testcase", None):
        case.subTest = subtest
    if hasattr(item.funcargs.get("subtests"), "test"):
        item.funcargs["subtests"] = SimpleNamespace(test=subtest)


def _seed_hypothesis(function: Any) -> None:
    """Make a test of Hypothesis draw the same examples in each call, and on each side."""
    function = getattr(function, "__func__", function)
    if not hasattr(function, "hypothesis") or vars(function).get("_abreast_seeded"):
        return
    library: Any = sys.modules["hypothesis"]
    # It would also draw the constants in the project's source, which differs between the sides.
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_get_local_constants"):
        providers._get_local_constants = providers.Constants
    checks = list(library.HealthCheck)
    given = function._hypothesis_internal_use_settings
    settings = library.settings(given, deadline=None, suppress_health_check=checks)
    vars(function).update(_hypothesis_internal_use_settings=settings, _abreast_seeded=True)
    library.seed(vars(function).get("_hypothesis_internal_use_seed") or 0)(function)


def _identity(finalizer: Any) -> int:
    """Tell finalizers apart. Each set-up asks the wider fixtures anew to end the narrower ones."""
    owner = getattr(finalizer.func, "__self__", None) if isinstance(finalizer, partial) else None
    return id(owner if hasattr(owner, "cached_result") else finalizer)
