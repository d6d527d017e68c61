"""Reads what the packages of a built environment say about themselves."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from abreast.config.packages import Package
from abreast.environments.programs import output_of
from abreast.model.locks import Environment, Lock, Pin

_FORGES = r"https://(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)/[\w.-]+/[\w.-]+"
_SOURCE_LABELS = ("source", "sourcecode", "repository", "code", "github", "gitlab")
_LIBRARY = re.compile(r".*\.so(\.[\d.]+)?")


@dataclass(frozen=True)
class Need:
    """What one package asks of another."""

    owner: str
    name: str
    accepts: Callable[[Pin], bool]
    optional: bool = False  # whether the other may be absent

    def is_met_by(self, pin: Pin | None) -> bool:
        return self.accepts(pin) if pin else self.optional


def name_of(name: str) -> str:
    """Return the one name that a package has in conda and in pip."""
    return Package("pip", canonicalize_name(name)).conda_name if name[0] != "_" else name


def pip_needs(owner: str, lines: Iterable[str], python: str) -> Iterator[Need]:
    """Yield the requirements that hold without extras, in that version of Python."""
    series = ".".join(python.split(".")[:2])
    facts = {"python_full_version": python, "python_version": series, "extra": ""}
    for line in lines:
        with suppress(InvalidRequirement):
            asked = Requirement(line)
            if not asked.marker or asked.marker.evaluate(facts):
                yield Need(name_of(owner), name_of(asked.name), partial(_pip_accepts, asked))


def python_of(lock: Lock) -> str:
    return next((pin.version for pin in lock.packages if pin.name == "python"), "")


class Installed:
    def __init__(self, base: Path, environment: Environment, lock: Lock) -> None:
        self._base, self._environment, self._lock = base, environment, lock

    def needs(self) -> Iterator[Need]:
        for name, record in self._records.items():
            for key in ("depends", "constrains"):
                for text in record.get(key) or ():
                    other, accepts = re.split(r"[^\w.-]", text)[0], partial(_conda_accepts, text)
                    yield Need(name, name_of(other), accepts, key == "constrains")
        for pin in self._lock.layered:
            if found := self._distributions.get(name_of(pin.name)):
                yield from pip_needs(pin.name, found.requires or (), python_of(self._lock))

    def is_python_package(self, name: str) -> bool:
        return name in self._distributions

    def repository(self, name: str) -> str | None:
        """Return the address that the package's metadata gives for its source."""
        facts = self._distributions[name].metadata
        links = [each.partition(",")[::2] for each in facts.get_all("Project-URL") or ()]
        links += [
            ("", each) for key in ("Home-page", "Download-URL") for each in facts.get_all(key) or ()
        ]
        links.sort(key=lambda link: re.sub(r"\W", "", link[0]).lower() not in _SOURCE_LABELS)
        found = (re.match(_FORGES, address.strip()) for _, address in links)
        return next((each[0] for each in found if each and "/sponsors/" not in each[0]), None)

    def compiled_bytes(self, names: Collection[str]) -> int:
        """Return the size of these packages' own native libraries."""
        files = {self._base / f for n in names for f in self._records.get(n, {}).get("files", ())}
        for found in filter(None, map(self._distributions.get, names)):
            files |= {Path(str(found.locate_file(each))) for each in found.files or ()}
        # A folder such as numpy.libs holds other projects' libraries.
        own = (f for f in files if _LIBRARY.fullmatch(f.name) and f.parent.suffix != ".libs")
        return sum(file.stat().st_size for file in {f.resolve() for f in own} if file.is_file())

    @cached_property
    def _records(self) -> dict[str, dict[str, Any]]:
        records = (json.loads(file.read_bytes()) for file in self._base.glob("conda-meta/*.json"))
        return {name_of(record["name"]): record for record in records}

    @cached_property
    def _distributions(self) -> dict[str, metadata.Distribution]:
        python = self._environment.variables.get("RETICULATE_PYTHON") or self._base / "bin/python"
        if not Path(python).exists():
            return {}
        path = output_of(
            [python, "-I", "-c", "import sys; print(*sys.path, sep='\\0')"], self._base
        )
        found = list(metadata.distributions(path=path.removesuffix("\n").split("\0")))
        return {name_of(each.name): each for each in reversed(found) if each.name}


def _pip_accepts(asked: Requirement, pin: Pin) -> bool:
    with suppress(InvalidVersion):
        return asked.specifier.contains(pin.version, prereleases=True)
    return True


def _conda_accepts(spec: str, pin: Pin) -> bool:
    import rattler  # only here, since existing environments do without it

    return pin.from_conda and rattler.MatchSpec(spec).matches(
        rattler.PackageRecord(pin.name, pin.version, rattler.BuildString(pin.build), 0, "noarch")
    )
