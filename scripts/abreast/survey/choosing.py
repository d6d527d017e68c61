"""Gives the suites of `--against` the cases that a survey of both sides finds worth timing."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from abreast.config.accepting import is_accepted
from abreast.engine.worker import Launch, Place
from abreast.model.doubts import MUCH_SLOWER
from abreast.model.enums import Format, Status, Verdict
from abreast.model.findings import CaseError
from abreast.model.growth import GrowthRow
from abreast.model.suites import Case, Suite
from abreast.model.survey import Ending, SurveyRow
from abreast.store.run import Run
from abreast.store.survey import write_survey
from abreast.suites.launched import IMPORT_FLOOR, with_floor, with_imports
from abreast.suites.ordinary import packages_in, tells_tests, with_tests
from abreast.survey import words
from abreast.survey.candidates import Candidate
from abreast.survey.change import change_between
from abreast.survey.coverage import Coverage
from abreast.survey.growing.lead import FLOOR, TWICE
from abreast.survey.growing.search import Search
from abreast.survey.imports import survey_imports
from abreast.survey.looking import look_again, worst
from abreast.survey.named import refusal
from abreast.survey.picking import MOST_PARTS, Picked, pick
from abreast.survey.runner import Runner, Watched
from abreast.survey.sides import Sides
from abreast.survey.tests import TestSurvey, survey_tests
from abreast.system.formatting import count, durations
from abreast.system.git import top_of
from abreast.system.text import one_line
from abreast.trees.making import workdir_of

_INSIDE_THRESHOLD = 0.5  # since a harmless edit often moves a short function by a quarter
_INSIDE_FLOOR = 0.25e-6  # seconds, of which one more check of an argument takes less than half
_LONGER_THRESHOLD = 1  # of a test that does more in the target's version
_LEAST_LOOKING, _MOST_LOOKING = 2, 20  # seconds, for tests that show no clear sign
_MOST_BROKEN, _OF_THE_NAMED = 3, 8
_LONGEST_BENCHMARK = 30  # seconds, of the call that shows what it runs


class Chooser:
    """Surveys one run. `suites` are those with all other cases, and it replaces its own in them."""

    def __init__(
        self,
        run: Run,
        suites: Sequence[Suite],
        launch_of: Callable[[Suite, str], Launch],
        report: Callable[[str], None],
    ) -> None:
        self._run, self._config, self._launch_of, self._report = run, run.config, launch_of, report
        self.suites, self.remarks = {suite.name: suite for suite in suites}, list[str]()
        self._surveyed = [suite for suite in suites if suite.by_change and suite.dynamic]
        self._benchmarks = [s for s in suites if s.cases and not (s.by_change or s.traits.launched)]
        self._project = self._config.sets[-1].project_folder
        self._top = top_of(self._project) or self._project
        locks = run.read_locks()
        sides = [(each, locks[each.name]) for each in self._config.sets]
        self._change = change_between(sides, self._config.cache, self._is_test())
        self._coverage, self._workers = Coverage(self._change), ExitStack()
        self._growth: list[GrowthRow] = []

    def _is_test(self) -> Callable[[Path], bool]:
        is_test, packages = tells_tests(self._project), packages_in(self._project)
        sources = {s.source for s in self._benchmarks if s.source.name not in packages}
        sources.discard(self._project)
        return lambda file: is_test(file) or not sources.isdisjoint((file, *file.parents))

    def choose(self) -> None:
        rows: Iterable[SurveyRow] = ()
        if self._surveyed and not self._change:
            self._set(self._surveyed[0], [], words.NO_CODE)
        with self._workers:
            if self._surveyed and self._change:
                rows = self._choose_tests(self._surveyed[0])
        for suite in self._benchmarks:
            if self._coverage.unreached:
                self._add_reach_of(suite)
        write_survey(self._run, rows, self._coverage.rows(self._run.name), self._growth)

    def _choose_tests(self, suite: Suite) -> Iterable[SurveyRow]:
        sides = {each.version: self._sides(each) for each in self._surveyed}
        try:
            survey = survey_tests(self._run, suite, self._top, sides, self._change, self._report)
            if error := survey.old.errors[0].get(""):
                raise CaseError(self._config.baseline, Status.FAILED, error)
        except CaseError as error:
            if not self._benchmarks:
                raise
            self.remarks.append(f"The tests cannot start here: {one_line(str(error), 200)}")
            return ()
        compared, coverage = survey.matched.compared, self._coverage
        coverage.add(test.reach for test in compared)
        coverage.loaded, coverage.is_partial = {*survey.loaded}, bool(survey.missed)
        too_long = (t for t in survey.matched.left_out if t.baseline.status is Ending.STOPPED)
        broken = sorted(survey.matched.broken, key=lambda test: not test.reach)
        # Those are timed, or else fail the run.
        coverage.add(test.reach for test in broken[:_MOST_BROKEN])
        coverage.left_out = {key for t in (*too_long, *broken[_MOST_BROKEN:]) for key in t.reach}
        self._tell_of_left_out(survey)
        picked = self._picked(survey)
        cases = [*self._cases_of(picked), *self._grown_cases(survey, picked)]
        cases += ((test.sides.suite, test.case) for test in broken[:_MOST_BROKEN])
        for each in self._surveyed:
            said = self._sentence(survey) if each is suite else ""
            self._set(each, [case for name, case in cases if name == each.name], said)
        self._workers.close()
        self._choose_imports(survey.loaded.values(), beside_tests=bool(cases))
        return survey.rows(self._run)

    def _picked(self, survey: TestSurvey) -> Picked:
        config = self._config
        moved = 1 + (config.threshold if config.threshold_is_given else MUCH_SLOWER) / 2
        seconds = min(_MOST_LOOKING, max(_LEAST_LOOKING, survey.seconds / 2))
        is_indirect = self._change.is_beyond_functions
        candidates = look_again(
            survey.matched.compared, moved, seconds, may_be_indirect=is_indirect
        )
        picked = pick(candidates, self._change, moved, lambda c: self._is_accepted(c.as_case()))
        if not self._surveyed[0].unasked:  # so that some of the tests that were named are timed
            picked.others += worst(candidates, lambda each: each.ratio, _OF_THE_NAMED)
        if picked.passed_over:
            self.remarks.append(
                f"Each of the {MOST_PARTS} parts of the change that grew most had its best test "
                f"timed. The tests of the {picked.passed_over:,} others were timed if they moved."
            )
        return picked

    def _cases_of(self, picked: Picked) -> Iterator[tuple[str, Case]]:
        """Yield each case with the name of its suite."""
        for each in dict.fromkeys((*picked.moved, *picked.others)):
            reason = words.reason_for(each, self._change)
            case = replace(each.as_case(), chosen_for=reason, has_moved=each in picked.moved)
            _log(case, each)
            threshold = _LONGER_THRESHOLD if each.test.is_longer else MUCH_SLOWER
            yield each.test.sides.suite, with_floor(case, each.floor, self._config, threshold)
        for key, each in picked.inside.items():
            case = with_floor(each.as_case(key), _INSIDE_FLOOR, self._config, _INSIDE_THRESHOLD)
            yield each.test.sides.suite, case

    def _grown_cases(self, survey: TestSurvey, picked: Picked) -> Iterator[tuple[str, Case]]:
        """Search for larger inputs, and yield each find with the name of its suite."""
        config = self._config
        if not config.grow:
            return
        self._report("trying larger inputs")
        tests = [
            test for test in survey.matched.compared if not (test.runs_apart or test.is_longer)
        ]
        search = Search(tests, self._change, config.grow, self._is_accepted)
        search.run()
        if cause := one_line(search.obstacle, 200):
            self.remarks.append(f"No test could be run safely on a larger input: {cause}.")
        plain = {c.test: c.ratio for c in picked.moved if c.warm and c.ratio > TWICE}
        for find in search.finds:
            is_shown = find.ratio < TWICE * plain.get(find.lead.site.test, 0)  # by its plain test
            if is_shown and find.verdict is Verdict.SLOWER:
                continue
            threshold = 1 / TWICE if find.verdict is Verdict.FASTER else TWICE - 1
            self._growth += find.rows(self._run.name, (each.name for each in config.sets))
            yield find.suite, with_floor(find.case, FLOOR, config, threshold)

    def _is_accepted(self, case: Case) -> bool:
        return is_accepted(case.name, self._config.accept)

    def _sentence(self, survey: TestSurvey) -> str:
        said = f"{count(len(survey.matched.compared), 'test')} ran in both sets"
        if survey.skipped:
            said += f", without {count(survey.skipped, 'module')} known to run none of the change"
        if survey.missed:
            said += f", and the survey ended before {count(len(set(survey.missed)), 'more module')}"
        return f"{said}."

    def _tell_of_left_out(self, survey: TestSurvey) -> None:
        """Say which tests could not be compared. Refuse the run if none works at all."""
        left_out = {
            test.case.name: test.target if test.baseline.has_passed else test.baseline
            for test in survey.matched.left_out
        }
        errors, tests = survey.old.errors[0], (*survey.old.tests, *survey.new.tests)
        for name, seen in left_out.items():
            print(f"left out: {name}: {seen.cause or seen.status}")
        has_worked = any(t.baseline.has_passed or t.target.has_passed for t in tests)
        if not (has_worked or survey.skipped or self._benchmarks or self._config.filter):
            raise refusal(self._run, left_out, errors)
        self.remarks += words.left_out(left_out.values(), errors)

    def _choose_imports(self, modules: Collection[str], *, beside_tests: bool) -> None:
        """Time each package's import that the change can touch, and each module's that moved."""
        # The survey cannot see the import of a module that its worker has already loaded.
        change = self._change
        may_leave_out = beside_tests and not (change.is_beyond_functions or change.reimporting)
        for suite in [s for s in self.suites.values() if s.format is Format.IMPORTS]:
            packages = [case.name for case in suite.cases]
            with self._workers:
                sides = self._sides(suite)
                imported = survey_imports(sides, packages, modules, change.functions)
            self._coverage.runs.update(imported.reach.intersection(self._coverage.unreached))
            untouched = imported.alike if may_leave_out and suite.unasked else ()
            cases = [case for case in suite.cases if case.name not in untouched]
            cases += (with_floor(Case(n, {}), IMPORT_FLOOR, self._config) for n in imported.moved)
            self.suites[suite.name] = with_imports(suite, cases, self._config)

    def _add_reach_of(self, suite: Suite) -> None:
        """Call a suite's benchmarks in the target, until nothing of the change is unreached."""
        try:
            launch = self._launch_of(suite, self._config.targets[0])
        except CaseError:  # `measure` will meet it too, and say so
            return
        if launch.code.suffix in (".R", ".jl"):
            return
        with Runner(replace(launch, timeout=_LONGEST_BENCHMARK), self._watched(suite)) as runner:
            self._coverage.loaded |= runner.loaded_modules().keys()
            for case in suite.cases:
                if self._coverage.unreached:
                    self._coverage.add([runner.work_of(case).shares])
            self._coverage.loaded |= runner.loaded_modules().keys()

    def _watched(self, suite: Suite) -> Watched:
        cwd = self._project if suite.traits.ordinary_tests else workdir_of(self._run)
        keys = list({*self._change.parts, *self._change.paths})
        under_pytest = any(each.format is Format.PYTEST for each in self._benchmarks)
        return Watched(os.path.relpath(self._top, cwd), keys, under_pytest, self._change.lines)

    def _sides(self, suite: Suite) -> Sides:
        launches = (self._launch_of(suite, each.name) for each in self._config.sets)
        watched, place = self._watched(suite), Place()
        runners = (Runner(launch, watched, place) for launch in launches)
        return self._workers.enter_context(Sides(suite.name, *runners))

    def _set(self, suite: Suite, cases: Sequence[Case], said: str) -> None:
        self.suites[suite.name] = replace(with_tests(suite, cases, self._config), coverage=said)


def _log(case: Case, candidate: Candidate) -> None:
    print(f"chosen: {case.name}: {durations(*candidate.seconds)}; {case.chosen_for}")
