"""Reads where a pyproject.toml says its requirements come from, in uv's tables or in Poetry's."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from abreast.config.addresses import absolute
from abreast.environments.projects.base import pyproject_in
from abreast.model.locks import SetError
from abreast.system.git import top_of

_PLACES = ("path", "directory", "editable", "virtual", "git", "url", "index")
_REVISIONS = ("rev", "tag", "branch")


@dataclass(frozen=True)
class Source:
    kind: str  # path, git, url or index
    place: str  # an absolute path, or a URL
    revision: str = ""
    subdirectory: str = ""

    @classmethod
    def of(cls, entry: Mapping[str, Any], folder: Path) -> "Source | None":
        """Read a table of pyproject.toml or of uv.lock, whose paths start in that folder."""
        if not (key := next((k for k in _PLACES if isinstance(entry.get(k), str)), None)):
            return None
        kind, place = key if key in ("git", "url", "index") else "path", entry[key]
        if kind == "git":
            place, _, query = place.removeprefix("git+").partition("?")
            entry = dict(parse_qsl(query)) | dict(entry)
        elif place.startswith("file:") or "://" not in place:
            place = unquote(urlsplit(place).path) if place.startswith("file:") else place
            kind, place = "path" if kind == "url" else kind, str(absolute(folder / place))
        revision = next((entry[each] for each in _REVISIONS if each in entry), "")
        return cls(kind, place, revision, entry.get("subdirectory", ""))

    @classmethod
    def at(cls, url: str, folder: Path) -> "Source | None":
        """Read the address of a requirement such as `six @ git+https://host/six@main`."""
        url, _, fragment = url.partition("#")
        entry = {key: value for key, value in parse_qsl(fragment) if key == "subdirectory"}
        if not url.startswith("git+"):
            return cls.of(entry | {"url": url.replace("${PROJECT_ROOT}", str(folder))}, folder)
        if "@" in urlsplit(url).path:
            url, _, entry["rev"] = url.rpartition("@")
        return cls.of(entry | {"git": url}, folder)

    @property
    def url(self) -> str:
        """Return the address as pip takes it after `name @`."""
        url = Path(self.place).as_uri() if self.place.startswith("/") else self.place
        url = f"git+{url}" if self.kind == "git" else url
        url += f"@{self.revision}" if self.revision else ""
        return url + (f"#subdirectory={self.subdirectory}" if self.subdirectory else "")

    @property
    def identity(self) -> tuple[str, ...]:
        """Return what stays of it when uv writes it into a lock."""
        parts = urlsplit(self.place)
        path = unquote(parts.path).rstrip("/").removesuffix(".git")
        return (self.kind, parts.hostname or "", path, self.revision, self.subdirectory)


class Sources:
    """The sources of the project in one folder, with those that it has from its workspace."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def root(self) -> Path:
        """Return the top of its workspace, or else its own folder."""
        top = top_of(self.folder) or self.folder
        above = (each for each in self.folder.parents if each.is_relative_to(top))
        return next((each for each in above if self.folder in _members(each)), self.folder)

    @cached_property
    def _tables(self) -> dict[str, tuple[Path, list[dict[str, Any]]]]:
        poetry = _tool(self.folder, "poetry").get("dependencies", {})
        tables = [] if (self.root / "uv.lock").exists() else [(self.folder, poetry)]
        tables += [(f, _tool(f, "uv").get("sources", {})) for f in (self.root, self.folder)]
        found = {}
        for folder, table in tables:
            for name, given in table.items():
                entries = given if isinstance(given, list) else [given]
                keys = {*_PLACES, "workspace", "source"}
                if own := [e for e in entries if isinstance(e, dict) and keys & e.keys()]:
                    found[str(canonicalize_name(name))] = (folder, own)
        return found

    @property
    def names(self) -> Collection[str]:
        return self._tables.keys()

    @cached_property
    def indexes(self) -> list[tuple[Path, dict[str, Any]]]:
        """List the indexes, each with the folder whose file names it."""
        folders = dict.fromkeys((self.folder, self.root))
        found = [(f, each) for f in folders for each in _tool(f, "uv").get("index", ())]
        for each in _tool(self.folder, "poetry").get("source", ()):
            explicit = each.get("priority") == "explicit" or "url" not in each
            found.append((self.folder, each | {"explicit": explicit}))
        return found

    def setting(self, key: str) -> Any:
        """Return a value of [tool.uv] that only the top of a workspace can set."""
        return _tool(self.root, "uv").get(key, [])

    def of(
        self, requirement: Requirement, markers: Mapping[str, str], section: str
    ) -> Source | None:
        """Return the source that applies. `section` is the extra or group that asks for it."""
        name = canonicalize_name(requirement.name)
        folder, entries = self._tables.get(name, (self.folder, []))
        for entry in entries:
            marker = entry.get("marker") or entry.get("markers")
            only = entry.get("extra") or entry.get("group")
            fits = not marker or Marker(marker).evaluate(dict(markers))
            if fits and (not only or canonicalize_name(only) == canonicalize_name(section)):
                return self._source(name, entry, folder)
        return None

    def _source(self, name: str, entry: Mapping[str, Any], folder: Path) -> Source | None:
        if entry.get("workspace"):
            for member in (self.root, *_members(self.root)):
                own = pyproject_in(member).get("project", {}).get("name", "")
                if canonicalize_name(own) == name:
                    return Source("path", str(member))
            raise SetError(f"it takes {name} from its workspace, which has no such member")
        if index := entry.get("index") or entry.get("source"):
            for origin, each in self.indexes:
                if each.get("name", "").lower() == index.lower():
                    return Source.of({"index": each.get("url")}, origin)
            if index.lower() != "pypi":
                raise SetError(f'it takes {name} from the index "{index}", and gives no such index')
            return None
        return Source.of(entry, folder)


def _tool(folder: Path, name: str) -> dict[str, Any]:
    return dict(pyproject_in(folder).get("tool", {}).get(name, {}))


def _members(root: Path) -> set[Path]:
    workspace = _tool(root, "uv").get("workspace", {})

    def matching(key: str) -> set[Path]:
        patterns = (each for each in workspace.get(key, ()) if Path(each).parts)
        return {absolute(found) for each in patterns for found in root.glob(each)}

    return {each for each in matching("members") - matching("exclude") if each.is_dir()}
