"""poetry.lock, which Poetry exports as requirements with hashes."""

import re
import sys
from pathlib import Path

from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, read_toml
from abreast.environments.projects.requirements import needs_of, split_lines
from abreast.environments.uv import tool
from abreast.model.locks import SetError
from abreast.suites.code import file_hash
from abreast.system.files import digest, write_text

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
            [*self.pyproject.get("dependency-groups", ()), *own.get("group", ())],
        )
        words = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]

        def export(folder: Path) -> None:
            poetry = tool(self.cache, Path(sys.executable), *_POETRY) / "bin" / "poetry"
            command = [str(poetry), "export", "--no-interaction", "--no-cache", *words]
            write_text(folder / "requirements.txt", output_of(command, self.path.parent, _SETTINGS))

        # Poetry takes seconds to start.
        key = digest([self.path, words, _POETRY, *map(file_hash, self.inputs())], 16)
        folder = self.cache.once(f"wheels/{key}", "an export of poetry.lock", export)
        return needs_of(split_lines((folder / "requirements.txt").read_text("utf-8")), self.path)


KIND = PoetryLock
