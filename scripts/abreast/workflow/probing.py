"""Tries whether the baseline can start its suites in an environment, before anything is timed."""

import re
import time
from dataclasses import dataclass, replace

from abreast.config.sets import Set
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.environments.build import build
from abreast.environments.mamba import Mamba
from abreast.model.enums import Format
from abreast.model.findings import CaseError
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.model.survey import Ending
from abreast.store.run import Run
from abreast.suites.discovery import is_in
from abreast.survey.runner import Runner
from abreast.system.files import digest, slug
from abreast.workflow.launching import launch_in

_IS_ERROR = re.compile(r"Error|Exception|Warning|No module named")
_MOST_MODULES, _TESTS_A_MODULE, _SECONDS = 20, 3, 3


@dataclass(frozen=True)
class Trouble:
    share: float  # of the modules that fail, and above 1 if there is no environment at all
    cause: str


def trouble_in(run: Run, wanted: Set, lock: Lock, mamba: Mamba) -> Trouble:
    """Return the trouble of the suite that has the most. No command is launched for that."""
    suites = [each for each in run.catalog.suites if each.dynamic and not each.built_in]
    suites = [each for each in suites if not each.kept_as]
    suites = suites or [each for each in run.catalog.suites if each.format is Format.IMPORTS]
    if not suites:
        return Trouble(0, "")
    if (environment := build(wanted, lock, mamba)).error:
        return Trouble(2, environment.error)
    troubles, compiled = [], run.cache_of(slug(wanted.name))
    for suite in suites:
        try:
            launch = launch_in(run, suite, None, wanted, lock, environment, compiled, mamba.cache)
            if suite.traits.ordinary_tests:
                troubles.append(_of_tests(launch))
            else:
                troubles.append(_of_others(suite, launch))
        except CaseError as error:
            troubles.append(Trouble(1, str(error)))
    return max(troubles, key=lambda each: each.share)


def _of_tests(launch: Launch) -> Trouble:
    """Collect some modules from across the suite, and run a few tests of each."""
    with Runner(launch) as runner:
        if not (names := sorted(runner.modules(), key=digest)[:_MOST_MODULES]):
            return Trouble(0, "")
        runner.load(names)
        (cases, broken), causes = runner.tests(), []
        deadline = time.monotonic() + _SECONDS
        for name in names:
            tests = [case for case in cases if is_in(case.benchmark, name)]
            some = (
                t
                for t in tests[:: len(tests) // _TESTS_A_MODULE + 1]
                if time.monotonic() < deadline
            )
            seen = [runner.run(test, repeats=1, limit=_SECONDS) for test in some]
            failed = [each.cause for each in seen if each.status is Ending.FAILED]
            cause = next((error for place, error in broken.items() if is_in(name, place)), "")
            if _IS_ERROR.search(cause):  # and it does not skip itself on purpose
                causes.append(cause)
            elif 2 * len(failed) > len(seen):
                causes.append(failed[0])
    return Trouble(len(causes) / len(names), max(causes, key=causes.count, default=""))


def _of_others(suite: Suite, launch: Launch) -> Trouble:
    with WorkerPool(lambda _: Worker(replace(launch, benchmarks=()))) as pool:
        [worker] = pool.workers([launch.set])
        for case in suite.cases if suite.traits.launched else ():
            worker.try_once(case)
        reply = worker.discover()
    broken = list(reply["broken"].values())
    working = {each["name"].partition(".")[0] for each in reply["benchmarks"]}
    return (
        Trouble(len(broken) / (len(broken) + len(working)), broken[0]) if broken else Trouble(0, "")
    )
