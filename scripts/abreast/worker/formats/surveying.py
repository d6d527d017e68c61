"""Runs an ordinary test for the survey: once and counted, or a few times for its least time."""

from __future__ import annotations

import inspect
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..case import Failed, Skipped
from ..clocks import perf_counter
from ..survey import Survey, Work, calls_by_name
from .repeating import Repeated

_LONGEST_CAUSE = 200
_COUNTED_ONCE = 0.2  # seconds, from which a test may not be counted again to name its callees


class _TooLong(BaseException):
    pass


def survey_test(
    test: Repeated,
    survey: Survey,
    *,
    repeats: int,
    seconds: float,
    counted: bool,
    named: bool,
    limit: float,
) -> dict[str, Any]:
    """Return the fields of model/survey.py's Observation.

    The test runs up to `repeats` times within those `seconds`, and then once more if it is to be
    `counted`. It is stopped if one run takes longer than `limit`.
    """
    runs: list[tuple[Work, Work]] = []  # of its body, and of that with its fixtures
    alarms: list[object] = []
    outcome, deadline = {"status": "ok"}, perf_counter() + seconds

    def run(*, counted: bool) -> None:
        runs.append((body := Work(), whole := Work()))
        test.around_body = lambda: survey.watching(body, counted=counted)
        with _limited(limit, alarms), survey.watching(whole, counted=counted):
            test.run_with_fixtures()

    try:
        while len(runs) < repeats and (not runs or perf_counter() < deadline):
            run(counted=False)
        plain = list(runs)
        if counted:
            run(counted=True)
    except (Failed, Skipped, _TooLong) as error:
        plain, outcome = [], outcome_of(error)
    reply: dict[str, Any] = {**({"status": "stopped"} if alarms else outcome), "runs": len(runs)}
    named |= runs[-1][1].seconds > _COUNTED_ONCE
    for place, part in enumerate(("body", "whole")):
        reply[part] = survey.summary(runs[-1][place])
        reply[part]["seconds"] = min(each[place].seconds for each in plain or runs[-1:])
        reply[part]["callees"] = calls_by_name(runs[-1][place]) if named else {}
    code = getattr(inspect.unwrap(test.item.function), "__code__", None)
    return reply | {
        "files": survey.files_in(runs[-1][1]),
        "length": len(code.co_code) if code else 0,
    }


def outcome_of(error: BaseException) -> dict[str, str]:
    status = "skipped" if isinstance(error, Skipped) else "failed"
    return {"status": status, "cause": " ".join(str(error).split())[:_LONGEST_CAUSE]}


@contextmanager
def _limited(seconds: float, alarms: list[object]) -> Iterator[None]:
    def stop(number: int, _frame: object) -> None:
        alarms.append(number)
        raise _TooLong

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)  # again and again, since it may be caught
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
