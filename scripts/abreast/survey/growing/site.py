"""One call in one test whose arguments can be grown, and what growing them has shown so far."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from abreast.model.growth import Trial
from abreast.survey.sides import Surveyed
from abreast.worker.growing.recipe import Recipe

Pair = tuple[Trial, Trial]  # the baseline's and the target's
_LONGEST_PLAIN = 0.5  # seconds


@dataclass(eq=False)
class Site:
    test: Surveyed
    recipes: deque[Recipe]  # those not yet tried
    hope: float  # the reward that is expected before any is
    plain: Pair = (Trial(), Trial())  # with nothing grown
    rewards: float = 0
    tried: int = 0
    runs_changed_lines: bool = False
    seconds: float = 0  # that screening has taken

    def __post_init__(self) -> None:
        self.function = self.recipes[0].module, self.recipes[0].function
        self.nothing = replace(self.recipes[0], arguments={}, repeats="")

    @property
    def plain_seconds(self) -> float:
        return max(each.seconds for each in self.plain)

    def run(self, recipe: Recipe, times: int, limit: float, goal: str = "samples") -> Pair:
        return self.run_together([recipe], times, limit, goal)[0]

    def run_together(
        self, recipes: Sequence[Recipe], times: int, limit: float, goal: str
    ) -> list[Pair]:
        old, new = self.test.sides.at_once(
            lambda runner: runner.try_recipes(self.test.case, recipes, times, limit, goal)
        )
        return list(zip(old, new, strict=True))

    def works_in_the_sandbox(self) -> bool:
        """Run it with nothing grown, which must pass on both sides."""
        self.plain = self.run(self.nothing, 1, _LONGEST_PLAIN, "digests")
        return not any(each.died or each.raised or each.is_stopped for each in self.plain)

    def end_alike(self, pair: Pair) -> bool:
        """Compare what the test asserts, but for the values that differ in the plain test too."""
        (old, new), plain = pair, (each.digests or () for each in self.plain)
        if old.digests is None or new.digests is None or old.raised != new.raised:
            return False
        steady = [one == other for one, other in zip(*plain, strict=False)]
        steady += [all(steady)] * len(old.digests)
        values = zip(old.digests, new.digests, steady, strict=False)
        is_as_many = len(old.digests) == len(new.digests) or not all(steady)
        return is_as_many and all(one == other for one, other, counts in values if counts)
