from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any
from unittest import SkipTest

import pyopencl as cl
import queues_common as common
from pyopencl.array import to_device

NewQueue = Callable[[], Any]
SOURCE = """
kernel void add(global const int *a, global const int *b, global int *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}
"""


@cache
def _kernel(context: Any) -> Any:
    return cl.Program(context, SOURCE).build().add


class Lane:
    def __init__(self, queue: Any, variant: str, index: int) -> None:
        _, groups, size = common.VARIANTS[variant]
        if size > (most := queue.device.max_work_group_size):
            raise SkipTest(f"a group on this device holds at most {most} items, not {size}")
        self.queue, self._kernel = queue, _kernel(queue.context)
        self._shape = (groups * size,), (size,)
        self.a, self.b, self.c = (to_device(queue, row) for row in common.buffers(variant, index))
        self._buffers = self.a.data, self.b.data, self.c.data

    def add(self, times: int) -> None:
        for _ in range(times):
            self._last = self._kernel(self.queue, *self._shape, *self._buffers)
        self.queue.flush()  # OpenCL need not start the work until then

    def last_event(self) -> Any:
        return self._last

    def add_after(self, event: Any, other: Any) -> None:
        c = self._buffers[2]
        self._kernel(self.queue, *self._shape, c, other.data, c, wait_for=[event])

    def record(self) -> Any:
        event = cl.enqueue_marker(self.queue)
        self.queue.flush()  # before another queue may wait for it
        return event

    def wait_for(self, event: Any) -> None:
        cl.enqueue_barrier(self.queue, wait_for=[event])


def _lanes(new_queue: NewQueue, variant: str) -> list[Lane]:
    return [Lane(new_queue(), variant, index) for index in range(2)]


def bench_pattern(new_queue: NewQueue, variant: str) -> Any:
    return common.pattern(variant, *_lanes(new_queue, variant))


def bench_dependent(new_queue: NewQueue, variant: str) -> Any:
    return common.dependent(variant, *_lanes(new_queue, variant))


def bench_single(new_queue: NewQueue, variant: str) -> Any:
    return common.single(Lane(new_queue(), variant, 0))


def bench_event(new_queue: NewQueue, variant: str) -> Any:
    return common.event(*_lanes(new_queue, variant))
