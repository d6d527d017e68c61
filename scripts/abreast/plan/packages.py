"""The package grammar: what users type, as conda-forge match specs."""

import re
from dataclasses import dataclass

from abreast.errors import UsageError

_CONDA_NAMES = {"torch": "pytorch"}
_NAME = r"[a-z0-9_][a-z0-9_.-]*"
_VERSION = r"[0-9*][a-z0-9_.*+!]*"
_COMPARISON = r"(?:[<>]=?|[=!~]=)"
_CONSTRAINT = re.compile(
    rf"==?{_VERSION}(=[a-z0-9_.*+]+)?|{_COMPARISON}{_VERSION}(,{_COMPARISON}{_VERSION})*"
)


@dataclass(frozen=True)
class Package:
    name: str  # as conda-forge has it
    constraint: str

    @property
    def spec(self) -> str:
        return self.name + self.constraint

    @property
    def build(self) -> str | None:
        match = re.fullmatch(rf"==?{_VERSION}=(.+)", self.constraint)
        return match[1] if match else None


def parse_package(text: str) -> Package:
    compact = re.sub(r"\s*([@<>=!~,])\s*", r"\1", text.strip().lower())
    if re.search("[:/#]", compact):
        raise UsageError(
            f'"{text}" is not a conda-forge name and version, and only those can be built. '
            "Install it in an environment of your own, and give that environment's path."
        )
    match = re.fullmatch(rf"({_NAME})([@<>=!~].*)?", compact)
    if not match:
        raise UsageError(f'"{text}" is not a package. Write it like torch or torch@2.10.0.')
    name, constraint = match[1], (match[2] or "").replace("@", "=", 1)
    if constraint in ("=", "=="):
        raise UsageError(f'"{text}" has no version')
    if constraint and not _CONSTRAINT.fullmatch(constraint):
        raise UsageError(
            f'"{text}" has no valid version. Write it like torch@2.10.0 or torch>=2.8,<2.9.'
        )
    return Package(_CONDA_NAMES.get(name, name), constraint)


def split_packages(text: str) -> list[str]:
    """Split a command line's list at each comma that no comparison follows."""
    parts = re.split(r",(?!\s*[<>=!~])", text)
    return [part.strip() for part in parts if part.strip()]
