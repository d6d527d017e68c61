"""Lists what a dependency file says about each package, to tell what has changed in it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import tomli
import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from abreast.environments.projects.requirements import split_lines
from abreast.system.errors import UsageError
from abreast.system.text import decoded

TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # it keeps the version 1.10 as it is


@dataclass(frozen=True, order=True)
class Entry:
    name: str  # empty for a line that names no package, such as an index's
    versions: str = ""  # a specifier
    origin: str = ""  # where it comes from, if not from an index
    marker: str = ""


def entries_of(name: str, data: bytes) -> set[Entry]:
    """Return the entries of a file. One that cannot be read is a single entry, its content."""
    try:
        return set(_entries(name, decoded(data))) if data else set()
    except (ValueError, LookupError, TypeError, AttributeError, UsageError, yaml.YAMLError):
        return {Entry("", origin=data.hex())}


def optional_packages(pyproject: bytes) -> set[str]:
    """Return the packages that a pyproject.toml has only in its extras and groups."""
    try:
        document = tomli.loads(decoded(pyproject))
        project = document.get("project", {})
        extras = project.get("optional-dependencies", {})
        lists = (*extras.values(), *document.get("dependency-groups", {}).values())
        entries = _of_lines(line for own in lists for line in own if isinstance(line, str))
        needed = {each.name for each in _of_lines(project.get("dependencies", ()))}
        return {each.name for each in entries if each.name} - needed
    except (ValueError, TypeError, AttributeError, UsageError):
        return set()


def _entries(name: str, text: str) -> Iterable[Entry]:
    if name == ".python-version":
        first = split_lines(text)[:1]
        return [Entry("python", f"=={re.sub(r'^c?python[@-]?', '', each)}.*") for each in first]
    if name.endswith(".txt"):
        return _of_lines(split_lines(text))
    if name == "pyproject.toml":
        return _of_pyproject(tomli.loads(text))
    if name == "Pipfile.lock":
        return (_locked({"name": k} | v) for k, v in json.loads(text)["default"].items())
    if name == "pixi.lock":
        return map(_of_pixi, yaml.load(text, TEXT_LOADER)["packages"])
    if name.endswith(("-lock.yml", "-lock.yaml")):
        packages = yaml.load(text, TEXT_LOADER)["package"]
        own = (each for each in packages if each.get("platform", "linux").startswith("linux"))
        return (_locked(each) for each in own if each.get("category", "main") == "main")
    if name.endswith((".yml", ".yaml")):
        return _of_conda(yaml.load(text, TEXT_LOADER)["dependencies"])
    lock = tomli.loads(text)
    return map(_locked, lock.get("package", lock.get("packages", ())))


def _of_lines(lines: Iterable[str]) -> Iterator[Entry]:
    for line in lines:
        try:
            each = Requirement(re.sub(r"\s+--hash[= ]\S+", "", line))
        except InvalidRequirement:
            # An included file is looked at by itself, and `-e .` is the project.
            if not re.match(r"-[rc]|--(requirement|constraint|require-hashes)|(-e *)?\./?$", line):
                yield Entry("", origin=line)
        else:
            name = canonicalize_name(each.name)
            yield Entry(name, str(each.specifier), each.url or "", str(each.marker or ""))


def _of_pyproject(document: Mapping[str, Any]) -> Iterator[Entry]:
    yield from _of_lines(document.get("project", {}).get("dependencies", ()))
    for name, source in document.get("tool", {}).get("uv", {}).get("sources", {}).items():
        yield Entry(canonicalize_name(name), origin=json.dumps(source, sort_keys=True))


def _of_conda(entries: Iterable[Any]) -> Iterator[Entry]:
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("pip"), list):
            yield from _of_lines(entry["pip"])
        elif found := re.fullmatch(r"(?:conda-forge::)?([\w.-]+) *([^:]*)", str(entry)):
            versions = re.sub(r"^=?(\d[^*=]*?)(\.?\*)?$", r"==\1.*", found[2])
            yield Entry(canonicalize_name(found[1]), versions)
        else:
            yield Entry("", origin=str(entry))


def _of_pixi(package: Mapping[str, Any]) -> Entry:
    address = str(package.get("conda") or package.get("pypi") or package.get("url"))
    if "name" in package:
        return _locked({**package, "git": address} if address.startswith("git+") else package)
    name, version, _ = address.rpartition("/")[2].rsplit("-", 2)
    elsewhere = re.search(r"/(osx|win)-\w+/[^/]+$", address)
    return Entry(canonicalize_name(name), f"=={version}", marker="os_name == ''" * bool(elsewhere))


def _locked(package: Mapping[str, Any]) -> Entry:
    version = str(package.get("version", "")).removeprefix("==")
    inner = (package.get(key) for key in ("source", "vcs", "archive"))
    places = {k: v for each in (package, *inner) if isinstance(each, dict) for k, v in each.items()}
    keys = ("git", "ref", "revision", "resolved_reference", "commit-id")
    origin = " ".join(str(places[key]) for key in keys if key in places)
    return Entry(canonicalize_name(package["name"]), version and f"=={version}", origin)
