"""CuPy, on cuda."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import cupy

from ..outputs import Array, stride
from .python import DeviceAbsent, Runtime, growth_of


class CupyEvents:
    """On each card's current stream. An event belongs to the card that it was made on."""

    def __init__(self, cards: Sequence[Any]) -> None:
        self._pairs = []
        for card in cards:
            with card:
                self._pairs.append((card, cupy.cuda.Event(), cupy.cuda.Event()))

    def begin(self) -> None:
        for card, event, _ in self._pairs:
            with card:
                event.record()

    def end(self) -> None:
        for card, _, event in self._pairs:
            with card:
                event.record()

    def seconds(self) -> list[float]:
        return [cupy.cuda.get_elapsed_time(begin, end) / 1000 for _, begin, end in self._pairs]


class PoolWatch(cupy.cuda.MemoryHook):  # type: ignore[misc]
    """The pool keeps no peak, and to ask it about a card would take memory on that card."""

    name = "abreast"

    def __init__(self) -> None:
        self.used = self.peak = 0
        self.cards: set[int] = set()

    def malloc_postprocess(self, *, device_id: int, mem_size: int, mem_ptr: int, **_: int) -> None:
        if mem_ptr:  # 0 if it failed
            self.cards.add(device_id)
            self.used += mem_size
            self.peak = max(self.peak, self.used)

    def free_postprocess(self, *, mem_size: int, **_: int) -> None:
        self.used -= mem_size


class Cupy(Runtime):
    asynchronous = True

    def __init__(self, device: str, threads: int) -> None:
        if device != "cuda":
            raise DeviceAbsent(f"cupy cannot use {device}")
        try:
            cupy.cuda.runtime.getDeviceCount()  # which raises if there is none
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise DeviceAbsent(f"cupy {cupy.__version__} finds no cuda device: {error}") from None
        self.threads = threads
        self._cards = [cupy.cuda.Device(0)]
        self._watching = ExitStack()
        # Each card's generator starts from this. cupy.random.seed reaches only the current one.
        os.environ.setdefault("CUPY_SEED", "0")

    def _watch_pool(self) -> PoolWatch:
        """It slows every allocation, so `_watching` is closed before anything is timed."""
        self._watching.close()  # still open after a set-up that raised
        watch = PoolWatch()
        self._watching.enter_context(watch)
        return watch

    def reset(self) -> None:
        super().reset()
        cupy.cuda.Device(0).use()
        cupy.random.reset_states()
        self._set_up = self._watch_pool()

    def settle(self) -> None:
        self._watching.close()
        self._cards = [cupy.cuda.Device(index) for index in sorted({0, *self._set_up.cards})]
        self.events = CupyEvents(self._cards)
        self.wait(None)

    def wait(self, output: Any) -> None:
        for card in self._cards:
            card.synchronize()  # all of its streams

    def release(self) -> None:
        for card in self._cards:
            with card:
                cupy.fft.config.clear_plan_cache()  # plans hold work areas from the pool
                cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def watch_memory(self) -> Callable[[], int | None]:
        watch = self._watch_pool()

        def peak() -> int:
            self._watching.close()
            return watch.peak

        return peak

    def watch_growth(self) -> Callable[[], int] | None:
        return growth_of(cupy.get_default_memory_pool().used_bytes)

    def as_array(self, output: Any) -> Array | None:
        if not isinstance(output, cupy.ndarray):
            return super().as_array(output)
        with output.device:
            sample = super().as_array(output.reshape(-1)[:: stride(output.size)].get())
        return replace(sample, shape=output.shape) if sample else None


RUNTIME = Cupy
