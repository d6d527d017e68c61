"""pyproject.toml: a project's dependencies, extras and groups, which are mostly ranges."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dependency_groups import resolve
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from abreast.environments.projects.base import Needs, ProjectFile
from abreast.model.locks import SetError


class Pyproject(ProjectFile):
    def needs(self, python: Path) -> Needs:
        project = self.pyproject.get("project", {})
        listed = project and "dependencies" not in project.get("dynamic", ())
        if not listed and len(self.wanted.repositories) == len(self.wanted.files):
            raise SetError(
                "it lists no dependencies under [project], so only building the project shows "
                "them. Add the repository to the set."
            )
        return Needs(list(declared(self.pyproject, *self.extras_and_groups())))

    def extras_and_groups(self) -> list[list[str]]:
        extras = self.pyproject.get("project", {}).get("optional-dependencies", ())
        return self.chosen(extras, self.pyproject.get("dependency-groups", ()))


def declared(
    document: Mapping[str, Any], extras: Sequence[str], groups: Sequence[str]
) -> Iterator[str]:
    """Yield the requirements. One that names the project itself stands for its extras."""
    project = document.get("project", {})
    name = canonicalize_name(project.get("name", ""))
    optional = {
        canonicalize_name(k): v for k, v in project.get("optional-dependencies", {}).items()
    }
    waiting = [
        *project.get("dependencies", ()),
        *resolve(document.get("dependency-groups", {}), *groups),
    ]
    waiting += [f"{name}[{extra}]" for extra in extras]
    while waiting:
        requirement = Requirement(text := waiting.pop(0))
        if canonicalize_name(requirement.name) != name:
            yield text
            continue
        for extra in requirement.extras:
            waiting += optional.pop(canonicalize_name(extra), ())


KIND = Pyproject
