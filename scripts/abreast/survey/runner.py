"""Runs ordinary tests or imports in a set's worker, and restarts it after a crash."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Place, TimedOut, Worker
from abreast.model.enums import Status
from abreast.model.findings import CaseError
from abreast.model.growth import Trial
from abreast.model.suites import Case
from abreast.model.survey import Ending, Observation, Work
from abreast.suites.discovery import Discovery
from abreast.suites.loading import crossings
from abreast.system.files import validated
from abreast.worker.formats.layout_of_tests import MODULES
from abreast.worker.growing.recipe import Recipe, SlowText, Use

LONGEST_TEST = 120  # seconds, of one that nothing else limits


@dataclass(frozen=True)
class Watched:
    """What a worker is to look for."""

    top: str = "."  # the way from its working directory to the top of the repository
    keys: Sequence[str] = ()  # the parts of the change
    skips_benchmarks: bool = False  # whether tests with the `benchmark` fixture are timed elsewhere
    lines: Mapping[str, Sequence[int]] = field(default_factory=dict)  # the target's changed ones


@dataclass(frozen=True)
class Watching:
    runs_lines: bool = False  # whether a test runs a changed line
    uses: frozenset[Use] = frozenset()


@dataclass(frozen=True)
class Listing:
    sites: list[list[Recipe]] = field(default_factory=list)  # the ways to grow each call
    cause: str = ""  # why it cannot be grown
    unavailable: str = ""  # why no trial can be made safely here


_NOTHING = Watched()


class Runner:
    def __init__(
        self, launch: Launch, watched: Watched = _NOTHING, place: Place | None = None
    ) -> None:
        """Runners that share a `place` have one hash seed, and repeat a test on one core."""
        self._place = place
        self._launch, self._watched, self._modules = launch, watched, set[str]()
        self._pool = WorkerPool(lambda _: Worker(launch, self._place))
        self._watching: Worker | None = None
        self.losses = 0  # of its worker

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.restart()

    def restart(self) -> None:
        self._pool.close()

    def load(self, modules: Collection[str]) -> None:
        """Have these modules or tests collected, by a new worker if the present one lacks any."""
        known = tuple(f"{each}." for each in self._modules)
        if not (self._pool and all(f"{each}.".startswith(known) for each in modules)):
            self.restart()
            launch, self._modules = replace(self._launch, benchmarks=list(modules)), set(modules)
            self._pool = WorkerPool(lambda _: Worker(launch, self._place))

    def modules(self) -> dict[str, str]:
        """Ask pytest for its modules of tests: each one's dotted name and its path."""
        self.load([MODULES])
        found = self._discovered()
        self.restart()
        if found.broken and not found.benchmarks:
            raise CaseError(self._launch.set, Status.FAILED, next(iter(found.broken.values())))
        return {each.name: each.title for each in found.benchmarks} | dict.fromkeys(
            found.broken, ""
        )

    def tests(self) -> tuple[list[Case], dict[str, str]]:
        """Return the tests, and the errors of the modules that cannot be collected."""
        found = self._discovered()
        cases = [Case(b.name, params) for b in found.benchmarks for params in crossings(b.params)]
        return cases, found.broken

    def _discovered(self) -> Discovery:
        return validated(self._pool.workers([self._launch.set])[0].discover(), Discovery)

    def run(
        self,
        test: Case,
        *,
        counted: bool = False,
        named: bool = False,
        repeats: int = 0,
        seconds: float = 0,
        fixtures: str | None = None,
        limit: float = LONGEST_TEST,
    ) -> Observation:
        """Run it up to `repeats` times in those `seconds`, and then once if it is to be `counted`.

        Then its callees are `named` if that is asked. `fixtures` is one of worker/formats/ways.py.
        """
        how = {"counted": counted, "named": named, "repeats": repeats, "seconds": seconds}
        limit = min(limit, self._launch.timeout)
        try:
            seen = self._worker.survey(
                test,
                limit,
                fixtures=fixtures,
                skips_benchmarks=self._watched.skips_benchmarks,
                **how,
            )
        except CaseError as error:
            is_stuck = isinstance(error, TimedOut) and not error.at_start
            seen = Observation(Ending.STOPPED if is_stuck else Ending.FAILED, str(error))
            self.losses += not (is_stuck or error.at_start)
            self.restart()
        if seen.status is not Ending.STOPPED:
            return seen
        self.restart()  # since it was stopped in the middle of its work
        self.losses += 1
        return replace(seen, whole=replace(seen.whole, seconds=limit))

    def watch(self, test: Case) -> Watching:
        return validated(self._grow(test, "watch", lines=self._watched.lines), Watching)

    def slow_texts(
        self, test: Case, uses: Collection[Use], others: Collection[Use]
    ) -> list[SlowText]:
        """Find texts on which some patterns are slow, and those of the other side are not."""
        reply = self._grow(test, "find_slow_texts", uses=sorted(uses), others=sorted(others))
        return validated(reply.get("texts", []), list[SlowText])

    def recipes(self, test: Case, parts: Sequence[str], slow: Sequence[SlowText] = ()) -> Listing:
        """List the ways to grow a test's calls."""
        reply = self._grow(test, "list_recipes", parts=parts, slow=slow, seed=test.name)
        if cause := reply.get("cause"):
            print(f"not grown: {test.name}: {cause}")
        return validated(reply, Listing)

    def try_recipes(
        self, test: Case, recipes: Sequence[Recipe], times: int, limit: float, goal: str
    ) -> list[Trial]:
        """Make a trial of each, for a goal of worker/formats/growing.py."""
        how = {"times": times, "limit": limit, "goal": goal}
        lines = self._watched.lines if goal == "lines" else {}
        reply = self._grow(
            test, "try_recipes", recipes=list(map(vars, recipes)), lines=lines, **how
        )
        return validated(
            reply.get("trials") or [{"died": reply["cause"]}] * len(recipes), list[Trial]
        )

    def _grow(self, test: Case, asked: str, **request: Any) -> Any:
        try:
            return self._worker.grow(test, asked=asked, **request)
        except CaseError as error:
            self.restart()
            return {"cause": str(error)}

    def work_of(self, benchmark: Case) -> Work:
        """Call a benchmark once, counted. One that does not work has done nothing."""
        try:
            (worker := self._worker).prepare(benchmark)
            seen = worker.count()
            worker.teardown()
        except CaseError:
            self.restart()
            return Work()
        return seen.whole

    def loaded_modules(self) -> dict[str, str]:
        """Return the name under which each changed file has been imported, by its path."""
        with suppress(CaseError):
            return self._worker.loaded_modules()
        self.restart()
        return {}

    @property
    def _worker(self) -> Worker:
        [worker] = self._pool.workers([self._launch.set])
        if worker is not self._watching:
            worker.watch(self._watched.top, self._watched.keys)
            self._watching = worker
        return worker
