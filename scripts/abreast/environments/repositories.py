"""Finds a revision's commit and checks it out. The user's own repository is only read."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abreast.config.packages import Package
from abreast.environments.cache import TREES, Cache
from abreast.environments.worktree import SUBJECT, snapshot, snapshots_of, submodules_of
from abreast.model.locks import SetError
from abreast.system.errors import suggest
from abreast.system.files import digest, write_text
from abreast.system.git import GitError, ask, commit_of, git, is_mirror, mirror, subject_in, top_of

_FETCH = ("fetch", "--quiet", "--force", "--update-shallow")
_SUBMODULE = re.compile(r"160000 commit (\w+)\t(.+)")
_POINTER = re.compile(r"version \S+\noid sha256:((\w\w)(\w\w)\w+)\n")
_MOST_POINTER_BYTES = 1024
_BRANCHES_AND_TAGS = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")


def split_address(address: str) -> tuple[str, str]:
    """Return a package's repository, and its folder in there."""
    top = top_of(Path(address)) if address.startswith("/") else None
    return (str(top), str(Path(address).relative_to(top))) if top else (address, ".")


def find_commit(package: Package, address: str, cache: Cache) -> str:
    address = split_address(address)[0]
    if package.is_worktree:
        return snapshot(Path(address), cache)
    revision = package.revision or "HEAD"
    names = [revision, f"origin/{revision}"]  # a CI checkout has few branches of its own
    if package.tag:
        names = [f"refs/tags/{prefix}{package.tag.removeprefix('v')}" for prefix in ("v", "")]
    with _readable(address, cache.folder, revision) as repository:
        for name in names:
            if commit := commit_of(repository, name):
                return commit
        if not address.startswith("/") and not package.tag:
            with suppress(GitError):  # HEAD, a pull request's ref, or a commit on no branch
                git(repository, *_FETCH, "--", address, revision)
                return commit_of(repository, "FETCH_HEAD")
        known = git(repository, "for-each-ref", "--format=%(refname:short)").split()
        shallow = ask(repository, "rev-parse", "--is-shallow-repository") == "true"
    kind = "tag for the version" if package.tag else "branch, tag or commit"
    hint = suggest(revision, known)[:300] if known else "It is empty."
    if address.startswith("/"):
        hint += f" If only the remote has it, run `git fetch{' --unshallow' * shallow}`."
    raise SetError(f'{package.source} has no {kind} "{revision}". {hint}')


def files_at(address: str, commit: str, cache: Cache, *, lasting: bool = False) -> Path:
    """Return a commit's checkout, only to be read. Unless `lasting`, it goes with the run."""

    def fill(folder: Path) -> None:
        folder.mkdir(parents=True)
        check_out(address, commit, folder / "files", cache.folder)

    key = digest(["files", address, commit, *checked_out_submodules(address)], 16)
    kind = "wheels" if lasting or cache.holds(f"wheels/{key}") else TREES
    return cache.once(f"{kind}/{key}", f"the files of {address}#{commit[:10]}", fill) / "files"


def copy_of_commit(address: str, commit: str, folder: Path, cache: Cache) -> None:
    """Fill a new folder with a commit's files. A local one's are those that its tree gets too."""
    if address.startswith("/"):
        shutil.copytree(files_at(address, commit, cache), folder, symlinks=True)
    else:
        check_out(address, commit, folder, cache.folder)


def check_out(address: str, commit: str, folder: Path, cache: Path) -> None:
    """Check out a commit with its submodules, and the tags that builds take their version from."""
    folder.mkdir(exist_ok=True)
    with _readable(address, cache, commit) as repository:
        if not address.startswith("/") and not commit_of(repository, commit):
            git(repository, *_FETCH, "--", address, commit)
        _borrow(repository, folder, snapshots_of(repository, cache))
        if not commit_of(folder, commit):
            raise SetError(
                f"{address} has no commit {commit[:10]} any more, so it cannot be rebuilt. "
                "The snapshot of a working tree lasts only until the cache is pruned."
            )
        # Relative submodules, and what a partial clone lacks, are where the checkout came from.
        origin = address.startswith("/") and ask(repository, "config", "remote.origin.url")
        origin = origin or address
        # As a URL, or git would make hard links to the objects of a local submodule.
        origin = origin if ":" in origin else (repository / origin).resolve().as_uri()
        git(folder, "remote", "add", "--", "origin", origin)
        if ask(repository, "config", "remote.origin.promisor"):
            git(folder, "config", "remote.origin.promisor", "true")
        git(folder, "checkout", "--quiet", "--detach", commit)
        _fill_in_large_files(repository, folder)
    entries = git(folder, "ls-tree", "-r", "-z", commit).split("\0")
    for inner, path in (m.groups() for m in map(_SUBMODULE.fullmatch, entries) if m):
        own = Path(address, path)
        if address.startswith("/") and (own / ".git").exists() and _holds(own, inner, cache):
            check_out(str(own), inner, folder / path, cache)
            continue
        settings = [("protocol.file.allow", "always")] if origin.startswith("file:") else []
        try:
            git(
                folder,
                "submodule",
                "update",
                "--init",
                "--recursive",
                "--",
                path,
                settings=settings,
            )
        except GitError as error:
            if _is_done_without(address, path):
                continue
            raise SetError(f"git cannot get the submodule {path}: {error}") from None


