"""The settings of a run: files, overrides and defaults, checked and made one."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from abreast.bundle import ROOT
from abreast.errors import UsageError, suggest
from abreast.plan.documents import checked, read_yaml, schema
from abreast.plan.packages import parse_package

COMMAND_LINE = "command line"
_LOCAL_DEFAULT = Path("config/config.yaml")
BUNDLED_DEFAULT = ROOT / _LOCAL_DEFAULT


@dataclass(frozen=True)
class Set:
    name: str
    packages: tuple[str, ...] = ()  # its own, then those that the config adds to every set
    interpreter: Path | None = None  # of an existing environment
    variables: dict[str, str] = field(default_factory=dict)
    runtime: str | None = None


@dataclass(frozen=True)
class Config:
    sets: tuple[Set, ...]
    baseline: str
    suites: tuple[str, ...]  # empty: all built-in ones
    enable: tuple[str, ...]
    disable: tuple[str, ...]
    tags: tuple[str, ...]
    filter: str | None
    preset: str
    devices: tuple[str, ...]
    threads: tuple[int, ...]
    threshold: float
    budget: float | None
    timeout: float
    results: Path
    cache: Path
    run: str | None
    machine: str | None
    data: dict[str, Path]

    @property
    def targets(self) -> list[str]:
        return [each.name for each in self.sets if each.name != self.baseline]


@dataclass(frozen=True)
class Layer:
    """Settings from one source, already checked against the schema."""

    source: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, settings: Any, source: str) -> "Layer":
        return cls(source, checked(settings, "config", source))


def read_layers(files: Sequence[Path]) -> list[Layer]:
    """The given files, or else the default one."""
    return [Layer.of(read_yaml(file), str(file)) for file in files or [_default_file()]]


def _default_file() -> Path:
    # Many projects have a config/config.yaml for something else.
    if _LOCAL_DEFAULT.is_file():
        document = read_yaml(_LOCAL_DEFAULT)
        keys = set(document) if isinstance(document, dict) else {None}
        if keys & {"sets", "suites"} or keys <= set(schema("config")["properties"]):
            return _LOCAL_DEFAULT
    return BUNDLED_DEFAULT


def merged(layers: Sequence[Layer]) -> dict[str, Any]:
    """The defaults and then each layer, where a later key replaces an earlier one whole."""
    properties = schema("config")["properties"]
    defaults = {key: rules["default"] for key, rules in properties.items() if "default" in rules}
    settings = checked(defaults, "config", "defaults")
    for layer in layers:
        settings |= layer.settings
    return settings


def make_config(layers: Sequence[Layer]) -> Config:
    settings = merged(layers)
    sources = {key: layer.source for layer in layers for key in layer.settings}

    def at(key: str) -> str:
        return f"{sources[key]}: {key}"

    if "packages" in sources:
        _check_packages(settings["packages"], at("packages"))
    sets = tuple(
        _make_set(entry, settings["packages"], f"{at('sets')}[{index}]")
        for index, entry in enumerate(settings.get("sets", []))
    )
    names = [each.name for each in sets]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f'{at("sets")}: two sets are named "{repeated[0]}"')
    baseline = settings.get("baseline", names[0] if names else "")
    if names and baseline not in names:
        raise UsageError(f'{at("baseline")}: no set is "{baseline}". {suggest(baseline, names)}')
    try:
        re.compile(settings.get("filter", ""))
    except re.error as error:
        raise UsageError(f'{at("filter")}: "{settings["filter"]}" is no regex: {error}') from None
    for name, folder in settings["data"].items():
        if not absolute(folder).is_dir():
            raise UsageError(f'{at("data")}.{name}: "{folder}" is not a folder')
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Config(
        sets=sets,
        baseline=baseline,
        suites=tuple(settings.get("suites", ())),
        enable=tuple(settings["enable"]),
        disable=tuple(settings["disable"]),
        tags=tuple(settings["tags"]),
        filter=settings.get("filter"),
        preset=settings["preset"],
        devices=tuple(dict.fromkeys(settings["devices"])),
        threads=tuple(dict.fromkeys(map(int, settings["threads"]))),
        threshold=settings["threshold"],
        budget=settings.get("budget"),
        timeout=settings["timeout"],
        results=absolute(settings["results"]),
        cache=absolute(settings.get("cache", user_cache / "abreast")),
        run=settings.get("run"),
        machine=settings.get("machine"),
        data={name: absolute(folder) for name, folder in settings["data"].items()},
    )


def absolute(path: str | Path) -> Path:
    """Links are not followed: a venv's interpreter is a link to one outside it."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def find_interpreter(text: str) -> Path | None:
    """The interpreter that the path `text` is or holds."""
    path = absolute(text)
    candidates = (path, path / "bin" / "python", path / "bin" / "python3")
    return next((c for c in candidates if os.access(c, os.X_OK) and c.is_file()), None)


def _check_packages(packages: Sequence[str], where: str) -> None:
    for package in packages:
        try:
            parse_package(package)
        except UsageError as error:
            raise UsageError(f"{where}: {error}") from None


def _make_set(entry: Mapping[str, Any], common: Sequence[str], where: str) -> Set:
    if "prefix" in entry and "packages" in entry:
        raise UsageError(f"{where}: has both packages and a prefix. A prefix is used as it is.")
    packages: tuple[str, ...] = ()
    interpreter = None
    if "prefix" in entry:
        interpreter = find_interpreter(entry["prefix"])
        if interpreter is None:
            raise UsageError(
                f'{where}.prefix: "{entry["prefix"]}" is no interpreter and holds no bin/python'
            )
    else:
        _check_packages(entry.get("packages", ()), f"{where}.packages")
        packages = (*entry.get("packages", ()), *common)
        if not packages:
            raise UsageError(f"{where}: needs packages or a prefix")
    variables = {name: str(value) for name, value in entry.get("variables", {}).items()}
    return Set(entry["name"], packages, interpreter, variables, entry.get("runtime"))
