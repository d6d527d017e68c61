"""What every kind of project file answers, and what lies beside such a file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name

from abreast.config.reading import read_bytes
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.model.locks import Pin, SetError
from abreast.system.git import top_of

MOST_BYTES = 50_000_000
USUAL_EXTRAS = ("bench", "benchmark", "benchmarks")


@dataclass(frozen=True)
class Needs:
    """What a file asks of pip."""

    lines: Sequence[str] = ()  # requirements, as in pip's files
    constraints: Sequence[str] = ()
    options: Sequence[str] = ()  # the lines that say where and how pip is to look
    locked: bool = False  # whether the lines are all that is needed, each at one version
    pins: Sequence[Pin] = ()  # what is locked down to the file to download
    folders: Sequence[Path] = ()  # local projects
    extras: Mapping[Path, set[str]] = field(default_factory=dict)  # of those projects


class ProjectFile:
    """One file. Its subclass is the KIND of a module in environments/projects/."""

    follows_pyproject = False  # whether it gives what pyproject.toml requires, or else fails

    def __init__(self, path: Path, wanted: Set, cache: Cache, project: Path | None = None) -> None:
        """`project` is the folder of the package that is compared, if that lies below the file."""
        self.path, self.wanted, self.cache = path, wanted, cache
        self.project = project or path.parent
        self.remarks: list[str] = []  # for the report, each to follow the file's name
        self.offered: set[str] = set()  # its groups and extras, once `needs` has read them
        self.origins: dict[str, str] = {}  # of those lines that stand in another place
        self.local_names: set[str] = set()  # the packages that must come from its local projects

    def conda(self) -> list[str]:
        """Return what it asks of conda-forge, in the grammar of a set's packages."""
        return []

    def needs(self, python: Path) -> Needs:
        """Return what it asks of pip, in the environment of this interpreter."""
        raise NotImplementedError

    def check_built(self, name: str, requirements: Sequence[str]) -> None:
        """Fail if it was locked for other requirements than a project's wheel turns out to have."""

    def variables(self) -> dict[str, str]:
        """Return the variables that it sets for the set's workers."""
        return {}

    def unfollowed(self) -> dict[str, object]:
        """Return its settings that Abreast cannot follow, in which two sides must not differ."""
        return {}

    def inputs(self) -> list[Path]:
        """List the files that its answers depend on."""
        return [file for file in (self.path, self.project / "pyproject.toml") if file.is_file()]

    def python(self) -> str:
        """Return the versions of Python that it allows, as a specifier."""
        top = top_of(self.project) or self.project
        for folder in (f for f in (self.project, *self.project.parents) if f.is_relative_to(top)):
            if (file := folder / ".python-version").is_file():
                text = read_bytes(file, MOST_BYTES).decode("utf-8-sig", "replace")
                if found := re.search(r"(?m)^\s*(?:c?python[@-]?)?(3\.\d+)(\.\d+)?\s*$", text):
                    return f"=={found[1]}{found[2] or '.*'}"
        return self.python_range()

    def python_range(self) -> str:
        return str(self.pyproject.get("project", {}).get("requires-python", ""))

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return pyproject_in(self.project)

    def chosen(self, *offered: Iterable[str]) -> list[list[str]]:
        """Return those of each kind of names, such as groups and extras, that the set wants."""
        wanted = (*(self.wanted.extras or USUAL_EXTRAS), *self.wanted.test_extras)
        found = [[name for name in own if canonicalize_name(name) in wanted] for own in offered]
        taken = sorted({canonicalize_name(name) for own in found for name in own})
        self.remarks += [f'also gives the group "{name}"' for name in taken]
        self.offered |= {canonicalize_name(name) for own in offered for name in own}
        return found


def markers_for(python: str) -> dict[str, str]:
    """Return the values in which markers differ from Abreast's own, for this version of Python."""
    full = dict.fromkeys(("python_full_version", "implementation_version"), python)
    return full | {"python_version": ".".join(python.split(".")[:2])}


def pyproject_in(folder: Path) -> dict[str, Any]:
    return read_toml(file) if (file := folder / "pyproject.toml").is_file() else {}


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_bytes(file, MOST_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SetError(f"{file.name} is no valid TOML in UTF-8: {error}") from None
