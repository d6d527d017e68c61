"""A way to time one test, and all that the survey and later looks have seen of it."""

from dataclasses import dataclass, replace

from abreast.model.doubts import MUCH_SLOWER
from abreast.model.measures import Measure
from abreast.model.suites import Case
from abreast.model.survey import Ending, Observation, Work
from abreast.survey.sides import Surveyed, limit_after
from abreast.worker.formats import ways

FLOOR = 1e-6  # seconds, by which a test must be slower too
LAUNCH_FLOOR = 1e-3  # the same for one that is launched, whose only call is a cold one
LONG = 0.5  # seconds of a run, from which a test is called only a few times
_COLD = 20e-6  # seconds by which a first run varies, however short the test
_REPEATS, _REPEATING_SECONDS = 5, 0.03  # of a look, whichever comes first
_VETTING_REPEATS = 30
_ASIDE = 0.3  # the power of such a test's ratio, so that it must move by half to be timed


@dataclass(eq=False)
class Candidate:
    test: Surveyed
    fixtures: str | None = None  # those that are timed with its body, as in worker/formats/ways.py
    least: tuple[float, float] | None = None  # its seconds on each side, once it was looked at
    warm: tuple[Work, Work] | None = None  # counted, after it had been repeated
    is_launched: bool = False  # since it cannot be repeated, or then does less
    is_aside: bool = False  # whether nothing but its time links it to the change
    limit: float = 0  # the seconds after which the target was stopped, if it was
    floor: float = FLOOR
    _with_fixtures: tuple[float, float] = (0, 0)  # the seconds of its last look

    def _part(self, seen: Observation) -> Work:
        return seen.whole if self.fixtures else seen.body

    @property
    def first(self) -> tuple[Work, Work]:
        """Its work on each side in the survey."""
        return self._part(self.test.baseline), self._part(self.test.target)

    @property
    def work(self) -> tuple[Work, Work]:
        return self.warm or self.first

    @property
    def seconds(self) -> tuple[float, float]:
        return self.least or (self.first[0].seconds, self.first[1].seconds)

    @property
    def ratio(self) -> float:
        """Of its times, drawn toward 1 where they are too short to matter, or it `is_aside`."""
        before, after = self.seconds
        padding = 2 * self.floor if self.least else _COLD
        return float(((after + padding) / (before + padding)) ** (_ASIDE if self.is_aside else 1))

    @property
    def call_ratio(self) -> float:
        return (self.work[1].calls + 5) / (self.work[0].calls + 5)

    @property
    def has_more_queries(self) -> bool:
        return Measure.QUERIES.is_past(self.work[0].queries, self.work[1].queries, 0)

    @property
    def run_seconds(self) -> float:
        """What one run takes on the slower side, with the fixtures that it gets anew."""
        if self.least:
            return max(self._with_fixtures)
        return max(self.test.baseline.whole.seconds, self.test.target.whole.seconds)

    @property
    def look_seconds(self) -> float:
        """What a look is likely to take."""
        run = self.run_seconds
        return 2 * max(run, min(_REPEATS * run, _REPEATING_SECONDS))

    def look(self, *, counted: bool = False) -> None:
        """Run it again on both sides, and keep the least times. If it fails, mark it launched."""
        is_counted = counted and self.run_seconds < LONG
        seen = self.test.sides.look(
            self.test.case,
            self.test.baseline.whole.seconds,
            fixtures=self.fixtures,
            repeats=_VETTING_REPEATS if counted else _REPEATS,
            seconds=_REPEATING_SECONDS,
            counted=is_counted,
            named=True,
        )
        if all(each.has_passed for each in seen):
            self._keep(*seen)
            self.warm = (self._part(seen[0]), self._part(seen[1])) if is_counted else self.warm
        else:
            print(f"not repeatable: {self.test.case.name}: {seen[1].cause or seen[1].status}")
            self.is_launched, self.least, self.floor = True, None, LAUNCH_FLOOR

    def look_in_fresh_workers(self) -> None:
        """Run it once as a launch would. If that fails, only its calls can show that it moved."""
        (sides := self.test.sides).restart()
        sides.load([self.test.module])
        before = after = sides.baseline.run(self.test.case, repeats=1)
        sides.restart()
        if before.has_passed:
            limit = limit_after(before.whole.seconds)
            after = sides.target.run(self.test.case, repeats=1, limit=limit)
        sides.restart()
        self.least = self.least if self.is_launched else None
        self.warm, self.floor = None, max(self.floor, LAUNCH_FLOOR)
        if before.has_passed and after.status is Ending.STOPPED:
            self.limit = after.whole.seconds
            after = replace(after, body=after.whole)
        elif not after.has_passed:
            before = self.test.baseline
            after = self.test.target if self.call_ratio > 1 + MUCH_SLOWER else before
        self._keep(before, after)
        self.is_launched = True

    def _keep(self, before: Observation, after: Observation) -> None:
        seconds = self._part(before).seconds, self._part(after).seconds
        old = self.least or seconds
        self.least = min(old[0], seconds[0]), min(old[1], seconds[1])
        self._with_fixtures = before.whole.seconds, after.whole.seconds

    def as_case(self, inside: str = "") -> Case:
        """Return its case, which times only the function `inside` if one is named."""
        named = {ways.WITH: self.fixtures, ways.INSIDE: inside}
        # Queries are counted only in a case that is called in a loop.
        is_long = self.run_seconds >= LONG and not (inside or self.has_more_queries)
        unnamed = {
            ways.CALLS: ways.LAUNCHED if self.is_launched else ways.FEW * is_long,
            ways.LIMIT: f"{self.limit:.3g}" * bool(self.limit),
        }
        return Case(
            self.test.case.benchmark,
            self.test.case.params | {name: value for name, value in named.items() if value},
            unnamed={name: value for name, value in unnamed.items() if value},
        )
