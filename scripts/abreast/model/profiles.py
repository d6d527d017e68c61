"""What a worker's profilers see of a case. All amounts and counts are for one call of it."""

from dataclasses import dataclass

from abreast.model.enums import ProfileKind


@dataclass(frozen=True)
class Entry:
    """A function, an import, an operator or a native symbol; or for memory, a line."""

    name: str
    calls: float = 0  # if they are counted
    seconds: float = 0  # its own
    overhead: float = 0  # about how much of that the profiler has added
    kind: ProfileKind = ProfileKind.FUNCTION
    file: str = ""  # below the import path; or an operator's shapes, or a symbol's library
    line: int = 0
    path: str = ""  # of the file on this machine
    standard: bool = False  # whether it is a part of Python, which nobody would change
    total: float = 0  # the seconds with its callees'
    callees: tuple[tuple[int, float], ...] = ()  # their places, and their totals below this one

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Profile:
    amount: float  # the seconds without a profiler, or the bytes
    functions: tuple[Entry, ...]
    # The places of each stack's functions, and its amount. cProfile knows no stacks, but the rest.
    stacks: tuple[tuple[tuple[int, ...], float], ...] = ()
    operators: tuple[Entry, ...] = ()
    garbage: Entry | None = None
    faults: Entry | None = None
    folders: tuple[str, ...] = ()  # on the import path
