"""Suites, their benchmarks, and the cases that parameters make of those."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from abreast.model.enums import Clock, Format, Version
from abreast.model.formats import BUILT_IN, TRAITS, Traits
from abreast.model.keys import CaseKey
from abreast.worker.formats.ways import RECIPE


@dataclass(frozen=True)
class Plot:
    kind: str = "bars"
    x: str | None = None
    memory: bool = False


@dataclass(frozen=True)
class Benchmark:
    title: str
    plot: Plot = Plot()
    group: str | None = None
    tags: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()  # empty: any
    threshold: float | None = None
    clock: Clock = Clock.WALL
    unstable: str | None = None
    check: bool = True
    memory_only: bool = False  # whether its peak memory is compared, and its time is not
    shares: str | None = None  # names files that others use too, so they never run at once
    lacked_by: tuple[str, ...] = ()  # the sets whose library has no such function


@dataclass(frozen=True)
class Case:
    benchmark: str
    params: dict[str, Any]
    timeout: float | None = None  # for one call, if the benchmark has a limit of its own
    command: tuple[str, ...] = ()  # its words, in the suite `commands`
    steps: bool = False  # whether a call is one step of that command, and not a launch
    threshold: float | None = None  # if it has one of its own
    floor: float = 0  # the seconds that a change must exceed too
    chosen_for: str = ""  # by the survey: what grew in it, or the changed code that it runs
    has_moved: bool = False  # whether it looked slower in the survey
    to_keep: str = ""  # of one with a larger input: the source of a benchmark, or of that input
    unnamed: dict[str, str] = field(default_factory=dict)  # arguments that its name leaves out
    # The argument that `--vary` names, with its value for each text that a set's variable has.
    varied: dict[str, dict[str, Any]] = field(default_factory=dict)
    setup_timeout: float | None = None  # for asv's `setup_cache`, if that has a limit of its own
    cores: int = 1  # that it gets at least, once it is known to use them. This is never stored.

    @property
    def is_grown(self) -> bool:
        """Whether it is a test with a larger input."""
        return RECIPE in self.unnamed

    def arguments(self, variables: Mapping[str, str]) -> dict[str, Any]:
        """Return all that its benchmark gets in a set with these variables."""
        own = {name: values[variables[name]] for name, values in self.varied.items()}
        return self.params | self.unnamed | own

    @cached_property
    def name(self) -> str:
        inside = "step" if self.steps else spell_params(self.params)
        return f"{self.benchmark}[{inside}]" if inside else self.benchmark


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    source: Path  # a file or a folder
    aliases: tuple[str, ...]
    benchmarks: dict[str, Benchmark]
    cases: tuple[Case, ...]
    built_in: bool = False
    format: Format = Format.NATIVE
    dynamic: bool = False  # whether only importing it in the sets shows all of its cases
    entry: str = ""  # the source's path among the files kept with a run, if there are others
    by_change: bool = False  # whether a survey of both sides chooses its cases
    coverage: str = ""  # a sentence on its survey
    version: Version = Version.TARGET  # of its files
    edited: tuple[str, ...] = ()  # those of them that differ between the sides, by their git paths
    kept_as: str = ""  # the name of the suite whose copy in the run it shares
    threshold: float | None = None  # of the benchmarks that have none
    unasked: bool = False  # whether `--against` found it, and the user named none of its cases

    @property
    def traits(self) -> Traits:
        return BUILT_IN if self.built_in else TRAITS[self.format]

    @property
    def base_name(self) -> str:
        """The name that all versions of the suite share, for its files and for `--enable`."""
        return self.kept_as or self.name

    @property
    def may_be_too_long(self) -> bool:
        """Whether a case is left out if its first call takes long in the baseline."""
        return self.unasked and not (self.traits.ordinary_tests or self.traits.launched)

    @property
    def origin(self) -> Path:
        """The file or folder that a run's copy of the suite stands for."""
        return (self.source, *self.source.parents)[len(Path(self.entry).parts)]

    def keys(self, device: str, threads: Iterable[int]) -> Iterator[tuple[CaseKey, Case]]:
        for case, count in product(self.cases, threads):
            yield CaseKey(self.name, case.name, device, count), case

    def threshold_of(self, case: Case, default: float) -> float:
        own = case.threshold or self.benchmarks[case.benchmark].threshold
        return own or self.threshold or default


def spell_params(params: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={spell(params[name])}" for name in sorted(params))


def spell(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(map(spell, value))
    return value if isinstance(value, str) else json.dumps(value)
