"""Says where a set's processes start, and what they may import."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from abreast.config.sets import Set
from abreast.engine.worker import Launch
from abreast.environments.cache import Cache
from abreast.environments.local import local_projects
from abreast.model.enums import Status, Version
from abreast.model.findings import CaseError
from abreast.model.locks import Lock, SetError
from abreast.model.suites import Case, Suite
from abreast.store.run import Run
from abreast.system.files import digest, scratch_folder
from abreast.system.git import top_of
from abreast.trees.commands import in_own_copy, own_search_path
from abreast.trees.making import workdir_of
from abreast.trees.suites import real_origin
from abreast.trees.tree import Mirror, Tree
from abreast.trees.versions import tests_of

_WORKER = Path(__file__).resolve().parents[1] / "worker"
_STORE = re.compile(r"(_HOME|_CACHE|_CACHE_DIR)$")
# Any Python that a benchmark starts runs this, however old it is.
_SITECUSTOMIZE = """\
import os, sys
ours, imports = sys.modules.pop(__name__), None
if sys.version_info >= (3, 9):
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    import _abreast_imports as imports
    sys.dont_write_bytecode = before
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
try:
    import sitecustomize  # the environment's own
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault(__name__, ours)
    if imports:
        imports.install(**{arguments!a})
"""
_making = threading.Lock()


class Workplace:
    """The place of one suite in one set: a scratch copy of its tree, or the working directory."""

    def __init__(
        self, run: Run, suite: Suite, wanted: Set, lock: Lock, tree: Tree | None, cache: Cache
    ) -> None:
        config, projects = run.config, local_projects(wanted, lock)
        self._run, self._suite, self._tree, self.workdir = run, suite, tree, workdir_of(run)
        tops = [top_of(self.workdir) or self.workdir, *(each.top.resolve() for each in projects)]
        homes = [self.workdir, *tops, *(each.folder.resolve() for each in projects)]
        self._homes = [*homes, *(home / "src" for home in homes)]
        self._spared = [config.cache.resolve() / "environments", _WORKER]
        self._stores = [run.work, *config.data.values(), Path("~/.cache").expanduser()]
        # The user's environment may hold an old copy of a project that no wheel replaces.
        self._tree_wins = bool(lock.basis.python)
        self._applications = [p.pin.name for p in projects if tree and p.top.resolve() == tree.top]
        self._lay_tests: Callable[[Mirror], None] = lambda _: None
        if suite.edited and suite.version is not Version.TARGET:
            if suite.version is Version.BASELINE and wanted.name != config.baseline:
                baseline = config.sets[0]
                projects = local_projects(baseline, run.read_locks()[baseline.name])
            for project in (
                each for each in projects if each.folder.resolve() == suite.source.resolve()
            ):
                self._lay_tests = tests_of(project, suite, cache)

    @contextmanager
    def settle(self, launch: Launch) -> Iterator[Launch]:
        """Yield the launch of one process, with a scratch copy of the tree to itself."""
        if not (tree := self._tree):
            yield replace(launch, variables=self._variables(launch, None))
            return
        suite, kept = self._suite, self._run.kept(self._suite)
        with tree.scratch_copy() as copy:
            self._lay_tests(copy)
            record, code = Path(tree.to_restore(copy)[2]), launch.code
            if not suite.traits.bundled:
                code = copy(real_origin(suite)) / code.relative_to(kept)
            (compiled := launch.cache or scratch_folder()).mkdir(parents=True, exist_ok=True)
            writable = [copy.root, record.parent, compiled, *self._run.config.share]
            yield replace(
                launch,
                code=code,
                cwd=copy((suite.traits.ordinary_tests and tree.project) or self.workdir),
                variables=self._variables(launch, copy),
                confine=partial(tree.protection.confine, writable=writable),
                own_command=partial(self._command, launch.set, tree, copy),
            )

    def _command(self, name: str, tree: Tree, copy: Mirror, case: Case) -> dict[str, Any]:
        words: Sequence[str] = case.command
        try:
            if tree.project:
                words = in_own_copy(words, tree.top, copy(tree.top), self.workdir)
        except SetError as error:
            raise CaseError(name, Status.FAILED, str(error)) from None
        renewing = {"files": tree.to_restore(copy), "views": tree.protection.views}
        return {"command": words, "copy": renewing}

    def _variables(self, launch: Launch, copy: Mirror | None) -> dict[str, str]:
        """Add worker/imports.py to a set's variables."""
        given = launch.variables
        entries = filter(None, given.get("PYTHONPATH", "").split(os.pathsep))
        asked = [self._own_entry((self.workdir / each).resolve(), copy) for each in entries]
        # Compilers and model hubs import what they have stored, which may be inside the checkout.
        named = (Path(value) for name, value in given.items() if _STORE.search(name))
        stores = (each.resolve() for each in (*self._stores, *named) if each.is_absolute())
        homes = [*self._homes, *(map(copy, self._homes) if copy else ())]
        apart = [s for s in stores if not any(home.is_relative_to(s) for home in homes)]
        arguments: dict[str, Any] = {
            "bytecode": str((launch.cache or scratch_folder()) / "bytecode"),
            "homes": sorted(set(map(str, homes))),
            "spared": [str(path) for path in (*self._spared, *apart, *asked)],
            "suites": str(self._run.kept_suites.resolve()),
        }
        if (tree := self._tree) and copy:
            arguments["spared"] += [str(copy(each)) for each in (*tree.suites, *tree.packages)]
            arguments["tree"] = {
                "checkout": str(tree.top) if tree.project else "",
                "copy": str(copy(tree.top)),
                "roots": [str(copy(each)) for each in tree.import_roots],
                "replaced": [f"/applications/{name}/" for name in self._applications],
                "packages": [str(copy(each)) for each in tree.packages],
                "wins": self._tree_wins,
                "data": [str(copy(each)) for each in tree.data],
            }
        with _making:
            if not (folder := scratch_folder() / digest(arguments)).exists():
                folder.mkdir()
                shutil.copy(_WORKER / "imports.py", folder / "_abreast_imports.py")
                (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(arguments=arguments))
        return {**given, "PYTHONPATH": os.pathsep.join(map(str, (folder, *asked)))}

    def _own_entry(self, entry: Path, copy: Mirror | None) -> Path:
        """Move an entry of the set's PYTHONPATH to the copy, if that has its own such folder."""
        tree = self._tree
        if not (tree and copy and entry.is_relative_to(tree.top) and copy(entry).exists()):
            return entry
        return entry if any(map(entry.is_relative_to, tree.data)) else copy(entry)


def search_path(given: str, interpreter: Path) -> str:
    """Return the PATH of a set's commands."""
    with _making:
        return own_search_path(given, interpreter, scratch_folder() / digest(interpreter))
