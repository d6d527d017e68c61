"""Makes a set's Pythons import the set's own code, and keeps the bytecode that they compile.

workflow/workplace.py copies this beside a sitecustomize.py on PYTHONPATH, so it also starts in each
Python that a benchmark starts. Those starts are timed, so it imports only what Python has loaded.
"""
# ruff: noqa: PTH100, PTH112, PTH113, PTH120, PTH123

import _frozen_importlib_external as machinery
import _imp
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)
_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
# Some wheels install these by mistake, and a suite means its own.
_OF_SUITES = ("test", "tests", "bench", "benchmarks", "conftest")


def install(bytecode: str, **places: "Any") -> None:
    """Take effect in this process. `places` are the arguments of `_Guard`."""
    _keep_bytecode(bytecode)
    guard = _Guard(**places)
    guard.add_roots()
    guard.run_own_script()
    guard.load_own_files()
    sys.path_hooks.insert(0, guard.finder_for)
    for entry in filter(guard.covers, list(sys.path_importer_cache)):
        del sys.path_importer_cache[entry]


def follow_children() -> None:
    """Put this folder back on the PYTHONPATH of a child Python that gets variables of its own."""
    import functools
    import subprocess

    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def starting(self: "Any", args: "Any", *more: "Any", **options: "Any") -> None:
        given = options.get("env")
        if given is not None and ("PYTHONPATH" in given or "python" in str(args)):
            entries = os.fsdecode(given.get("PYTHONPATH", "")).split(os.pathsep)
            path = os.pathsep.join([_HERE, *(each for each in entries if each not in ("", _HERE))])
            options["env"] = {**given, "PYTHONPATH": path}
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = starting  # type: ignore[method-assign]


def _within(path: str, folders: "list[str]") -> bool:
    return f"{path}/".startswith(tuple(f"{each.rstrip('/')}/" for each in folders))


class _Guard:
    """Knows the user's folders, in which the same code would be found by every set."""

    def __init__(
        self, homes: "list[str]", spared: "list[str]", suites: str, tree: "Any" = None
    ) -> None:
        """All paths are real ones.

        `homes` are the working directory and the projects. What lies in or below them gives way to
        the set's packages, unless it is in a `spared` folder. `suites` is the run's copy of the
        suites. The `tree` has this process's `copy` of the `checkout`, and the paths in that which
        trees/tree.py describes.
        """
        self._homes, self._suites, self._tree = homes, suites, tree or {}
        self._checkout, self._copy = self._tree.get("checkout"), self._tree.get("copy")
        # An environment has an application's files too, for those who use it without a tree.
        replaced = self._tree.get("replaced", ())
        sys.path[:] = [e for e in sys.path if not any(part in f"{e}/" for part in replaced)]
        libraries = [os.path.realpath(f"{each}/lib") for each in (sys.prefix, sys.base_prefix)]
        self._spared = [each for each in (*spared, *libraries) if each not in homes]
        if (scratch := os.environ.get("TMPDIR")) and not any(_within(h, [scratch]) for h in homes):
            self._spared.append(os.path.realpath(scratch))
        # Python adds the working directory or the script's folder only after this.
        passed = map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        added = {e for e in passed if self.covers(e) and os.path.realpath(e) not in spared}
        self._own = [entry for entry in sys.path if entry not in added]
        self._spared += map(os.path.realpath, self._own)
        script = getattr(sys, "argv", [""])[0]
        self._script = os.path.realpath(script) if os.path.isfile(script) else ""

    def add_roots(self) -> None:
        """Have the project imported from the tree, as an editable install would."""
        sites = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
        first = next(sites, len(sys.path))
        sys.path[first:first] = self._tree.get("roots", ())

    def is_data(self, path: str) -> bool:
        """Say whether all sides have this file of the working tree, though no commit has it."""
        return _within(os.path.abspath(path), self._tree.get("data", []))

    def covers(self, entry: str) -> bool:
        """Say whether an entry of sys.path is the user's, and not the set's."""
        path = os.path.realpath(entry)
        return _within(path, [*self._homes, self._suites]) and not _within(path, self._spared)

    def in_copy(self, path: str) -> str:
        """Return the path in this set's copy that stands for one in the checkout."""
        if self._checkout and self._copy and self.covers(path):
            real = os.path.realpath(path)
            if _within(real, [self._checkout]) and not _within(real, [self._suites, self._copy]):
                return f"{self._copy}{real[len(self._checkout) :]}"
        return path

    def finder_for(self, entry: str) -> "_Finder":
        if not (os.path.isdir(entry) and (self.covers(entry) or self.is_data(entry))):
            raise ImportError  # which leaves the entry to Python's own hooks
        return _Finder(entry, self)

    def gives_way(self, name: str, folder: str) -> bool:
        """Say whether the set's package is meant, though this folder has a module of that name."""
        folder, parent = os.path.realpath(folder), name.rpartition(".")[0]
        own, packages = f"{self.in_copy(folder)}/{name}", self._tree.get("packages", ())
        if own in packages or f"{own}.py" in packages:
            return False  # the set's package itself
        if self._tree.get("wins") and _within(own, self._tree["roots"]):
            return False
        if parent:  # only a namespace package has folders of both kinds
            entries = getattr(sys.modules.get(parent), "__path__", ())
            return _found(name, [each for each in entries if not self.covers(each)])
        if name in _OF_SUITES:
            return False
        if folder == os.path.dirname(self._script) and folder not in self._homes:
            return False  # a script's sibling
        if _within(folder, [self._suites]) and not self._is_at_home(name):
            return False  # a suite's helper
        standard = os.path.dirname(os.__file__)
        if _found(name, [each for each in self._own if each != standard]):
            return True
        later = sys.meta_path[sys.meta_path.index(machinery.PathFinder) + 1 :]  # editable installs
        return any(each.find_spec(name, None) for each in later if hasattr(each, "find_spec"))

    def _is_at_home(self, name: str) -> bool:
        return any(machinery.FileFinder(each, *_LOADERS).find_spec(name) for each in self._homes)

    def run_own_script(self) -> None:
        """Start again with the set's copy of the script, if this was given the checkout's."""
        own = self._script and self.in_copy(self._script)
        if os.path.isfile(own) and os.path.realpath(own) != self._script:
            with open("/proc/self/cmdline", "rb") as file:  # Python 3.9 has no sys.orig_argv
                words = file.read().split(b"\0")[: -1 - len(sys.argv)]
            os.execv(sys.executable, [*map(os.fsdecode, words), own, *sys.argv[1:]])

    def load_own_files(self) -> None:
        """Let a file of the checkout that is loaded by its path have the code of the set's copy."""
        loader, checkout = machinery.SourceFileLoader, self._checkout
        get_code = loader.get_code

        def get_own_code(given: "Any", name: str) -> "Any":
            path = str(given.path)
            if path.startswith(str(checkout)):
                own = self.in_copy(path)
                given = loader(name, own) if own != path and os.path.isfile(own) else given
            return get_code(given, name)

        if checkout:
            loader.get_code = get_own_code  # type: ignore[method-assign, assignment]


