"""Finds suites and lists their cases, without running any of their code."""

import itertools
import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from abreast.config.addresses import absolute
from abreast.config.against import OWN_SUITES
from abreast.config.documents import checked
from abreast.config.parameters import refuse_ambiguous
from abreast.config.reading import read_yaml
from abreast.config.runtimes import LANGUAGES
from abreast.config.settings import Config
from abreast.model.enums import Format
from abreast.model.suites import Benchmark, Case, Plot, Suite
from abreast.suites.foreign import foreign_suite
from abreast.suites.functions import PREFIX, SUPPLIED, Functions, functions_in
from abreast.suites.launched import imports_of, launched_suites
from abreast.suites.ordinary import BY_CHANGE, packages_in, suite_of_tests
from abreast.suites.own import kinds_at, own_suites
from abreast.system.bundle import ROOT
from abreast.system.errors import UsageError, suggest

Axes = dict[str, list[Any]]  # each parameter's values
_SUFFIXES = tuple(language.suffix for language in LANGUAGES.values())
_NAMED = re.compile(r"(asv|pytest|tests):(.+)", re.IGNORECASE)
MOST_CASES = 50_000  # in one suite


def suites_of(config: Config) -> list[Suite]:
    """Load all that the config asks to be timed."""
    launched = list(launched_suites(config))
    suites = load_suites(config.suites, config.preset) if config.suites or not launched else []
    if any(text.startswith(OWN_SUITES) for text in config.suites):
        unasked = not (config.enable or config.filter)
        suites = [replace(each, unasked=unasked) for each in suites]
    for suite in (each for each in suites if each.by_change):
        imports = imports_of(packages_in(suite.source), config)
        launched.append(replace(imports, unasked=suite.unasked))
    for suite in (s for s in suites if s.name.lower() in (each.name for each in launched)):
        raise UsageError(f"suites: {suite.source} has the name of the {suite.name}. Rename it.")
    return [*(_with_given_threshold(each, config) for each in suites), *launched]


def _with_given_threshold(suite: Suite, config: Config) -> Suite:
    """Let a threshold that was given replace a suite's own.

    A suite that nobody named keeps a wider one, since thousands of cases at 3% would take hours.
    """
    is_kept = not config.suites and (suite.threshold or 0) > config.threshold
    return suite if is_kept or not config.threshold_is_given else replace(suite, threshold=None)


def load_suites(wanted: Sequence[str], preset: str) -> list[Suite]:
    """Load the suites that `wanted` names, or all built-in ones, with the preset's cases."""
    loaded = (load_native(each.parent, preset) for each in sorted(ROOT.glob("suites/*/suite.yaml")))
    built_in = [replace(each, built_in=True, dynamic=not each.benchmarks) for each in loaded]
    by_name = {name: suite for suite in built_in for name in (suite.name, *suite.aliases)}
    suites: dict[str, Suite] = {}
    texts = [each for given in wanted for each in _spelt_out(given, by_name)]
    for text in texts or by_name:
        if text.lower() in by_name:
            suite = by_name[text.lower()]
        elif text.startswith(BY_CHANGE):
            suite = suite_of_tests(Path(text[len(BY_CHANGE) :]), by_change=True)
        elif absolute(text).exists():
            suite = _recognise(absolute(text), preset)
        elif named := _NAMED.fullmatch(text):
            suite = _of_format(absolute(named[2]), Format(named[1].lower()))
        elif "/" in text or text.endswith((*_SUFFIXES, ".json")):
            raise UsageError(f'suites: there is no file or folder "{text}"')
        else:
            raise UsageError(f'suites: "{text}" is unknown. {suggest(text, by_name)}')
        if suites.get(suite.name.lower(), suite).format is not suite.format:
            name = "other-tests" if suite.by_change else f"{suite.name}-{suite.format}"
            suite = replace(suite, name=name, title=name)
        other = suites.setdefault(suite.name.lower(), suite)
        if other.source != suite.source:
            raise UsageError(f"suites: {other.source} and {suite.source} share a name. Rename one.")
    return list(suites.values())


def _spelt_out(text: str, built_in: Container[str]) -> list[str]:
    if text.startswith(OWN_SUITES):
        return own_suites(Path(text[len(OWN_SUITES) :]))
    is_path = text.lower() not in built_in and absolute(text).exists()
    return (is_path and kinds_at(absolute(text))) or [text]


def _recognise(path: Path, preset: str) -> Suite:
    source = path.parent if path.name == "suite.yaml" else path
    if source.is_dir():
        own = (source / "suite.yaml").exists()
    else:
        own = source.suffix in _SUFFIXES and bool(functions_in(source).required)
    return (not own and foreign_suite(source)) or load_native(source, preset)


def _of_format(path: Path, form: Format) -> Suite:
    if not path.exists():
        raise UsageError(f'suites: there is no file or folder "{path}"')
    if form is Format.TESTS:
        return suite_of_tests(path)
    if not (suite := foreign_suite(path, form)):
        raise UsageError(f"{path}: a suite for {form} is written in Python")
    return suite


def files_of(source: Path) -> list[Path]:
    """List the files that hold the benchmarks of a suite in Abreast's own format."""
    return sorted(
        f for f in (source, *source.glob("on_*")) if f.suffix in _SUFFIXES and f.is_file()
    )


