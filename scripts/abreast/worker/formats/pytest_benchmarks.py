"""The plugin that serves the tests of pytest-benchmark and pytest-codspeed, with their fixture."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import pytest

from ..awaiting import finish, outside_any_loop
from ..case import Hold, Prepared, Skipped
from .pytest_plugin import MARKS, Plugin, forget_records, is_plain, raise_for

_FIXTURES = {*MARKS}


class Benchmark:
    """Stands for both plugins' fixture. The worker takes its turns from inside a call of it."""

    enabled, disabled, stats = True, False, None

    def __init__(self, item: Any, hold: Hold, *, collects: bool) -> None:
        self._hold, self._collects = hold, collects
        self.name, self.fullname, self.group = item.name, item.nodeid, None
        self.extra_info: dict[str, Any] = {}

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        call = partial(function, *args, **kwargs) if args or kwargs else function
        return self._time(call, None)

    def _time(self, call: Callable[[], Any], before: Callable[[], Any] | None) -> Any:
        """Take the turns, and return the result of one more call, which an async test awaits."""
        with outside_any_loop() as is_async:
            self._hold(Prepared(call, before, collects=self._collects, forget=forget_records))
        if before:
            before()
        return call() if is_async else finish(call())

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        *_counts: int,
        **_named_counts: int,
    ) -> Any:
        if not (setup or teardown):
            return self(target, *args, **kwargs or {})
        given: list[Any] = []  # the arguments of the call that is due, or was last made

        def tear_down() -> None:
            if given and teardown:
                teardown(*given[0], **given[1])

        def before() -> None:
            tear_down()
            given[:] = (setup and setup()) or (args, kwargs or {})

        def call() -> Any:
            return target(*given[0], **given[1])

        vars(call)["__wrapped__"] = target  # whose code shows what it throws away
        result = self._time(call, before)
        tear_down()
        return result


def is_benchmark(item: Any) -> bool:
    marked = any(item.get_closest_marker(name) for name in MARKS)
    return marked or not _FIXTURES.isdisjoint(item.fixturenames)


class Benchmarks(Plugin):
    _collects = True

    def is_case(self, item: Any) -> bool:
        return is_benchmark(item)

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        item = self.find(benchmark, params)
        errors: list[BaseException | None] = []

        def hold_once(case: Prepared) -> None:
            if errors:
                raise TypeError("the benchmark fixture can be used only once in a test")
            errors.append(None)
            try:
                hold(case)
            except BaseException as error:
                errors[0] = error
                raise

        self._hold, self._reports = hold_once, list[Any]()
        self.run_protocol(item)
        for report in (each for each in self._reports if not each.passed):
            # A test that is expected to fail has been timed if it fails only afterwards.
            if not (hasattr(report, "wasxfail") and errors == [None]):
                raise_for(report)
        if not errors:
            raise Skipped("the test never calls its benchmark fixture")
        if errors[0]:  # which the test has caught
            raise errors[0]

    @pytest.fixture
    def benchmark(self, request: Any) -> Benchmark:
        return self._fixture(request.node)

    @pytest.fixture
    def codspeed_benchmark(self, request: Any) -> Benchmark:
        return self._fixture(request.node)

    def _fixture(self, item: Any) -> Benchmark:
        mark = item.get_closest_marker("benchmark")
        collects = not (mark.kwargs if mark else {}).get("disable_gc", not self._collects)
        return Benchmark(item, self._hold, collects=collects)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        self._collects = "--benchmark-disable-gc" not in args
        super().pytest_load_initial_conftests(args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        super().pytest_configure(config)
        for name, value in (("enable", True), ("only", True), ("disable", False), ("skip", False)):
            for spelling in (f"benchmark_{name}", f"--benchmark-{name}"):  # a conftest may ask
                setattr(config.option, spelling, value)
        vars(config.option).update({"codspeed": True, "--codspeed": True})
        for name in ("benchmark", "codspeed"):  # a conftest may skip them unless it has the plugin
            config.pluginmanager._name2plugin[name] = ModuleType(name)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        """Time the whole of a test that is only marked, and run an async one that nobody would."""
        function = item.obj
        if _FIXTURES.isdisjoint(item.fixturenames):
            benchmark = self._fixture(item)
            if type(item) is pytest.Function:
                item.obj = lambda **arguments: benchmark(function, **arguments)
            else:  # another plugin, or unittest, knows how to call it
                item.runtest = partial(benchmark, item.runtest)
        elif inspect.iscoroutinefunction(function) and is_plain(item):
            item.obj = lambda **arguments: finish(function(**arguments))
        yield
        item.obj = function
        vars(item).pop("runtest", None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
