"""The rows of a run's doubts, and those that `why` and `bisect` add."""

from dataclasses import dataclass

from abreast.model.doubts import Doubt
from abreast.model.enums import CauseStatus, Level, ProfileKind, Verdict
from abreast.model.rows import Row


@dataclass(frozen=True, kw_only=True)
class PairRow(Row):
    """A row about one case in one target and its baseline."""

    baseline: str
    target: str


@dataclass(frozen=True, kw_only=True)
class DoubtRow(PairRow):
    doubt: Doubt


@dataclass(frozen=True, kw_only=True)
class ProfileRow(PairRow):
    kind: ProfileKind
    name: str
    location: str | None
    baseline_seconds: float
    target_seconds: float
    baseline_calls: float
    target_calls: float

    @property
    def growth(self) -> float:
        return self.target_seconds - self.baseline_seconds


@dataclass(frozen=True, kw_only=True)
class StackRow(PairRow):
    stack: str  # a line for each function, from the outermost to the one whose own time this is
    baseline_seconds: float
    target_seconds: float


@dataclass(frozen=True, kw_only=True)
class CauseRow(PairRow):
    level: Level
    status: CauseStatus
    package: str | None = None
    before: str | None = None
    after: str | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class TrialRow(PairRow):
    level: Level
    before: str
    after: str
    sides: str  # a hash of the two environments
    verdict: Verdict
    rounds: int = 0
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    note: str | None = None
    resumable: bool = True  # whether its search is unfinished
