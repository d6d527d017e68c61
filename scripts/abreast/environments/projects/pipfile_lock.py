"""Pipfile.lock, which Pipenv checks and exports as requirements with hashes."""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from abreast.config.reading import read_bytes
from abreast.environments.programs import output_of
from abreast.environments.projects.base import MOST_BYTES, Needs, ProjectFile
from abreast.environments.projects.exporting import kept_export, locked_needs, program_of
from abreast.environments.projects.requirements import split_lines
from abreast.model.locks import SetError
from abreast.system.files import write_text
from abreast.system.text import decoded

PIPENV = ("pipenv==2026.20.3",)
_SECTIONS = {"dev": "develop"}  # of the lock, where a group has another name there


class PipfileLock(ProjectFile):
    @cached_property
    def _lock(self) -> dict[str, Any]:
        return dict(json.loads(decoded(read_bytes(self.path, MOST_BYTES))))

    def inputs(self) -> list[Path]:
        return [*super().inputs(), *filter(Path.is_file, [self.path.with_name("Pipfile")])]

    def python_range(self) -> str:
        requires = self._lock["_meta"].get("requires", {})
        version = requires.get("python_version") or requires.get("python_full_version")
        return f"=={'.'.join(version.split('.')[:2])}.*" if version else super().python_range()

    def needs(self, python: Path) -> Needs:
        others = self._lock.keys() - {"_meta", "default", *_SECTIONS.values()}
        [groups] = self.chosen([*sorted(others), *_SECTIONS])
        sections = ",".join(["default", *(_SECTIONS.get(name, name) for name in groups)])
        text = kept_export(self, [sections, PIPENV], lambda: self._export(sections))
        return locked_needs(self, split_lines(text))

    def _export(self, sections: str) -> str:
        """Export a copy, since Pipenv would read the project's `.env` and may write beside it."""
        pipenv, manifest = program_of(self, PIPENV), self.path.with_name("Pipfile")
        with tempfile.TemporaryDirectory(prefix="abreast-") as home:
            copy, settings = Path(home), {"HOME": home}
            write_text(copy / "Pipfile.lock", json.dumps(self._lock))
            write_text(copy / "Pipfile", decoded(read_bytes(manifest, MOST_BYTES)))
            _verify(pipenv, copy, settings)
            words = ("requirements", "--hash", f"--categories={sections}")
            return output_of([pipenv, *words], copy, settings)


def _verify(pipenv: Path, copy: Path, settings: Mapping[str, str]) -> None:
    """Raise SetError unless the lock fits its Pipfile, with the user's pip settings or with none.

    The hash of a Pipfile that names no source covers the indexes in those settings.
    """
    of_pip = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    of_pip["XDG_CONFIG_HOME"] = os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config")
    with suppress(SetError):
        output_of([pipenv, "verify"], copy, settings)
        return
    try:
        output_of([pipenv, "verify"], copy, {**settings, **of_pip})
    except SetError as error:
        raise SetError(f"Pipenv finds it stale or broken. Run `pipenv lock`. {error}") from None


KIND = PipfileLock
