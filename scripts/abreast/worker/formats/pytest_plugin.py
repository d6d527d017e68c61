"""The plugin that makes a pytest session serve the conductor, and its `benchmark` fixture."""

from __future__ import annotations

import inspect
import io
import json
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import pytest

from ..awaiting import finish, outside_any_loop
from ..case import Context, Failed, Hold, Prepared, Skipped, Suite
from .names import index_in, pytest_params
from .pytest_collection import Collection

_MARKS = ("benchmark", "codspeed_benchmark")
_FIXTURES = {*_MARKS}
# The options, settings and marks of the plugins that are blocked.
_THEIR_OPTIONS = re.compile(
    r"--(benchmark|codspeed|cov|no-cov|timeout|randomly|dist|numprocesses|maxprocesses)\b|-n"
)
_THEIR_SETTINGS = ("timeout", "timeout_method", "timeout_func_only", "session_timeout")
_THEIR_MARKS = (*_MARKS, "timeout", "xdist_group", "no_cover")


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
            self._hold(Prepared(call, before, collects=self._collects, forget=_forget_records))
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


class Plugin:
    def __init__(
        self, collection: Collection, context: Context, serve: Callable[[Suite], None]
    ) -> None:
        self._state, self._serve = context.state, serve
        self._collection = collection
        self.served, self.trouble = False, ""
        self._collects = True
        self._items: dict[str, dict[str, Any]] = {}  # by benchmark, and then by JSON of parameters
        self._reports: list[Any] = []

    def discover(self) -> dict[str, Any]:
        found = [
            {"name": name, "params": [{k: [v] for k, v in json.loads(p).items()} for p in items]}
            for name, items in self._items.items()
        ]
        return {
            "benchmarks": found,
            "broken": {name: _cause(each) for name, each in self._collection.broken.items()},
        }

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        item = self._find(benchmark, params)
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

        self._hold, self._reports = hold_once, []
        # Fixtures of wider scope last until a test that does not share them comes.
        item.session._setupstate.teardown_exact(item.parent)
        self._state.keep()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        for report in (each for each in self._reports if not each.passed):
            # A test that is expected to fail has been timed if it fails only afterwards.
            if not (hasattr(report, "wasxfail") and errors == [None]):
                _raise(report)
        if not errors:
            raise Skipped("the test never calls its benchmark fixture")
        if errors[0]:  # which the test has caught
            raise errors[0]

    def _find(self, benchmark: str, params: dict[str, Any]) -> Any:
        items = self._items.get(benchmark, {})
        if item := items.get(json.dumps(params, sort_keys=True)):
            return item
        if (index := index_in(params.get("id"), len(items))) is not None:
            return list(items.values())[index]
        for module, report in self._collection.broken.items():
            if f"{benchmark}.".startswith(f"{module}.") or not module:
                if module in self._collection.ruled_out:
                    raise Skipped(f"the project ignores it, and it fails here: {_cause(report)}")
                _raise(report)
        raise Skipped("the suite has no such case in this set")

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

    def pytest_addoption(self, parser: Any) -> None:
        for name in _THEIR_SETTINGS:
            parser.addini(name, "ignored")

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        self._collects = "--benchmark-disable-gc" not in args
        theirs = [bool(_THEIR_OPTIONS.match(word)) for word in args]
        args[:] = [
            word
            for word, own, follows in zip(args, theirs, [False, *theirs])
            if not (own or (follows and not word.startswith("-")))
        ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        for name in _THEIR_MARKS:
            config.addinivalue_line("markers", f"{name}: known to Abreast")
        for name, value in (("enable", True), ("only", True), ("disable", False), ("skip", False)):
            for spelling in (f"benchmark_{name}", f"--benchmark-{name}"):  # a conftest may ask
                setattr(config.option, spelling, value)
        config.option.strict = config.option.strict_markers = config.option.strict_config = False
        vars(config.option).update({"codspeed": True, "--codspeed": True})
        config.option.setuponly = config.option.setupplan = False
        for name in ("benchmark", "codspeed"):  # a conftest may skip them unless it has the plugin
            config.pluginmanager._name2plugin[name] = ModuleType(name)
        config.pluginmanager.check_pending = lambda: None  # a conftest may have their hooks

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.trouble = excinfo.exconly()

    def pytest_runtestloop(self, session: Any) -> bool:
        by_name: dict[str, list[Any]] = {}
        for item in filter(_is_benchmark, self._collection.items(session)):
            classes = item.nodeid.partition("[")[0].split("::")[1:]
            module = self._collection.dotted(item.path)
            by_name.setdefault(".".join([module, *classes]), []).append(item)
        for name, items in by_name.items():
            specs = [getattr(item, "callspec", None) for item in items]
            params = pytest_params({s.id if s else "": s.params if s else {} for s in specs})
            self._items[name] = {json.dumps(p, sort_keys=True): i for p, i in zip(params, items)}
        self.served = True
        self._serve(self)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        yield
        if fixturedef.scope != "function":  # what it has changed is meant for later tests too
            self._state.keep()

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
        elif inspect.iscoroutinefunction(function) and _is_plain(item):
            item.obj = lambda **arguments: finish(function(**arguments))
        yield
        item.obj = function
        vars(item).pop("runtest", None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)


def _is_benchmark(item: Any) -> bool:
    marked = any(item.get_closest_marker(name) for name in _MARKS)
    return isinstance(item, pytest.Function) and (
        marked or not _FIXTURES.isdisjoint(item.fixturenames)
    )


def _is_plain(item: Any) -> bool:
    """Say whether no plugin for async tests has taken this one on."""
    marks = (item.get_closest_marker(name) for name in ("anyio", "trio"))
    return type(item) is pytest.Function and not any(marks)


def _forget_records() -> None:
    """Drop the warnings and log lines that pytest keeps, which would pass for a leak."""
    for handler in logging.getLogger().handlers:
        if type(handler).__name__ == "LogCaptureHandler":
            vars(handler)["records"].clear()
            vars(handler)["stream"] = io.StringIO()
    if isinstance(recorded := getattr(vars(warnings)["_showwarnmsg_impl"], "__self__", None), list):
        recorded.clear()


def _raise(report: Any) -> None:
    if hasattr(report, "wasxfail"):
        raise Skipped(f"it is expected to fail: {report.wasxfail}".rstrip(": "))
    # Before 8.4, pytest skips an async test for which it has no plugin.
    if report.skipped and not _cause(report).startswith("async def function"):
        raise Skipped(_cause(report))
    print(report.longreprtext)
    raise Failed(_cause(report))


def _cause(report: Any) -> str:
    if report.skipped:
        return str(report.longrepr[2]).removeprefix("Skipped: ")
    return "\n".join(re.findall(r"(?m)^E +(.*)", report.longreprtext)) or str(report.longreprtext)
