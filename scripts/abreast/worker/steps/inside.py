"""Runs inside a script, and holds it at the end of each step until the worker asks for another."""

from __future__ import annotations

import fcntl
import json
import os
import random
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch

from ..clocks import perf_counter
from ..compiling import compiled_so_far
from ..outputs import summarise
from ..runtimes.torch import Torch
from .ends import StepEnds
from .script import COMPARED


class Stepper:
    """Each public method but `end_step` answers one request of `script.py`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._watching = folder, ExitStack()
        self._timed_pid: int | None = None
        self._began = perf_counter()
        self._ends = StepEnds(self._start, self.end_step)

    def _start(self) -> None:
        self._number, self._outputs = 0, list[dict[str, Any]]()
        self._growth = _runtime_in_use().watch_growth() or int

    def _claim(self) -> int:
        """Become the process that is timed and return its id, or 0 if another has come first."""
        with suppress(OSError):
            self._lock = (self._folder / "claim").open("w")
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._requests = (self._folder / "requests").open()
            self._replies = (self._folder / "replies").open("w")
            return os.getpid()
        return 0

    def end_step(self, output: Any) -> None:
        self._timed_pid = self._claim() if self._timed_pid is None else self._timed_pid
        if os.getpid() != self._timed_pid:
            return
        if self._number <= 1:
            self._runtime = _runtime_in_use()
        self._runtime.wait(None)
        seconds, self._number = perf_counter() - self._began, self._number + 1
        if self._number <= COMPARED:
            dtypes = {"dtype": " and ".join(sorted(self._ends.dtypes))} if self._ends.dtypes else {}
            parts = summarise(output, self._runtime.as_array, call=self._number)
            self._outputs += (each | dtypes for each in parts)
        self._send(number=self._number, seconds=seconds, thread=threading.get_native_id())
        while (action := (request := json.loads(self._requests.readline())).pop("do")) != "step":
            try:
                self._send(**getattr(self, action)(**request))
            except Exception as error:
                traceback.print_exc()
                self._send(error=f"Abreast could not watch a step: {error!r}")
        _move_to_the_last_core()
        self._began = perf_counter()

    def _send(self, **reply: Any) -> None:
        print(json.dumps(reply), file=self._replies, flush=True)

    def outputs(self) -> dict[str, Any]:
        return {"output": self._outputs}

    def compiled(self) -> dict[str, Any]:
        return compiled_so_far()

    def watch(self, watcher: str) -> dict[str, Any]:
        """Start one of the watchers below, each of which gives a function for what it has seen."""
        self._seen = self._watching.enter_context(getattr(self, f"_{watcher}")())
        return {}

    def watched(self) -> dict[str, Any]:
        self._watching.close()
        return {"seen": self._seen()}

    def _peak(self) -> AbstractContextManager[Callable[[], Any]]:
        """Count what earlier steps have left too, such as gradients and an optimiser's state."""
        rise, left = self._runtime.watch_memory(), max(0, self._growth())
        return nullcontext(lambda: None if (own := rise()) is None else left + own)

    @contextmanager
    def _tensors(self) -> Iterator[Callable[[], Any]]:
        from ..allocations import profile_of
        from ..tensors import Tensors

        with Tensors() as tensors:
            yield lambda: profile_of(tensors.at_the_peak)

    @contextmanager
    def _operators(self) -> Iterator[Callable[[], Any]]:
        from .replay import Recording

        self._recording = Recording(self._runtime)
        # Compiled code has no operators, and would give way to eager code while it is recorded.
        with nullcontext() if compiled_so_far()["compilations"] else self._recording:
            yield self._recording.calls

    def replay(self, index: int) -> dict[str, Any]:
        return {"seconds": self._recording.replay(index)}


def _move_to_the_last_core() -> None:
    """Let both sets step on one core, since two differ in speed. New threads still get all."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    os.sched_setaffinity(0, cores)


def _runtime_in_use() -> Torch:
    """Return a runtime that waits for the cards which the script uses, and touches no others."""
    kinds = (kind for kind in ("cuda", "xpu") if hasattr(torch, kind))
    device = next((kind for kind in kinds if getattr(torch, kind).is_initialized()), "cpu")
    (runtime := Torch(device, 1)).settle()
    return runtime


def follow(folder: str) -> None:
    """Seed the script, so that both sides get the same weights and batches, and await its steps."""
    random.seed(0)
    torch.manual_seed(0)
    with suppress(ImportError):
        import numpy

        numpy.random.seed(0)
    Stepper(Path(folder))
