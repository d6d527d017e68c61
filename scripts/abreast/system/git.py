"""Calls git, without prompts, hooks or anything left running."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from abreast.system.credentials import PASSWORD_VARIABLE, redact
from abreast.system.files import digest

Settings = Sequence[tuple[str, str]]
# Inside a git hook these name the user's repository, whatever folder a command runs in.
_OF_THE_CALLER = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX"),
)
_SETTINGS = (("core.hooksPath", os.devnull), ("core.fsmonitor", ""), ("gc.autoDetach", "false"))
# A mirror's HEAD must name no real branch, or it would pass for the remote's.
_NO_BRANCH = "abreast-none"
_MARKER = ".abreast-mirror"
_DAMAGE = r"is corrupt|is empty|bad object|packfile|missing (blob|tree)|invalid object"


class GitError(Exception):
    pass


def git(
    folder: Path,
    *words: str | Path,
    settings: Settings = (),
    variables: Mapping[str, str] | None = None,
    stdin: str = "",
) -> str:
    """Run git and return its output. `settings` go by the environment, which `ps` does not show."""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_CALLER}
    # Without optional locks, `git status` leaves the index as it is.
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate((*_SETTINGS, *settings), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment["GIT_CONFIG_COUNT"] = str(number + 1)
    try:
        done = subprocess.run(
            ["git", "-C", folder, *words],
            env=environment,
            input=os.fsencode(stdin),
            capture_output=True,
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        if password := environment.get(PASSWORD_VARIABLE):
            said = said.replace(password, "***")
        raise GitError(redact(said)[-2000:])
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask(folder: Path, *words: str) -> str:
    """Run git and return its output, or an empty string if it fails."""
    try:
        return git(folder, *words)
    except GitError:
        return ""


def top_of(path: Path) -> Path | None:
    """Return the repository that this path is or lies in. The path need not exist."""
    exists = os.path.exists  # Path.exists raises for a name that is too long
    if all(exists(path / name) for name in ("HEAD", "objects")):
        return path
    return next((each for each in (path, *path.parents) if exists(each / ".git")), None)


def commit_of(repository: Path, name: str) -> str:
    """Return the whole hash of a revision, or an empty string if there is none."""
    return ask(repository, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")


def mirror_of(cache: Path, address: str) -> Path:
    return cache / "repositories" / digest(address, 16)


@contextmanager
def mirror(cache: Path, address: str) -> Iterator[Path]:
    """Yield a bare repository to fetch that address into, for one process at a time."""
    folder = mirror_of(cache, address)
    with FileLock(mirror_lock(folder)):
        empty = folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir())
        if os.path.lexists(folder) and not (empty or is_mirror(folder)):
            raise GitError(
                f"Abreast needs the folder {folder}, but did not make what is there. "
                "Move it away, or set `cache` to another folder."
            )
        folder.mkdir(exist_ok=True)
        (folder / _MARKER).touch()
        for stale in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):  # of a killed git
            stale.unlink()
        try:
            git(folder, "init", "-q", "--bare", "--template=", f"--initial-branch={_NO_BRANCH}")
            folder.touch()
            yield folder
        except GitError as error:
            if not re.search(
                f"{_DAMAGE}|in file (./|{re.escape(str(folder))}/)?config", str(error)
            ):
                raise
            remove_mirror(folder)  # it holds nothing that the remote does not
            raise GitError(f"its copy {folder} was damaged, and is gone now: {error}") from None


def mirror_lock(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.abreast-lock")


def is_mirror(folder: Path) -> bool:
    """Say whether `mirror` made this folder."""
    return not folder.is_symlink() and os.path.isfile(folder / _MARKER)  # noqa: PTH113


def remove_mirror(folder: Path) -> None:
    """Remove the marker last so that, if this is killed, the rest is still known as a mirror."""
    for child in sorted(folder.iterdir(), key=lambda child: child.name == _MARKER):
        if child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        else:
            child.unlink()
    folder.rmdir()


def subject_in(repository: Path, commit: str) -> str:
    """Return the first line of a commit's message, or nothing if the repository lacks it."""
    return ask(repository, "log", "-1", "--no-show-signature", "--format=%s", commit, "--")[:200]


def edited_since(top: Path, commit: str, inside: Path) -> list[str]:
    """List the files in a folder that are new, gone or edited since a commit, as git names them.

    `git diff` would write to the user's index.
    """
    flags = ("-z", "--no-renames")
    where = ("--", f":(literal){inside}")
    committed = ask(top, "diff-tree", "-r", "--name-only", *flags, commit, "HEAD", *where)
    status = ask(top, "status", "--porcelain", "--untracked-files=all", *flags, *where)
    names = {*committed.split("\0"), *(entry[3:] for entry in status.split("\0"))}
    return sorted(filter(None, names))
