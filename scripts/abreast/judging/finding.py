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
    OTHER_OUTPUTS = "other outputs"  # than the tolerance allows
    SLOWER = "slower"
    WORSE = "worse"
    NO_OUTPUTS = "no outputs"  # to hold to the tolerance
    NO_GAIN = "no gain"  # where `--expect-faster` asks for one
    UNDECIDED = "undecided"
    POSSIBLY_WORSE = "possibly worse"
    UNTIMED = "untimed"
    UNREACHED = "unreached"
    DOUBT = "doubt"
    CALM = "calm"  # that no case is slower
    # The rest never open the answer.
    COVERAGE = "coverage"
    CAUTION = "caution"
    OUTPUTS = "outputs"  # whether they were compared, and agree
    SOURCE = "source"  # of the packages, under `--against`
    DETAIL = "detail"  # which only the reports show

    @property
    def status(self) -> int:
        met = (Kind.OTHER_OUTPUTS, Kind.SLOWER, Kind.WORSE, Kind.NO_GAIN, Kind.UNDECIDED)
        return GATE_MET if self in met else FAILED

    @property
    def can_lead(self) -> bool:
        return self not in (Kind.COVERAGE, Kind.CAUTION, Kind.OUTPUTS, Kind.SOURCE, Kind.DETAIL)


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str  # with `{}` for the subject, if it has one. Only the subject is the user's text.
    subject: ComparisonRow | str | None = None
    fails: Collection[str | None] = ()  # the gates, and None if it fails a run without any
    brief: str = ""  # what stands for it where the first line has no room for the text
    more: str = ""  # the cause or the remedy, which may hold the user's text

    @classmethod
    def quoting(cls, kind: Kind, words: str) -> "Finding":
        """Return one whose words are all the user's, or may be."""
        return cls(kind, "{}", words)
