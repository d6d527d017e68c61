"""Lists the cases of a file or folder of tests that the user has named: all that pass."""

import re
from collections.abc import Mapping

from abreast.engine.worker import Launch
from abreast.judging.starting import how_to_start
from abreast.model.suites import Case
from abreast.model.survey import Observation
from abreast.store.run import Run
from abreast.survey import words
from abreast.survey.candidates import LAUNCH_FLOOR
from abreast.survey.runner import Runner
from abreast.system.errors import UsageError
from abreast.worker.formats import ways

_THRESHOLD = 0.1  # since a harmless edit often moves a short test by a few percent
_REPEATS, _REPEATING_SECONDS = 60, 0.05  # whichever comes first


def named_tests(run: Run, baseline: Launch) -> tuple[list[Case], list[str]]:
    """Return the cases, and remarks on them. One that cannot be repeated is launched."""
    config, cases, left_out = run.config, [], dict[str, Observation]()
    threshold = None if config.threshold_is_given else _THRESHOLD
    with Runner(baseline) as runner:
        tests, errors = runner.tests()
        for test in (each for each in tests if re.search(config.filter or "", each.name)):
            if not (seen := runner.run(test, repeats=1, limit=baseline.timeout)).has_passed:
                print(f"left out: {test.name}: {seen.cause or seen.status}")
                left_out[test.name] = seen
            elif runner.run(test, repeats=_REPEATS, seconds=_REPEATING_SECONDS).has_passed:
                cases.append(Case(test.benchmark, test.params, threshold=threshold))
            else:
                launched, floor = {ways.CALLS: ways.LAUNCHED}, LAUNCH_FLOOR * bool(threshold)
                cases.append(
                    Case(
                        test.benchmark,
                        test.params,
                        threshold=threshold,
                        floor=floor,
                        unnamed=launched,
                    )
                )
    if not (cases or config.filter):
        raise refusal(run, left_out, errors)
    return cases, list(words.left_out(left_out.values(), errors))


def refusal(run: Run, left_out: Mapping[str, Observation], errors: Mapping[str, str]) -> UsageError:
    """Return the error for a suite in which no test works."""
    causes = {name: seen.cause or seen.status for name, seen in left_out.items()}
    first = [f"{name}: {cause}." for name, cause in causes.items()][:1]
    cause = next(iter([*errors.values(), *causes.values()]), "")
    advice = how_to_start(run, cause) if cause else "The test runner finds no tests."
    told = " ".join([*words.left_out(left_out.values(), errors), *first])
    return UsageError(
        f"no test can be timed. {advice}\n{told} To time a command instead, end with -- WORDS"
    )
