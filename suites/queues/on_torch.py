"""torch chooses its own launch shape, so only a variant's number of elements carries over."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any
from unittest import SkipTest

import queues_common as common
import torch


class Lane:
    def __init__(self, device: str, variant: str, index: int) -> None:
        if device not in ("cuda", "xpu"):
            raise SkipTest(f"torch has streams on cuda and xpu, and none on {device}")
        backend = getattr(torch, device)
        # The first, whose work ends last, is the current stream: the device clock reads that.
        self.stream = backend.Stream() if index else backend.current_stream()
        self._on_stream = backend.stream(self.stream) if index else nullcontext()
        rows = torch.from_numpy(common.buffers(variant, index))
        self.a, self.b, self.c = (row.to(device) for row in rows)

    def add(self, times: int) -> None:
        with self._on_stream:
            for _ in range(times):
                torch.add(self.a, self.b, out=self.c)

    def add_after(self, event: Any, other: Any) -> None:
        self.wait_for(event)
        with self._on_stream:
            torch.add(self.c, other, out=self.c)

    def record(self) -> Any:
        return self.stream.record_event()

    last_event = record  # a kernel has no event of its own

    def wait_for(self, event: Any) -> None:
        self.stream.wait_event(event)


def _lanes(device: str, variant: str) -> list[Lane]:
    return [Lane(device, variant, index) for index in range(2)]


def bench_pattern(device: str, variant: str) -> Any:
    return common.pattern(variant, *_lanes(device, variant))


def bench_dependent(device: str, variant: str) -> Any:
    return common.dependent(variant, *_lanes(device, variant))


def bench_single(device: str, variant: str) -> Any:
    return common.single(Lane(device, variant, 0))


def bench_event(device: str, variant: str) -> Any:
    return common.event(*_lanes(device, variant))
