"""The base of the plugins that make a pytest session serve the conductor."""

from __future__ import annotations

import io
import json
import logging
import re
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ..case import Context, Failed, Hold, Skipped, Suite
from .names import index_in, pytest_params
from .pytest_collection import Collection
from .pytest_versions import path_of, tear_down_to

MARKS = ("benchmark", "codspeed_benchmark")
# The options, settings and marks of the plugins that are blocked.
_THEIR_OPTIONS = re.compile(
    r"--(benchmark|codspeed|cov|no-cov|timeout|randomly|dist|numprocesses|maxprocesses"
    r"|doctest)\b|-n"
)
_THEIR_SETTINGS = ("timeout", "timeout_method", "timeout_func_only", "session_timeout")
_THEIR_MARKS = (*MARKS, "timeout", "xdist_group", "no_cover")


class Plugin:
    def __init__(
        self, collection: Collection, context: Context, serve: Callable[[Suite], None]
    ) -> None:
        self.collection, self.context, self._serve = collection, context, serve
        self.served, self.trouble = False, ""
        self.unknown: list[str] = []  # the options that pytest has refused
        self.dropped: list[str] = []  # and those that it is not to be given
        self.items: dict[str, dict[str, Any]] = {}  # by benchmark, and then by JSON of parameters

    def is_case(self, item: Any) -> bool:
        raise NotImplementedError

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        raise NotImplementedError

    def discover(self) -> dict[str, Any]:
        found = [
            {"name": name, "params": [{k: [v] for k, v in json.loads(p).items()} for p in items]}
            for name, items in self.items.items()
        ]
        modules = (each for each in self.collection.modules or () if self.collection.dotted(each))
        found += [
            {"name": self.collection.dotted(e), "title": self.collection.inner(e)} for e in modules
        ]
        return {
            "benchmarks": found,
            "broken": {name: cause_of(each) for name, each in self.collection.broken.items()},
        }

    def find(self, benchmark: str, params: dict[str, Any]) -> Any:
        items = self.items.get(benchmark, {})
        if item := items.get(json.dumps(params, sort_keys=True)):
            return item
        if (index := index_in(params.get("id"), len(items))) is not None:
            return list(items.values())[index]
        for module, report in self.collection.broken.items():
            if f"{benchmark}.".startswith(f"{module}.") or not module:
                if module in self.collection.ruled_out:
                    raise Skipped(f"the project ignores it, and it fails here: {cause_of(report)}")
                raise_for(report)
        raise Skipped("the suite has no such case in this set")

    def run_protocol(self, item: Any) -> None:
        # Fixtures of wider scope last until a test that does not share them comes.
        tear_down_to(item, item.parent)
        self.context.state.keep()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)

    def pytest_addoption(self, parser: Any) -> None:
        for name in _THEIR_SETTINGS:
            parser.addini(name, "ignored")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        self._note((yield))
        if unknown := re.search(r"unrecognized arguments: (.*)", self.trouble):
            self.unknown = unknown[1].split()
            self.trouble = f"pytest does not know the options {unknown[1]}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._note((yield))

    def _note(self, outcome: Any) -> None:
        """Keep the error of a hook, which pytest would only print."""
        if failure := outcome.excinfo:
            error = getattr(failure[1], "cause", failure[1])  # that of a conftest.py
            if type(error).__name__ == "PluginImportFailure":
                error = error.__cause__
            self.trouble = "".join(traceback.format_exception_only(type(error), error))
            for frame, _ in traceback.walk_tb(error.__traceback__):
                if frame.f_code.co_name == "load_setuptools_entrypoints" and "ep" in frame.f_locals:
                    name = frame.f_locals["ep"].name
                    self.trouble = f"pytest's plugin {name} failed: {self.trouble}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        theirs = [bool(_THEIR_OPTIONS.match(word)) or word in self.dropped for word in args]
        args[:] = [
            word
            for word, own, follows in zip(args, theirs, [False, *theirs])
            if not (own or (follows and not word.startswith("-")))
        ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        for name in _THEIR_MARKS:
            config.addinivalue_line("markers", f"{name}: known to Abreast")
        config.option.strict = config.option.strict_markers = config.option.strict_config = False
        # The settings may name what only another side has.
        config.args = [a for a in config.args if Path(a.partition("::")[0]).exists()] or ["."]
        config.option.setuponly = config.option.setupplan = False
        config.pluginmanager.check_pending = lambda: None  # a conftest may have their hooks

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.trouble = excinfo.exconly()

    def pytest_runtestloop(self, session: Any) -> bool:
        by_name: dict[str, list[Any]] = {}
        for item in self.collection.items(session):
            if not (isinstance(item, pytest.Function) and self.is_case(item)):
                continue
            classes = item.nodeid.partition("[")[0].split("::")[1:]
            module = self.collection.dotted(path_of(item))
            by_name.setdefault(".".join([module, *classes]), []).append(item)
        for name, items in by_name.items():
            specs = [getattr(item, "callspec", None) for item in items]
            params = pytest_params({s.id if s else "": s.params if s else {} for s in specs})
            self.items[name] = {json.dumps(p, sort_keys=True): i for p, i in zip(params, items)}
        self.served = True
        self._serve(self)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        yield
        if fixturedef.scope != "function":  # what it has changed is meant for later tests too
            self.context.state.keep()


def is_plain(item: Any) -> bool:
    """Say whether no plugin for async tests has taken this one on."""
    marks = (item.get_closest_marker(name) for name in ("anyio", "trio"))
    return (
        type(item) is pytest.Function
        and not any(marks)
        and "anyio_backend" not in item.fixturenames
    )


def forget_records() -> None:
    """Drop the warnings and log lines that pytest keeps, which would pass for a leak."""
    for handler in logging.getLogger().handlers:
        if type(handler).__name__ == "LogCaptureHandler":
            vars(handler)["records"].clear()
            vars(handler)["stream"] = io.StringIO()
    if isinstance(recorded := getattr(vars(warnings)["_showwarnmsg_impl"], "__self__", None), list):
        recorded.clear()


def raise_for(report: Any) -> None:
    if hasattr(report, "wasxfail"):
        raise Skipped(f"it is expected to fail: {report.wasxfail}".rstrip(": "))
    # Before 8.4, pytest skips an async test for which it has no plugin.
    if report.skipped and not cause_of(report).startswith("async def function"):
        raise Skipped(cause_of(report))
    print(report.longreprtext)
    raise Failed(cause_of(report))


def cause_of(report: Any) -> str:
    if report.skipped:
        return str(report.longrepr[2]).removeprefix("Skipped: ")
    return "\n".join(re.findall(r"(?m)^E +(.*)", report.longreprtext)) or str(report.longreprtext)
