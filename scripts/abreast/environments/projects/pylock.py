"""pylock.toml, the standard lock, which names each file to download."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from abreast.config.addresses import absolute
from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, read_toml
from abreast.environments.uv import tool
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import refuse_credentials

_PACKAGING = "packaging==26.3"  # Snakemake holds Abreast's own at a release that reads no locks
_SELECT = Path(__file__).parents[2] / "worker" / "select_from_lock.py"


class Pylock(ProjectFile):
    @cached_property
    def lock(self) -> dict[str, Any]:
        return read_toml(self.path)

    def python_range(self) -> str:
        return str(self.lock.get("requires-python") or super().python_range())

    def needs(self, python: Path) -> Needs:
        if not str(version := self.lock.get("lock-version")).startswith("1."):
            raise SetError(
                f"its lock-version is {version}, and Abreast reads 1. Export it in that version."
            )
        extras, groups = self.chosen(
            self.lock.get("extras", ()), self.lock.get("dependency-groups", ())
        )
        groups += self.lock.get("default-groups", ())
        return self.select(self.lock, python, extras, groups)[0]

    def select(
        self, lock: Mapping[str, Any], python: Path, extras: Sequence[str], groups: Sequence[str]
    ) -> tuple[Needs, dict[str, str]]:
        """Return what the lock holds for this interpreter, and the values of its markers."""
        [library] = tool(self.cache, python, _PACKAGING).glob("lib/*/site-packages")
        # JSON has no times, and the locks' `upload-time` is optional.
        request = json.dumps(
            {"lock": lock, "extras": extras, "groups": groups}, default=lambda _: None
        )
        answer = json.loads(
            output_of([python, "-E", "-s", "-B", _SELECT, library], library, stdin=request)
        )
        if "error" in answer:
            raise SetError(f"{answer['error']}. Lock it anew, or name another Python.")
        local = [each for each in answer["packages"] if not (each["hashes"] or each["commit_id"])]
        pins = [self._pin(each) for each in answer["packages"] if each not in local]
        folders = [absolute(self.project / each["path"]) for each in local]
        return Needs(locked=True, pins=pins, folders=folders), answer["markers"]

    def _pin(self, found: Mapping[str, Any]) -> Pin:
        source = found["url"] or absolute(self.project / found["path"]).as_uri()
        refuse_credentials(source)
        if commit := found["commit_id"]:
            source = f"{found['type']}+{source}@{commit}"
        source += f"#subdirectory={found['subdirectory']}" if found["subdirectory"] else ""
        sha256 = (found["hashes"] or {}).get("sha256")
        return Pin(found["name"], found["version"], "pip", sha256, commit, source)


KIND = Pylock
