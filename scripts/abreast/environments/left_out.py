"""Refuses a working tree whose code needs a module that git ignores and no build makes again."""

import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.build import base_environment
from abreast.environments.local import local_projects
from abreast.environments.mamba import Mamba
from abreast.environments.over_users import pip_layer_of
from abreast.environments.pip_layer import APPLICATION
from abreast.environments.worktree import is_foreign, listed_files
from abreast.model.locks import Lock, SetError
from abreast.suites.code import OF_SUITES
from abreast.system.errors import Refused

_MODULE = re.compile(r"[A-Za-z_]\w*(\.py|(\.[\w-]+)?\.so)")
_LOCAL = re.compile(r"_version|local_(settings|config)|(settings|config)[_/]local")
_MOST_NAMED = 3


def refuse_left_out_modules(sets: Sequence[Set], locks: Sequence[Lock], mamba: Mamba) -> None:
    """Raise Refused if a set lacks such a module, since it would time other code without it."""
    for wanted, lock in zip(sets, locks, strict=True):
        for project in local_projects(wanted, lock):
            if not (project.is_worktree and project.pin.build == "git"):
                continue
            if not _Project(project.folder, None).ignored:
                continue  # as in CI, where nothing need be built to know that
            with suppress(SetError, OSError):  # building the set will meet it too, and say so
                wheel = None
                if project.pin.version != APPLICATION:
                    base = base_environment(wanted, lock.conda, mamba)
                    wheel = pip_layer_of(wanted, base, mamba.cache).wheel_of(
                        project.pin, lock.layered
                    )
                if names := [str(each) for each in left_out_modules(project.folder, wheel)]:
                    more = " and more" if names[_MOST_NAMED:] else ""
                    named = ", ".join(names[:_MOST_NAMED]) + more
                    raise Refused(
                        f"{named} in {project.folder} would not be tested, since git ignores that "
                        "and no build makes it. Add it with `git add --force`, have the build make "
                        "it, or move it away."
                    )


def left_out_modules(folder: Path, wheel: Path | None) -> list[Path]:
    """List the ignored modules that lie in a project's packages, or that its code imports.

    Those that its wheel has are not listed. An application has no wheel.
    """
    return list(_Project(folder, wheel).left_out())


class _Project:
    """All paths are relative to the project's folder."""

    def __init__(self, folder: Path, wheel: Path | None) -> None:
        self._folder, self._is_application = folder, wheel is None
        self._installed: set[tuple[str, ...]] = set()
        if wheel:
            with zipfile.ZipFile(wheel) as archive:
                names = (re.sub(r"^[^/]+\.data/\w+/", "", name) for name in archive.namelist())
                self._installed = {Path(name).parts for name in names}
        self._is_foreign = cache(lambda inner: is_foreign(folder / inner, ()))

    def _files(self, *flags: str) -> Iterator[Path]:
        """Yield what `git ls-files` lists with these flags, but for environments and results."""
        for path in listed_files(self._folder, *flags):
            if not any(map(self._is_foreign, path.parents[:-1])):
                yield path

    @cached_property
    def ignored(self) -> list[Path]:
        listed = self._files("--others", "--ignored", "--directory")
        return [path for path in listed if not self._is_foreign(path)]

    def left_out(self) -> Iterator[Path]:
        for path in self.ignored:
            yield from self._left_out_at(path)

    def _left_out_at(self, path: Path) -> Iterator[Path]:
        name, whole = _module_name(path), self._folder / path
        is_code = any(whole.glob("*.py")) if whole.is_dir() else _MODULE.fullmatch(path.name)
        if not (is_code and name.isidentifier()) or is_local_setting(path):
            return
        if OF_SUITES.search(str(path.parent)) or self._is_there(path):
            return
        if whole.is_dir() and not (whole / "__init__.py").exists():
            # It may only share its name with a library, as `datasets/` or a clone of that does.
            for child in sorted(whole.iterdir()):
                if not (child.is_symlink() and whole.resolve().is_relative_to(child.resolve())):
                    yield from self._left_out_at(path / child.name)
        elif self._is_package(path.parent) or self._is_imported(path):
            yield path

    @cached_property
    def _sources(self) -> list[Path]:
        """List the Python files of the working tree that the set has."""
        files = [f for f in self._files("--cached", "--others") if f.suffix == ".py"]
        if self._is_application:
            return [file for file in files if not OF_SUITES.search(str(file.with_suffix("")))]
        return [file for file in files if not self._installed.isdisjoint(_endings(file))]

    @cached_property
    def _texts(self) -> dict[Path, str]:
        files = (each for each in self._sources if (self._folder / each).is_file())
        return {each: (self._folder / each).read_text("utf-8", "replace") for each in files}

    @cached_property
    def _modules(self) -> set[tuple[str, ...]]:
        """List the set's modules and packages, each as the parts of its path."""
        files = self._sources if self._is_application else [Path(*each) for each in self._installed]
        paths = (each for file in files for each in (file, *file.parents[:-1]))
        return {(*each.parent.parts, _module_name(each)) for each in paths}

    def _is_there(self, path: Path) -> bool:
        """Say whether the set has this module, as a build's own or as that module's source."""
        endings = _endings(path.with_name(_module_name(path)))
        # Inside a package, a top-level module of the same name is another one.
        endings = endings[:-1] if self._is_package(path.parent) else endings
        return not self._modules.isdisjoint(endings)

    def _is_package(self, folder: Path) -> bool:
        if self._is_application:
            return bool(folder.name) and folder / "__init__.py" in self._sources
        inside = (file for file in self._sources if file.parent == folder)
        return any(not self._installed.isdisjoint(_endings(file)[:-1]) for file in inside)

    def _is_imported(self, path: Path) -> bool:
        name, parent = _module_name(path), re.escape(path.parent.name or "-")
        if name in sys.stdlib_module_names:
            return False
        package, among = rf"[\w.]*\b{parent}", rf"import +(\([^)]*|.*)\b{name}\b"
        for file, text in self._texts.items():
            beside = file.parent == path.parent
            forms = [rf"(from|import) +{package}\.{name}\b", rf"from +{package} +{among}"]
            if beside:
                forms += [rf"from +\.{name}\b", rf"from +\. +{among}"]
            if beside or path.parent in (Path(), Path("src")):
                forms += [rf"(from|import) +{name}\b"]
            if name in text and re.search(rf"(?m)(^|[:;])\s*({'|'.join(forms)})", text):
                return True
        return False


def is_local_setting(path: Path) -> bool:
    """Say whether an ignored module only gives the version, or how one machine is set up."""
    name = _module_name(path)
    return any(map(_LOCAL.fullmatch, (name, f"{path.parent.name}/{name}")))


def _module_name(path: Path) -> str:
    return path.name.partition(".")[0]


def _endings(path: Path) -> list[tuple[str, ...]]:
    """Return the path without none, one and more of its leading folders, such as `src`."""
    return [path.parts[start:] for start in range(len(path.parts))]
