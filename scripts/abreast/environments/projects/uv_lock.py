"""uv.lock, which uv exports as a standard lock."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli
from dependency_groups import resolve
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from abreast.environments.activation import variables_for
from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, pyproject_in
from abreast.environments.projects.exporting import kept_export
from abreast.environments.projects.pylock import Pylock
from abreast.environments.projects.pyproject import Pyproject, declared, optional_in
from abreast.environments.projects.sources import Source, Sources
from abreast.environments.uv import uv_program
from abreast.model.locks import SetError

_Asked = tuple[str, frozenset[str], tuple[str, ...]]  # a name, its extras and its source


class UvLock(Pylock, Pyproject):
    def needs(self, python: Path) -> Needs:
        if (version := self.lock.get("version")) != 1:
            raise SetError(
                f"its version is {version}, and Abreast's uv reads 1. "
                "Give the set the file of `uv export -o pylock.toml` in its place."
            )
        extras, groups = self.extras_and_groups()
        words = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        words += ["--frozen", "--no-config", "--no-cache", "--no-default-groups"]
        words += ["--no-emit-project", "--format=pylock.toml", f"--python={python}"]
        command = [uv_program(), "export", *words]
        try:
            exported = output_of([*command, "--offline"], self.project)
        except SetError:  # uv downloads a file that the lock has no hash for
            online = variables_for(python, {"UV_SYSTEM_CERTS": "1"}, downloads=True)
            exported = kept_export(self, words, lambda: output_of(command, self.project, online))
        needs, markers = self.select(tomli.loads(exported), python, [], [])
        self._markers = markers
        # `uv lock --check` may build or download, and minds another index for the same files.
        self._refuse_unmet(declared(self.pyproject, extras, groups), markers)
        for key in ("constraint-dependencies", "override-dependencies"):
            self._refuse_unmet(self.sources.setting(key), markers, only_limits=True)
        for folder in needs.folders:
            self._refuse_unmet(declared(pyproject_in(folder), [], []), markers)
        # Nobody can mend the baseline's lock, and the change that mends it has to pass.
        for folder in (self.project, *needs.folders) if self.wanted.name != "baseline" else ():
            self._refuse_changed(folder, groups if folder == self.project else [], markers)
        return needs

    def extras_and_groups(self) -> list[list[str]]:
        """Take dynamic extras too, which only the lock lists."""
        extras = [*optional_in(self.pyproject)]
        extras = extras or [*self._entry(self.project).get("optional-dependencies", ())]
        return self.chosen(extras, self.pyproject.get("dependency-groups", ()))

    def check_built(self, name: str, requirements: Sequence[str]) -> None:
        own = (each for each in self.lock["package"] if each["name"] == name)
        if any("metadata" in each and "git" not in each["source"] for each in own):
            self._refuse_unmet(requirements, self._markers)

    def unfollowed(self) -> dict[str, object]:
        return {}

    def _entry(self, folder: Path) -> dict[str, Any]:
        """Return what the lock says about the project in that folder."""
        local, start = Source("path", str(folder)), self.path.parent
        packages = self.lock.get("package", ())
        return next((e for e in packages if Source.of(e["source"], start) == local), {})

    def _refuse_unmet(
        self, requirements: Sequence[object], markers: Mapping[str, str], only_limits: bool = False
    ) -> None:
        overrides = self.lock.get("manifest", {}).get("overrides", ())
        overridden = set() if only_limits else {each.get("name") for each in overrides}
        overridden |= {str(each) for each in self.sources.setting("exclude-dependencies")}
        for wanted in (Requirement(each) for each in requirements if isinstance(each, str)):
            name = canonicalize_name(wanted.name)
            if name in overridden or not _applies(wanted.marker, markers):
                continue
            held = [each.get("version") for each in self.lock["package"] if each["name"] == name]
            met = any(not each or wanted.specifier.contains(each, True) for each in held)
            if not met and (held or not only_limits):
                raise _stale(f"requires {wanted}, and it holds {' and '.join(held) or 'none'}")

    def _refuse_changed(
        self, folder: Path, groups: Sequence[str], markers: Mapping[str, str]
    ) -> None:
        """Compare the names, extras and sources of a project's requirements with those locked."""
        document, sources = pyproject_in(folder), Sources(folder)
        project, locked = document.get("project"), self._entry(folder).get("metadata", {})
        if not project or {"dependencies", "optional-dependencies"} & {*project.get("dynamic", ())}:
            return

        def asked(texts: Sequence[str], section: str) -> set[_Asked]:
            found = set()
            for each in (r for r in map(Requirement, texts) if _applies(r.marker, markers)):
                source = sources.of(each, markers, section)
                source = source or (Source.at(each.url, folder) if each.url else None)
                found.add(_asked(each.name, each.extras, source))
            return found

        def held(entries: Sequence[Mapping[str, Any]], extra: str) -> set[_Asked]:
            return {
                _asked(each["name"], each.get("extras", ()), Source.of(each, self.path.parent))
                for each in entries
                if _applies(each.get("marker"), {**markers, "extra": extra})
            }

        always = asked(project.get("dependencies", ()), "")
        changed = set()
        for extra, texts in {"": [], **optional_in(document)}.items():
            changed |= (always | asked(texts, extra)) ^ held(locked.get("requires-dist", ()), extra)
        for group in map(canonicalize_name, groups):
            now = asked(resolve(document["dependency-groups"], group), group)
            changed |= now ^ held(locked.get("requires-dev", {}).get(group, ()), "")
        if names := sorted({name for name, *_ in changed} - {canonicalize_name(project["name"])}):
            raise _stale(f"has changed what {project['name']} asks of {' and '.join(names)}")


def _asked(name: str, extras: Iterable[str], source: Source | None) -> _Asked:
    own = frozenset(map(canonicalize_name, extras))
    return canonicalize_name(name), own, source.identity if source else ()


def _applies(marker: Marker | str | None, markers: Mapping[str, str]) -> bool:
    return not marker or Marker(str(marker)).evaluate(dict(markers))


def _stale(how: str) -> SetError:
    return SetError(f"it is stale: pyproject.toml {how}. Run `uv lock`.")


KIND = UvLock
