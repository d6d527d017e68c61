"""What a caller of the engine gives it beside the tasks."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from abreast.engine.record import Entry
from abreast.engine.task import Task
from abreast.model.findings import Judgement
from abreast.system.capacity import cores_to_pin


@dataclass(frozen=True)
class Progress:
    round: int
    decided: int
    cases: int
    seconds_left: float


@dataclass(frozen=True)
class EngineSettings:
    baseline: str
    comparisons: int = 0  # in the whole run, if there are more than these tasks'
    budget: float | None = None  # in seconds; None for the default
    lanes: Sequence[Sequence[int]] = field(default_factory=lambda: [cores_to_pin()])
    on_round: Callable[[Progress], None] = lambda _: None
    on_change: Callable[[Task, str, Judgement], None] = lambda *_: None
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep
    rng: random.Random = field(default_factory=random.Random)
    one_at_a_time: bool = False  # whether no two workers can be alive at once
    on_start: Callable[[float], None] = lambda _: None  # gets the seconds that it may take
    start_seconds: float = 0  # what a round's workers are likely to take
    on_entry: Callable[[Entry], None] = lambda _: None
    # Those of an earlier run, and then those of an attempt at these tasks that was cut short.
    past: Sequence[Entry] = ()
