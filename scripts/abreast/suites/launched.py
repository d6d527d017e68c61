"""Makes the suites `commands` and `imports`, whose cases are named in the config."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.settings import Config
from abreast.model.doubts import MUCH_SLOWER
from abreast.model.enums import Format
from abreast.model.suites import Benchmark, Case, Suite
from abreast.system.machine import present_devices
from abreast.worker import formats

IMPORT_FLOOR = 0.01  # seconds


def launched_suites(config: Config) -> Iterator[Suite]:
    """Yield them. Under `auto` they run once: a command on a GPU if there is one, as when typed."""
    if config.commands:
        cases = (replace(_case_of(each), steps=config.steps) for each in config.commands)
        yield _suite(Format.COMMANDS, cases, present_devices()[-1:] * (config.devices == ("auto",)))
    if config.imports:
        yield _imports(config.imports, config)


def imports_of(packages: Sequence[str], config: Config) -> Suite:
    """Return the imports that nobody has asked for. Any new module makes one a little slower."""
    suite = _imports(packages, config)
    return replace(suite, cases=tuple(with_floor(c, IMPORT_FLOOR, config) for c in suite.cases))


def with_imports(suite: Suite, cases: Sequence[Case], config: Config) -> Suite:
    """Return the suite `imports` with these cases."""
    benchmarks = _imports([case.name for case in cases], config).benchmarks
    return replace(suite, cases=tuple(cases), benchmarks={**suite.benchmarks, **benchmarks})


def with_floor(case: Case, seconds: float, config: Config, threshold: float = MUCH_SLOWER) -> Case:
    """Give a case that Abreast has chosen its threshold and its floor, unless one was given."""
    return case if config.threshold_is_given else replace(case, threshold=threshold, floor=seconds)


def _imports(modules: Sequence[str], config: Config) -> Suite:
    cases = (Case(name, {}) for name in modules)
    return _suite(Format.IMPORTS, cases, ["cpu"] * (config.devices == ("auto",)))


def _case_of(command: str | tuple[str, ...]) -> Case:
    if isinstance(command, str):
        return Case(_name(command), {}, command=("sh", "-c", command))
    return Case(_name(shlex.join(command)), {}, command=command)


def _name(text: str) -> str:
    return text.strip().replace("\n", "\\n")


def _suite(form: Format, cases: Iterable[Case], devices: Sequence[str]) -> Suite:
    named = {case.name: case for case in cases}
    names = (case.benchmark for case in named.values())
    return Suite(
        name=str(form),
        title=form.capitalize(),
        source=Path(formats.__file__).with_name(f"{form}.py"),
        aliases=(),
        benchmarks={name: Benchmark(name, group=str(form), devices=(*devices,)) for name in names},
        cases=tuple(named.values()),
        format=form,
    )