def _found(name: str, entries: "list[str]") -> bool:
    """Say whether these entries have that module. A mere folder of its name does not count."""
    for entry in entries:
        finder = sys.path_importer_cache.get(entry) or machinery.FileFinder(entry, *_LOADERS)
        if (spec := finder.find_spec(name)) and spec.loader:
            return True
    return False


class _Finder(machinery.FileFinder):
    """Finds modules in one of the user's folders."""

    def __init__(self, entry: str, guard: _Guard) -> None:
        super().__init__(entry, *_LOADERS)
        self._guard, self._in_copy = guard, machinery.FileFinder(guard.in_copy(entry), *_LOADERS)

    def find_spec(self, fullname: str, target: "Any" = None) -> "Any":
        # A package's modules lie wherever the package was found.
        find = super().find_spec if "." in fullname else self._in_copy.find_spec
        spec = find(fullname, target)
        if spec and spec.origin and self._guard.is_data(spec.origin):
            return None  # it may be a stale product of the code that has changed
        return None if spec and self._guard.gives_way(fullname, self.path) else spec

    def invalidate_caches(self) -> None:
        super().invalidate_caches()
        self._in_copy.invalidate_caches()


def _keep_bytecode(folder: str) -> None:
    """Keep what Python compiles, which it does only where it finds no valid bytecode.

    PYTHONPYCACHEPREFIX would make it ignore the bytecode that an environment has.
    """
    loader = machinery.SourceFileLoader
    compile_source = loader.source_to_code

    def source_to_code(self: "Any", data: "Any", path: "Any", *more: "Any", **how: "Any") -> "Any":
        if how or type(self) is not loader or not isinstance(data, bytes):
            return compile_source(self, data, path, *more, **how)
        # Without the path, so that each job's copy of a project finds it.
        key = _imp.source_hash(sys.flags.optimize, machinery.MAGIC_NUMBER + data)
        file = f"{folder}/{key.hex()}.{len(data)}"
        try:
            code = marshal.loads(self.get_data(file))
            _imp._fix_co_filename(code, os.fsdecode(path))  # type: ignore[attr-defined]
        except (OSError, EOFError, ValueError, TypeError):
            code = compile_source(self, data, path, *more)
            self.set_data(file, marshal.dumps(code))  # whole or not at all, and never an error
        return code

    loader.source_to_code = source_to_code  # type: ignore[method-assign]
