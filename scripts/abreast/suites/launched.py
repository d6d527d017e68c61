"""Makes the suites `commands` and `imports`, whose cases are named in the config."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from abreast.config.settings import Config
from abreast.model.doubts import MUCH_SLOWER
from abreast.model.enums import Format
from abreast.model.suites import Benchmark, Case, Suite
from abreast.system.machine import present_devices
from abreast.worker import formats


def launched_suites(config: Config) -> Iterator[Suite]:
    """Yield them. Under `auto` they run once: a command on a GPU if there is one, as when typed."""
    if config.commands:
        cases = map(_case_of, config.commands)
        yield _suite(Format.COMMANDS, cases, present_devices()[-1:] * (config.devices == ("auto",)))
    if config.imports:
        yield _imports(config.imports, None, config)


def imports_of(packages: Sequence[str], config: Config) -> Iterator[Suite]:
    """Yield the imports that nobody has asked for. Any new module makes one a little slower."""
    threshold = None if config.threshold_is_given else MUCH_SLOWER
    if packages:
        yield _imports(packages, threshold, config)


def _imports(modules: Sequence[str], threshold: float | None, config: Config) -> Suite:
    cases = (Case(name, {}, threshold=threshold) for name in modules)
    return _suite(Format.IMPORTS, cases, ["cpu"] * (config.devices == ("auto",)))


def _case_of(command: str | tuple[str, ...]) -> Case:
    if isinstance(command, str):
        return Case(_name(command), {}, command=("sh", "-c", command))
    return Case(_name(shlex.join(command)), {}, command=command)


def _name(text: str) -> str:
    return text.strip().replace("\n", "\\n")


def _suite(form: Format, cases: Iterable[Case], devices: Sequence[str]) -> Suite:
    named = {case.name: case for case in cases}
    return Suite(
        name=str(form),
        title=form.capitalize(),
        source=Path(formats.__file__).with_name(f"{form}.py"),
        aliases=(),
        benchmarks={name: Benchmark(name, group=str(form), devices=(*devices,)) for name in named},
        cases=tuple(named.values()),
        format=form,
    )
