"""conda-lock.yml. It is read as YAML, since rattler's reader drops its categories."""

from functools import cached_property
from typing import Any

import yaml

from abreast.config.reading import read_bytes
from abreast.environments.projects.base import MOST_BYTES
from abreast.environments.projects.conda_based import (
    SUBDIR,
    CondaBasedLock,
    Locked,
    lacks_this_machine,
)
from abreast.environments.projects.entries import TEXT_LOADER
from abreast.model.locks import SetError
from abreast.system.text import decoded


class CondaLock(CondaBasedLock):
    @cached_property
    def _lock(self) -> Any:
        try:
            return yaml.load(decoded(read_bytes(self.path, MOST_BYTES)), TEXT_LOADER)
        except yaml.YAMLError as error:
            raise SetError(f"it is no valid YAML: {error}") from None

    def packages(self) -> list[Locked]:
        if (version := self._lock.get("version", "1")) != "1":
            raise SetError(f"its version is {version}, and Abreast reads 1")
        if SUBDIR not in (platforms := self._lock["metadata"]["platforms"]):
            raise lacks_this_machine(platforms)
        own = [each for each in self._lock["package"] if each["platform"] == SUBDIR]
        [groups] = self.chosen(sorted({each.get("category", "main") for each in own} - {"main"}))
        found = (
            Locked(each["name"], each["url"], each["version"], each["hash"].get("sha256"))
            for each in own
            if each.get("category", "main") in ("main", *groups)
        )
        return list(dict.fromkeys(found))  # a package stands once for each of its categories


KIND = CondaLock
