"""Prepares the folder that a set's processes start in, and what they may import."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.own_commands import in_own_copy, own_search_path
from abreast.environments.own_copy import local_projects, make_copy, suite_paths
from abreast.model.locks import Lock, SetError
from abreast.store.run import Run
from abreast.system.files import digest
from abreast.system.git import GitError, ask, top_of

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
_made: dict[tuple[Path, str, str, bool], "Workplace"] = {}
_making = threading.Lock()


def workplace_of(run: Run, wanted: Set, lock: Lock, *, links: bool = True) -> "Workplace":
    """Return the set's workplace, which lasts as long as this process. It may raise SetError.

    Without `links`, nothing in its copy of the project leads to the checkout.
    """
    with _making:
        if (key := (run.folder, wanted.name, lock.key, links)) not in _made:
            try:
                _made[key] = Workplace(run, wanted, lock, links)
            except (OSError, GitError) as error:
                raise SetError(f"the set's copy of the project cannot be made: {error}") from None
        return _made[key]


class Workplace:
    """`folder` is the working directory, in the set's own copy of the project if it has one."""

    def __init__(self, run: Run, wanted: Set, lock: Lock, links: bool = True) -> None:
        # Not in the run's folder, which CI uploads with all that its links lead to.
        self._temporary = tempfile.TemporaryDirectory(prefix="abreast-", ignore_cleanup_errors=True)
        self._scratch = Path(self._temporary.name).resolve()
        config, projects = run.config, local_projects(wanted, lock)
        self.folder = (
            run.request.workdir if run.request.workdir.is_dir() else run.folder
        ).resolve()
        sources = [s.source for s in run.catalog.suites if not s.traits.ordinary_tests]
        own = [config.cache.resolve(), config.results.resolve()]
        sources = [each for each in sources if not each.resolve().is_relative_to(own[1])]
        tops = [top_of(self.folder) or self.folder, *(each.top.resolve() for each in projects)]
        suites = [path for top in dict.fromkeys(tops) for path in suite_paths(sources, top)]
        homes = [self.folder, *tops, *(each.folder.resolve() for each in projects)]
        self._homes = [*homes, *(home / "src" for home in homes)]
        self._spared = [*suites, own[0] / "environments", _WORKER]
        self._stores = [run.work, *config.data.values(), Path("~/.cache").expanduser()]
        self._suites = run.kept_suites.resolve()
        self._checkout: Path | None = None
        self._copy: Path | None = None
        self.project: Path | None = None  # its folder in the copy
        if around := [each for each in projects if self.folder.is_relative_to(each.top.resolve())]:
            project = min(around, key=lambda p: not self.folder.is_relative_to(p.folder.resolve()))
            self._checkout = top = project.top.resolve()
            suites, place = suite_paths(sources, top), self._scratch / "copy"
            self._copy = make_copy(
                project, self.folder, suites, place, config.cache, own, links=links
            )
            self._homes += [self._in_copy(home) for home in self._homes]
            self._spared += [self._in_copy(path) for path in suites]
            self.folder = self._in_copy(self.folder)
            self.project = self._in_copy(project.folder.resolve())

    def _in_copy(self, path: Path) -> Path:
        if self._checkout and self._copy and path.is_relative_to(self._checkout):
            return self._copy / path.relative_to(self._checkout)
        return path

    def variables(self, given: Mapping[str, str], compiled: Path) -> dict[str, str]:
        """Add worker/imports.py to a set's variables. It keeps its bytecode in `compiled`."""
        entries = given.get("PYTHONPATH", "").split(os.pathsep)
        asked = [self._own_entry((self.folder / each).resolve()) for each in entries if each]
        # Compilers and model hubs import what they have stored, which may be inside the checkout.
        named = (Path(value) for name, value in given.items() if _STORE.search(name))
        stores = (each.resolve() for each in (*self._stores, *named) if each.is_absolute())
        apart = [s for s in stores if not any(home.is_relative_to(s) for home in self._homes)]
        arguments = {
            "bytecode": str(compiled / "bytecode"),
            "homes": sorted(set(map(str, self._homes))),
            "spared": [str(path) for path in (*self._spared, *apart, *asked)],
            "suites": str(self._suites),
            "checkout": self._checkout and str(self._checkout),
            "copy": self._copy and str(self._copy),
        }
        with _making:
            if not (folder := self._scratch / digest(arguments)).exists():
                folder.mkdir()
                shutil.copy(_WORKER / "imports.py", folder / "_abreast_imports.py")
                (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(arguments=arguments))
        return {**given, "PYTHONPATH": os.pathsep.join(map(str, (folder, *asked)))}

    def search_path(self, given: str, interpreter: Path) -> str:
        """Return the PATH of the set's commands."""
        with _making:
            return own_search_path(given, interpreter, self._scratch / "bin")

    def own_words(self, words: Sequence[str]) -> list[str]:
        """Return a command as it runs in this set. It may raise SetError."""
        if not (self._checkout and self._copy):
            return list(words)
        with _making:
            return in_own_copy(words, self._checkout, self._copy, self.folder)

    def _own_entry(self, entry: Path) -> Path:
        """Move an entry of the set's PYTHONPATH to the copy, if its commit has that folder."""
        moved = self._in_copy(entry)
        return moved if moved != entry and ask(moved, "ls-files") else entry
