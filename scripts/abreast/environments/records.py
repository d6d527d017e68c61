"""What the resolve and environment stages hand on. A failure travels in them as data."""

from dataclasses import dataclass
from pathlib import Path


class SetError(Exception):
    """This set has no usable environment."""


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    build: str  # "pip" for what conda did not install
    sha256: str | None = None


@dataclass(frozen=True)
class Lock:
    """Exactly what a set holds. It names no mirror, and so no credentials."""

    set: str
    runtime: str | None = None
    packages: tuple[Pin, ...] = ()
    note: str | None = None  # why a device that was asked for will not work
    error: str | None = None


@dataclass(frozen=True)
class Environment:
    interpreter: Path | None = None
    error: str | None = None
