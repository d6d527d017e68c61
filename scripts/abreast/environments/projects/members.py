"""Opens the project files of a set, each as it is now or as it was at its revision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from abreast.config.packages import PROJECT_FILES, Package, is_project_file
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.projects.base import ProjectFile
from abreast.environments.projects.for_tests import ForTestsFile
from abreast.environments.repositories import files_at, find_commit, split_address
from abreast.environments.worktree import snapshot
from abreast.model.locks import SetError
from abreast.system.errors import UsageError
from abreast.system.git import top_of

INSIDE = " > "  # in a pin's source, between a file and a local project that it names
# Each kind's module, by how the names of its files end.
_KINDS = {
    "uv.lock": "uv_lock",
    "poetry.lock": "poetry_lock",
    "pdm.lock": "pdm_lock",
    "Pipfile.lock": "pipfile_lock",
    "pixi.lock": "pixi_lock",
    "conda-lock.yml": "conda_lock",
    "conda-lock.yaml": "conda_lock",
    "pyproject.toml": "pyproject",
    ".toml": "pylock",
    ".txt": "requirements",
    "ml": "conda_file",
}


class Member:
    def __init__(self, package: Package, wanted: Set, cache: Cache) -> None:
        self.source, self._cache = str(package.source), cache
        self.original = path = Path(wanted.repositories[self.source])
        self.commit = find_commit(package, str(path), cache) if package.revision else None
        self.name = f"{self.source} at {self.commit[:10]}" if self.commit else self.source
        if self.commit:
            address, inner = split_address(str(path))
            # It stays, since a file may name wheels that lie beside it.
            path = files_at(address, self.commit, cache, lasting=True) / inner
        if not path.is_file():
            raise SetError(f"there is no file {self.name}")
        # A workspace's lock serves several projects, and the set says which one is meant.
        folders = (Path(each) for each in wanted.repositories.values())
        below = [each for each in folders if self.original.parent in each.parents and each.is_dir()]
        project = path.parent / below[0].relative_to(self.original.parent) if below else None
        module = next(name for ending, name in _KINDS.items() if path.name.endswith(ending))
        kind: type[ProjectFile] = import_module(f"{__package__}.{module}").KIND
        self.file = kind(path, wanted, cache, project if module == "uv_lock" else None)

    @contextmanager
    def reading(self) -> Iterator[ProjectFile]:
        """Yield the file, and give its name to any error."""
        try:
            yield self.file
        except (SetError, UsageError) as error:
            said = str(error).replace(f"{self.file.path}: ", "")
            raise SetError(
                f"{self.name}: {said.replace(f'{self.file.path.parent}/', '')}"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SetError(f"{self.name}: it is not in the form of such a file: {error}") from None

    def local_project(self, folder: Path) -> tuple[str, str]:
        """Return the path from the file to a local project that it names, and its commit."""
        step = os.path.relpath(folder, self.file.path.parent)
        top = top_of(Path(os.path.normpath(self.original.parent / step)))
        if top is None or (self.commit and top != top_of(self.original)):
            raise SetError(
                f"{self.name} names the folder {step}, which is not in its git repository"
            )
        return step, self.commit or snapshot(top, self._cache)

    def unfollowed(self) -> dict[str, object]:
        with self.reading() as file:
            return file.unfollowed()

    def remarks(self) -> list[str]:
        path = self.file.path
        others = [n for n in PROJECT_FILES[:-1] if n != path.name and (path.parent / n).is_file()]
        chosen = f", and not from {' or '.join(others)}" if others else ""
        own = (f"{self.source} {remark}" for remark in dict.fromkeys(self.file.remarks))
        return [f"dependencies come from {self.name}{chosen}", *own]


class MemberForTests(Member):
    """Stands for all that the set's project says of its tests' needs, as one file in its folder."""

    def __init__(self, project: Package, wanted: Set, cache: Cache) -> None:
        self.source, self._cache = str(project.source), cache
        folder = Path(wanted.repositories[self.source])
        self.original, self.name = folder / "the project", "what the tests need"
        self.commit = find_commit(project, str(folder), cache) if project.revision else None
        if self.commit:
            address, inner = split_address(str(folder))
            folder = files_at(address, self.commit, cache, lasting=True) / inner
        self.file = ForTestsFile(folder / self.original.name, wanted, cache)

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(self.file.remarks))


def folder_named(address: str, step: str) -> str:
    """Return the local project that a file names, or that a project names for its tests."""
    start = Path(address).parent if is_project_file(address) else Path(address)
    return os.path.normpath(start / step)


def members_of(wanted: Set, cache: Cache) -> list[Member]:
    return [Member(package, wanted, cache) for package in sorted(wanted.files, key=repr)]
