"""A run: its records, which run.json keeps, and where each of its files lies."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.archive import unpacked
from abreast.store.formats import read_lock, read_record, write_lock, write_record
from abreast.store.records import Catalog, Discovered, Request, Result
from abreast.system.errors import UsageError
from abreast.system.files import load, slug
from abreast.system.machine import Machine

RECORD = "run.json"
_DISCOVERED, _OUTCOME = "work/catalog.json", "work/result.json"
_SHARED = "Built-in"  # no slug has capitals


def lock_in(folder: Path, set_slug: str) -> Path:
    return folder / "locks" / f"{set_slug}.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str  # <date>/<id>, the `run` of every table
    request: Request
    catalog: Catalog
    result: Result

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Read run.json. Until that is sealed, jobs' files hold what they have added to it."""
        found = outcome = None
        # These first, since sealing may remove them at any moment.
        with suppress(FileNotFoundError, NotADirectoryError):
            found = load(folder / _DISCOVERED, Discovered)
        with suppress(FileNotFoundError, NotADirectoryError):
            outcome = load(folder / _OUTCOME, Result)
        try:
            run = cls(folder, *read_record(folder / RECORD))
        except OSError as error:
            raise UsageError(f"{folder / RECORD} cannot be read: {error.strerror}") from None
        if found and not run.finished:
            run = replace(run, catalog=found.catalog).with_result(remarks=found.remarks)
        return replace(run, result=outcome) if outcome and not run.finished else run

    def save(self) -> None:
        write_record(self.folder / RECORD, self.name, self.request, self.catalog, self.result)

    def with_result(self, **facts: Any) -> "Run":
        return replace(self, result=replace(self.result, **facts))

    def accepting(self, patterns: Iterable[str]) -> "Run":
        """Return the run with more cases that meet no gate."""
        config = replace(self.config, accept=tuple(dict.fromkeys((*self.config.accept, *patterns))))
        return replace(self, request=replace(self.request, config=config))

    def read_locks(self) -> dict[str, Lock]:
        """Return the lock of each set that has one, by the set's name."""
        files = {each.name: self.lock(slug) for slug, each in self.sets.items()}
        return {name: read_lock(file) for name, file in files.items() if file.exists()}

    def write_locks(self, locks: Iterable[Lock]) -> None:
        for lock in locks:
            write_lock(self.lock(slug(lock.set)), lock)

    @property
    def config(self) -> Config:
        return self.request.config

    @property
    def started(self) -> bool:
        return (self.folder / RECORD).exists()

    @property
    def finished(self) -> bool:
        return self.result.finished_at is not None

    @property
    def order(self) -> tuple[str, str]:
        return self.result.finished_at or self.result.started_at, self.name

    @property
    def machines(self) -> tuple[Machine, ...]:
        """The machines that timed it, or else the one where it was started."""
        return self.result.timed_on or (self.request.machine,)

    @property
    def sets(self) -> dict[str, Set]:
        """The sets by slug, which stands for a name in paths and wildcards."""
        return {slug(each.name): each for each in self.config.sets}

    @property
    def suites(self) -> dict[str, Suite]:
        return {slug(suite.name): suite for suite in self.catalog.suites}

    @property
    def groups(self) -> dict[str, list[Suite]]:
        """The suites that share workers, and so a `pair` job. Starting those is most of a round."""
        groups: dict[str, list[Suite]] = {}
        sharing = [suite for suite in self.catalog.suites if suite.traits.shares_process]
        if len(sharing) < 2 or any(each.language != "python" for each in self.config.sets):
            sharing = []
        for name, suite in self.suites.items():
            groups.setdefault(_SHARED if suite in sharing else name, []).append(suite)
        return groups

    def group_of(self, suite: str) -> str:
        return next(name for name, own in self.groups.items() if suite in (s.name for s in own))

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
    def discovered(self) -> Path:
        """Holds the catalog with the cases that the sets have shown."""
        return self.folder / _DISCOVERED

    @property
    def outcome(self) -> Path:
        """Holds the result, once the jobs' files have been merged."""
        return self.folder / _OUTCOME

    @property
    def refusal(self) -> Path:
        """Says why the run is not to be timed, if a job has found that."""
        return self.work / "refusal.json"

    @property
    def lacks_cases(self) -> bool:
        return self.catalog.dynamic and not (self.finished or self.discovered.exists())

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
    def earlier(self) -> "Run":
        """In a continuation, what holds the tables that it starts from, until it is sealed."""
        return replace(self, folder=self.work / "earlier")

    @property
    def reopened(self) -> Path:
        """In a continuation, lists the comparisons that get more rounds."""
        return self.work / "reopened.json"

    @property
    def rounds(self) -> Path:
        return self.table("rounds")

    @property
    def plots(self) -> Path:
        return self.folder / "plots"

    @property
    def passed(self) -> Path:
        """Exists once the run is finished and nothing in it failed."""
        return self.logs / "passed"

    @property
    def result_files(self) -> dict[str, Path]:
        config = self.config
        if self.request.numbered:
            labels = {each.name: str(number) for number, each in enumerate(config.sets, 1)}
        else:
            labels = {config.baseline: "baseline", config.targets[0]: "target"}
        return {name: self.folder / f"result-{label}.json" for name, label in labels.items()}

    @property
    def kept_suites(self) -> Path:
        """The folder that holds the run's copy of all its suites. It is only to be read."""
        return unpacked(self.folder)

    def take_suites_of(self, other: "Run") -> None:
        """Give a run that is being created the other's copy of the suites."""
        shutil.copytree(other.kept_suites, self.kept_suites, symlinks=True)

    def kept(self, suite: Suite) -> Path:
        """The file or folder that holds the run's copy of the suite, with all that it needs."""
        return self.kept_suites / (slug(suite.base_name) if suite.entry else suite.source.name)

    def code(self, suite: Suite) -> Path:
        """The run's own copy of the suite, which is the one that is timed."""
        return self.kept(suite) / suite.entry

    def cache_of(self, set_slug: str) -> Path:
        """Where a set's workers keep what they compile, from round to round."""
        return self.work / ".caches" / set_slug

    def lock(self, set_slug: str) -> Path:
        return lock_in(self.folder, set_slug)

    def environment(self, set_slug: str) -> Path:
        return self.work / "environments" / f"{set_slug}.json"

    def measured(self, set_slug: str, suite_slug: str, device: str) -> Path:
        return self.work / "measure" / set_slug / suite_slug / f"{device}.parquet"

    def measured_before(self, set_slug: str, suite_slug: str, device: str) -> list[Path]:
        """The baseline's file, if that says which of the suite's cases this set can leave out."""
        first = slug(self.config.baseline)
        waits = set_slug != first and self.suites[suite_slug].may_be_too_long
        return [self.measured(first, suite_slug, device)] * waits

    def paired(self, group: str, device: str) -> Path:
        return self.work / "pair" / group / f"{device}.parquet"

    def journal(self, group: str, device: str) -> Path:
        """Holds the rounds of a `pair` job, until that has written its file."""
        return self.work / "pair" / group / f"{device}.journal"

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"

    def report(self, extension: str) -> Path:
        return self.folder / f"report.{extension}"

    def log(self, *job: str) -> Path:
        return self.logs / f"{'+'.join(job)}.log"
