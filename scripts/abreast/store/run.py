"""A run: its plan, which run.json keeps, and where each of its files lies."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.system.errors import UsageError
from abreast.system.files import load, save, slug
from abreast.system.machine import Machine

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Imported:
    """The other tool's file that a run was made from."""

    tool: str
    file: str
    records: int
    statistic: str  # the summary's column that its ratios and its history are made of


@dataclass(frozen=True)
class Plan:
    format_version: int
    abreast_version: str
    name: str  # <date>/<id>, the `run` of every table
    fingerprint: str  # of the config and the suites' code
    started_at: str
    finished_at: str | None  # once set, the run is sealed
    config: Config
    workdir: Path
    machine: Machine  # where the run was started
    timed_on: tuple[Machine, ...]
    devices: tuple[str, ...]  # with `auto` spelt out
    shard: tuple[int, int]
    comparisons: int  # in all jobs and shards: the number of chances of a false alarm
    numbered: bool  # result-1.json onward, not result-baseline.json and result-target.json
    suites: tuple[Suite, ...]  # with only the selected cases
    all_suites: tuple[Suite, ...] = ()  # in a shard: with the cases of all shards
    shards: tuple[str | None, ...] = ()  # in a merged run: each shard's run, if it was there
    words: tuple[str, ...] | None = None  # the flags that name its config, sets and suites
    imported: Imported | None = None
    repeats: str | None = None  # in a rerun: the name of the original
    repeated_on: tuple[Machine, ...] = ()  # and its `timed_on`
    code: dict[str, str] = field(default_factory=dict)  # each suite's hash when the run started
    remarks: tuple[str, ...] = ()  # for the report: what an import left out, or a rerun lacks
    cards: tuple[str, ...] = ()  # the NVIDIA cards that timed, by model and UUID
    warnings: tuple[str, ...] = ()  # about those cards


@dataclass(frozen=True)
class _Version:
    format_version: int


def stored_runs(results: Path) -> list["Run"]:
    """The finished runs that this release can read, the newest first."""
    runs = []
    for record in results.glob("????-??-??/*/run.json"):
        with suppress(UsageError):
            runs.append(Run.open(record.parent))
    return sorted((run for run in runs if run.finished), key=lambda run: run.order, reverse=True)


@dataclass(frozen=True)
class Run:
    folder: Path
    plan: Plan

    @classmethod
    def open(cls, folder: Path) -> "Run":
        record = folder / "run.json"
        try:
            version = load(record, _Version).format_version
            if version != FORMAT_VERSION:
                raise UsageError(f"{record}: format {version} needs a newer Abreast")
            return cls(folder, load(record, Plan))
        except OSError as error:
            raise UsageError(f"{record} cannot be read: {error.strerror}") from None

    def save(self) -> None:
        save(self.folder / "run.json", self.plan)

    @property
    def started(self) -> bool:
        return (self.folder / "run.json").exists()

    @property
    def finished(self) -> bool:
        return self.plan.finished_at is not None

    @property
    def order(self) -> tuple[str, str]:
        return self.plan.finished_at or self.plan.started_at, self.plan.name

    @property
    def sets(self) -> dict[str, Set]:
        """By slug, which stands for a name in paths and wildcards."""
        return {slug(each.name): each for each in self.plan.config.sets}

    @property
    def suites(self) -> dict[str, Suite]:
        return {slug(suite.name): suite for suite in self.plan.suites}

    @property
    def work(self) -> Path:
        """What jobs hand to each other. It goes when the run is sealed."""
        return self.folder / "work"

    @property
    def claim(self) -> Path:
        """Locked by the process that works on the run."""
        return self.work / "claim.lock"

    @property
    def resolved(self) -> Path:
        """Stands for the locks, which Snakemake would remove before it retried one of them."""
        return self.work / "resolved"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def merged(self) -> Path:
        return self.work / "merged.json"

    @property
    def original(self) -> Path:
        """In a rerun, the comparison of the run that it repeats."""
        return self.logs / "original.parquet"

    @property
    def plots(self) -> Path:
        return self.folder / "plots"

    @property
    def passed(self) -> Path:
        """Exists once the run is finished and nothing in it failed."""
        return self.logs / "passed"

    @property
    def result_files(self) -> dict[str, Path]:
        config = self.plan.config
        if self.plan.numbered:
            labels = {each.name: str(number) for number, each in enumerate(config.sets, 1)}
        else:
            labels = {config.baseline: "baseline", config.targets[0]: "target"}
        return {name: self.folder / f"result-{label}.json" for name, label in labels.items()}

    def code(self, suite: Suite) -> Path:
        """The run's own copy of the suite, which is the one that is timed."""
        return self.folder / "suites" / suite.source.name

    def lock(self, set_slug: str) -> Path:
        return self.folder / "locks" / f"{set_slug}.json"

    def environment(self, set_slug: str) -> Path:
        return self.work / "environments" / f"{set_slug}.json"

    def measured(self, set_slug: str, suite_slug: str, device: str) -> Path:
        return self.work / "measure" / set_slug / suite_slug / f"{device}.parquet"

    def paired(self, suite_slug: str, device: str) -> Path:
        return self.work / "pair" / suite_slug / f"{device}.parquet"

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"

    def report(self, extension: str) -> Path:
        return self.folder / f"report.{extension}"

    def log(self, *job: str) -> Path:
        return self.logs / f"{'+'.join(job)}.log"


def locks_of(run: Run) -> dict[str, Lock]:
    """By set, for the sets that have one."""
    files = {each.name: run.lock(slug) for slug, each in run.sets.items()}
    return {name: load(file, Lock) for name, file in files.items() if file.exists()}
