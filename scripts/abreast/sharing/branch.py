"""Keeps runs on a branch, each in the folder <date>/<id>. Nothing there is ever replaced."""

import random
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from abreast.sharing.remote import Remote
from abreast.store.archive import ARCHIVE, SUITES
from abreast.store.results import IGNORE_FILE
from abreast.store.run import Run
from abreast.suites.ignored import ignored_in
from abreast.system.files import write_text
from abreast.system.git import GitError, git, mirror

_RECORD = re.compile(r"\d+ blob (\w+)\t(\d{4}-\d\d-\d\d/\w[\w.-]*)/run\.json")
_TRIES = 20
# Bytecode and caches may hold what an ignored file does. The suites go as loose files, less those.
_NEVER_PUSHED = (
    *(f":!{name}" for name in (".snakemake", "work/caches", "work/.*", ARCHIVE, IGNORE_FILE)),
    ":(exclude,glob)**/__pycache__/**",
)
_TIP = "refs/abreast/tip"
# Files go in and out byte for byte, and a link on the branch never becomes one here.
_AS_IS = "* -text -filter -ident -working-tree-encoding\n"
_SETTINGS = (("core.symlinks", "false"), ("core.sparseCheckout", "false"), ("push.gpgSign", "no"))


@dataclass
class Transfer:
    moved: list[str] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)  # names that are other runs' on the far side


@dataclass(frozen=True)
class Branch:
    remote: Remote
    repository: Path
    scratch: Path

    def push(self, runs: Sequence[Run]) -> Transfer:
        """Add the runs. When another push comes first, this one is made again on top of it."""
        tip = self._fetch_tip()
        for attempt in range(1, _TRIES + 1):
            transfer = self._compare({run.name: run.folder for run in runs}, tip)
            if not transfer.moved:
                return transfer
            commit = self._commit([run for run in runs if run.name in transfer.moved], tip)
            try:
                self._git("push", "--quiet", "results", f"{commit}:refs/heads/{self.remote.branch}")
                return transfer
            except GitError:
                time.sleep(random.uniform(0.1, 0.3 * attempt))
                before, tip = tip, self._fetch_tip()
                if tip == before and attempt > 2:  # so nobody else is the cause
                    raise
        raise GitError(f"other pushes came first, {_TRIES} times")

    def fetch(self, results: Path) -> Transfer:
        transfer, tip = Transfer(), self._fetch_tip()
        if tip is None:
            raise GitError(f"{self.remote.name} has no branch {self.remote.branch}")
        for name, record in self._records(tip).items():
            if (results / name).exists():
                transfer.clashes += [name] * (record != self._record(results / name))
                continue
            (results / name).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fetch-", dir=results) as partial:
                folder = Path(partial, "run")
                folder.mkdir()
                self._git("read-tree", f"{tip}:{name}")
                self._git("--work-tree", folder, "checkout-index", "--all")
                (folder / ARCHIVE).unlink(missing_ok=True)  # no push has one, and it may hold links
                folder.rename(results / name)
            transfer.moved.append(name)
        return transfer

    def _git(self, *words: str | Path, stdin: str = "") -> str:
        variables = self.remote.variables | {"GIT_INDEX_FILE": str(self.scratch / "index")}
        settings = (*self.remote.settings, *_SETTINGS)
        return git(
            self.repository,
            "--git-dir=.",
            *words,
            settings=settings,
            variables=variables,
            stdin=stdin,
        )

    def _fetch_tip(self) -> str | None:
        ref = f"refs/heads/{self.remote.branch}"
        if ref not in self._git("ls-remote", "results", ref).split():
            return None
        self._git("fetch", "--quiet", "--no-tags", "results", f"+{ref}:{_TIP}")
        return self._git("rev-parse", _TIP)

    def _records(self, tip: str | None) -> dict[str, str]:
        """Return the hash of each run's run.json, which tells two runs of one name apart."""
        entries = self._git("ls-tree", "-r", "-z", tip).split("\0") if tip else []
        return {match[2]: match[1] for match in map(_RECORD.fullmatch, entries) if match}

    def _record(self, folder: Path) -> str | None:
        file = folder / "run.json"
        return self._git("hash-object", "--no-filters", file) if file.exists() else None

    def _compare(self, folders: dict[str, Path], tip: str | None) -> Transfer:
        there = self._records(tip)
        return Transfer(
            [name for name in folders if name not in there],
            [n for n in folders if n in there and there[n] != self._record(folders[n])],
        )

    def _add(self, folder: Path, *paths: str) -> None:
        add = ("add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        self._git("--work-tree", folder, *add, stdin="\0".join([*paths, *_NEVER_PUSHED]))

    def _commit(self, runs: Sequence[Run], tip: str | None) -> str:
        trees = {}
        for run in runs:
            self._git("read-tree", "--empty")
            self._add(run.folder, ".", f":!{SUITES}")
            if (suites := run.kept_suites).is_dir():
                ignored = (f":(exclude,literal){SUITES}/{name}" for name in ignored_in(run))
                self._add(suites.parent, SUITES, *ignored)
            trees[run.name] = self._git("write-tree")
        self._git("read-tree", tip or "--empty")
        for name, tree in trees.items():
            self._git("read-tree", "-i", f"--prefix={name}/", tree)
        message = f"Add run {runs[0].name}" if len(runs) == 1 else f"Add {len(runs)} runs"
        parents = ["-p", tip] if tip else []
        return self._git("commit-tree", self._git("write-tree"), *parents, "-m", message)


@contextmanager
def open_branch(remote: Remote, cache: Path) -> Iterator[Branch]:
    address = dict(remote.settings)["remote.results.url"]
    with (
        mirror(cache, f"{remote.branch} of {address}") as repository,
        tempfile.TemporaryDirectory(prefix="abreast-") as scratch,
    ):
        write_text(repository / "info" / "attributes", _AS_IS)
        yield Branch(remote, repository, Path(scratch))
