"""Finds the objects of one type in this process."""

from __future__ import annotations

import gc
from typing import TypeVar

T = TypeVar("T")


def all_of_type(kind: type[T]) -> list[T]:
    """List them, with those that the collector has been told to pass over."""
    was_frozen = gc.get_freeze_count()
    gc.unfreeze()
    found = [each for each in gc.get_objects() if type(each) is kind]
    if was_frozen:
        gc.freeze()
    return found
