"""Makes a side's tree: its commit, its build, the run's suites, and the user's data."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.activation import variables_for
from abreast.environments.cache import TREES, Cache
from abreast.environments.local import LocalProject, local_projects
from abreast.environments.repositories import files_at
from abreast.model.locks import Environment, Lock, SetError
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.code import CODE
from abreast.system.errors import Refused
from abreast.system.files import digest, load, save
from abreast.system.git import GitError, top_of
from abreast.trees.borrowing import Allowance, Borrower
from abreast.trees.files import link_or_copy, make_folder, make_room
from abreast.trees.packages import lay_hosts_of_tests, lay_project
from abreast.trees.suites import KeptSuite
from abreast.trees.tree import Mirror, Tree
from abreast.trees.working_tree import WorkingTree

_RECORD = "tree.json"


def workdir_of(run: Run) -> Path:
    return (run.request.workdir if run.request.workdir.is_dir() else run.folder).resolve()


def needs_tree(run: Run, suite: Suite, wanted: Set, lock: Lock) -> bool:
    """Say whether the suite runs in a tree in this set, and not in the working directory itself.

    Only code that was written for Abreast may do that, and only where no side has its own files.
    """
    is_shared = any(workdir_of(run).is_relative_to(each.resolve()) for each in run.config.share)
    return bool(_projects_around(run, wanted, lock)) or not (suite.traits.per_runtime or is_shared)


def tree_of(run: Run, wanted: Set, lock: Lock, environment: Environment, cache: Cache) -> Tree:
    """Return the set's tree, which is made at its first use. It may raise SetError or Refused."""

    def make(folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True)  # it holds copies of private files
        save(folder / _RECORD, _make(folder.resolve(), run, wanted, lock, environment, cache))

    key = digest([cache.claim, lock.key, wanted.interpreter], 16)
    try:
        folder = cache.once(f"{TREES}/{key}", f"the tree of {wanted.name} in run {run.name}", make)
    except (OSError, GitError) as error:
        raise SetError(f"the set's tree cannot be made: {error}") from None
    return load(folder / _RECORD, Tree)


def _projects_around(run: Run, wanted: Set, lock: Lock) -> list[LocalProject]:
    """List the set's projects from the checkout that holds the working directory, nearest first."""
    workdir = workdir_of(run)
    around = (p for p in local_projects(wanted, lock) if workdir.is_relative_to(p.top.resolve()))
    return sorted(around, key=lambda each: not workdir.is_relative_to(each.folder.resolve()))


def _make(
    folder: Path, run: Run, wanted: Set, lock: Lock, environment: Environment, cache: Cache
) -> Tree:
    assert environment.interpreter
    workdir, projects = workdir_of(run), _projects_around(run, wanted, lock)
    top = projects[0].top.resolve() if projects else top_of(workdir) or workdir
    files, shared = Mirror(folder / "tree"), [each.resolve() for each in run.config.share]
    borrower = Borrower(files, top, folder / "outside", shared)
    wanted_suites = (each for each in run.catalog.suites if needs_tree(run, each, wanted, lock))
    with_files = (each for each in wanted_suites if not (each.traits.bundled or each.kept_as))
    suites = [KeptSuite(suite, run.kept(suite), top) for suite in with_files]
    roots, packages = list[Path](), list[Path]()
    if projects:
        _lay_commit(projects[0], files, borrower, cache)
        for each in projects:
            if each.pin.build == "git" and each.pin.commit == projects[0].pin.commit:
                own_roots, own_packages = lay_project(each, environment.interpreter, files)
                roots, packages = roots + own_roots, packages + own_packages
    elif wanted.language == "python":
        tests = (file for suite in suites for file in suite.own_files)
        variables = variables_for(environment.interpreter, environment.variables | wanted.variables)
        packages = lay_hosts_of_tests(tests, top, environment.interpreter, variables, files)
    for suite in suites:
        suite.clear(files)
    for suite in suites:
        suite.lay(files, packages, borrower)
    project = projects[0].folder.resolve() if projects else None
    make_folder(files, workdir)
    make_folder(files, project or workdir)
    named = {word for suite in suites for word in suite.words()} | _named_by_commands(run, workdir)
    for script in (Path(each) for each in named if each.startswith(f"{top}/")):
        make_folder(files, script.parent)
    has_commit = bool(projects)
    for path in shared:
        _share(path, top, files, has_commit=has_commit)
    own = [run.config.results.resolve(), cache.folder.resolve()]
    of_suites = sorted(each for suite in suites for each in suite.folders)
    working = WorkingTree(
        top, workdir, files, borrower, own, has_commit, packages, of_suites, named
    )
    working.fill(top)
    return Tree(
        folder,
        top,
        project,
        import_roots=tuple(dict.fromkeys(roots)),
        packages=tuple(dict.fromkeys(packages)),
        suites=tuple(dict.fromkeys(of_suites)),
        data=tuple(working.data),
        protection=borrower.protection(working.fill_around()),
    )


def _lay_commit(project: LocalProject, files: Mirror, borrower: Borrower, cache: Cache) -> None:
    """Lay out its files, and replace the links that leave the checkout or name its whole path."""
    top, commit = project.top.resolve(), files_at(str(project.top), str(project.pin.commit), cache)
    shutil.copytree(commit, files(top), symlinks=True, copy_function=link_or_copy)
    places = (Path(f, name) for f, inner, names in os.walk(files(top)) for name in (*inner, *names))
    allowance = Allowance.for_the_checkout()
    for place in sorted(filter(os.path.islink, places)):
        link, text = top / place.relative_to(files(top)), place.readlink()
        if text.is_absolute() or not Path(os.path.normpath(link.parent / text)).is_relative_to(top):
            place.unlink()
            borrower.follow(link, text, place, allowance)


def _named_by_commands(run: Run, workdir: Path) -> set[str]:
    """Return the commands' words, and the whole path of each script among them.

    A script that is newer than a side's commit stands for a benchmark, which all sides run.
    """
    text = " ".join(w for suite in run.catalog.suites for case in suite.cases for w in case.command)
    words = re.findall(r"""[^\s;&|()<>'"=]+""", text)
    paths = (os.path.realpath(workdir / word) for word in words if word.endswith(CODE))
    return {*re.findall(r"[\w.-]+", text), *filter(os.path.isfile, paths)}


def _share(path: Path, top: Path, files: Mirror, *, has_commit: bool) -> None:
    if has_commit and path.is_relative_to(top) and (code := _code_in(files(path))):
        raise Refused(
            f"--share: {path} holds {code[0].name}, so both sets would run the same code. "
            "Share only the folders with data."
        )
    if not top.is_relative_to(path):  # or else each neighbour is shared as it is brought
        make_room(files, path).symlink_to(path)


def _code_in(place: Path) -> Sequence[Path]:
    found = (place, *(() if place.is_symlink() else place.rglob("*")))
    return [each for each in found if each.suffix in CODE and each.is_file()]
