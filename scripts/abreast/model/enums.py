"""The closed sets of words. Their values stand in the public tables."""

from enum import StrEnum


class Verdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    SAME = "same"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"
    FAILED = "failed"
    # These two are for the measures beside a call's time.
    WORSE = "worse"
    BETTER = "better"

    @property
    def is_change(self) -> bool:
        return self in (Verdict.SLOWER, Verdict.FASTER, Verdict.WORSE, Verdict.BETTER)

    @property
    def is_decided(self) -> bool:
        return self.is_change or self is Verdict.SAME


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    FAILED = "failed"


class Clock(StrEnum):
    WALL = "wall"
    SUBMIT = "submit"
    DEVICE = "device"


class Stage(StrEnum):
    ALONE = "alone"
    PAIRED = "paired"
    STORED = "stored"  # in runs of formats 1 and 2, a baseline that was taken from another run


class FailureKind(StrEnum):
    ENVIRONMENT = "environment"
    LOST_JOB = "lost job"
    MISSING_SHARD = "missing shard"


class Format(StrEnum):
    """A way to write a suite. Each is a file in worker/formats/."""

    NATIVE = "native"
    ASV = "asv"
    PYTEST = "pytest"
    TESTS = "tests"
    COMMANDS = "commands"
    IMPORTS = "imports"


class Version(StrEnum):
    """Whose version of a suite's files the sides run."""

    TARGET = "target"
    BASELINE = "baseline"
    OWN = "own"


class Level(StrEnum):
    """How narrowly a cause is known."""

    PACKAGE = "package"
    RELEASE = "release"
    COMMIT = "commit"


class CauseStatus(StrEnum):
    FOUND = "found"
    RANGE = "range"
    NOT_REPRODUCED = "not reproduced"


class ProfileKind(StrEnum):
    FUNCTION = "function"
    OPERATOR = "operator"
    NATIVE = "native"
    IMPORT = "import"
