"""Keeps the tests that are still to be grown, and gives out first those that run what differs."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from time import monotonic
from typing import NamedTuple

from abreast.survey.runner import Runner
from abreast.survey.sides import Surveyed
from abreast.worker.growing.recipe import SlowText, Use

_LOOKING = 0.3  # seconds, after which a test that was set aside has its turn
_ASIDE, _SLOW = 0.1, 3  # a test's nearness if it runs nothing that differs, and with a slow text


class Taken(NamedTuple):
    test: Surveyed
    slow: list[SlowText]  # for the patterns that only one side uses in it
    nearness: float


class Waiting:
    def __init__(self, tests: Iterable[Surveyed]) -> None:
        self._unseen, self._aside = deque(tests), deque[Surveyed]()
        self._slow: dict[Use, list[SlowText]] = {}

    def __iter__(self) -> Iterator[Surveyed]:
        return iter((*self._unseen, *self._aside))

    def __bool__(self) -> bool:
        return bool(self._unseen or self._aside)

    def clear(self) -> None:
        self._unseen.clear()
        self._aside.clear()

    def take(self) -> Taken:
        end = None  # which is counted from the first test on, since that waits for the workers
        while self._unseen and (not end or monotonic() < end):
            test = self._unseen.popleft()
            old, new = test.sides.at_once(partial(Runner.watch, test=test.case))
            if new.runs_lines or old.uses != new.uses:
                slow = self._slow_texts(test, old.uses - new.uses, new.uses - old.uses)
                return Taken(test, slow, _SLOW if slow else 1)
            self._aside.append(test)
            end = end or monotonic() + _LOOKING
        return Taken(self._aside.popleft(), [], _ASIDE)

    def _slow_texts(
        self, test: Surveyed, old: frozenset[Use], new: frozenset[Use]
    ) -> list[SlowText]:
        """Ask each side about those of its patterns that are new here. The target's come first."""

        def ask(runner: Runner) -> None:
            own, others = (new, old) if runner is test.sides.target else (old, new)
            if unknown := own - self._slow.keys():
                self._slow |= dict.fromkeys(unknown, runner.slow_texts(test.case, unknown, others))

        test.sides.at_once(ask)
        return [*dict.fromkeys(t for use in (*sorted(new), *sorted(old)) for t in self._slow[use])]
