"""What a run records beside its tables: what was asked, which cases exist, and what happened."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from abreast import __version__
from abreast.config.settings import Config
from abreast.model.findings import Failure
from abreast.model.rows import ComparisonRow, Row
from abreast.model.suites import Benchmark, Case, Suite
from abreast.system.machine import Machine

# The start of the one warning that no longer holds when a run is continued.
SMALL_BUDGET = "The budget is too small to judge every case"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Imported:
    """The other tool's file that a run was made from."""

    tool: str
    file: str
    records: int
    statistic: str  # the summary's column that its ratios and its history are made of


@dataclass(frozen=True, kw_only=True)
class Request:
    """What was asked. It never changes once the run has started."""

    config: Config
    devices: tuple[str, ...]  # with `auto` spelt out
    workdir: Path
    machine: Machine  # where the run was started
    fingerprint: str  # of the config and the suites' code
    numbered: bool  # result-1.json onward, not result-baseline.json and result-target.json
    shard: tuple[int, int] = (1, 1)
    flags: tuple[str, ...] | None = None  # those that name its config, sets and suites
    joins: tuple[str | None, ...] = ()  # in a merged run: each shard's run, if it was there
    imported: Imported | None = None
    repeats: str | None = None  # in a rerun: the name of the original
    continues: str | None = None  # the name of the run whose rounds this one adds to
    repeated_on: tuple[Machine, ...] = ()  # the `timed_on` of either
    shell: dict[str, str] = field(default_factory=dict)  # by set: a hash of the shell's values

    @property
    def against(self) -> str | None:
        """The revision that `--against` named, if that flag made the sets."""
        pairs = (word.partition("=") for word in self.flags or ())
        return next((value for flag, _, value in pairs if flag == "--against"), None)

    @property
    def results_flag(self) -> list[str]:
        """The flag by which a command in the working directory finds the run, if it needs one."""
        usual = self.config.results == self.workdir / "results"
        return [] if usual else [f"--results={self.config.results}"]


@dataclass(frozen=True)
class Catalog:
    """Which cases exist."""

    suites: tuple[Suite, ...]  # with only the selected cases
    comparisons: int  # in all jobs and shards: the number of chances of a false alarm
    code_hashes: dict[str, str] = field(default_factory=dict)  # by suite, when the run started
    all_suites: tuple[Suite, ...] = ()  # in a shard: with the cases of all shards

    @property
    def of_all_shards(self) -> tuple[Suite, ...]:
        return self.all_suites or self.suites

    @property
    def dynamic(self) -> bool:
        return any(suite.dynamic for suite in self.suites)

    @property
    def is_surveyed(self) -> bool:
        """Whether the tests were surveyed, and nobody has asked for any case."""
        is_surveyed = any(suite.by_change and suite.coverage for suite in self.suites)
        return is_surveyed and all(suite.unasked for suite in self.suites)

    @property
    def has_nothing_to_time(self) -> bool:
        """Whether the survey has found no test worth timing, and nobody has asked for any case."""
        return self.is_surveyed and any(s.coverage and not s.cases for s in self.suites)

    def suite(self, name: str) -> Suite:
        return next(suite for suite in self.suites if suite.name == name)

    def case(self, row: Row) -> Case:
        return self._cases.get((row.suite, row.case)) or Case(row.benchmark, {})

    @cached_property
    def _cases(self) -> dict[tuple[str, str], Case]:
        return {(suite.name, case.name): case for suite in self.suites for case in suite.cases}

    def threshold_without_floor(self, row: ComparisonRow) -> float:
        """Return the row's threshold as it was before its case's floor widened it."""
        case = self.case(row)
        return (case.floor and case.threshold) or row.threshold

    def benchmark(self, row: Row) -> Benchmark:
        return self.suite(row.suite).benchmarks[row.benchmark]


@dataclass(frozen=True)
class Discovered:
    """What importing the suites in the sets has shown."""

    catalog: Catalog
    remarks: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Result:
    """What happened."""

    abreast_version: str = __version__
    started_at: str = field(default_factory=now)
    finished_at: str | None = None  # once set, the run is sealed
    timed_on: tuple[Machine, ...] = ()
    cards: tuple[str, ...] = ()  # the NVIDIA cards that timed, by model and UUID
    warnings: tuple[str, ...] = ()  # about the timing, and those cards
    remarks: tuple[str, ...] = ()  # for the report: what an import left out, or a rerun lacks
    failures: tuple[Failure, ...] = ()
