"""What the survey sees of a test, and the rows of its two tables."""

from dataclasses import dataclass, field
from enum import StrEnum


class Ending(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    FAILED = "failed"
    STOPPED = "stopped"  # at its time limit


@dataclass(frozen=True, slots=True)
class Work:
    seconds: float = 0
    cpu_seconds: float = 0
    calls: int = 0
    queries: int = 0
    helpers: int = 0  # the threads and processes that it starts
    # Of its time, in and below each part of the change that it runs, by worker/reach.py's keys.
    shares: dict[str, float] = field(default_factory=dict)
    callees: dict[str, int] = field(default_factory=dict)  # their calls, if those were asked for

    def seconds_in(self, key: str) -> float:
        return self.shares.get(key, 0) * self.seconds


@dataclass(frozen=True, slots=True)
class Observation:
    """One test on one side."""

    status: Ending
    cause: str = ""
    runs: int = 0  # that were begun
    length: int = 0  # of the test's own code, in bytes
    body: Work = field(default_factory=Work)
    whole: Work = field(default_factory=Work)  # with its fixtures, and pytest's own work
    files: list[str] = field(default_factory=list)  # the project's, whose code it ran

    @property
    def has_passed(self) -> bool:
        return self.status is Ending.OK


@dataclass(frozen=True, kw_only=True)
class SurveyRow:
    run: str
    suite: str
    benchmark: str
    case: str
    set: str
    seconds: float
    cpu_seconds: float
    calls: int
    queries: int
    status: Ending


class Covered(StrEnum):
    COMPARED = "compared"
    NEW = "new"
    UNREACHED = "unreached"
    UNTIMED = "untimed"


@dataclass(frozen=True, kw_only=True)
class CoverageRow:
    """A changed function has a path and a name, a file only a path, and a package only a name."""

    run: str
    path: str | None = None
    name: str | None = None
    status: Covered
    tests: int

    @property
    def label(self) -> str:
        return ":".join(filter(None, (self.path, self.name)))

    @property
    def is_function(self) -> bool:
        return bool(self.path and self.name)

    @property
    def is_code(self) -> bool:
        return is_module(self.path or "")


def is_module(path: str) -> bool:
    """Say whether a file is Python code that the project may run. setup.py only builds it."""
    return path.endswith(".py") and path.rpartition("/")[2] != "setup.py"
