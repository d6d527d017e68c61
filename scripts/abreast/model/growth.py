"""What a test shows on a larger input, and the rows of the table of those that became cases."""

from dataclasses import dataclass, field

from abreast.model.enums import Clock


@dataclass(frozen=True, slots=True)
class Trial:
    """One run of a test with one argument grown, on one side. It counts from that call on."""

    died: str = ""  # why it shows nothing
    is_stopped: bool = False  # at its limit, which is then its time
    seconds: float = 0  # of the CPU
    making_seconds: float = 0  # that the input took
    input_bytes: int = 0
    peak_bytes: int | None = None
    raised: str = ""  # the exception that ended the test
    shares: dict[str, float] = field(default_factory=dict)  # as in model/survey.py's Work
    lines: int = 0  # how often a changed line was run, if that was counted
    steps: int = 0  # its calls then, and all lines that it ran in the changed files
    digests: list[int] | None = None  # of the values that the test asserts
    input: str = ""  # the statements that make it
    benchmark: str = ""  # the source of one that makes this call


@dataclass(frozen=True, kw_only=True)
class GrowthRow:
    run: str
    suite: str
    benchmark: str
    case: str
    device: str = "cpu"
    threads: int = 1
    clock: Clock = Clock.WALL
    set: str
    times: int
    input_bytes: int
    seconds: float
    peak_bytes: int | None
