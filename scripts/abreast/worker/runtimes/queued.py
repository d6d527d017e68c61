"""What OpenCL and SYCL share: benchmarks submit to queues, and a CPU is a device like any other."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy.random  # noqa: F401  (so that it is seeded)

from .python import Runtime

_INTEL_THREADS = "DPCPP_CPU_NUM_CUS"
_THREAD_VARIABLES = (_INTEL_THREADS, "POCL_CPU_MAX_CU_COUNT", "POCL_MAX_PTHREAD_COUNT")
_MOST_DEPTH = 4


class Markers:
    """The device's clock, from the first marker before a call to the last one after it."""

    def __init__(self, runtime: Queued, queues: list[Any]) -> None:
        self._mark, self._nanoseconds = runtime.mark, runtime.nanoseconds
        self._queues = queues

    def begin(self) -> None:
        self._begun = list(map(self._mark, self._queues))

    def end(self) -> None:
        self._ended = list(map(self._mark, self._queues))

    def seconds(self) -> list[float]:
        begun, ended = (map(self._nanoseconds, each) for each in (self._begun, self._ended))
        return [(max(ended) - min(begun)) / 1e9]


class Queued(Runtime):
    asynchronous = True

    def __init__(self, device: str, threads: int) -> None:
        self.threads = threads
        self._on_cpu = device == "cpu"
        for name in _THREAD_VARIABLES:  # a driver reads them when it is first asked for devices
            os.environ.setdefault(name, str(threads))
        self.device = self.open(device)
        self.intel_on_one_thread = (
            self._on_cpu
            and self.device.vendor.startswith("Intel")
            and os.environ[_INTEL_THREADS] == "1"
        )
        self._queues: list[Any] = []
        self._has_clock = self._markers_work()

    def open(self, device: str) -> Any:
        """Find the device, and make the context that all queues share."""
        raise NotImplementedError

    def make_queue(self) -> Any:
        raise NotImplementedError

    def mark(self, queue: Any) -> Any:
        """An event that completes after all that the queue holds."""
        raise NotImplementedError

    def nanoseconds(self, event: Any) -> int:
        """When it completed."""
        raise NotImplementedError

    def drain(self, queue: Any) -> None:
        raise NotImplementedError

    def finish(self, result: Any) -> None:
        """Wait for it, if it is an event, an array on the device or a queue."""
        raise NotImplementedError

    def drain_unwatched(self, queue: Any) -> None:
        if queue not in self._queues:  # a second time would only add to `wall`
            self.drain(queue)

    def new_queue(self) -> Any:
        """For one case. Any other queue is waited for only through what the call returns."""
        self._queues.append(self.make_queue())
        return self._queues[-1]

    def _markers_work(self) -> bool:
        queue = self.make_queue()
        try:
            marker = self.mark(queue)
            self.drain(queue)
            if not self.nanoseconds(marker):
                raise ValueError("the driver gives its markers no time")
        except Exception as error:  # each binding has classes of its own
            print(f"There will be no device clock: {error}")
            return False
        return True

    def supplied(self) -> dict[str, Any]:
        return {"new_queue": self.new_queue}

    def reset(self) -> None:
        super().reset()
        self.release()  # a case that was skipped has had no teardown

    def threads_in_force(self) -> int:
        if not self._on_cpu:
            return self.threads
        units = int(self.device.max_compute_units)
        # Intel's runtime never reports fewer than two, even while it keeps to one.
        return 1 if units == 2 and self.intel_on_one_thread else units

    def settle(self) -> None:
        self.wait(None)
        if self._has_clock and self._queues:
            self.events = Markers(self, list(self._queues))

    def wait(self, output: Any) -> None:
        for queue in self._queues:
            self.drain(queue)
        self._finish_all(output, 0)

    def _finish_all(self, output: Any, depth: int) -> None:
        if not isinstance(output, (list, tuple, dict)):
            self.finish(output)
        elif depth < _MOST_DEPTH:
            for item in output.values() if isinstance(output, dict) else output:
                self._finish_all(item, depth + 1)

    def release(self) -> None:
        self._queues.clear()
        self.events = None

    def watch_memory(self) -> Callable[[], int | None]:
        return super().watch_memory() if self._on_cpu else lambda: None

    def watch_growth(self) -> Callable[[], int] | None:
        return super().watch_growth() if self._on_cpu else None
