"""Chooses the version of each test in which the sides can be compared. docs/tests.md says how."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from abreast.model.survey import Ending
from abreast.suites.discovery import is_in
from abreast.survey.sides import Pass, Sides, Surveyed

_LEAST_RETRIED, _RETRYING_SECONDS = 3, 10


@dataclass
class Matched:
    compared: list[Surveyed] = field(default_factory=list)
    broken: list[Surveyed] = field(default_factory=list)  # by the change
    left_out: list[Surveyed] = field(default_factory=list)  # they do not work on both sides


def retry_failures(done: Pass) -> None:
    """Run the failed tests that matter again, uncounted and one side after the other.

    The sides ran at once and under a profiler, and either can fail a test that is sound.
    """
    failed = [t for t in done.tests if Ending.FAILED in (t.baseline.status, t.target.status)]
    reached = {key for test in done.tests if test.is_comparable for key in test.reach}
    due = [t for t in failed if t.baseline.has_passed and t.target.runs]
    due += [
        t for t in failed if not t.baseline.has_passed and t.baseline.runs and t.reach - reached
    ]
    deadline = time.monotonic() + _RETRYING_SECONDS
    for number, test in enumerate(due):
        if number >= _LEAST_RETRIED and time.monotonic() > deadline:
            break
        test.sides.load([test.module])
        before, after = test.sides.look(test.case, test.baseline.whole.seconds, repeats=1)
        if before.has_passed and after.has_passed:
            test.baseline, test.target = (
                replace(seen, status=Ending.OK, cause="") for seen in (test.baseline, test.target)
            )


def match(old: Pass, new: Pass, own: Sides | None, renewed: Collection[str]) -> Matched:
    """`old` ran the baseline's tests, and `new` the target's version of the `renewed` modules."""
    matched, twins = Matched(), {test.case.name: test for test in new.tests}
    for test in old.tests:
        twin = twins.get(test.case.name)
        if test.is_comparable:
            matched.compared.append(test)
        elif twin and twin.is_comparable:
            continue
        elif not (test.baseline.has_passed and test.target.status is Ending.FAILED):
            matched.left_out.append(test)
        elif own and twin and twin.target.status in (Ending.OK, Ending.STOPPED):
            is_longer = twin.target.length > test.baseline.length
            matched.compared.append(
                replace(test, sides=own, target=twin.target, is_longer=is_longer)
            )
        elif twin and twin.target.status is Ending.SKIPPED:
            matched.left_out.append(twin)
        elif twin or not _is_gone(test, new, renewed):
            matched.broken.append(test)
    matched.compared += _adding(new, matched.compared)
    return matched


def retry_apart(matched: Matched) -> None:
    """Compare the tests that failed on one side only because the other side was there."""
    one_sided = (
        t for t in matched.left_out if t.baseline.status is Ending.FAILED and t.target.has_passed
    )
    due = [
        test for test in (*matched.broken, *one_sided) if test.baseline.runs and test.target.runs
    ]
    if not due:
        return
    # If the first few fail as before, the change has broken them, and the run fails anyway.
    again = due[0].sides.survey_apart(due[:_LEAST_RETRIED])
    if due[_LEAST_RETRIED:] and any(test.is_comparable for test in again):
        again += due[0].sides.survey_apart(due[_LEAST_RETRIED:])
    mended = {test.case.name: test for test in again if test.is_comparable}
    matched.compared += mended.values()
    for tests in (matched.broken, matched.left_out):
        tests[:] = [test for test in tests if test.case.name not in mended]


def _is_gone(test: Surveyed, new: Pass, renewed: Collection[str]) -> bool:
    """Say whether the change has removed a test, which its module in the target does not list."""
    return test.module in renewed and not any(is_in(test.module, name) for name in new.errors[1])


def _adding(new: Pass, compared: Collection[Surveyed]) -> Iterator[Surveyed]:
    """Yield the target's tests that are not compared yet, or that run more of the change."""
    names = {test.case.name for test in compared}
    reached = {key for test in compared for key in test.reach}
    for test in (each for each in new.tests if each.is_comparable):
        if test.case.name not in names or test.reach - reached:
            yield test
