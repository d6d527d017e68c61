"""poetry.lock, which Poetry exports as requirements with hashes."""

import re
from pathlib import Path

from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, read_toml
from abreast.environments.projects.exporting import kept_export, locked_needs, program_of
from abreast.environments.projects.requirements import split_lines
from abreast.model.locks import SetError

_POETRY = ("poetry==2.5.3", "poetry-plugin-export==1.10.1")
_SETTINGS = {"POETRY_VIRTUALENVS_CREATE": "false", "POETRY_KEYRING_ENABLED": "false"}


class PoetryLock(ProjectFile):
    follows_pyproject = True

    def python_range(self) -> str:
        """Read `^3.10` and `~3.10` too. Of any other of Poetry's spellings, nothing is taken."""
        text = str(read_toml(self.path).get("metadata", {}).get("python-versions", ""))
        text = re.sub(r"~(?=\d)(3\.\d+)[\d.]*", r"==\1.*", text.replace("^", ">="))
        return text if re.fullmatch(r"([<>=!~]+ *[\d.*]+,? *)+", text) else ""

    def needs(self, python: Path) -> Needs:
        version = str(read_toml(self.path).get("metadata", {}).get("lock-version"))
        if not version.startswith(("1.", "2.")):
            raise SetError(
                f"its lock-version is {version}, and Abreast's Poetry reads 1 and 2. "
                "Give the set the file of `poetry export -o requirements.txt` in its place."
            )
        project, own = (
            self.pyproject.get("project", {}),
            self.pyproject.get("tool", {}).get("poetry", {}),
        )
        extras, groups = self.chosen(
            [*project.get("optional-dependencies", ()), *own.get("extras", ())],
            [*self.pyproject.get("dependency-groups", ()), *own.get("group", ())]
            + ["dev"] * ("dev-dependencies" in own),
        )
        words = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]

        def export() -> str:
            command = (program_of(self, _POETRY), "export", "--no-interaction", "--no-cache")
            return output_of([*command, *words], self.path.parent, _SETTINGS)

        return locked_needs(self, split_lines(kept_export(self, [words, _POETRY], export)))


KIND = PoetryLock
