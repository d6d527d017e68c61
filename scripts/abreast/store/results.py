"""The results folder: the only code that finds, makes and removes runs."""

import glob
import os
import secrets
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from abreast.store.archive import pack
from abreast.store.records import Catalog, Request, Result, now
from abreast.store.run import RECORD, Run
from abreast.system.errors import UsageError
from abreast.system.files import missing_parents, remove_if_empty, replacing, write_text

LATEST = "latest"
IGNORE_FILE = ".gitignore"


def new_id() -> str:
    return f"{datetime.now(UTC):%H%M%S}-{secrets.token_hex(2)}"


def is_run(folder: Path) -> bool:
    return os.path.exists(folder / RECORD)  # noqa: PTH110  (Path's raises for a long name)


def holds_runs(folder: Path) -> bool:
    return any(folder.glob(f"????-??-??/*/{RECORD}"))


def runs_below(folder: Path) -> set[Path]:
    """Find runs at any depth, as in the downloaded artifacts of CI jobs."""
    return {record.parent for record in folder.rglob(RECORD)}


def hide_from_git(folder: Path, *names: str) -> None:
    """Have git ignore these entries of a folder, or all. A file of the user's stays as it is."""
    if not os.path.lexists(file := folder / IGNORE_FILE):
        patterns = [f"/{name}" for name in (IGNORE_FILE, *names)] if names else ["*"]
        write_text(file, "\n".join(["# Written by Abreast.", *patterns, ""]))


@dataclass(frozen=True)
class Results:
    folder: Path

    @classmethod
    def holding(cls, run: Run) -> "Results":
        return cls(run.folder.parents[1])

    @property
    def history(self) -> Path:
        return self.folder / "history"

    @property
    def _is_linked(self) -> bool:
        """Whether `latest` is a link to a run. Copying may have made it a folder, or lost it."""
        return (self.folder / LATEST).is_symlink() and is_run(self.folder / LATEST)

    def folders(self, run_id: str | None = None, *, prefix: str = "") -> list[Path]:
        """List the runs' folders, or those of one id, with the newest day first."""
        pattern = glob.escape(run_id) if run_id else f"{prefix}*"
        records = self.folder.glob(f"????-??-??/{pattern}/{RECORD}")
        return sorted((record.parent for record in records), reverse=True)

    def runs(self, prefix: str = "") -> Iterator[Run]:
        """Open each run that this release can read, in the order of `folders`."""
        return _readable(self.folders(prefix=prefix))

    def finished(self, prefix: str = "") -> list[Run]:
        """List the finished runs, with the last to finish first."""
        return _finished(self.folders(prefix=prefix))

    def to_resume(self, name: str, *, any_day: bool = True) -> Run | None:
        """Find <date>/<id>. A bare id is today's run, or with `any_day` an unfinished older one."""
        if is_run(folder := self.folder / (name if "/" in name else f"{now()[:10]}/{name}")):
            return Run.open(folder)
        older = map(Run.open, self.folders(name)[:1] if any_day else ())
        return next((run for run in older if not run.finished), None)

    def named(self, text: str) -> Run:
        """Find a run by its folder, its name, its id or `latest`."""
        if text == LATEST and not self._is_linked and (runs := self.finished()):
            return runs[0]
        days = sorted(self.folder.glob("????-??-??"), reverse=True)
        for folder in (Path(text), self.folder / text, *(day / text for day in days)):
            if is_run(folder):
                return Run.open(folder.resolve())
        raise UsageError(f'there is no run "{text}" in {self.folder}')

    def new_run(self, run_id: str, request: Request, catalog: Catalog, result: Result) -> Run:
        """Give a run its name and its place. Nothing is written until `creating`."""
        name = f"{result.started_at[:10]}/{run_id}"
        return Run(self.folder / name, name, request, catalog, result)

    @contextmanager
    def creating(self, run: Run) -> Iterator[Run]:
        """Yield the run in a scratch folder to fill, which then takes its place whole.

        So a folder without a run.json is never Abreast's, and is never written to or removed.
        """
        if os.path.lexists(run.folder) and (not run.folder.is_dir() or any(run.folder.iterdir())):
            raise UsageError(f"{run.folder} exists already. Move it, or choose another name.")
        paths = (run.request.workdir, run.folder, *(suite.source for suite in run.catalog.suites))
        for path in paths:
            if (name := os.fsencode(path).decode(errors="backslashreplace")) != str(path):
                raise UsageError(
                    f"the name {name} is not UTF-8, so no run can record it. Rename it."
                )
        made = missing_parents(run.folder)
        draft = replace(run, folder=self.folder / f".{uuid.uuid4().hex}.run")
        try:
            draft.folder.mkdir(parents=True)
            yield draft
            draft.save()
            pack(draft.folder, for_jobs=not run.finished)
            hide_from_git(draft.folder)
            run.folder.parent.mkdir(exist_ok=True)
            draft.folder.rename(run.folder)
        except OSError as error:
            if run.started:
                raise UsageError(f"run {run.name} has just been started by another call") from None
            raise UsageError(f"cannot write results to {run.folder}: {error.strerror}") from None
        finally:
            shutil.rmtree(draft.folder, ignore_errors=True)
            remove_if_empty(made)
        self.hide_runs()

    def hide_runs(self) -> None:
        """Hide the runs that were fetched, or that an earlier release left, as new ones are."""
        for run in _readable(f for f in self.folders() if not (f / IGNORE_FILE).exists()):
            # A run that is in use, or that is someone else's, is left as it is.
            with suppress(OSError):
                if run.claim.exists():
                    FileLock(run.claim).acquire(blocking=False).lock.release()
                pack(run.folder)
                hide_from_git(run.folder)

    def offer_as_latest(self, folders: Iterable[Path], tell: Callable[[str], None]) -> None:
        """Move `latest` to whichever finished last, of these runs and the one that it leads to."""
        rivals = [(self.folder / LATEST).resolve()] if self._is_linked else self.folders()
        if runs := _finished([*folders, *rivals]):
            self.mark_latest(runs[0], tell)

    def mark_latest(self, run: Run, tell: Callable[[str], None]) -> None:
        """Point `latest` at the run. A copy in its place, as after `cp -rL`, is set aside."""
        link = self.folder / LATEST
        if link.exists() and not link.is_symlink():
            aside = link.rename(link.with_name(f"{LATEST}-{new_id()}"))
            tell(f"{link} was not a link, and has been renamed to {aside.name}")
        hide_from_git(self.folder, LATEST)  # and no more, since the folder may be the user's too
        with replacing(link) as scratch:
            scratch.symlink_to(Path(*run.folder.parts[-2:]))


def _readable(folders: Iterable[Path]) -> Iterator[Run]:
    for folder in folders:
        with suppress(UsageError):
            yield Run.open(folder)


def _finished(folders: Iterable[Path]) -> list[Run]:
    runs = (run for run in _readable(folders) if run.finished)
    return sorted(runs, key=lambda run: run.order, reverse=True)
