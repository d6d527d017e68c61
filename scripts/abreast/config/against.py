"""What `--against REV` stands for: this project where it left REV, and as it is now."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from abreast.config.addresses import absolute, has_project_files
from abreast.config.packages import PROJECT_FILES, WORKTREE, is_project_file
from abreast.config.sets import Set
from abreast.system.errors import UsageError, suggest
from abreast.system.git import GitError, ask, commit_of, git, top_of

OWN_SUITES = "project:"  # in `suites`, before the folder of a project: its own benchmarks
LOCKS = PROJECT_FILES[:-2]  # and environment files: those that say all that an environment holds
# What a folder requirements/ calls the file that the project needs to run.
_MAIN_REQUIREMENTS = ("base", "common", "main", "runtime", "prod", "production")
# A word in a file's path which says that it is for the project's tools, or for another system.
_ASIDE = re.compile(
    r"(?<![a-z])((mk)?docs?|documentation|rtd|readthedocs|sphinx|readme|lint(ers?|ing)?|style"
    r"|format(ting)?|flake8|pylint|ruff|mypy|pyright|typing|types|typecheck(ing)?|quality"
    r"|(pre)?commit|dev|devel(op(ment|ers?)?)?|contribut(ing|ors?)|maintainers?|local"
    r"|(py|unit|doc)?tests?|testing|e2e|fuzz(ing)?|tox|nox|ci|cov(erage)?|tool(s|ing)|build"
    r"|release|publish|packaging|examples?|demos?|tutorials?|notebooks?|binder"
    r"|bench(mark(s|ing)?)?|asv|min|minimal|minimum|lowest|oldest|win|windows|mac|macos|osx)"
    r"(?![a-z])"
)


def against(revision: str, packages: Sequence[str]) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the two sets, and those of the config's `packages` that both get as they are."""
    project = project_here()
    base = _fork_point(project, revision)
    # A file of the usual names that is given for both sides replaces the choice.
    named = [t for t in packages if is_project_file(t) and Path(t).name in PROJECT_FILES]
    own = [t for t in packages if t not in named and _is_projects_own(t, project, base)]
    sets = []
    for name, commit in (("baseline", base), ("target", None)):
        at, place = f"#{commit}" if commit else "", os.path.relpath(project)
        members = [place + at if commit else WORKTREE + place]
        members += [file + at for file in (*(named or files_of_project(project, commit)), *own)]
        sets.append({"name": name, "packages": members})
    return sets, [text for text in packages if text not in (*named, *own)]


def is_aside(path: str) -> bool:
    """Say whether a file's path shows that the project does not need it to run on Linux."""
    return bool(_ASIDE.search(path.lower()))


def _is_projects_own(text: str, project: Path, base: str) -> bool:
    """Say whether this is a file of the project's dependencies, of which each side has its own."""
    if not is_project_file(text) or "#" in text or top_of(absolute(text)) != top_of(project):
        return False
    path = os.path.relpath(absolute(text), project)
    return not is_aside(path) and bool(_held(project, base, [absolute(text)]))


def why_the_same(project: Path, revision: str) -> str:
    """Word why both sides of `--against` are the same tree, and what to give instead."""
    head, other = commit_of(project, "HEAD"), _commit_named(project, revision)
    same = f"--against {revision}: nothing would be tested, since both sets are the same files."
    if other == head:
        return (
            f"{same} {revision} is the commit that is checked out, and there are no edits. "
            "To test the last commit, as after a push, give --against HEAD~1."
        )
    if ask(project, "merge-base", head, other) == head:
        branch = ask(project, "branch", "--show-current") or head[:10]
        return (
            f"{same} {revision} is ahead of {branch}, which has no work of its own. "
            f"To test {revision}, check it out and give --against {branch}."
        )
    return f"{same} This branch's changes cancel out. Give an --against that has other files."


def project_here() -> Path:
    """Return the nearest folder that has a project's files, or else the top of the repository."""
    if not (top := top_of(here := Path.cwd())):
        raise UsageError(f"--against: {here} is in no git repository. Run it in your checkout.")
    return next(each for each in (here, *here.parents) if each == top or has_project_files(each))


def _commit_named(project: Path, revision: str) -> str:
    names = (revision, f"origin/{revision}")  # a CI checkout has few branches of its own
    return next(filter(None, (commit_of(project, name) for name in names)), "")


def _fork_point(project: Path, revision: str) -> str:
    try:
        git(project, "rev-parse", "--git-dir")
    except GitError as error:
        raise UsageError(f"--against: git cannot read {project}: {error}") from None
    if not commit_of(project, "HEAD"):
        raise UsageError("--against: this branch has no commit yet. Make one first.")
    other = _commit_named(project, revision)
    shallow = ask(project, "rev-parse", "--is-shallow-repository") == "true"
    deepen = "Get its history with `git fetch --unshallow`, or in GitHub Actions `fetch-depth: 0`."
    if not other:
        known = ask(project, "for-each-ref", "--format=%(refname:short)").split()
        branch = revision.removeprefix("origin/")
        raise UsageError(
            f'--against: there is no branch, tag or commit "{revision}" here. '
            f"{suggest(revision, known)[:300] if known else ''} If it is a branch of the remote's: "
            f"git fetch origin {branch}:refs/remotes/origin/{branch}"
            + f"\nThe clone is shallow. {deepen}"
            * shallow
        )
    if base := ask(project, "merge-base", "HEAD", other):
        return base
    if shallow:
        raise UsageError(
            f"--against: this clone is too shallow to show where it left {revision}. {deepen}"
        )
    raise UsageError(
        f"--against: HEAD and {revision} have no commit in common. "
        f"To compare them anyway: --baseline .#{revision} --target ."
    )


def lock_of(wanted: Set) -> Path | None:
    """Return the set's lock or environment file."""
    files = (Path(wanted.repositories[str(each.source)]) for each in wanted.files)
    return next((each for each in files if each.name in LOCKS), None)


def files_of_project(project: Path, commit: str | None, *, locks: bool = True) -> list[str]:
    """Return the project's most exact files at that commit, or in its working tree."""
    above = [each for each in project.parents if top_of(each) == top_of(project)]
    files = [project / name for name in PROJECT_FILES]
    # In a uv workspace, the members share the lock at its top.
    files[1:1] = [each / "uv.lock" for each in above if _locks_member(each, project)]
    found = _held(project, commit, [f for f in files if locks or f.name not in LOCKS])[:1]
    if found in ([], [project / "pyproject.toml"]):
        inner = [project / "requirements" / f"{name}.txt" for name in _MAIN_REQUIREMENTS]
        found += _held(project, commit, inner)[:1]
    return [os.path.relpath(file) for file in found]


def _held(project: Path, commit: str | None, files: Sequence[Path]) -> list[Path]:
    """Return those of the files that the commit has, or else the working tree."""
    paths = [os.path.relpath(file, project) for file in files]
    if commit:
        there = ask(project, "ls-tree", "--name-only", commit, "--", *paths)
    else:
        there = ask(project, "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths)
    held = (f for f, path in zip(files, paths, strict=True) if path in there.splitlines())
    return [file for file in held if commit or file.exists()]


def _locks_member(folder: Path, project: Path) -> bool:
    lock, member = folder / "uv.lock", project.relative_to(folder)
    return lock.is_file() and any(
        f'{kind} = "{member}"'.encode() in lock.read_bytes() for kind in ("editable", "virtual")
    )
