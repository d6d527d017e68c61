"""uv.lock, which uv exports as a standard lock."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs
from abreast.environments.projects.pylock import Pylock
from abreast.environments.projects.pyproject import Pyproject, declared
from abreast.environments.uv import uv_program
from abreast.model.locks import SetError


class UvLock(Pylock, Pyproject):
    def needs(self, python: Path) -> Needs:
        if (version := self.lock.get("version")) != 1:
            raise SetError(
                f"its version is {version}, and Abreast's uv reads 1. "
                "Give the set the file of `uv export -o pylock.toml` in its place."
            )
        extras, groups = self.extras_and_groups()
        words = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        words += ["--frozen", "--offline", "--no-config", "--no-cache", "--no-default-groups"]
        words += ["--no-emit-project", "--format=pylock.toml", f"--python={python}"]
        exported = output_of([uv_program(), "export", *words], self.project)
        needs, markers = self.select(tomllib.loads(exported), python, [], [])
        self._refuse_if_stale(declared(self.pyproject, extras, groups), markers)
        return needs

    def _refuse_if_stale(self, requirements: Iterable[str], markers: Mapping[str, str]) -> None:
        """Check the lock against pyproject.toml. `uv lock --check` may build or download."""
        overrides = self.lock.get("manifest", {}).get("overrides", ())
        overridden = {each["name"] for each in overrides}
        for wanted in map(Requirement, requirements):
            name = canonicalize_name(wanted.name)
            if name in overridden or (wanted.marker and not wanted.marker.evaluate(dict(markers))):
                continue
            held = [each.get("version") for each in self.lock["package"] if each["name"] == name]
            if not any(not each or wanted.specifier.contains(each, True) for each in held):
                raise SetError(
                    f"it is stale: pyproject.toml requires {wanted}, and it holds "
                    f"{' and '.join(held) or 'none'}. Run `uv lock`."
                )


KIND = UvLock
