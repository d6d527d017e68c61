"""What a timing job finds out, beside its samples."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from abreast.model.enums import Clock, FailureKind, Status, Verdict
from abreast.model.measures import Measure, Reading
from abreast.system.machine import Machine

LEAST_SECONDS = 1e-10  # a device's clock can read zero


@dataclass(frozen=True)
class Failure:
    """A failure that is no one case's fault, and may have cost many their rows."""

    kind: FailureKind
    message: str  # the `error` of those rows
    detail: str = ""  # what the solver or the build said


@dataclass(frozen=True)
class Part:
    """One array, or run of numbers, of what a call returns."""

    shape: tuple[int, ...]
    numbers: tuple[float, ...]
    tolerance: float
    dtype: str = ""  # if it is known, and not exact
    call: int = 0  # which of the case's calls returned it, or which of a script's steps


@dataclass(frozen=True)
class FirstCall:
    """The call after a set-up, which is never a sample."""

    seconds: float  # without what other processes took
    faults: int  # of pages, with all those of any library that it loaded


@dataclass(frozen=True)
class Description:
    """What one call shows beside its time."""

    peak_bytes: int | None = None
    allocations: int | None = None
    output: tuple[Part, ...] = ()
    lazy: str | None = None
    children: bool = False
    child_error: str | None = None
    may_warm_up: bool = True


@dataclass(frozen=True)
class Parallelism:
    """What a case does with as many cores as it can use."""

    cores: int  # that it asks for
    width: float  # its threads and processes that work at once, on average
    seconds: float  # that a call would take if each had a free core


@dataclass(frozen=True)
class Outcome:
    """How one case went in one set."""

    set: str
    case: str
    threads: int
    status: Status
    error: str | None = None
    first_call_seconds: float | None = None
    peak_bytes: int | None = None
    output: tuple[Part, ...] = ()
    visit_seconds: float = 0  # what its part in a paired visit is likely to take
    setup_seconds: float = 0  # of those
    allocations: int | None = None
    failure: Failure | None = None
    asynchronous: bool = False  # whether its worker needs a core more, to submit work on
    first_call: FirstCall | None = None
    lazy: str | None = None  # the type of its output, if that puts off the work
    children: bool = False  # whether it has child processes
    raised: bool = False  # whether the error is the benchmark's own, and no crash or timeout
    call_seconds: float | None = None  # in a loop, with any untimed work before each
    child_error: str | None = None  # if the call returns a child process that failed
    may_warm_up: bool = True  # whether it has a sign of a slow start, or its worker cannot tell
    parallelism: Parallelism | None = None  # under `threads: auto`


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    rounds: int
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    by_total: bool = False  # the ratio is that of all time spent, not of typical calls
    note: str | None = None


@dataclass(frozen=True)
class Round:
    """What one fresh process of the target showed beside one of the baseline."""

    number: int
    typical: float  # the log ratio of a typical call
    total: float  # that of all time spent
    baseline_seconds: float
    baseline_total: float  # per call, with stalls
    pairs: int
    waited: bool  # whether the case ran for a while before it was timed


@dataclass(frozen=True)
class Rounds:
    """The rounds that a case's judgement in one target is made of."""

    rounds: tuple[Round, ...] = ()
    starts_slowly: bool | None = None  # None if that was never looked for


@dataclass(frozen=True)
class Measured:
    """One measure beside time, in one target. Its judgement is of the padded values."""

    measure: Measure
    readings: tuple[Reading, ...]
    judgement: Judgement


@dataclass(frozen=True)
class Comparison:
    target: str
    case: str
    threads: int
    clock: Clock
    baseline_seconds: float | None
    judgement: Judgement
    rounds: tuple[Round, ...] = ()  # those that the judgement is made of
    starts_slowly: bool | None = None  # None if that was never looked for
    first_calls: dict[str, list[FirstCall]] = field(default_factory=dict)  # by set, one a round
    drift: str | None = None  # how its time moves with the number of calls, if it does
    measures: tuple[Measured, ...] = ()
    threshold: float | None = None  # if a floor may have widened the case's own
    cores: int = 1  # that each side got, under `threads: auto`


@dataclass(frozen=True)
class Findings:
    """A pair job lists outcomes only for what failed in it."""

    suite: str
    device: str
    machine: Machine | None  # None if the job never reported
    outcomes: list[Outcome] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    seconds: float = 0  # of the budget
    cards: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    worker_bytes: int = 0  # the most memory that one of its workers had
    start_seconds: float = 0  # that a worker took to import the suite


class Turn(NamedTuple):
    started_at: float
    loops: int
    seconds: dict[str, float]  # per timed call, by clock; "device:1" is a second device's
    overall: dict[str, float]  # the same, with the warming call, and without other processes
    elapsed: float  # the whole turn, untimed work and all
    faults: int | None = None  # of pages, where they were counted and none waited for the disk
    at_once: bool = False  # with the other sets' on one core, so that CPU time stands for `wall`

    @property
    def as_first_call(self) -> FirstCall | None:
        return None if self.faults is None else FirstCall(self.overall[Clock.WALL], self.faults)


def log_ratio(baseline: float, target: float) -> float:
    return math.log(max(target, LEAST_SECONDS) / max(baseline, LEAST_SECONDS))


class Sample(NamedTuple):
    set: str
    case: str
    threads: int
    round: int
    iteration: int
    turn: Turn


class CaseError(Exception):
    """A case has no measurement in a set."""

    def __init__(
        self, set_name: str, status: Status, message: str, failure: Failure | None = None
    ) -> None:
        # A lone surrogate, as from an undecodable file name, could not be stored.
        super().__init__(message.encode(errors="replace").decode())
        self.set = set_name
        self.status = status
        self.failure = failure
        self.at_start = False  # whether it came before any case
        self.raised = False  # whether the benchmark's code raised it

    def outcome(self, case: str, threads: int) -> Outcome:
        facts = self.set, case, threads, self.status, str(self)
        return Outcome(*facts, failure=self.failure, raised=self.raised)
