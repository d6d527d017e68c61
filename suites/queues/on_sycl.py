from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from unittest import SkipTest

import dpctl.memory
import dpctl.program
import queues_common as common

NewQueue = Callable[[], Any]


@cache
def _kernel(context: Any, device: Any) -> Any:
    queue = dpctl.SyclQueue(context, device)
    code = Path(__file__).with_name("add.spv").read_bytes()
    return dpctl.program.create_program_from_spirv(queue, code).get_sycl_kernel("add")


class Buffer:
    """Device memory that says what it holds. dpctl's own is only bytes."""

    def __init__(self, queue: Any, values: Any) -> None:
        self.sycl_queue = queue
        self.memory = dpctl.memory.MemoryUSMDevice(values.nbytes, queue=queue)
        self.memory.copy_from_host(values.view("uint8"))
        layout = {"shape": values.shape, "typestr": values.dtype.str, "strides": None}
        self.__sycl_usm_array_interface__ = self.memory.__sycl_usm_array_interface__ | layout


class Lane:
    def __init__(self, queue: Any, variant: str, index: int) -> None:
        _, groups, size = common.VARIANTS[variant]
        if size > (most := queue.sycl_device.max_work_group_size):
            raise SkipTest(f"a group on this device holds at most {most} items, not {size}")
        self.queue, self._kernel = queue, _kernel(queue.sycl_context, queue.sycl_device)
        self._shape = [groups * size], [size]
        self.a, self.b, self.c = (Buffer(queue, row) for row in common.buffers(variant, index))
        self._buffers = [self.a.memory, self.b.memory, self.c.memory]

    def add(self, times: int) -> None:
        for _ in range(times):  # `submit` would wait for each
            self._last = self.queue.submit_async(self._kernel, self._buffers, *self._shape)

    def last_event(self) -> Any:
        return self._last

    def add_after(self, event: Any, other: Any) -> None:
        c = self.c.memory
        self.queue.submit_async(self._kernel, [c, other.memory, c], *self._shape, [event])

    def record(self) -> Any:
        return self.queue.submit_barrier()

    def wait_for(self, event: Any) -> None:
        self.queue.submit_barrier([event])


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
