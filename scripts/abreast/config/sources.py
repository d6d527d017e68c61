"""Reads settings from files and flags, and merges them with the defaults."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abreast.config.documents import checked, schema
from abreast.config.reading import read_yaml
from abreast.system.bundle import ROOT

COMMAND_LINE = "command line"
WHAT_TO_TIME = frozenset({"suites", "commands", "imports"})
_LOCAL_DEFAULT = Path("config/config.yaml")
BUNDLED_DEFAULT = ROOT / _LOCAL_DEFAULT
_SWEEP_THRESHOLD = 0.25  # a sweep has time for large changes only, in hundreds of cases


@dataclass(frozen=True)
class Source:
    """Settings from one source, already checked against the schema."""

    name: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, settings: Any, source: str | Path) -> "Source":
        return cls(str(source), checked(settings, "config", source))

    def without(self, keys: Container[str]) -> "Source":
        return Source(self.name, {k: v for k, v in self.settings.items() if k not in keys})


def read_sources(files: Sequence[Path]) -> list[Source]:
    """Read and check the given files, or the default file if none is given."""
    return [Source.of(read_yaml(file), Path(file)) for file in files or [default_file()]]


def default_daily_file() -> Path:
    daily = _LOCAL_DEFAULT.with_name("daily.yaml")
    if daily.is_file():
        return daily
    return ROOT / daily if default_file() == BUNDLED_DEFAULT else _LOCAL_DEFAULT


def default_file() -> Path:
    """Return config/config.yaml, or the bundled one if that is absent or another program's."""
    if _LOCAL_DEFAULT.is_file():
        document = read_yaml(_LOCAL_DEFAULT)
        keys = set(document) if isinstance(document, dict) else {None}
        if keys & {"sets", "suites"} or keys <= set(schema("config")["properties"]):
            return _LOCAL_DEFAULT
    return BUNDLED_DEFAULT


def merged(sources: Sequence[Source]) -> dict[str, Any]:
    """Lay each source over the defaults. A later key replaces an earlier one whole."""
    properties = schema("config")["properties"]
    defaults = {key: rules["default"] for key, rules in properties.items() if "default" in rules}
    given = {key: value for source in sources for key, value in source.settings.items()}
    if given.get("preset") == "sweep":
        defaults["threshold"] = _SWEEP_THRESHOLD
    return checked(defaults, "config", "defaults") | given
