"""What the engine is asked to compare."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from abreast.engine.schedule import Schedule
from abreast.model.enums import Clock
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure
from abreast.model.suites import Case


@dataclass(frozen=True, eq=False)
class Task:
    """One case, whose measures in each target are to be set against the baseline's."""

    key: CaseKey
    case: Case
    targets: Sequence[str]
    threshold: float
    clock: Clock = Clock.WALL
    seconds: float = 0  # what a visit is likely to take, for all sets together
    setup_seconds: float = 0  # of those
    may_start_slowly: bool = True  # if not, drift or a change has it checked, unless `stateless`
    stateless: bool = False  # if so, it needs no long stretch of calls, and its set-up is quick
    may_overlap: bool = False  # whether there is room for the calls of all sets at once
    may_be_disturbed: bool = False  # by other cases, so that one error does not convict a target
    shares: str | None = None  # names files that other cases use too
    shares_nothing: bool = False  # not even with itself, so that several lanes may visit it at once
    # By set, where workers serve many suites.
    code: Mapping[str, Path] = field(default_factory=dict)
    schedules: Mapping[str, Schedule] = field(default_factory=dict)  # by set, as found alone
    measures: Collection[Measure] = (Measure.TIME,)
    decided: Collection[tuple[str, Measure]] = ()  # by an earlier run, each in one target

    def measures_in(self, target: str) -> list[Measure]:
        return [each for each in self.measures if (target, each) not in self.decided]
