"""Gives a suite the cases that importing it in the sets has shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from abreast.model.suites import Benchmark, Case, Suite
from abreast.suites.functions import Functions, functions_in
from abreast.suites.loading import (
    Axes,
    crossings,
    files_of,
    load_native,
    refuse_too_many,
    unlisted_benchmark,
)
from abreast.suites.matching import matched_axes, matched_tests
from abreast.system.errors import UsageError

IMPORT = "(import)"  # the case that shows why a suite cannot be imported


@dataclass(frozen=True)
class Found:
    """A benchmark, as a worker's reply to `discover` has it."""

    name: str
    required: set[str] = field(default_factory=set)
    params: list[Axes] = field(default_factory=lambda: [{}])
    timeout: float | None = None
    setup_timeout: float | None = None
    memory_only: bool = False
    shares: str | None = None
    # Of a built-in suite that lists its own cases.
    title: str = ""
    check: bool = True
    unstable: str | None = None
    cases: list[Case] = field(default_factory=list)


@dataclass(frozen=True)
class Discovery:
    benchmarks: list[Found]
    # The error of each module that cannot be imported. The empty name is the suite itself.
    broken: dict[str, str] = field(default_factory=dict)
    set: str = ""


def with_cases(
    suite: Suite, code: Path, preset: str, found: Mapping[Path, Sequence[Discovery]]
) -> Suite:
    """Return the suite with each case that any set has.

    `code` is the run's copy, and `found` holds the sets' answers by the file that they imported.
    What no set can import gets a case of its own, in which the error then shows.
    """
    if suite.built_in:
        return _listed(suite, code, [answer for own in found.values() for answer in own])
    if suite.traits.per_runtime:
        return _native(suite, code, preset, found)
    answers = found.get(code, ())
    for answer in answers:
        refuse_too_many(suite.source, (axes for each in answer.benchmarks for axes in each.params))
    benchmarks = _matched(suite, answers)
    benchmarks += [Found(name or IMPORT) for name in broken_everywhere(answers)]
    if not benchmarks:
        raise UsageError(f"{suite.source}: no set finds a benchmark for {suite.format} in it")
    cases: dict[str, Case] = {}
    for case in _cases(benchmarks):
        cases.setdefault(case.name, case)
    described = {
        each.name: Benchmark(each.name, memory_only=each.memory_only, shares=each.shares)
        for each in benchmarks
    }
    return replace(suite, benchmarks=described, cases=tuple(cases.values()))


def broken_everywhere(answers: Sequence[Discovery]) -> dict[str, str]:
    """Return the modules that no set can import, with an error of each."""
    if not answers:
        return {"": ""}
    started = [each for each in answers if "" not in each.broken] or answers
    return {
        name: error
        for answer in reversed(started)
        for name, error in answer.broken.items()
        if all(_lacks(each, name) for each in started)
    }


def _lacks(answer: Discovery, module: str) -> bool:
    """Say whether a set cannot import the module, or a package that holds it."""
    return any(is_in(module, name) for name in answer.broken)


def is_in(name: str, place: str) -> bool:
    """Say whether a test or a module is, or lies in, the module or package of that dotted name."""
    return not place or f"{name}.".startswith(f"{place}.")


def _matched(suite: Suite, answers: Sequence[Discovery]) -> list[Found]:
    """List the benchmarks of all sets, with one name for each case that they spell differently."""
    by_name: dict[str, list[Found]] = {}
    for each in (each for answer in answers for each in answer.benchmarks):
        by_name.setdefault(each.name, []).append(each)
    match = matched_axes if suite.traits.crosses_params else matched_tests
    return [
        replace(each, params=params)
        for own in by_name.values()
        for each, params in zip(own, match([found.params for found in own]), strict=True)
    ]


def _cases(benchmarks: Sequence[Found]) -> Iterator[Case]:
    for each in benchmarks:
        for params in crossings(each.params):
            yield Case(each.name, params, each.timeout, setup_timeout=each.setup_timeout)


def _listed(suite: Suite, code: Path, answers: Sequence[Discovery]) -> Suite:
    """Give a built-in suite the cases that its sets list. The first says how a case is called."""
    plain, benchmarks, cases = unlisted_benchmark(code), dict[str, Benchmark](), dict[str, Case]()
    names = {each.set: {b.name for b in each.benchmarks} for each in answers if not each.broken}
    for found in (each for answer in answers for each in answer.benchmarks if each.cases):
        lacking = tuple(name for name, known in names.items() if found.name not in known)
        own = replace(plain, title=found.title, check=found.check, unstable=found.unstable)
        benchmarks.setdefault(found.name, replace(own, lacked_by=lacking))
        cases |= {each.name: each for each in found.cases if each.name not in cases}
    if answers and not names:
        benchmarks[IMPORT] = replace(plain, title=IMPORT)
        cases[IMPORT] = Case(IMPORT, {}, unnamed={"unlisted": answers[0].broken[""]})
    return replace(suite, benchmarks=benchmarks, cases=tuple(cases.values()))


def _native(
    suite: Suite, code: Path, preset: str, found: Mapping[Path, Sequence[Discovery]]
) -> Suite:
    functions = {}
    for file in files_of(code):
        if "" not in broken_everywhere(answers := found.get(file, ())):
            required = {
                each.name: each.required for answer in answers for each in answer.benchmarks
            }
        else:
            required = functions_in(file).required or ({IMPORT: set()} if file in found else {})
        functions[file] = Functions(required, complete=True)
    try:
        loaded = load_native(code, preset, functions)
    except UsageError as error:
        raise UsageError(str(error).replace(str(code), str(suite.source))) from None
    return replace(suite, benchmarks=loaded.benchmarks, cases=loaded.cases)
