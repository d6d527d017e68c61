"""What the resolve and environment stages hand on. A failure travels in them as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from abreast.system.files import digest

_REGISTRIES = {
    **dict.fromkeys(("pip", "git"), "pip"),
    **dict.fromkeys(("cran", "cran-git"), "cran"),
    **dict.fromkeys(("julia", "julia-git"), "julia"),
    # Found in an existing environment: its interpreter, and what may change in place.
    **dict.fromkeys(("", "editable"), "none"),
    "imported": "none",
}


class SetError(Exception):
    """This set has no usable environment."""


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    build: str  # conda's, or else a key of _REGISTRIES
    sha256: str | None = None
    commit: str | None = None
    source: str | None = None  # as the set or a package's requirements name it
    subject: str | None = field(default=None, compare=False)  # of the commit

    @property
    def registry(self) -> str:
        return _REGISTRIES.get(self.build, "conda")

    @property
    def from_conda(self) -> bool:
        return self.registry == "conda"

    @property
    def identity(self) -> tuple[str | None, ...]:
        """A commit is the same code in any fork, and under any version that its tags give it."""
        return (self.name, self.commit or self.version, self.build, self.sha256)


def key_of(pins: Iterable[Pin]) -> str:
    return digest([pin.identity for pin in pins], 16)


class ForTests(StrEnum):
    """How much a side takes of what its project declares for tests and for development."""

    USUAL = "usual"
    ALL = "all"
    NONE = "none"


@dataclass(frozen=True)
class Basis:
    """Where the sides of `--against` get their packages. By default, from their files, today."""

    python: Path | None = None  # the interpreter of an environment that the user has
    as_of: str | None = None  # the last day whose releases count
    without_lock: bool = False
    for_tests: ForTests = ForTests.USUAL


@dataclass(frozen=True)
class Lock:
    """Exactly what a set holds. It names no mirror, and so no credentials."""

    set: str
    runtime: str | None = None
    packages: tuple[Pin, ...] = ()  # conda's, and then those that lie over them
    note: str | None = None  # why a device that was asked for will not work
    error: str | None = None
    requested: tuple[str, ...] = ()  # the set's packages, as they were typed
    remarks: tuple[str, ...] = ()  # for the report
    inputs: str | None = None  # a hash of the working trees and files that it was made from
    extras: tuple[str, ...] | None = None  # all that its files and projects offer, if that is known
    variables: dict[str, str] = field(default_factory=dict)  # that its files set for its workers
    basis: Basis = Basis()

    @property
    def conda(self) -> tuple[Pin, ...]:
        return tuple(pin for pin in self.packages if pin.from_conda)

    @property
    def layered(self) -> tuple[Pin, ...]:
        return tuple(pin for pin in self.packages if not pin.from_conda)

    @property
    def key(self) -> str:
        return key_of(self.packages)

    @property
    def without_repositories(self) -> "Lock":
        return replace(self, packages=tuple(pin for pin in self.packages if pin.build != "git"))

    @property
    def exact(self) -> bool:
        """Whether it says what code it holds, as an editable install or an import does not."""
        return not self.error and not {"editable", "imported"} & {p.build for p in self.packages}


@dataclass(frozen=True)
class Environment:
    """With neither an interpreter nor an error, it was of no use on the run's devices."""

    interpreter: Path | None = None
    error: str | None = None
    variables: dict[str, str] = field(default_factory=dict)  # that lead to its layers
