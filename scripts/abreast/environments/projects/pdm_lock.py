"""pdm.lock, which PDM checks and exports as requirements."""

import re
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, read_toml
from abreast.environments.projects.exporting import kept_export, locked_needs, program_of
from abreast.environments.projects.requirements import split_lines
from abreast.model.locks import SetError

PDM = ("pdm==2.29.4", "hishel==1.4.0")  # it allows a later hishel, and fails with that


class PdmLock(ProjectFile):
    follows_pyproject = True

    @cached_property
    def _lock(self) -> dict[str, Any]:
        return read_toml(self.path)

    def needs(self, python: Path) -> Needs:
        locked = self._lock["metadata"].get("groups", ())
        [groups] = self.chosen([name for name in locked if name != "default"])
        extras = self.pyproject.get("project", {}).get("optional-dependencies", ())
        # Unless one group for development is named, PDM would add them all.
        only_extras = {*map(canonicalize_name, groups)} <= {*map(canonicalize_name, extras)}
        words = [*(f"--group={name}" for name in groups), *["--prod"] * only_extras]
        text = kept_export(self, [words, PDM], lambda: self._export(python, words))
        text = text.replace("file:///${PROJECT_ROOT}", self.project.as_uri())
        return locked_needs(self, list(map(self._with_hashes, split_lines(text))))

    def _export(self, python: Path, words: list[str]) -> str:
        pdm = program_of(self, PDM)
        with tempfile.TemporaryDirectory(prefix="abreast-") as home:
            settings = {"HOME": home, "PDM_PYTHON": str(python)}
            settings |= dict.fromkeys(("PDM_USE_VENV", "PDM_CHECK_UPDATE"), "false")
            try:
                output_of([pdm, "lock", "--check"], self.project, settings)
            except SetError as error:
                raise SetError(f"PDM finds it stale or broken. Run `pdm lock`. {error}") from None
            return output_of([pdm, "export", "--no-hashes", *words], self.project, settings)

    @cached_property
    def _hashes(self) -> dict[tuple[str, str], list[str]]:
        """The hashes by name and version. A package stands once more for each set of extras."""
        found: dict[tuple[str, str], list[str]] = {}
        for package in self._lock.get("package", ()):
            own = found.setdefault((canonicalize_name(package["name"]), package.get("version")), [])
            own += [file["hash"] for file in package.get("files", ()) if file["hash"] not in own]
        return found

    def _with_hashes(self, line: str) -> str:
        """Add a release's hashes. PDM exports none at all if a folder or a commit has none."""
        pinned = re.match(r"([\w.-]+)(?:\[.*?\])?==([^\s;]+)", line)
        hashes = self._hashes.get((canonicalize_name(pinned[1]), pinned[2]), []) if pinned else []
        return " ".join([line, *(f"--hash={each}" for each in hashes)])


KIND = PdmLock
