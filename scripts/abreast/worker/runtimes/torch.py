"""torch, on cpu, cuda and xpu."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import torch

from ..outputs import Array, stride
from ..state import Switch, attribute
from .python import Calls, DeviceAbsent, Runtime, growth_of

# torch's global switches: the functions that read and set each, and attributes of its backends.
_FUNCTIONS = (
    ("is_grad_enabled", "set_grad_enabled"),
    ("get_default_dtype", "set_default_dtype"),
    ("get_float32_matmul_precision", "set_float32_matmul_precision"),
    ("get_deterministic_debug_mode", "set_deterministic_debug_mode"),
    ("is_anomaly_enabled", "set_anomaly_enabled"),
    ("is_autocast_enabled", "set_autocast_enabled"),
)
_ATTENTION = [
    (f"{kind}_sdp_enabled", f"enable_{kind}_sdp")
    for kind in ("flash", "math", "mem_efficient", "cudnn")
]
_ATTRIBUTES = (
    *("mkldnn.enabled", "mkldnn.deterministic", "opt_einsum.enabled", "quantized.engine"),
    *("cudnn.enabled", "cudnn.benchmark", "cudnn.deterministic", "cudnn.allow_tf32"),
    *("cuda.matmul.allow_tf32", "cuda.matmul.allow_fp16_accumulation"),
    *(f"cuda.matmul.allow_{kind}_reduced_precision_reduction" for kind in ("fp16", "bf16")),
    # After the older switches, which write these too. Each comes before those that inherit from it.
    *(f"{owner}fp32_precision" for owner in ("", "cudnn.", "mkldnn.", "cuda.matmul.")),
    *(f"{owner}.{op}.fp32_precision" for owner in ("cudnn", "mkldnn") for op in ("conv", "rnn")),
    "mkldnn.matmul.fp32_precision",
)


class TorchEvents:
    def __init__(self, backend: Any, cards: Sequence[int]) -> None:
        """Without `cards`, on the current device."""
        self._streams = [[backend.current_stream(card)] for card in cards] or [[]]
        self._pairs = [[backend.Event(enable_timing=True) for _ in range(2)] for _ in self._streams]

    def begin(self) -> None:
        for stream, (event, _) in zip(self._streams, self._pairs):
            event.record(*stream)

    def end(self) -> None:
        for stream, (_, event) in zip(self._streams, self._pairs):
            event.record(*stream)

    def seconds(self) -> list[float]:
        return [float(begin.elapsed_time(end)) / 1000 for begin, end in self._pairs]


class Torch(Runtime):
    def __init__(self, device: str, threads: int) -> None:
        self.threads = threads
        self._backend: Any = None
        self._cards: list[int] = []  # those that the case uses, if it uses more than the first
        if device == "cpu":
            return
        # torch.accelerator would serve both, but older releases lack it.
        self._backend = getattr(torch, device, None)
        if self._backend is None or not self._backend.is_available():
            raise DeviceAbsent(f"torch {torch.__version__} finds no {device} device")
        self.asynchronous = True
        self.events = self._working_events(device)

    def _working_events(self, device: str) -> TorchEvents | None:
        """Some releases and drivers, xpu's above all, have events but cannot time them."""
        try:
            events = TorchEvents(self._backend, [])
            events.begin()
            torch.ones(1, device=device)
            events.end()
            self.wait(None)
            events.seconds()
        except (RuntimeError, AttributeError) as error:
            print(f"There will be no device clock: {error}")
            return None
        return events

    def reset(self) -> None:
        super().reset()
        # Seeding every kind of device takes a millisecond, which is a fifth of a short set-up.
        (torch if self.asynchronous else torch.default_generator).manual_seed(0)
        torch.set_num_threads(self.threads)

    def switches(self) -> list[Switch]:
        functions = [
            (getattr(owner, read, None), getattr(owner, write, None))
            for owner, pairs in ((torch, _FUNCTIONS), (torch.backends.cuda, _ATTENTION))
            for read, write in pairs
        ]
        attributes = (
            attribute(partial(attrgetter(owner), torch), name)
            for owner, _, name in (f"backends.{path}".rpartition(".") for path in _ATTRIBUTES)
        )
        # Only None takes away the hook that a default device puts on every call.
        device: Switch = (
            lambda: getattr(
                torch._GLOBAL_DEVICE_CONTEXT.__dict__.get("device_context"), "device", None
            ),
            lambda value: torch.set_default_device(value),
        )
        known = ((read, write) for read, write in functions if read and write)
        return [*known, *attributes, device]

    def threads_in_force(self) -> int:
        return int(torch.get_num_threads())

    def settle(self) -> None:
        """Only cards that hold its tensors: touching another would take memory from its users."""
        if backend := self._backend:
            others = [n for n in range(1, backend.device_count()) if backend.memory_allocated(n)]
            self._cards = [0, *others] if others else []
            if self.events:
                self.events = TorchEvents(backend, self._cards)
        self.wait(None)

    def wait(self, output: Any) -> None:
        if self._backend:
            self._backend.synchronize()
            for card in self._cards:
                self._backend.synchronize(card)

    def release(self) -> None:
        if self._backend:
            self._backend.empty_cache()

    def operators(self, calls: Calls, loops: int) -> list[dict[str, Any]]:
        from .torch_operators import operators

        return operators(calls, loops, on_device=self.asynchronous)

    def watch_memory(self) -> Callable[[], int | None]:
        backend = self._backend
        if backend is None:
            return super().watch_memory()
        backend.reset_peak_memory_stats()
        held = backend.memory_allocated()
        return lambda: int(backend.max_memory_allocated() - held)

    def watch_growth(self) -> Callable[[], int] | None:
        if (backend := self._backend) is None:
            return super().watch_growth()
        return growth_of(backend.memory_allocated)

    def as_array(self, output: Any) -> Array | None:
        if not isinstance(output, torch.Tensor):
            return super().as_array(output)
        inexact = output.is_floating_point() or output.is_complex()
        values = output.detach().to_dense().reshape(-1)[:: stride(output.numel())].tolist()
        epsilon = torch.finfo(output.dtype).eps if inexact else 0
        return Array(output.shape, values, epsilon, output.dtype)


RUNTIME = Torch
