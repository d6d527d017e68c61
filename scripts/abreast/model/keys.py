"""The keys that name a case and its samples."""

from typing import NamedTuple

from abreast.model.enums import Clock, Stage


class CaseKey(NamedTuple):
    """One case on one device at one thread count: what the sets are compared on."""

    suite: str
    case: str
    device: str
    threads: int


class SampleKey(NamedTuple):
    """The samples that one row of the summary could be made of."""

    key: CaseKey
    set: str
    stage: Stage
    clock: Clock


Pair = tuple[CaseKey, str]  # a case and a target
