"""Answers the conductor's requests, one JSON line for each, on a pipe of their own."""

from __future__ import annotations

import gc
import importlib
import inspect
import json
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from .awaiting import awaiting, forget_loop
from .case import Context, Failed, Launched, Prepared, Skipped, Suite
from .clocks import perf_counter, thread_time, time_of_day
from .doubts import (
    child_error,
    disk_faults,
    ended_children,
    library_pages,
    living_children,
    page_faults,
)
from .dropped import dropped_by
from .formats.native import Native
from .heap import shift_heap, shift_pools
from .lazy import FEW, lazy_kind
from .memory import allocators_shown
from .neighbours import Neighbours
from .outputs import later_outputs, summarise
from .pools import largest_pool
from .queries import count_queries
from .ring import turns_in_ring
from .runtimes.python import DeviceAbsent, Runtime
from .state import State
from .timing import launch_once, time_calls
from .warming import count_threads, may_warm_up
from .weighing import weigh

_ERROR_CHARACTERS = 2000


class Session:
    """Each public method is one request of the protocol.

    pytest calls a benchmark, and cannot be called for one. So `start` and `setup` reply at once,
    serve the requests that follow from inside, and return the reply to `finish` or `teardown`.
    """

    runtime: Runtime
    case: Prepared

    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self._requests, self._replies = requests, replies
        self._absent: DeviceAbsent | None = None
        self._is_set_up = False

    def start(
        self,
        runtime: str,
        device: str,
        threads: int,
        suite: str,
        data: dict[str, str],
        any_device: bool,
        format: str,
        root: str,
        cache: str,
        benchmarks: list[str],
        tools: dict[str, str],
        pytest_args: list[str],
        preset: str,
    ) -> dict[str, Any]:
        gc.disable()  # while importing, which every round waits for
        adapter = importlib.import_module(f".runtimes.{runtime}", __package__)
        try:
            self.runtime = adapter.RUNTIME(device, threads)
        except DeviceAbsent as absent:
            if not any_device:
                raise
            self.runtime, self._absent = Runtime("cpu", threads), absent
        gc.freeze()
        gc.unfreeze()  # into the oldest generation, where they would have ended up
        gc.enable()
        self.neighbours = Neighbours()
        self.runtime.reset()  # a suite may draw its data as it is imported
        supplied = {"device": device, "data": data, **self.runtime.supplied()}
        state = State(self.runtime.switches())
        folders = Path(root), Path(cache or tempfile.mkdtemp())
        self._context = Context(
            *(supplied, state, *folders, benchmarks, tools, pytest_args, preset, self.runtime),
            start=self._request,
        )
        self._cwd = Path.cwd()
        loader = importlib.import_module(f".formats.{format}", __package__)
        loader.load(Path(suite), self._context, self._serve_suite)
        return {}

    def _serve_suite(self, suite: Suite) -> None:
        self._suites = {"": suite}
        self._context.state.keep()
        self._send({"status": "ok", "asynchronous": self.runtime.asynchronous})
        self.serve(until="finish")

    def discover(self) -> dict[str, Any]:
        return self._suites[""].discover()

    def watch(self, top: str, keys: list[str]) -> dict[str, Any]:
        """Get ready for `survey`, `grow` and `count`. `top` leads from the first working folder."""
        from .survey import Survey

        self._survey = Survey(self._cwd / top, keys)
        self._context.state.keep()
        gc.freeze()  # or a full collection would make some test in each hundred seem slower
        return {}

    def survey(self, **request: Any) -> dict[str, Any]:
        suite: Any = self._suites[""]
        return {"seen": suite.survey(self._survey, **request)}

    def grow(self, **request: Any) -> dict[str, Any]:
        suite: Any = self._suites[""]
        return {**suite.grow(self._survey, **request), "status": "ok"}

    def count(self) -> dict[str, Any]:
        """Make one call of the case, and say what of the change it runs."""
        from .survey import Work

        if self.case.before:
            self.runtime.wait(self.case.before())
        with self._survey.watching(work := Work(), counted=True):
            (self.case.wait or self.runtime.wait)(self.case.call())
        return {"seen": {"status": "ok", "whole": self._survey.summary(work)}}

    def loaded(self) -> dict[str, Any]:
        return {"modules": self._survey.reach.loaded_modules()}

    def setup(self, benchmark: str, params: dict[str, Any], suite: str = "") -> dict[str, Any]:
        if suite not in self._suites:
            self._suites[suite] = Native(Path(suite), self._context)
        self._context.state.restore()
        self.runtime.reset()
        shift_heap()
        forget_loop()
        self._folder = Path(suite).parent if suite else self._context.root
        self._is_set_up, self._children = False, living_children()
        self._threads = count_threads()
        self._suites[suite].run(benchmark, params, self._hold)
        gc.collect(1)  # a full collection takes 50 ms beside torch
        self.runtime.release()
        return {}

    def _hold(self, case: Prepared) -> None:
        if self._absent and not (case.wait or case.launches or case.script):
            raise self._absent
        self._peaks: list[int | None] = []  # of its launches
        case = self._noting_peaks(case) if case.launches else case
        self.case, self._is_set_up = awaiting(case, partial(setattr, self, "case")), True
        self.runtime.settle()
        self._asynchronous = self.runtime.asynchronous or bool(case.wait)
        # A launch leaves other processes' time out by itself, and a device's cannot be told.
        self._keeps_all = self._asynchronous or case.launches or bool(case.script)
        self._send({"status": "ok", "asynchronous": self._asynchronous, "launched": case.launches})
        for action, request in self._read(until="teardown"):
            shift_pools()
            self._send({"status": "ok", **getattr(self, action)(**request)})
        del self.case

    def _noting_peaks(self, case: Prepared) -> Prepared:
        def call() -> Launched:
            launched: Launched = case.call()
            self._peaks.append(launched.peak_bytes)
            return launched

        return replace(case, call=call)

    def turn(self, loops: int, warm: bool) -> dict[str, Any]:
        counts = self.neighbours.waits_and_writes()
        faults, from_disk = page_faults() + library_pages(), disk_faults()
        self.neighbours.watch()
        began = perf_counter()
        untimed = time_calls(self.case, self.runtime, 1) if warm else {}
        timed = time_calls(self.case, self.runtime, loops)
        elapsed = perf_counter() - began
        faults = page_faults() + library_pages() - faults
        # A median shrugs off a turn that another process cut into, and a total cannot.
        own = 1 if self._keeps_all else 1 - self.neighbours.share_of(elapsed)
        return {
            "elapsed": elapsed,
            "seconds": {clock: spent / loops for clock, spent in timed.items()},
            # With the warming call, so that a periodic stall cannot hide in it.
            "overall": {
                clock: own * (spent + untimed.get(clock, 0)) / (loops + warm)
                for clock, spent in timed.items()
            },
            "faults": faults if disk_faults() == from_disk and not self.case.script else None,
            "only_computed": counts and counts == self.neighbours.waits_and_writes(),
        }

    def overlap(self) -> dict[str, Any]:
        """Make one call while other workers make theirs on the same core, and give its CPU time."""
        if self.case.launches:
            seconds, _, only_computed = launch_once(self.case, self.runtime)
            times = {"elapsed": [seconds], "seconds": seconds, "wall": seconds}
            return times | {"only_computed": only_computed}
        counts, began = self.neighbours.waits_and_writes(), thread_time()
        if self.case.before:
            self.runtime.wait(self.case.before())
        calling = thread_time()
        timed = time_calls(replace(self.case, before=None, timed=None), self.runtime, 1)
        ended = thread_time()
        return {
            "elapsed": [ended - began],
            "seconds": ended - calling,
            "wall": timed["wall"],
            "only_computed": counts and counts == self.neighbours.waits_and_writes(),
        }

    def turns(self, blocks: list[int], laps: int, **ring: Any) -> dict[str, Any]:
        """Take turns with other workers. A turn times each block of calls by itself."""
        case, runtime, neighbours = self.case, self.runtime, self.neighbours
        starts, lengths, shares = [], [], []
        spent: dict[str, list[float]] = {}
        for _ in turns_in_ring(laps, **ring):
            starts.append(time_of_day())
            neighbours.watch()
            began = perf_counter()
            timed = [time_calls(case, runtime, calls) for calls in blocks]
            lengths.append(perf_counter() - began)
            shares.append(1 if self._keeps_all else 1 - neighbours.share_of(lengths[-1]))
            for block in timed:
                for clock, seconds in block.items():
                    spent.setdefault(clock, []).append(seconds)
        return {"started_at": starts, "elapsed": lengths, "own": shares, "spent": spent}

    def threads(self) -> dict[str, Any]:
        """A pool smaller than the runtime's is one that the machine has too few cores for."""
        own = self.runtime.threads_in_force()
        return {"threads": own if own != self.runtime.threads else max(own, largest_pool())}

    def describe(self, thorough: bool = False) -> dict[str, Any]:
        """Make one more call, for its peak memory, its output and what it leaves undone.

        A `thorough` look keeps some of the output's values, and those of a few later calls.
        """
        case = self.case
        if case.script:
            return dict(case.script.describe())
        if case.launches:
            return self.weigh(retained=False) | {"output": []}
        with allocators_shown():
            described = self._described(case, thorough)
        if thorough and described["output"]:
            described["output"] += later_outputs(self._call, self.runtime.as_array)
        return described

    def _call(self) -> Any:
        if self.case.before:
            self.runtime.wait(self.case.before())
        (self.case.wait or self.runtime.wait)(output := self.case.call())
        return output

    def _described(self, case: Prepared, thorough: bool) -> dict[str, Any]:
        if case.before:
            self.runtime.wait(case.before())
        with dropped_by(case.call, self._folder) as dropped:
            peak, ended = self.runtime.watch_memory(), ended_children()
            output = case.call()
        if inspect.isgeneratorfunction(self.case.call):
            raise TypeError("the timed function is a generator, so its body never runs")
        (case.wait or self.runtime.wait)(output)
        # At once, since work in another thread may be about to finish.
        lazy = lazy_kind(output, FEW) or lazy_kind(dropped, FEW)
        return {
            "peak_bytes": peak(),
            "output": summarise(output, self.runtime.as_array, thorough=thorough),
            "lazy": None if case.wait else lazy or lazy_kind(output),
            "children": ended_children() > ended or bool(living_children() - self._children),
            "child_error": child_error(output),
            "may_warm_up": may_warm_up(self._threads),
        }

    def weigh(self, retained: bool, brief: bool = False) -> dict[str, Any]:
        """Take a call's peak memory, and perhaps what calls retain. Launches have shown theirs."""
        if self.case.script:
            return dict(self.case.script.weigh())
        if not self.case.launches:
            with allocators_shown():
                peak, kept = weigh(self.case, self.runtime, retained=retained, brief=brief)
            queries = None if brief else count_queries(self.case)
            return {"peak_bytes": peak, "retained_bytes": kept, "queries": queries}
        if not self._peaks:
            launch_once(self.case, self.runtime)
        peaks = sorted(each for each in self._peaks if each is not None)
        return {"peak_bytes": peaks[len(peaks) // 2] if peaks else None}

    def watch_children(self) -> dict[str, Any]:
        """Get ready for `explain`, before any set-up can have started a child."""
        from .explaining import Explainer

        self._explainer = Explainer(self.runtime)
        self._context.state.keep()
        return {}

    def explain(self, how: str, loops: int, until: str) -> dict[str, Any]:
        return self._explainer.explain(self.case, how, loops, until)

    def replay(self, index: int) -> dict[str, Any]:
        """Time one of the operator calls that `explain` has recorded in a script."""
        return dict(self.case.script.ask("replay", index=index))

    def serve(self, until: str = "") -> None:
        for action, request in self._read(until):
            self._send(self._answer(action, request))

    def _read(self, until: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for request in map(json.loads, self._requests):
            if (action := request.pop("do")) == until:
                return
            yield action, request
        os._exit(0)  # the conductor is gone

    def _send(self, reply: dict[str, Any]) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # a benchmark may have closed or replaced it
                stream.flush()
        print(json.dumps(reply), file=self._replies, flush=True)

    def _answer(self, action: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            self._request = request
            return {"status": "ok", **getattr(self, action)(**request)}
        except DeviceAbsent as error:
            return {"status": "absent", "error": str(error)}
        except BaseException as error:
            # Nobody can have raised SkipTest without importing unittest, which is slow to import.
            skips = (NotImplementedError, getattr(sys.modules.get("unittest"), "SkipTest", ()))
            if isinstance(error, Skipped) or (isinstance(error, skips) and not self._is_set_up):
                status, text = "skipped", str(error) or type(error).__name__
            elif isinstance(error, Failed):
                status, text = "failed", str(error)
            else:
                traceback.print_exc(file=sys.__stderr__)
                status, text = (
                    "failed",
                    "".join(traceback.format_exception_only(type(error), error)),
                )
            return {"status": status, "error": text.strip()[:_ERROR_CHARACTERS]}


def serve(requests_fd: int, replies_fd: int) -> None:
    for descriptor in (requests_fd, replies_fd):
        os.set_inheritable(descriptor, False)
    Session(os.fdopen(requests_fd, encoding="utf-8"), os.fdopen(replies_fd, "w")).serve()
