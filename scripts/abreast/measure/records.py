"""What a timing job finds out, beside its samples."""

from dataclasses import dataclass, field

from abreast.plan.machine import Machine


@dataclass(frozen=True)
class Output:
    shape: tuple[int, ...]
    numbers: tuple[float, ...]
    tolerance: float


@dataclass(frozen=True)
class Outcome:
    """How one case went in one set."""

    set: str
    case: str
    threads: int
    status: str  # ok, failed or skipped
    error: str | None = None
    first_call_seconds: float | None = None
    peak_bytes: int | None = None
    output: Output | None = None


@dataclass(frozen=True)
class Judgement:
    verdict: str  # slower, faster, same or inconclusive
    rounds: int
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    by_total: bool = False  # the ratio is that of all time spent, not of typical calls
    note: str | None = None


@dataclass(frozen=True)
class Comparison:
    target: str
    case: str
    threads: int
    clock: str
    baseline_seconds: float | None
    judgement: Judgement


@dataclass(frozen=True)
class Findings:
    """A pair job lists outcomes only for what failed in it."""

    suite: str
    device: str
    machine: Machine | None  # None if the job never reported
    outcomes: list[Outcome] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)


@dataclass(frozen=True)
class Turn:
    started_at: float
    loops: int
    seconds: dict[str, float]  # for each clock, per timed call
    overall: dict[str, float]  # the same, with the warming call counted in
    elapsed: float  # the whole turn, untimed work and all


@dataclass(frozen=True)
class Sample:
    set: str
    case: str
    threads: int
    round: int
    iteration: int
    turn: Turn


class CaseError(Exception):
    """A case has no measurement in a set."""

    def __init__(self, set_name: str, status: str, message: str) -> None:
        # A lone surrogate, as from an undecodable file name, could not be stored.
        super().__init__(message.encode(errors="replace").decode())
        self.set = set_name
        self.status = status

    def outcome(self, case: str, threads: int) -> Outcome:
        return Outcome(self.set, case, threads, self.status, str(self))
