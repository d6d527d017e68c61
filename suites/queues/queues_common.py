"""The benchmarks, in terms of what each runtime's file provides: a queue with three buffers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy

Call = Callable[[], Any]


class Variant(NamedTuple):
    kernels: int  # on each queue
    groups: int
    size: int  # of a group


VARIANTS = {
    "small": Variant(4, 256, 128),
    "medium": Variant(10, 512, 256),
    "large": Variant(20, 4096, 512),
}


class Lane(Protocol):
    """An in-order queue, and its buffers a, b and c."""

    c: Any

    def add(self, times: int) -> None:
        """Submit c = a + b that often."""

    def last_event(self) -> Any:
        """That of the last kernel."""

    def add_after(self, event: Any, other: Any) -> None:
        """Submit c = c + other, to run after the event."""

    def record(self) -> Any:
        """A new event, which completes after all that has been submitted."""

    def wait_for(self, event: Any) -> None:
        """Hold the queue, and not the caller, until the event."""


def buffers(variant: str, lane: int) -> Any:
    """The rows are a, b and c. A sum of four such numbers fits in 32 bits."""
    _, groups, size = VARIANTS[variant]
    # Unlike default_rng, this gives the same numbers in every release of NumPy.
    return numpy.random.RandomState(lane).randint(-(2**28), 2**28, (3, groups * size), "int32")


def dependent(variant: str, first: Lane, second: Lane) -> dict[str, Any]:
    kernels = VARIANTS[variant].kernels
    last = None

    def before() -> None:
        nonlocal last
        first.add(kernels)
        second.add(kernels)
        last = second.last_event()

    def call() -> Any:
        # It reads the other queue's result, so that a dependency that was ignored can show.
        first.add_after(last, second.c)
        return first.c

    # Drained queues would leave nothing to depend on.
    return {"before": before, "call": call, "busy": True}


def pattern(variant: str, first: Lane, second: Lane) -> Call:
    steps = dependent(variant, first, second)

    def call() -> Any:
        steps["before"]()
        return steps["call"]()

    return call


def single(lane: Lane) -> Call:
    def call() -> Any:
        lane.add(1)
        return lane.c

    return call


def event(first: Lane, second: Lane) -> Call:
    def call() -> Any:
        second.add(1)
        first.wait_for(second.record())
        return second.c

    return call
