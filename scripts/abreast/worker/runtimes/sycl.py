"""SYCL through dpctl, on a CPU or on a GPU of Intel's."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import numpy

from ..outputs import Array
from .python import DeviceAbsent
from .queued import Queued


class Sycl(Queued):
    def open(self, device: str) -> Any:
        _show_cpu_driver()
        import dpctl.memory

        self._dpctl = dpctl
        present = dpctl.get_devices()
        fitting = [each for each in present if _is(each, device)]
        if not fitting:
            names = ", ".join(each.name for each in present) or "none"
            raise DeviceAbsent(
                f"dpctl {dpctl.__version__} finds no {device} device (it finds {names})"
            )
        # A GPU may be there twice. ONEAPI_DEVICE_SELECTOR=opencl:* leaves only its OpenCL side.
        chosen = max(fitting, key=lambda each: each.backend == dpctl.backend_type.level_zero)
        self._context = dpctl.SyclContext(chosen)
        return chosen

    def make_queue(self) -> Any:
        properties = ("in_order", "enable_profiling")
        return self._dpctl.SyclQueue(self._context, self.device, property=properties)

    def mark(self, queue: Any) -> Any:
        return queue.submit_barrier()

    def nanoseconds(self, event: Any) -> int:
        return int(event.profiling_info_end)

    def drain(self, queue: Any) -> None:
        # A thread that waits for a queue runs its kernels, while the runtime's own thread runs
        # another queue's. Waiting for a barrier keeps it to one at a time.
        if self.intel_on_one_thread:
            queue.submit_barrier().wait()
        queue.wait()

    def finish(self, result: Any) -> None:
        result = getattr(result, "sycl_queue", result)  # as USM memory and dpnp's arrays have
        if isinstance(result, self._dpctl.SyclQueue):
            self.drain_unwatched(result)
        elif isinstance(result, self._dpctl.SyclEvent):
            result.wait()

    def as_array(self, output: Any) -> Array | None:
        layout = getattr(output, "__sycl_usm_array_interface__", None)
        if layout and layout.get("strides") is None and all(layout["shape"]):
            raw = self._dpctl.memory.as_usm_memory(output).copy_to_host()
            output = numpy.ndarray(layout["shape"], layout["typestr"], raw)
        return super().as_array(output)


def _show_cpu_driver() -> None:
    """The wheel of Intel's CPU runtime registers it under the path where it was built."""
    if not {"OCL_ICD_FILENAMES", "OCL_ICD_VENDORS"} & set(os.environ):
        places = (Path(prefix, "lib", "libintelocl.so") for prefix in (sys.prefix, sys.base_prefix))
        if driver := next(filter(Path.exists, places), None):
            os.environ["OCL_ICD_FILENAMES"] = str(driver)


def _is(found: Any, device: str) -> bool:
    if device == "cpu":
        return bool(found.is_cpu)
    return device == "xpu" and bool(found.is_gpu) and "Intel" in found.vendor


RUNTIME = Sycl
