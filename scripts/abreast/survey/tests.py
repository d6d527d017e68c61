"""Surveys a project's tests in the versions that both sides have, for as long as the time lasts."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from abreast.config.accepting import is_accepted
from abreast.model.enums import Version
from abreast.model.findings import CaseError
from abreast.model.suites import Case, Suite
from abreast.model.survey import Ending, SurveyRow
from abreast.store.run import Run
from abreast.survey.candidates import Candidate
from abreast.survey.change import Change
from abreast.survey.memory import SurveyMemory
from abreast.survey.sides import Pass, Sides, Surveyed
from abreast.survey.versions import Matched, match, retry_apart, retry_failures
from abreast.system.files import digest
from abreast.system.formatting import count
from abreast.system.stopwatch import spent_on

LONGEST_SURVEY = 600  # seconds, unless the budget is larger
_SOON = 90  # seconds, after which a test that has plainly grown ends the survey
_PLAINLY = 2  # times the calls
_TELLING_EVERY = 5  # seconds


@dataclass
class TestSurvey:
    old: Pass  # of the baseline's version of the tests
    new: Pass = field(default_factory=Pass)  # of the target's, where that differs
    matched: Matched = field(default_factory=Matched)
    skipped: int = 0  # the modules that are known to run none of the change
    seconds: float = 0

    @property
    def missed(self) -> list[str]:
        return [*self.old.missed, *self.new.missed]

    @property
    def loaded(self) -> dict[str, str]:
        return self.old.loaded | self.new.loaded

    def rows(self, run: Run) -> Iterator[SurveyRow]:
        names = run.config.baseline, run.config.targets[0]
        for test in (*self.old.tests, *self.new.tests):
            for name, seen in zip(names, (test.baseline, test.target), strict=True):
                yield SurveyRow(
                    run=run.name,
                    suite=test.sides.suite,
                    benchmark=test.case.benchmark,
                    case=test.case.name,
                    set=name,
                    seconds=seen.whole.seconds,
                    cpu_seconds=seen.whole.cpu_seconds,
                    calls=seen.whole.calls,
                    queries=seen.whole.queries,
                    status=seen.status,
                )


class _Clock:
    """Says when a survey has to end, and tells how far it has come."""

    def __init__(self, run: Run, report: Callable[[str], None]) -> None:
        self._config, self._report, self._began = run.config, report, time.monotonic()
        self._tests, self._told_at, self._has_found = 0, 0.0, False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def is_enough(self, test: Surveyed) -> bool:
        self._tests, seconds = self._tests + 1, self.seconds
        if seconds > self._told_at + _TELLING_EVERY:
            self._report(f"surveyed {count(self._tests, 'test')} in both sets")
            self._told_at = seconds
        if (
            test.is_comparable
            and test.reach
            and not is_accepted(test.case.name, self._config.accept)
        ):
            grown = Candidate(test)
            self._has_found |= min(grown.call_ratio, grown.ratio) > _PLAINLY
        longest = max(LONGEST_SURVEY, self._config.budget or 0)
        return seconds > (_SOON if self._has_found and longest == LONGEST_SURVEY else longest)


@spent_on("surveying tests")
def survey_tests(
    run: Run,
    suite: Suite,
    top: Path,
    sides: Mapping[Version, Sides],
    change: Change,
    report: Callable[[str], None],
) -> TestSurvey:
    """Survey a suite of the repository at `top`. Raise CaseError if the baseline cannot start."""
    config, clock, first = run.config, _Clock(run, report), sides[suite.version]

    def is_wanted(case: Case) -> bool:
        """Also take the test of a case that the filter names whole, with how it is timed."""
        pattern = config.filter or ""
        return bool(re.search(pattern, case.name)) or f"{re.escape(case.benchmark)}\\[" in pattern

    asked = [suite.source, config.pytest_args, config.filter, config.sets[1].extras]
    asked += [config.sets[1].packages[1:], run.read_locks()[config.targets[0]].basis]
    memory = SurveyMemory(config.cache / "tests" / digest(asked, 16), change)
    modules = _files_of(first.baseline.modules(), suite)
    due = memory.due(modules)
    survey = TestSurvey(
        first.survey(due, clock.is_enough, is_wanted), skipped=len(modules) - len(due)
    )
    memory.keep(survey.old)
    retry_failures(survey.old)
    renewed = set[str]()
    if suite.edited and Version.TARGET in sides:
        edited = {top / name for name in suite.edited}
        failing = {t.module for t in survey.old.tests if t.target.status is Ending.FAILED}
        renewed = {name for name, file in modules.items() if file in edited}
        renewed |= failing if edited - set(modules.values()) else set()
        # The target's version of a test that was compared matters only if it may run more.
        compared = [test for test in survey.old.tests if test.is_comparable]
        unreached = set(change.functions).difference(change.new, *(t.reach for t in compared))
        known = set() if unreached else {test.case.name for test in compared}
        survey.new = _survey_edited(
            *(sides[Version.TARGET], suite, edited, renewed, clock),
            is_wanted=lambda case: is_wanted(case) and case.name not in known,
        )
        renewed -= set(survey.new.missed)
    survey.matched = match(survey.old, survey.new, sides.get(Version.OWN), renewed)
    retry_apart(survey.matched)
    survey.seconds = clock.seconds
    return survey


def _survey_edited(
    sides: Sides,
    suite: Suite,
    edited: set[Path],
    renewed: set[str],
    clock: _Clock,
    is_wanted: Callable[[Case], bool],
) -> Pass:
    """Survey the target's version of the modules that are edited, new or `renewed`."""
    try:
        modules = _files_of(sides.target.modules(), suite)
    except CaseError as error:
        return Pass(errors=({}, {"": str(error)}))
    due = [name for name, file in modules.items() if file in edited or name in renewed]
    done = sides.survey(due, clock.is_enough, is_wanted)
    retry_failures(done)
    return done


def _files_of(modules: Mapping[str, str], suite: Suite) -> dict[str, Path]:
    named = sorted(modules.items())
    return {name: suite.source / (path or name.replace(".", "/")) for name, path in named}
