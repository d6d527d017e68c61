"""Gives a suite of ordinary tests its cases: all that are usable, or those that run the change."""

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from abreast.choice import coverage, picking
from abreast.choice.change import change_between
from abreast.choice.picking import INSIDE_THRESHOLD, THRESHOLD, Aim, Picked
from abreast.choice.reach import Traced, map_tests
from abreast.choice.trials import Trial, Trier
from abreast.engine.worker import Launch
from abreast.model.findings import CaseError
from abreast.model.suites import Benchmark, Case, Suite
from abreast.report.starting import how_to_start
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT, is_in
from abreast.suites.ordinary import tests_at
from abreast.system.errors import UsageError
from abreast.system.files import digest
from abreast.system.formatting import count, listed
from abreast.worker.inside import INSIDE

_LONGEST_BODY = 1  # seconds, of a test that is chosen for a change


@dataclass(frozen=True)
class _Choice:
    cases: Sequence[Case]
    left_out: Sequence[Trial] = ()
    broken: Mapping[str, str] = field(default_factory=dict)  # the errors of modules
    coverage: str = ""
    remarks: Sequence[str] = ()


def with_tests(
    run: Run, suite: Suite, launch_of: Callable[[str], Launch], workers: int
) -> tuple[Suite, list[str]]:
    """Return the suite with its cases, and remarks on them. `launch_of` takes a set's name."""
    config = run.config
    try:
        launches = [launch_of(name) for name in (config.baseline, *config.targets)]
        if suite.by_change:
            choice = _of_the_change(run, suite, launches, workers)
        else:
            choice = _all_usable(run, launches[0])
    except CaseError:  # `measure` will meet it too, and say so
        choice = _Choice([Case(IMPORT, {})])
    cases, said = choice.cases, [choice.coverage]
    causes = {each.case.name: each.cause or each.trouble for each in choice.left_out}
    for name, cause in (causes | {**choice.broken}).items():
        print(f"left out: {name}: {cause}")
    told = list(coverage.left_out(choice.left_out, choice.broken))
    if not (cases or config.filter or choice.coverage == coverage.NO_CODE):
        first = [f"{name}: {cause}." for name, cause in causes.items()][:1]
        cause = next(iter([*choice.broken.values(), *causes.values()]), "")
        advice = how_to_start(run, cause) if cause else "The test runner finds no tests."
        raise UsageError(
            f"no test can be timed. {advice}\n{' '.join([*told, *first])} "
            "To time a command instead, end with -- WORDS"
        )
    if config.threshold_is_given:
        cases = [replace(case, threshold=None) for case in cases]
    else:
        said += coverage.thresholds(cases)
    devices = ("cpu",) * (config.devices == ("auto",))  # once, since a test chooses its own
    benchmarks = {case.benchmark: Benchmark(case.benchmark, devices=devices) for case in cases}
    suite = replace(suite, benchmarks=benchmarks, cases=(*cases,), coverage=" ".join(said).strip())
    return suite, [*choice.remarks, *told]


def _all_usable(run: Run, baseline: Launch) -> _Choice:
    with Trier(baseline, (), {}, 0) as trier:
        cases, broken = trier.listed()
        trials = [trier.vetted(case) for case in cases if _is_wanted(run, case)]
    usable = [replace(each.case, threshold=THRESHOLD) for each in trials if not each.trouble]
    return _Choice(usable, [each for each in trials if each.trouble], broken)


def _of_the_change(run: Run, suite: Suite, launches: Sequence[Launch], workers: int) -> _Choice:
    config, locks = run.config, run.read_locks()
    in_checkout = tests_at(suite.source, config.results)
    sides = [(each, locks[each.name]) for each in config.sets]
    if not (change := change_between(sides, config.cache, in_checkout.__contains__)):
        return _Choice([], coverage=coverage.NO_CODE)
    listed_by_runner = sorted(Trier.modules_in(launches[1]).items())
    modules = {
        name: suite.source / (path or name.replace(".", "/")) for name, path in listed_by_runner
    }
    old, new = (partial(Trier, each, paths=change.paths, limit=_LONGEST_BODY) for each in launches)
    asked = [suite.source, config.pytest_args, config.sets[1].extras, config.sets[1].packages[1:]]
    asked += [locks[config.targets[0]].basis]
    mapped = map_tests(modules, change, new, config.cache / "tests" / digest(asked, 16), workers)
    trials = [t for each in mapped.values() for t in each.trials if _is_wanted(run, t.case)]
    errors = {name: each.error for name, each in mapped.items() if each.error}
    aims = picking.aims_of(change, trials)
    likely = [*picking.suspects(trials, aims), *picking.across(trials)]
    likely += [trial for aim in aims for trial in aim.candidates(trials)]
    names = [*(each.benchmark for each in likely), *errors]
    with old(names) as baseline, new(names) as target, ThreadPoolExecutor(2) as threads:
        (there, _), _ = threads.map(Trier.listed, (baseline, target))
        picked = picking.pick(
            trials,
            aims,
            lambda trial: (baseline.vetted(trial.case), target.vetted(trial.case)),
            spreads=bool(change.files),
        )
        # A module that only the baseline can collect has lost its tests, and one of them says why.
        lost = {n: case for n in errors if (case := _first_to_pass(baseline, there, n))}
    return _Choice(
        [*_cases_of(picked), *lost.values()],
        picked.left_out,
        {name: error for name, error in errors.items() if name not in lost},
        coverage.sentence(aims, picked),
        list(coverage.remarks(change, aims, picked, trials, _untraced(modules, mapped))),
    )


def _first_to_pass(trier: Trier, tests: Sequence[Case], module: str) -> Case | None:
    trials = (trier.vetted(each) for each in tests if is_in(each.benchmark, module))
    return next((each.case for each in trials if not each.trouble), None)


def _cases_of(picked: Picked) -> list[Case]:
    others = (each.case for each in (*picked.spread, *picked.broken))
    cases = {case.name: replace(case, threshold=THRESHOLD) for case in others}
    served: dict[str, list[tuple[float, float, Aim]]] = {}
    for aim, trials in picked.by_aim.items():
        print(f"{aim.name}: {', '.join(f'{t.case.name} {aim.share_in(t):.0%}' for t in trials)}")
        best = max(map(aim.share_in, trials))
        is_by_share = aim.is_function and aim not in picked.inside
        threshold = picking.threshold_for(best) if is_by_share else THRESHOLD
        for trial in trials:
            own = served.setdefault(trial.case.name, [])
            own.append((aim.share_in(trial), threshold, aim))
            own.sort(key=lambda each: (not each[2].is_function, -each[0]))
            cases[trial.case.name] = replace(
                trial.case,
                threshold=min(each[1] for each in own),
                chosen_for=listed(
                    [f"{share:.0%} of its time is in {each.name}" for share, _, each in own], 2
                ),
            )
    parts = (
        Case(t.benchmark, t.params | {INSIDE: aim.name}, threshold=INSIDE_THRESHOLD)
        for aim, t in picked.inside.items()
    )
    return [*cases.values(), *parts]


def _is_wanted(run: Run, case: Case) -> bool:
    return bool(re.search(run.config.filter or "", case.name))


def _untraced(modules: Mapping[str, Path], mapped: Mapping[str, Traced]) -> str:
    numbers = {
        "module": len(modules) - len(mapped),
        "test": sum(each.missed for each in mapped.values()),
    }
    return " and ".join(count(number, noun) for noun, number in numbers.items() if number)
