"""The `discover` rule's job: it imports the dynamic suites in each set, and fills the catalog."""

import re
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.config.against import OWN_SUITES
from abreast.config.settings import Config
from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.model.enums import Status
from abreast.model.findings import CaseError
from abreast.model.suites import Case, Suite
from abreast.store.records import Catalog, Discovered
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT, Discovery, broken_everywhere, with_cases
from abreast.suites.functions import functions_in
from abreast.suites.ordinary import with_tests
from abreast.suites.selection import NothingToTime, select, shard_of
from abreast.suites.source import names_in
from abreast.survey.choosing import Chooser
from abreast.survey.named import named_tests
from abreast.survey.words import NO_CODE
from abreast.system.errors import UsageError
from abreast.system.files import save, validated
from abreast.system.formatting import count
from abreast.system.machine import allowed_cores
from abreast.system.text import one_line
from abreast.worker.formats.ways import UNLISTED
from abreast.workflow.events import Refusal
from abreast.workflow.launching import launch_of
from abreast.workflow.planning import catalog_of

_MOST_AT_ONCE = 4


def discover(run: Run, report: Callable[[str], None]) -> int:
    try:
        run = _with_cases(run, report) if run.catalog.dynamic else run
    except (UsageError, NothingToTime) as error:
        save(run.refusal, Refusal(str(error), isinstance(error, NothingToTime)))
        return 1
    save(run.discovered, Discovered(run.catalog, run.result.remarks))
    report(count(sum(len(suite.cases) for suite in run.catalog.suites), "case"))
    return 0


def _with_cases(run: Run, report: Callable[[str], None]) -> Run:
    suites, remarks, broken = list[Suite](), list[str](), {IMPORT}
    for suite in run.catalog.of_all_shards:
        if suite.dynamic and suite.traits.ordinary_tests and not suite.by_change:
            try:
                cases, said = named_tests(run, _launch(run, suite, run.config.baseline))
            except CaseError as error:
                cases, said = [_unlisted(error)], []
            suite, remarks = with_tests(suite, cases, run.config), [*remarks, *said]
        elif suite.dynamic and not suite.by_change:
            found = _import_in_sets(run, suite)
            suite = with_cases(suite, run.code(suite), run.config.preset, found)
            errors = dict(each for own in found.values() for each in broken_everywhere(own).items())
            broken.update(errors)
            remarks += [
                f"No set can import {name or suite.name}: {one_line(error, 300)}"
                for name, error in errors.items()
            ]
        # Shards must deal from one order, and parameters may come from a hash table.
        if suite.dynamic and run.request.shard[1] > 1:
            suite = replace(suite, cases=tuple(sorted(suite.cases, key=lambda case: case.name)))
        suites.append(suite)
    if _is_surveyed(run):
        suites, said = _with_surveyed_cases(run, suites, report)
        remarks += said
    try:
        everything = select(_with_unseen(run, suites, broken), suites)
    except UsageError:
        if any(suite.coverage == NO_CODE and suite.unasked for suite in suites):
            raise NothingToTime(NO_CODE) from None
        if Catalog(tuple(suites), 0).has_nothing_to_time:  # the survey alone gives the answer
            catalog = catalog_of(run.request, suites, suites, run.catalog.code_hashes)
            return replace(run, catalog=catalog).with_result(remarks=tuple(remarks))
        if all(broken.isdisjoint(each.benchmarks) for each in suites):
            raise
        # What was asked for may be in a module or a set that failed. Measuring will show why.
        everything = [
            replace(each, cases=tuple(c for c in each.cases if c.benchmark in broken))
            for each in suites
        ]
    own = shard_of(everything, *run.request.shard)
    catalog = catalog_of(run.request, own, everything, run.catalog.code_hashes)
    return replace(run, catalog=catalog).with_result(remarks=tuple(remarks))


def _is_surveyed(run: Run) -> bool:
    is_own = any(text.startswith(OWN_SUITES) for text in run.config.suites)
    return is_own and bool(run.config.sets[-1].project) and run.request.shard[1] == 1


def _with_surveyed_cases(
    run: Run, suites: list[Suite], report: Callable[[str], None]
) -> tuple[list[Suite], list[str]]:
    try:
        if any(lock.error for lock in run.read_locks().values()):
            raise CaseError(run.config.baseline, Status.FAILED, "a set has no environment")
        (chooser := Chooser(run, suites, partial(_launch, run), report)).choose()
    except CaseError as error:
        is_failed = [each.by_change and each.dynamic and not each.kept_as for each in suites]
        return [
            with_tests(suite, [_unlisted(error)], run.config) if failed else suite
            for suite, failed in zip(suites, is_failed, strict=True)
        ], []
    return list(chooser.suites.values()), chooser.remarks


def _unlisted(error: CaseError) -> Case:
    """Return the case that fails in `measure` with this error."""
    return Case(IMPORT, {}, unnamed={UNLISTED: str(error)})


def _launch(run: Run, suite: Suite, name: str) -> Launch:
    return launch_of(run, suite, None, CardWatch("cpu", ()), name)


def _with_unseen(run: Run, suites: Sequence[Suite], broken: Collection[str]) -> Config:
    """Return the config with a filter that also keeps each broken module in which it may match."""
    if not (pattern := run.config.filter):
        return run.config
    modules = [
        re.escape(name)
        for suite in suites
        for name in suite.benchmarks.keys() & broken
        if any(re.search(pattern, each) for each in names_in(run.code(suite), name))
    ]
    return replace(run.config, filter="|".join([pattern, *(f"^{each}$" for each in modules)]))


def _import_in_sets(run: Run, suite: Suite) -> dict[Path, list[Discovery]]:
    """Return the answers of the sets that have an environment, by the file that they imported."""
    launches = []
    for each in sorted(run.config.sets, key=lambda each: each.name != run.config.baseline):
        with suppress(CaseError):  # `measure` will meet it too, and say so
            launches.append(_launch(run, suite, each.name))
    with ThreadPoolExecutor(min(_MOST_AT_ONCE, len(allowed_cores()))) as threads:
        answers = list(threads.map(_ask, launches))
    found: dict[Path, list[Discovery]] = {}
    for launch, answer in zip(launches, answers, strict=True):
        if "" in answer.broken and launches[1:]:
            answer = _ask(launch)  # it may work alone, though not beside another set
        found.setdefault(launch.code, []).append(answer)
    for file, own in found.items():
        if file.is_file() and broken_everywhere(own) and (error := functions_in(file).error):
            raise UsageError(error.replace(str(run.code(suite)), str(suite.source)))
    return found


def _ask(launch: Launch) -> Discovery:
    try:
        with WorkerPool(lambda _: Worker(launch)) as pool:
            reply = pool.workers([launch.set])[0].discover()
            return validated(reply | {"set": launch.set}, Discovery)
    except CaseError as error:
        return Discovery([], {"": str(error)}, launch.set)
