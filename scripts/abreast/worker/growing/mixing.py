"""Mixes queues, so that a search which ends early has tried some of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T")


def in_turns(queues: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each queue, then the second of each, and so on."""
    return (each for each in chain.from_iterable(zip_longest(*queues)) if each is not None)
