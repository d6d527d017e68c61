"""Suites, their benchmarks, and the cases that parameters make of those."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any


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
    clock: str = "wall"
    unstable: str | None = None
    check: bool = True


@dataclass(frozen=True)
class Case:
    benchmark: str
    params: dict[str, Any]

    @cached_property
    def name(self) -> str:
        return f"{self.benchmark}[{spell_params(self.params)}]" if self.params else self.benchmark

    def columns(self, suite: str, device: str, threads: int) -> dict[str, Any]:
        """What names it in every table."""
        names = {"suite": suite, "benchmark": self.benchmark, "case": self.name, "device": device}
        return names | {"threads": threads, "params": json.dumps(self.params, sort_keys=True)}


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    source: Path  # a file or a folder
    aliases: tuple[str, ...]
    benchmarks: dict[str, Benchmark]
    cases: tuple[Case, ...]

    def threshold_of(self, case: Case, default: float) -> float:
        return self.benchmarks[case.benchmark].threshold or default


def spell_params(params: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={spell(params[name])}" for name in sorted(params))


def spell(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(map(spell, value))
    return value if isinstance(value, str) else json.dumps(value)
