"""OpenCL through pyopencl, on a CPU or on a GPU of NVIDIA's or Intel's."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import pyopencl as cl
from pyopencl.array import Array as DeviceArray

from ..outputs import Array
from .python import DeviceAbsent
from .queued import Queued

_VENDORS = {"cuda": 0x10DE, "xpu": 0x8086}  # the PCI ids of NVIDIA and Intel


class OpenCL(Queued):
    def open(self, device: str) -> Any:
        present = _devices()
        fitting = [each for each in present if _is(each, device)]
        if not fitting:
            names = ", ".join(each.name for each in present) or "none"
            raise DeviceAbsent(
                f"pyopencl {cl.VERSION_TEXT} finds no {device} device (it finds {names}). "
                "The package ocl-icd-system shows a conda environment the machine's own drivers"
            )
        # PoCL for the CPU, since it is part of the set. For a GPU, its maker's driver.
        prefer = max if device == "cpu" else min
        chosen = prefer(fitting, key=lambda each: each.platform.name.startswith("Portable"))
        self._context = cl.Context([chosen])
        return chosen

    def make_queue(self) -> Any:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self._context, properties=profiling)

    def mark(self, queue: Any) -> Any:
        marker = cl.enqueue_marker(queue)
        queue.flush()  # or a GPU's driver may hold it back until the call's work is submitted
        return marker

    def nanoseconds(self, event: Any) -> int:
        return int(event.profile.end)

    def drain(self, queue: Any) -> None:
        queue.finish()

    def finish(self, result: Any) -> None:
        if isinstance(result, DeviceArray):
            result.finish()  # only its own events, which a user's kernel is not among
            result = result.queue
        if isinstance(result, cl.CommandQueue):
            self.drain_unwatched(result)
        elif isinstance(result, cl.Event):
            result.wait()

    def as_array(self, output: Any) -> Array | None:
        if isinstance(output, DeviceArray) and output.flags.forc:  # no other can be copied
            output = output.get(output.queue or cl.CommandQueue(output.context))
        return super().as_array(output)


def _devices() -> list[Any]:
    found = []
    with suppress(cl.Error):  # to have no platform, or one without devices, is an error
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices()
    return found


def _is(found: Any, device: str) -> bool:
    if device == "cpu":
        return bool(found.type & cl.device_type.CPU)
    return bool(found.type & cl.device_type.GPU) and found.vendor_id == _VENDORS.get(device)


RUNTIME = OpenCL
