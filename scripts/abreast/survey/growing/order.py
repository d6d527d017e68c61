"""Puts the tests in the order in which their calls are grown."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from abreast.survey.candidates import Candidate
from abreast.survey.change import Change
from abreast.survey.sides import Surveyed
from abreast.worker.growing.mixing import in_turns

_LONGEST_TEST = 0.5  # seconds in the survey
_MOST_TESTS, _MOST_MODULES = 300, 40


def in_order(tests: Iterable[Surveyed], change: Change) -> list[Surveyed]:
    """List the likeliest test of each part in turn. A constant's users cannot be told."""
    by_part, parts = dict[str, list[Surveyed]](), set(change.parts)
    quick = [t for t in tests if t.target.has_passed and t.target.whole.seconds < _LONGEST_TEST]
    for test in quick:
        for key in test.reach & parts:
            by_part.setdefault(key, []).append(test)
    if change.unseen - by_part.keys():
        by_part[""] = quick
    queues = (_ranked(own, key) for key, own in sorted(by_part.items()))
    mixed = dict.fromkeys(in_turns(queues))
    return list(islice(_of_few_modules(mixed), _MOST_TESTS))


def _ranked(tests: list[Surveyed], key: str) -> list[Surveyed]:
    """Sort them by their likelihood, less for each earlier one of the same function or module."""
    earlier, ranks = Counter[str](), {}
    for test in sorted(tests, key=partial(_likelihood, key), reverse=True):
        earlier.update((name := test.case.benchmark.rpartition(".")[2], test.module))
        alike = earlier[name] * earlier[test.module]
        ranks[test] = _likelihood(key, test) / math.sqrt(alike)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _likelihood(key: str, test: Surveyed) -> float:
    """It is high for a test of a few milliseconds in that part, whose calls already differ."""
    share = max(seen.body.shares.get(key, 0) for seen in (test.baseline, test.target))
    moved = abs(math.log(Candidate(test).call_ratio))
    seconds = test.target.body.seconds
    length = min(1, seconds / 0.001) ** 0.5 / (1 + seconds / 0.02)
    return float(math.sqrt(0.02 + share) * (1 + 20 * min(moved, 0.3)) * length)


def _of_few_modules(tests: Iterable[Surveyed]) -> Iterator[Surveyed]:
    modules = set[str]()
    for test in tests:
        if test.module in modules or len(modules) < _MOST_MODULES:
            modules.add(test.module)
            yield test
