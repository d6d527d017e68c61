"""The pair stage: rounds of fresh processes that take turns, until each case is decided."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from abreast.measure.contest import Contest
from abreast.measure.crew import Crew
from abreast.measure.records import CaseError, Comparison, Outcome, Sample, Turn
from abreast.measure.schedule import calibrate
from abreast.measure.verdict import MAX_ROUNDS, rounds_for_change
from abreast.measure.worker import Worker

# The default budget of a job. The fixed part pays for starting processes.
_SECONDS_A_JOB = 20
_SECONDS_A_CASE = 3


@dataclass
class Pairing:
    spawn: Callable[[int, str], Worker]  # from a thread count and a set
    baseline: str
    comparisons: int  # in the whole run
    budget: float | None = None
    report: Callable[[str], None] = lambda _: None
    clock: Callable[[], float] = time.monotonic
    dice: random.Random = field(default_factory=random.Random)
    samples: list[Sample] = field(default_factory=list)
    failures: list[Outcome] = field(default_factory=list)

    def run(self, contests: Sequence[Contest]) -> list[Comparison]:
        why_stopped = self._play(contests)
        return [found for contest in contests for found in contest.comparisons(why_stopped)]

    def _play(self, contests: Sequence[Contest]) -> str:
        default = _SECONDS_A_JOB + _SECONDS_A_CASE * sum(len(c.undecided) for c in contests)
        deadline = self.clock() + (self.budget or default)
        # However long the calls are, the default leaves room for the rounds that a verdict needs.
        assured = 0 if self.budget else rounds_for_change(self.comparisons) + 2
        for number in range(1, MAX_ROUNDS + 1):
            pending = [contest for contest in contests if contest.undecided]
            if not pending:
                break
            self.dice.shuffle(pending)
            for threads in dict.fromkeys(contest.threads for contest in pending):
                with Crew(partial(self.spawn, threads)) as crew:
                    for contest in (each for each in pending if each.threads == threads):
                        if number > assured and self.clock() >= deadline:
                            return "the budget ran out"
                        self._visit(crew, contest, number)
            decided = sum(not contest.undecided for contest in contests)
            self.report(f"round {number}, {decided} of {len(contests)} cases decided")
        return "still undecided"

    def _visit(self, crew: Crew, contest: Contest, number: int) -> None:
        while contest.undecided:
            sets = [self.baseline, *contest.undecided]
            self.dice.shuffle(sets)
            try:
                turns = self._take_turns(crew.workers(sets), contest)
            except CaseError as error:
                self.failures.append(error.outcome(contest.case.name, contest.threads))
                contest.withdraw(contest.undecided if error.set == self.baseline else [error.set])
                crew.dismiss()
                continue
            self.samples += [
                Sample(name, contest.case.name, contest.threads, number, pair, turn)
                for name in sets
                for pair, turn in enumerate(turns[name])
            ]
            contest.add_round(turns.pop(self.baseline), turns, self.comparisons)
            return

    def _take_turns(self, workers: list[Worker], contest: Contest) -> dict[str, list[Turn]]:
        for worker in workers:
            worker.setup(contest.case)
        schedule = contest.schedule = contest.schedule or calibrate(workers)
        if schedule.warm:  # a whole turn, for allocators and the interpreter to settle
            for worker in workers:
                worker.turn(schedule.loops, warm=True)
        turns: dict[str, list[Turn]] = {worker.set: [] for worker in workers}
        for _ in range(schedule.pairs // 2):
            order = self.dice.sample(workers, len(workers))
            # ABBA, so that a steady drift costs each side the same.
            for worker in (*order, *reversed(order)):
                turns[worker.set].append(worker.turn(schedule.loops, warm=schedule.warm))
        for worker in workers:
            worker.teardown()
        return turns
