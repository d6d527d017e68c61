"""The plugin that serves ordinary tests as cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from ..case import Failed, Hold, Prepared, Skipped
from ..clocks import perf_counter
from ..inside import INSIDE, Clock, clocked
from ..reach import Reach
from .pytest_benchmarks import Benchmark
from .pytest_plugin import Plugin
from .repeating import Repeated
from .trying import cause_in, trouble_of, try_test


class Tests(Plugin):
    def is_case(self, _item: Any) -> bool:
        return True

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        def held(test: Repeated) -> None:
            whole = Prepared(test.call, test.renew, forget=test.forget, timed=lambda: test.seconds)
            if INSIDE not in params:
                return hold(replace(whole, between=test.call))
            with _timed_inside(test, params[INSIDE]) as clock:
                return hold(replace(whole, timed=lambda: clock.seconds))

        own = {name: value for name, value in params.items() if name != INSIDE}
        self._with_test(self.find(benchmark, own), held)

    def trace(
        self, tests: list[list[Any]], files: dict[str, str], seconds: float, **how: Any
    ) -> dict[str, Any]:
        """Try each of these benchmarks with its parameters, until the time has run out."""
        found: list[dict[str, Any]] = []
        deadline, reach = perf_counter() + seconds, Reach(files)
        for benchmark, params in tests:
            if perf_counter() > deadline:
                break
            self.context.state.restore()
            found.append({"benchmark": benchmark, "params": params})
            try:
                item = self.find(benchmark, params)
            except (Failed, Skipped) as error:  # as where this set cannot import its module
                found[-1].update(trouble=trouble_of(error), cause=cause_in(error))
            else:
                self._with_test(item, lambda test: found[-1].update(try_test(test, reach, **how)))
        return {"tests": found}

    def _with_test(self, item: Any, use: Callable[[Repeated], None]) -> None:
        self._use = use
        self.run_protocol(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> bool:
        test = Repeated(item, self.context.runtime)
        try:
            self._use(test)
        finally:
            test.close()
        return True

    @pytest.fixture
    def benchmark(self, request: Any) -> Benchmark:
        """Make a benchmark among the tests a test like any other, with one call."""
        return Benchmark(request.node, lambda _: None, collects=True)


@contextmanager
def _timed_inside(test: Repeated, function: str) -> Iterator[Clock]:
    test.renew()
    test.call()  # since it may import the function's module
    with clocked(function) as clock:
        test.around_body = clock.counting
        test.renew()
        test.call()
        if not clock.seconds:
            raise Skipped(f"the test does not run {function}")
        yield clock
