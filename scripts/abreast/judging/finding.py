"""One thing that a run has found, with what it means for the exit status."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from abreast.model.rows import ComparisonRow
from abreast.model.statuses import FAILED, GATE_MET, GATES

ALWAYS = (None, *GATES)


class Kind(StrEnum):
    """In the order in which they decide the status, and are told."""

    FAILED = "failed"
    UNTESTED = "untested"  # cases with a doubt that fails the gate
    SLOWER = "slower"
    WORSE = "worse"
    UNDECIDED = "undecided"
    POSSIBLY_WORSE = "possibly worse"
    UNTIMED = "untimed"
    UNREACHED = "unreached"
    DOUBT = "doubt"
    BOUND = "bound"  # how much slower a case could still be
    ONE_SIDED = "one-sided"  # cases that are new or gone
    MEAN = "mean"
    COVERAGE = "coverage"
    CAUTION = "caution"  # the only kind that is no part of the first line

    @property
    def status(self) -> int:
        return GATE_MET if self in (Kind.SLOWER, Kind.WORSE, Kind.UNDECIDED) else FAILED


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str = ""  # with `{}` for each subject. It is empty if another finding says it too.
    subjects: tuple[ComparisonRow | str, ...] = ()
    fails: Collection[str | None] = ()  # the gates, and None if it fails a run without any

    @classmethod
    def saying(cls, kind: Kind, words: str, fails: Collection[str | None] = ()) -> "Finding":
        """Return one without subjects, whose words may hold braces."""
        return cls(kind, words.replace("{", "{{").replace("}", "}}"), (), fails)