def load_native(
    source: Path, preset: str, discovered: Mapping[Path, Functions] | None = None
) -> Suite:
    """Load a suite in Abreast's own format. `discovered` is what importing its files has shown."""
    files, settings = files_of(source), _settings(source)
    functions = {file: functions_in(file) for file in files} | dict(discovered or {})
    inherited = {"plot": settings.get("plot", {})}
    entries = {key: inherited | (own or {}) for key, own in settings.get("benchmarks", {}).items()}
    plain = {name: inherited for found in functions.values() for name in found.required}
    refuse_too_many(
        source, (axes for own in (plain | entries).values() for axes in _axes(own, preset))
    )
    for file, found in functions.items():
        for benchmark, required in found.required.items():
            for params in crossings(_axes(entries.setdefault(benchmark, inherited), preset)):
                if missing := sorted(required - SUPPLIED - set(params)):
                    raise UsageError(
                        f'{file}: {PREFIX}{benchmark} takes "{missing[0]}", which has no value. '
                        "Give it a default, or values under params in a suite.yaml."
                    )
    dynamic = not all(found.complete for found in functions.values())
    if not entries and not dynamic:
        raise UsageError(
            f"{source}: it defines no function named {PREFIX}<benchmark>, "
            "and no benchmark for asv or pytest-benchmark"
        )
    # Every set would skip a misspelt one, and its parameters would never be timed.
    for name in entries.keys() - plain.keys() if not (dynamic or discovered) else ():
        raise UsageError(
            f"{source / 'suite.yaml'}: no file defines {PREFIX}{name}, so nothing would time it. "
            f"{suggest(name, plain)}"
        )

    cases: dict[str, Case] = {}
    for benchmark, entry in entries.items():
        for params in crossings(_axes(entry, preset)):
            case = Case(benchmark, params)
            if cases.setdefault(case.name, case) != case:
                raise UsageError(f"{source}: two different cases are both named {case.name}")
    name = source.name if source.is_dir() else source.stem
    return Suite(
        name=name,
        title=settings.get("title", name),
        source=source,
        aliases=tuple(settings.get("aliases", ())),
        benchmarks={key: _benchmark(key, entry, settings) for key, entry in entries.items()},
        cases=tuple(cases.values()),
        dynamic=dynamic,
        threshold=settings.get("threshold"),
    )


def unlisted_benchmark(source: Path) -> Benchmark:
    """Return what a suite's own settings say of a benchmark that has no entry."""
    settings = _settings(source)
    return _benchmark("", {"plot": settings.get("plot", {})}, settings)


def _settings(source: Path) -> dict[str, Any]:
    if not source.is_dir():
        if source.suffix not in _SUFFIXES:
            raise UsageError(f"{source}: a suite is a .py, .R or .jl file, or a folder")
        return {}
    if not (description := source / "suite.yaml").is_file() or not files_of(source):
        raise UsageError(
            f"{source}: a suite's folder needs suite.yaml and on_<runtime>.py, "
            "or benchmarks for asv or pytest-benchmark"
        )
    settings: dict[str, Any] = checked(read_yaml(description), "suite", description)
    refuse_ambiguous(description)
    # A runtime's name is a tag of every suite that has a file for it.
    tags = [*settings.get("tags", ()), *(file.stem[3:] for file in files_of(source))]
    return settings | {"tags": tags}


def refuse_too_many(source: Path, maps: Iterable[Axes]) -> None:
    if sum(math.prod(map(len, axes.values())) for axes in maps) > MOST_CASES:
        raise UsageError(f"{source}: it makes more cases than the limit of {MOST_CASES:,}")


def _axes(entry: Mapping[str, Any], preset: str) -> list[Axes]:
    """Return the maps of parameters' values whose crossings are the preset's cases."""
    maps: list[Axes] = entry.get("params", [{}])
    if preset in ("quick", "sweep") and preset in entry:
        inherited = maps[0] if len(maps) == 1 else {}
        return [inherited | narrowed for narrowed in entry[preset]]
    if preset == "sweep" and (x := entry["plot"].get("x")):
        return [axes | {x: _smallest(axes[x])} if x in axes else axes for axes in maps]
    return maps


def _smallest(values: list[Any]) -> list[Any]:
    """Keep the smallest size or shape that is not empty, or all values if they are not sizes."""
    shapes = [value if isinstance(value, list) else [value] for value in values]
    if not all(type(side) in (int, float) for shape in shapes for side in shape):
        return values
    sizes = [math.prod(shape) for shape in shapes]
    filled = [size for size in sizes if size > 0]
    return [values[sizes.index(min(filled))]] if filled else values


def crossings(maps: Iterable[Axes]) -> list[dict[str, Any]]:
    return [
        dict(zip(axes, values, strict=True))
        for axes in maps
        for values in itertools.product(*axes.values())
    ]


def _benchmark(name: str, entry: Mapping[str, Any], suite: Mapping[str, Any]) -> Benchmark:
    return Benchmark(
        title=entry.get("title", name),
        plot=Plot(**entry["plot"]),
        group=entry.get("group"),
        tags=(*suite.get("tags", ()), *entry.get("tags", ())),
        devices=tuple(entry.get("devices", ())),
        threshold=entry.get("threshold"),
        clock=entry.get("clock", "wall"),
        unstable=entry.get("unstable"),
        check=entry.get("check", True),
    )
