"""pyproject.toml: a project's dependencies, extras and groups, which are mostly ranges."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from dependency_groups import resolve
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from abreast.environments.pip import Pip
from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, markers_for, pyproject_in
from abreast.environments.projects.sources import Source, Sources
from abreast.model.locks import SetError
from abreast.system.credentials import refuse_credentials
from abreast.system.errors import Refused

# The settings of [tool.uv] that choose versions in a way that pip cannot.
_ONLY_UV = (
    *("override-dependencies", "exclude-dependencies", "exclude-newer", "exclude-newer-package"),
    *("resolution", "prerelease", "index-url", "extra-index-url", "find-links"),
)


class Pyproject(ProjectFile):
    follows_pyproject = True

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.project)

    def needs(self, python: Path) -> Needs:
        project = self.pyproject.get("project", {})
        listed = project and "dependencies" not in project.get("dynamic", ())
        if not listed and len(self.wanted.repositories) == len(self.wanted.files):
            raise SetError(
                "it lists no dependencies under [project], so only building the project shows "
                "them. Add the repository to the set."
            )
        lines, folders = self._followed(python, *self.extras_and_groups())
        options = [
            f"--{'index-url' if each.get('default') else 'extra-index-url'} {source.url}"
            for folder, each in self.sources.indexes
            if not each.get("explicit") and (source := Source.of({"index": each["url"]}, folder))
        ]
        constraints = self.sources.setting("constraint-dependencies")
        return Needs(lines, constraints, options, folders=[*folders], extras=folders)

    def extras_and_groups(self) -> list[list[str]]:
        extras = self.pyproject.get("project", {}).get("optional-dependencies", ())
        return self.chosen(extras, self.pyproject.get("dependency-groups", ()))

    def unfollowed(self) -> dict[str, object]:
        # pip takes the newest release in any index, and uv the first index that has the package.
        indexes = [each["url"] for _, each in self.sources.indexes if not each.get("explicit")]
        settings = {f"[tool.uv]'s {key}": self.sources.setting(key) for key in _ONLY_UV}
        return {"indexes": indexes, **settings}

    def _followed(
        self, python: Path, extras: Sequence[str], groups: Sequence[str]
    ) -> tuple[list[str], dict[Path, set[str]]]:
        """Return the requirements, each from its source, and the local projects' extras."""
        if not self.sources.names:
            return declared(self.pyproject, extras, groups), {}
        markers = markers_for(output_of([python, "-V"], python.parent).split()[1])
        lines: list[str] = []
        folders: dict[Path, set[str]] = {}
        waiting = [(self.project, extras, groups)]
        while waiting:
            folder, extras, groups = waiting.pop(0)
            sources, document = Sources(folder), pyproject_in(folder)
            _refuse_unlisted(document)
            for text, section in sections(document, extras, groups):
                wanted = Requirement(text)
                applies = not wanted.marker or wanted.marker.evaluate(markers)
                if not (source := sources.of(wanted, markers, section) if applies else None):
                    lines += [text] if folder == self.project else []  # others' wheels say it
                elif source.kind != "path" or Path(source.place).is_file():
                    lines.append(_line(wanted, source, python))
                elif not (local := Path(source.place)).is_dir():
                    raise Refused(
                        f"pyproject.toml takes {wanted.name} from a path that {self.wanted.name} "
                        "does not have, so it would not be tested. Commit it in this repository, "
                        "or give it to each set: --baseline .#REV,PATH --target .,PATH"
                    )
                elif local not in folders or not wanted.extras <= folders[local]:
                    folders.setdefault(local, set()).update(wanted.extras)
                    waiting.append((local, sorted(wanted.extras), []))
                    self.local_names.add(canonicalize_name(wanted.name))
        return list(dict.fromkeys(lines)), folders


def _line(wanted: Requirement, source: Source, python: Path) -> str:
    refuse_credentials(url := source.url)
    if source.kind == "index":
        url = Pip(python.parents[1], url).locate(f"{wanted.name}{wanted.specifier}")
    extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
    return f"{wanted.name}{extras} @ {url}"


def _refuse_unlisted(document: Mapping[str, Any]) -> None:
    """Refuse the sources of requirements that [project] does not list, and that a wheel loses."""
    project, tools = document.get("project", {}), document.get("tool", {})
    if "dependencies" in project:
        return
    if "dependencies" in project.get("dynamic", ()) and tools.get("uv", {}).get("sources"):
        raise Refused(
            "pyproject.toml's dependencies are dynamic, so without a uv.lock they would not come "
            "from [tool.uv.sources]. Commit the file of `uv lock`."
        )
    for name, given in tools.get("poetry", {}).get("dependencies", {}).items():
        entries = given if isinstance(given, list) else [given]
        tables = (each for each in entries if isinstance(each, dict))
        if any("path" in each or each.get("source", "pypi").lower() != "pypi" for each in tables):
            raise Refused(
                f"without a poetry.lock, {name} would not come from where pyproject.toml says. "
                "Commit the file of `poetry lock`."
            )


def optional_in(document: Mapping[str, Any]) -> dict[str, list[str]]:
    optional = document.get("project", {}).get("optional-dependencies", {})
    return {canonicalize_name(extra): texts for extra, texts in optional.items()}


def declared(
    document: Mapping[str, Any], extras: Sequence[str], groups: Sequence[str]
) -> list[str]:
    return [text for text, _ in sections(document, extras, groups)]


def sections(
    document: Mapping[str, Any], extras: Sequence[str], groups: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each requirement with its extra or group, if it has one.

    One that names the project itself stands for its extras.
    """
    project = document.get("project", {})
    name, optional = canonicalize_name(project.get("name", "")), optional_in(document)
    waiting = [(text, "") for text in project.get("dependencies", ())]
    for group in groups:
        waiting += [(t, group) for t in resolve(document.get("dependency-groups", {}), group)]
    for extra in map(canonicalize_name, extras):
        waiting += [(text, extra) for text in optional.pop(extra, ())]
    while waiting:
        text, section = waiting.pop(0)
        if canonicalize_name((requirement := Requirement(text)).name) != name:
            yield text, section
            continue
        for extra in map(canonicalize_name, requirement.extras):
            waiting += [(each, extra) for each in optional.pop(extra, ())]


KIND = Pyproject
