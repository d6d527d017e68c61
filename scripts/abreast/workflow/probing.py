"""Tries whether the baseline can start its suites in an environment, before anything is timed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from abreast.choice.trials import Trier
from abreast.choice.trials import Trouble as Unfit
from abreast.config.sets import Set
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.environments.build import build
from abreast.environments.mamba import Mamba
from abreast.model.enums import Format
from abreast.model.findings import CaseError
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.discovery import is_in
from abreast.system.files import digest, slug
from abreast.system.git import ask
from abreast.workflow.launching import launch_in

_IS_ERROR = re.compile(r"Error|Exception|Warning|No module named")
_OF_A_CHANGE = re.compile(r"cannot import name|has no attribute|No module named '\w+\.")
_MOST_MODULES, _TESTS_A_MODULE, _SECONDS, _LONGEST_BODY = 20, 3, 3, 0.5


@dataclass(frozen=True)
class Trouble:
    share: float  # of the modules that fail, and above 1 if there is no environment at all
    cause: str


def trouble_in(run: Run, wanted: Set, lock: Lock, mamba: Mamba) -> Trouble:
    """Return the trouble of the suite that has the most. No command is launched for that."""
    suites = [each for each in run.catalog.suites if each.dynamic and not each.built_in]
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
                troubles.append(_of_tests(launch, _edited(suite, wanted)))
            else:
                troubles.append(_of_others(suite, launch))
        except CaseError as error:
            troubles.append(Trouble(1, str(error)))
    return max(troubles, key=lambda each: each.share)


def _edited(suite: Suite, baseline: Set) -> Callable[[str], bool]:
    """Return what tells the files of the suite that are not as the baseline has them."""
    assert baseline.project
    folder, base = (
        suite.source if suite.source.is_dir() else suite.source.parent,
        str(baseline.project.revision),
    )
    same = set(ask(folder, "ls-tree", "-rz", "--name-only", base).split("\0"))
    same -= set(ask(folder, "diff", "-z", "--name-only", "--relative", base).split("\0"))
    return lambda path: bool(path) and path not in same


def _of_tests(launch: Launch, is_edited: Callable[[str], bool]) -> Trouble:
    """Collect some modules from across the suite, and run a few tests of each.

    One that the change has edited may fail in the baseline in any environment, so it counts only
    if it cannot be imported, and not for the lack of a new name.
    """
    modules = Trier.modules_in(launch)
    names = sorted(modules, key=digest)[:_MOST_MODULES]
    if not names:
        return Trouble(0, "")
    with Trier(launch, names, {}, _LONGEST_BODY) as trier:
        cases, broken = trier.listed()
        by_module = {name: [c for c in cases if is_in(c.benchmark, name)] for name in names}
        some = [c for own in by_module.values() for c in own[:: len(own) // _TESTS_A_MODULE + 1]]
        trials = trier.traced(some, _SECONDS) if some else []
    causes = []
    for name in names:
        own = [each for each in trials if is_in(each.benchmark, name)]
        failed = [each.cause for each in own if each.trouble is Unfit.FAILS]
        cause = next((error for place, error in broken.items() if is_in(name, place)), "")
        if is_edited(modules[name]):
            causes += [cause] * bool(_IS_ERROR.search(cause) and not _OF_A_CHANGE.search(cause))
        elif _IS_ERROR.search(cause):  # and it does not skip itself on purpose
            causes.append(cause)
        elif 2 * len(failed) > len(own):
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
