"""Answers the conductor's requests, one JSON line for each, on a pipe of their own."""

from __future__ import annotations

import gc
import importlib
import inspect
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from time import perf_counter, time
from typing import Any

from .heap import shift_heap
from .loading import Prepared, load_suite, prepare
from .neighbours import Neighbours
from .outputs import summarise
from .pools import largest_pool
from .ring import turns_in_ring
from .runtimes.python import DeviceAbsent, Runtime
from .timing import time_calls

_ERROR_CHARACTERS = 2000


class Session:
    """Each public method is one request of the protocol."""

    runtime: Runtime
    case: Prepared

    def start(
        self, runtime: str, device: str, threads: int, suite: str, data: dict[str, str]
    ) -> dict[str, Any]:
        gc.disable()  # while importing, which every round waits for
        adapter = importlib.import_module(f".runtimes.{runtime}", __package__)
        self.runtime = adapter.RUNTIME(device, threads)
        gc.freeze()
        gc.unfreeze()  # into the oldest generation, where they would have ended up
        gc.enable()
        self.neighbours = Neighbours()
        self.supplied = {"device": device, "data": data, **self.runtime.supplied()}
        self.suite = load_suite(Path(suite))
        self.suites = {suite: self.suite}
        return {"asynchronous": self.runtime.asynchronous}

    def setup(self, benchmark: str, params: dict[str, Any], suite: str = "") -> dict[str, Any]:
        if suite and suite not in self.suites:
            self.suites[suite] = load_suite(Path(suite))
        self.runtime.reset()
        shift_heap()
        self.case = prepare(self.suites.get(suite, self.suite), benchmark, params, self.supplied)
        self.runtime.settle()
        return {}

    def turn(self, loops: int, warm: bool) -> dict[str, Any]:
        self.neighbours.watch()
        began = perf_counter()
        untimed = time_calls(self.case, self.runtime, 1) if warm else {}
        timed = time_calls(self.case, self.runtime, loops)
        elapsed = perf_counter() - began
        # A median shrugs off a turn that another process cut into, and a total cannot.
        own = 1 if self.runtime.asynchronous else 1 - self.neighbours.share_of(elapsed)
        return {
            "elapsed": elapsed,
            "seconds": {clock: spent / loops for clock, spent in timed.items()},
            # With the warming call, so that a periodic stall cannot hide in it.
            "overall": {
                clock: own * (spent + untimed.get(clock, 0)) / (loops + warm)
                for clock, spent in timed.items()
            },
        }

    def turns(self, blocks: list[int], laps: int, **ring: Any) -> dict[str, Any]:
        """Take turns with other workers. A turn times each block of calls by itself."""
        case, runtime, neighbours = self.case, self.runtime, self.neighbours
        starts, lengths, shares = [], [], []
        spent: dict[str, list[float]] = {}
        for _ in turns_in_ring(laps, **ring):
            starts.append(time())
            neighbours.watch()
            began = perf_counter()
            timed = [time_calls(case, runtime, calls) for calls in blocks]
            lengths.append(perf_counter() - began)
            shares.append(1 if runtime.asynchronous else 1 - neighbours.share_of(lengths[-1]))
            for block in timed:
                for clock, seconds in block.items():
                    spent.setdefault(clock, []).append(seconds)
        return {"started_at": starts, "elapsed": lengths, "own": shares, "spent": spent}

    def threads(self) -> dict[str, Any]:
        """A pool smaller than the runtime's is one that the machine has too few cores for."""
        own = self.runtime.threads_in_force()
        return {"threads": own if own != self.runtime.threads else max(own, largest_pool())}

    def describe(self) -> dict[str, Any]:
        """One more call, for its peak memory and its output."""
        if self.case.before:
            self.runtime.wait(self.case.before())
        peak = self.runtime.watch_memory()
        output = self.case.call()
        if inspect.iscoroutine(output) or inspect.isgeneratorfunction(self.case.call):
            raise TypeError("the timed function is async or a generator, so its body never runs")
        self.runtime.wait(output)
        return {"peak_bytes": peak(), "output": summarise(output, self.runtime.as_array)}

    def teardown(self) -> dict[str, Any]:
        self.case.clean_up()
        del self.case
        gc.collect(1)  # a full collection takes 50 ms beside torch
        self.runtime.release()
        return {}


def serve(requests_fd: int, replies_fd: int) -> None:
    for descriptor in (requests_fd, replies_fd):
        os.set_inheritable(descriptor, False)
    session = Session()
    with (
        os.fdopen(requests_fd, encoding="utf-8") as requests,
        os.fdopen(replies_fd, "w") as replies,
    ):
        for line in requests:
            reply = _answer(session, json.loads(line))
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):  # a benchmark may have closed or replaced it
                    stream.flush()
            print(json.dumps(reply), file=replies, flush=True)


def _answer(session: Session, request: dict[str, Any]) -> dict[str, Any]:
    action = request.pop("do")
    try:
        return {"status": "ok", **getattr(session, action)(**request)}
    except DeviceAbsent as error:
        return {"status": "absent", "error": str(error)}
    except BaseException as error:
        # Nobody can have raised SkipTest without importing unittest, which is slow to import.
        skips = (NotImplementedError, getattr(sys.modules.get("unittest"), "SkipTest", ()))
        if action in ("start", "setup") and isinstance(error, skips):
            reason = str(error) or type(error).__name__
            return {"status": "skipped", "error": reason[:_ERROR_CHARACTERS]}
        traceback.print_exc(file=sys.__stderr__)
        text = "".join(traceback.format_exception_only(type(error), error)).strip()
        return {"status": "failed", "error": text[:_ERROR_CHARACTERS]}
