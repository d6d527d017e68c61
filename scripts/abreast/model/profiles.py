"""What a worker's profilers see of a case. All times and counts are for one call of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A function or an operator."""

    name: str
    calls: float
    seconds: float  # its own
    overhead: float = 0  # about how much of that the profiler has added
    file: str = ""  # below the import path, if it is written in Python
    location: str = ""  # with its line; or an operator's shapes
    total: float = 0  # the seconds with its callees'
    callees: tuple[tuple[int, float], ...] = ()  # their places, and their totals below this one


@dataclass(frozen=True)
class Profile:
    seconds: float  # without a profiler
    functions: tuple[Entry, ...]
    operators: tuple[Entry, ...]
    garbage: Entry
    faults: Entry