def _is_done_without(address: str, path: str) -> bool:
    """Say whether the user's own checkout has this submodule only as an empty folder."""
    own = Path(address, path)
    return address.startswith("/") and own.is_dir() and not any(own.iterdir())


def checked_out_submodules(address: str) -> list[str]:
    """List those of a local checkout, on which it depends what a commit's files are."""
    is_local = address.startswith("/") and Path(address, ".gitmodules").exists()
    return submodules_of(Path(address)) if is_local else []


def _holds(repository: Path, commit: str, cache: Path) -> bool:
    """Say whether a local repository has this commit, or a snapshot of its working tree is it."""
    snapshots = snapshots_of(repository, cache).parent
    return bool(
        commit_of(repository, commit) or (is_mirror(snapshots) and commit_of(snapshots, commit))
    )


def _fill_in_large_files(repository: Path, folder: Path) -> None:
    """Replace git-lfs's pointers, which a checkout leaves if only the repository has its filter."""
    store = repository / git(repository, "rev-parse", "--git-common-dir") / "lfs/objects"
    if not store.is_dir():
        return
    for name in git(folder, "ls-files", "-z", ":(attr:filter=lfs)").split("\0"):
        file = folder / name
        if file.is_file() and not file.is_symlink() and file.stat().st_size < _MOST_POINTER_BYTES:
            found = _POINTER.match(file.read_text(errors="replace"))
            if found and (content := store / found[2] / found[3] / found[1]).is_file():
                shutil.copyfile(content, file)


@contextmanager
def history_of(address: str, cache: Path, revision: str = "the history") -> Iterator[Path]:
    """Yield a scratch repository with a package's commits and tags, and its working tree's.

    A remote is fetched, unless `revision` is a commit that is known already.
    """
    address = split_address(address)[0]
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        with _readable(address, cache, revision) as repository:
            _borrow(repository, Path(scratch), snapshots_of(repository, cache))
        yield Path(scratch)


def subject_of(address: str, commit: str, cache: Path) -> str:
    with _readable(split_address(address)[0], cache, commit) as repository:
        subject = subject_in(repository, commit)
        return subject or ("" if commit_of(repository, commit) else SUBJECT)


def _borrow(repository: Path, folder: Path, snapshots: Path) -> None:
    """Make a repository that reads the other's objects in place, and has its tags."""
    facts = git(repository, "rev-parse", "--show-object-format", "--git-common-dir")
    kind, _, common = facts.partition("\n")
    git(folder, "init", "--quiet", "--template=", f"--object-format={kind}")
    stores = [each for each in (repository / common / "objects", snapshots) if each.is_dir()]
    write_text(folder / ".git/objects/info/alternates", "\n".join(map(str, stores)))
    if (shallow := repository / common / "shallow").exists():
        shutil.copyfile(shallow, folder / ".git/shallow")
    tags = git(repository, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    git(folder, "update-ref", "--stdin", stdin=tags and f"{tags}\n")


@contextmanager
def _readable(address: str, cache: Path, revision: str) -> Iterator[Path]:
    """Yield a local repository itself, or an up-to-date mirror of a remote one."""
    try:
        if address.startswith("/"):
            git(Path(address), "rev-parse", "--git-dir")
            yield Path(address)
            return
        with mirror(cache, address) as repository:
            if commit_of(repository, revision) != revision:
                git(repository, *_FETCH, "--prune", "--", address, *_BRANCHES_AND_TAGS)
            yield repository
    except GitError as error:
        raise SetError(f"git cannot get {revision} of {address}: {error}") from None
