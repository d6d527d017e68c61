"""The plugin that serves ordinary tests as cases."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..case import Context, Failed, Hold, Launched, Prepared, Skipped, Suite
from ..inside import Clock, clocked
from ..survey import Survey
from . import ways
from .pytest_benchmarks import Benchmark, is_benchmark
from .pytest_collection import Collection
from .pytest_plugin import Plugin
from .relaunching import launch_test
from .repeating import Repeated
from .surveying import outcome_of, survey_test


class Tests(Plugin):
    def __init__(
        self, collection: Collection, context: Context, serve: Callable[[Suite], None]
    ) -> None:
        super().__init__(collection, context, serve)
        self._cwd = Path.cwd()

    def is_case(self, _item: Any) -> bool:
        return True

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        if error := params.get(ways.UNLISTED):
            raise Failed(error)
        if ways.RECIPE in params:
            from .growing import hold_grown

            item = self.find(benchmark, json.loads(params[ways.OWN]))
            return self._with_test(item, None, partial(hold_grown, params, hold))
        item = self.find(benchmark, {k: v for k, v in params.items() if k not in ways.ALL})
        if params.get(ways.CALLS) == ways.LAUNCHED:
            once, limit = params | {ways.CALLS: ways.FEW}, float(params.get(ways.LIMIT, 0)) or None
            launch = partial(launch_test, self.context.start, self._cwd, benchmark, once, limit)
            return hold(Prepared(launch, launches=True))
        return self._with_test(item, params.get(ways.WITH), partial(self._hold, params, hold))

    def _hold(self, params: dict[str, Any], hold: Hold, test: Repeated) -> None:
        before, call = (
            (int, test.run_with_fixtures) if ways.WITH in params else (test.renew, test.call)
        )
        case = Prepared(call, before, forget=test.forget, timed=lambda: test.seconds, between=call)
        if ways.INSIDE in params:
            with _timed_inside(test, params) as clock:
                return hold(replace(case, timed=lambda: clock.seconds, between=None))
        if params.get(ways.CALLS) == ways.FEW:
            case = replace(case, call=partial(self._call_once, test, call), launches=True)
        return hold(case)

    def _call_once(self, test: Repeated, call: Callable[[], None]) -> Launched:
        """Take a call's time and its peak at once, as those of a launch are."""
        peak = self.context.runtime.watch_memory()
        call()
        return Launched(test.seconds, peak())

    def survey(
        self,
        survey: Survey,
        benchmark: str,
        params: dict[str, Any],
        fixtures: str | None,
        skips_benchmarks: bool,
        **how: Any,
    ) -> dict[str, Any]:
        self.context.state.restore()
        try:
            item = self.find(benchmark, params)
        except (Failed, Skipped) as error:  # as where this set cannot import its module
            return outcome_of(error)
        if skips_benchmarks and is_benchmark(item):
            return outcome_of(Skipped("it is timed as a benchmark"))
        seen: dict[str, Any] = {}
        self._with_test(item, fixtures, lambda test: seen.update(survey_test(test, survey, **how)))
        return seen

    def grow(
        self, survey: Survey, benchmark: str, params: dict[str, Any], asked: str, **request: Any
    ) -> dict[str, Any]:
        """Answer with the function of growing.py that is `asked` for."""
        from . import growing

        self.context.state.restore()
        answer = getattr(growing, asked)
        reply: dict[str, Any] = {}
        try:
            item = self.find(benchmark, params)
            self._with_test(item, None, lambda test: reply.update(answer(test, survey, **request)))
        except (Failed, Skipped) as error:
            return outcome_of(error)
        return reply

    def _with_test(self, item: Any, fixtures: str | None, use: Callable[[Repeated], None]) -> None:
        self._use, self._renews_all = use, fixtures == ways.ALL_FIXTURES
        self.run_protocol(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> bool:
        test = Repeated(item, self.context.runtime, renews_all=self._renews_all)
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
def _timed_inside(test: Repeated, params: dict[str, Any]) -> Iterator[Clock]:
    test.run_with_fixtures()  # since it may import the function's module
    with clocked(function := params[ways.INSIDE]) as clock:
        if ways.WITH in params:
            test.around_whole = clock.counting
        else:
            test.around_body = clock.counting
        test.run_with_fixtures()
        if not clock.seconds:
            raise Skipped(f"the test does not run {function}")
        yield clock
