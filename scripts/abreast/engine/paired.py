"""The pair stage: rounds of fresh processes that take turns, until each case is decided."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, product

from abreast.engine.budget import Budget
from abreast.engine.contest import Contest
from abreast.engine.crew import Crew
from abreast.engine.visit import take_turns
from abreast.engine.warm_up import WAIT_SECONDS, warm_up
from abreast.engine.worker import Worker
from abreast.model.findings import CaseError, Comparison, Outcome, Sample, Turns, elapsed


@dataclass
class Pairing:
    spawn: Callable[[int, str], Worker]  # from a thread count and a set
    baseline: str
    comparisons: int  # in the whole run
    seconds: float | None = None  # the budget; None for the default one
    report: Callable[[str], None] = lambda _: None
    clock: Callable[[], float] = time.monotonic
    dice: random.Random = field(default_factory=random.Random)
    samples: list[Sample] = field(default_factory=list)
    failures: list[Outcome] = field(default_factory=list)

    def run(self, contests: Sequence[Contest]) -> list[Comparison]:
        self._budget = Budget(self.seconds, contests, self.comparisons, self.clock)
        for number in count(1):
            pending = [contest for contest in contests if contest.undecided]
            self.dice.shuffle(pending)
            busy = False
            for threads in dict.fromkeys(contest.threads for contest in pending):
                busy |= self._round(number, [c for c in pending if c.threads == threads], pending)
            if not busy:
                break
            decided = sum(not contest.undecided for contest in contests)
            self.report(f"round {number}, {decided} of {len(contests)} cases decided")
        return [found for contest in contests for found in contest.comparisons()]

    def _round(self, number: int, contests: Sequence[Contest], everyone: Sequence[Contest]) -> bool:
        """Visit those of the contests, all of one thread count, that the budget allows."""
        busy = False
        visits = self._budget.visits(contests)
        so_far: dict[Contest, Turns] = {}
        with Crew(partial(self.spawn, contests[0].threads)) as crew:
            for last, contest in product([False] * (visits - 1) + [True], contests):
                while contest.undecided and self._budget.allows(
                    contest, everyone, starting=not crew
                ):
                    busy = True
                    try:
                        visit = self._visit(crew, contest, again=contest in so_far)
                        for name, turns in visit.items():
                            so_far.setdefault(contest, {}).setdefault(name, []).extend(turns)
                        break
                    except CaseError as error:
                        crew.renew()
                        self._blame(error, contest, contests)
                if last and contest in so_far and contest.undecided:
                    self._record(number, contest, so_far[contest])
        return busy

    def _visit(self, crew: Crew, contest: Contest, *, again: bool) -> Turns:
        sets = [self.baseline, *contest.undecided]
        self.dice.shuffle(sets)
        starting, before = not crew, self.clock()
        workers = crew.workers(sets)
        began = self.clock()
        if starting:
            self._budget.start_seconds = began - before
        turns, spared = take_turns(workers, contest, self.baseline, self.dice, again=again)
        contest.took(self.clock() - began - spared, elapsed(turns))
        return turns

    def _record(self, number: int, contest: Contest, turns: Turns) -> None:
        self.samples += [
            Sample(name, contest.case.name, contest.threads, number, pair, turn)
            for name in (self.baseline, *contest.undecided)
            for pair, turn in enumerate(turns[name])
        ]
        targets = {name: turns[name] for name in contest.undecided}
        contest.add_round(turns[self.baseline], targets, self.comparisons)

    def _blame(self, error: CaseError, contest: Contest, others: Sequence[Contest]) -> None:
        """A case that works alone, and fails once more in company, is not at fault."""
        everyone = [self.baseline, *contest.undecided]
        again = None if self._trial(contest, [error.set]) else self._trial(contest, everyone)
        if again is None:
            self.failures.append(error.outcome(contest.case.name, contest.threads))
            contest.withdraw(contest.undecided if error.set == self.baseline else [error.set])
            return
        # With one target fewer, the others may fit.
        target = contest.undecided[-1] if again.set == self.baseline else again.set
        for each in others if again.at_start else [contest]:
            if target in each.undecided:
                each.give_up(
                    target, f"the sets work alone, but not side by side: {again.set}: {again}"
                )

    def _trial(self, contest: Contest, sets: Sequence[str]) -> CaseError | None:
        """What goes wrong when fresh workers of these sets run the case."""
        try:
            with Crew(partial(self.spawn, contest.threads)) as crew:
                workers = crew.workers(sets)
                for worker in workers:
                    worker.setup(contest.case)
                warm_up(workers, WAIT_SECONDS)
                for worker in workers:
                    worker.teardown()
        except CaseError as error:
            return error
        return None
