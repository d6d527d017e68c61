"""The rows of a run's measures and doubts, and those that `why` and `bisect` add."""

from dataclasses import dataclass

from abreast.model.doubts import Doubt
from abreast.model.enums import CauseStatus, Level, ProfileKind, Verdict
from abreast.model.keys import Pair
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow, Row


@dataclass(frozen=True, kw_only=True)
class PairRow(Row):
    """A row about one case in one target and its baseline."""

    baseline: str
    target: str

    @property
    def pair(self) -> Pair:
        return self.key, self.target


@dataclass(frozen=True, kw_only=True)
class MeasureRow(PairRow):
    measure: Measure
    verdict: Verdict
    baseline_value: float | None = None
    target_value: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    note: str | None = None

    def looks_worse(self, threshold: float) -> bool:
        """Say whether it is undecided, and unread or probably worse. `threshold` is the time's."""
        if self.baseline_value is None or self.target_value is None:
            return True
        is_past = self.measure.is_past(self.baseline_value, self.target_value, threshold)
        could_be_luck = self.low is not None and self.low <= 1
        return self.verdict is Verdict.INCONCLUSIVE and is_past and not could_be_luck

    def follows_from(self, timed: ComparisonRow) -> bool:
        """Say whether it is a first call that has only changed as much as every call has."""
        if self.measure is not Measure.FIRST_CALL or not timed.verdict.is_change:
            return False
        before, after = self.baseline_value or 0, self.target_value or 0
        added = (timed.target_seconds or 0) - (timed.baseline_seconds or 0)
        least, most = sorted((before + added, before * (timed.ratio or 1)))
        outside = ((most, after), (after, least))
        return not any(self.measure.is_past(*each, timed.threshold) for each in outside)


@dataclass(frozen=True, kw_only=True)
class ReadingRow(PairRow):
    measure: Measure
    baseline_value: float
    target_value: float


@dataclass(frozen=True, kw_only=True)
class DoubtRow(PairRow):
    doubt: Doubt


@dataclass(frozen=True, kw_only=True)
class OutputRow(PairRow):
    largest_error: float | None = None  # relative; None if the outputs have other shapes
    dtypes_differ: bool
    new_nans: bool
    agree: bool


@dataclass(frozen=True, kw_only=True)
class FoundRow(PairRow):
    """What `why` or `bisect` has found of one measure."""

    measure: Measure = Measure.TIME


@dataclass(frozen=True, kw_only=True)
class LeadRow(FoundRow):
    kind: str  # of a profile's row, or else `unexplained` or `unknown`
    name: str
    location: str
    share: float | None  # of the slowdown
    note: str


@dataclass(frozen=True, kw_only=True)
class RemedyRow(FoundRow):
    kind: str  # `hold` or `upgrade`
    package: str
    version: str
    works: bool
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    command: str | None = None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProfileRow(FoundRow):
    kind: ProfileKind
    name: str
    location: str | None
    baseline_seconds: float
    target_seconds: float
    baseline_calls: float
    target_calls: float
    low: float | None = None
    high: float | None = None

    @property
    def growth(self) -> float:
        return self.target_seconds - self.baseline_seconds


@dataclass(frozen=True, kw_only=True)
class StackRow(FoundRow):
    stack: str  # a line for each function, from the outermost to the one whose own time this is
    baseline_seconds: float
    target_seconds: float


@dataclass(frozen=True, kw_only=True)
class CauseRow(FoundRow):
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
class TrialRow(FoundRow):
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
