"""Refuses two revisions that differ in a dependency file, if the sets do not hold that change."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from abreast.config.against import is_aside
from abreast.config.packages import is_project_file
from abreast.config.reading import read_bytes
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.projects.base import MOST_BYTES, markers_for
from abreast.environments.projects.entries import Entry, entries_of, optional_packages
from abreast.environments.projects.members import INSIDE, Member, members_of
from abreast.environments.projects.sources import Sources
from abreast.environments.repositories import history_of, split_address
from abreast.model.locks import Lock, Pin, SetError
from abreast.system.errors import Refused
from abreast.system.git import ask, git

# From a project's folder. A file in any other folder belongs to another project.
_FILES = re.compile(
    r"((\.?envs?|\.?conda|deploy(ment)?|docker|deps|locks?|src|app)/)?"
    r"((uv|poetry|pdm|pixi|Pipfile)\.lock|pylock(\.[^./]+)?\.toml"
    r"|([^/]*conda-lock|environment[^/]*)\.ya?ml"
    r"|[^/]*(requirements|constraints)[^/]*(/.+)?\.txt)"
    r"|pyproject\.toml|\.python-version"
)
_MANIFESTS = ("pyproject.toml", "Pipfile", "pixi.toml")
_LOCKS = re.compile(r"(.*/)?((uv|poetry|pdm)\.lock|pylock[^/]*\.toml)")


@dataclass(frozen=True)
class Side:
    wanted: Set
    lock: Lock
    cache: Cache

    @cached_property
    def members(self) -> list[Member]:
        return members_of(self.wanted, self.cache)

    @cached_property
    def commits(self) -> dict[str, str]:
        """Map the folder of each local repository that the set holds to its commit."""
        addresses = self.wanted.repositories
        found = {addresses.get(p.source or "", ""): p.commit for p in self.lock.packages}
        return {a: commit for a, commit in found.items() if commit and a.startswith("/")}

    @cached_property
    def pins(self) -> dict[str, Pin]:
        """Return its packages by name, where pip's hide conda's."""
        pins: dict[str, Pin] = {canonicalize_name(pin.name): pin for pin in self.lock.packages}
        return ({"torch": pins["pytorch"]} if "pytorch" in pins else {}) | pins

    @cached_property
    def used(self) -> set[Entry]:
        """Return the entries of the files that the set follows."""
        found: set[Entry] = set()
        for member in self.members:
            with member.reading() as own:
                for file in own.inputs():
                    if own.follows_pyproject or file.name not in _MANIFESTS:
                        name = file.name if is_project_file(file.name) else "requirements.txt"
                        found |= entries_of(name, read_bytes(file, MOST_BYTES))
        return found | {replace(each, marker="") for each in found}

    def lacks(self, entry: Entry, other: "Side", *, only_limits: bool) -> bool:
        """Say whether the set goes against an entry. `only_limits` excuses an absent package."""
        if replace(entry, marker="") in self.used or not self._applies(entry):
            return False
        if not entry.name:  # it may be a local project that the set has from another file
            ending = f"{INSIDE}{os.path.normpath(entry.origin.removeprefix('-e').strip())}"
            return not any((pin.source or "").endswith(ending) for pin in self.lock.packages)
        if not (pin := self.pins.get(entry.name)):
            return not only_limits
        if entry.origin:
            # A lock may word the same origin otherwise.
            held = pin.commit and pin.commit in entry.origin
            return not held and pin.identity == getattr(other.pins.get(entry.name), "identity", ())
        with suppress(ValueError):
            return not SpecifierSet(entry.versions).contains(pin.version, prereleases=True)
        return entry.versions not in (f"=={pin.version}", f"={pin.version}={pin.build}")

    def _applies(self, entry: Entry) -> bool:
        python = self.pins.get("python")
        markers = markers_for(python.version) if python else {}
        return not entry.marker or Marker(entry.marker).evaluate(markers)


def refuse_unused_changes(baseline: Side, target: Side, workdir: Path) -> None:
    """`workdir` is where the paths in a refusal start."""
    for project in (each for each in baseline.commits if each in target.commits):
        commits = (baseline.commits[project], target.commits[project])
        if commits[0] == commits[1]:
            continue
        top, inner = split_address(project)
        with history_of(project, target.cache.folder) as history:
            names = git(history, "diff", "--name-only", "--no-renames", "-z", *commits)
            changed = names.split("\0")
            pyprojects = _contents(history, commits, str(Path(inner, "pyproject.toml")))
            # A file may be the export of an extra, which is tested only if it is asked for.
            optional = {name for each in pyprojects for name in optional_packages(each)}
            unasked = optional - {*baseline.pins, *target.pins}
            for path in (each for each in changed if _matters(each, Path(inner), target)):
                file, (old, new) = Path(top, path), _contents(history, commits, path)
                if untested := _untested(file, old, new, baseline, target) - unasked:
                    raise _refusal(os.path.relpath(file, workdir), untested, baseline, target)
        _refuse_namesakes(Path(project), [Path(top, each) for each in changed if each], target)


def changed_dependencies(baseline: Side, target: Side) -> dict[str, set[str]]:
    """Map each dependency file that differs between the sides to the packages that it does in."""
    found = {}
    for project in (each for each in baseline.commits if each in target.commits):
        commits = (baseline.commits[project], target.commits[project])
        with history_of(project, target.cache.folder) as history:
            names = git(history, "diff", "--name-only", "--no-renames", "-z", *commits).split("\0")
            for path in (n for n in names if _matters(n, Path(split_address(project)[1]), target)):
                old, new = (
                    entries_of(Path(path).name, c) for c in _contents(history, commits, path)
                )
                found[path] = {entry.name for entry in old ^ new}
    return found


def _contents(history: Path, commits: Collection[str], path: str) -> list[bytes]:
    return [os.fsencode(ask(history, "cat-file", "blob", f"{each}:{path}")) for each in commits]


def _refuse_namesakes(project: Path, changed: Collection[Path], target: Side) -> None:
    """Refuse a change to a local source, if the set has an index's package of that name."""
    sources = Sources(project)
    with suppress(SetError):  # the working tree's files, which the sets need not hold
        for name in sources.names:
            pin, source = target.pins.get(name), sources.of(Requirement(name), {}, "")
            local = source and any(file.is_relative_to(source.place) for file in changed)
            if pin and local and not pin.source:
                raise Refused(
                    f"pyproject.toml takes {name} from a folder that has changed, and the sets "
                    "have an index's, so that change would not be tested. Give each set its "
                    "own: --against REV --with pyproject.toml, or pyproject.toml#REV in each set."
                )


def _matters(path: str, project: Path, target: Side) -> bool:
    """Say whether a project may depend on a file. Both paths start at the repository's top."""
    # A project with no exact file of its own is served by those above it.
    exact = any(member.original.name != "pyproject.toml" for member in target.members)
    above = () if exact or Path(path).name == "pyproject.toml" else project.parents
    names = (str(Path(path).relative_to(f)) for f in (project, *above) if f in Path(path).parents)
    return any(_FILES.fullmatch(name) and not is_aside(name) for name in names)


def _untested(file: Path, old: bytes, new: bytes, baseline: Side, target: Side) -> set[str]:
    """Return the packages whose change in this file the sets do not hold."""
    if file.name == ".python-version" and any(p.name == "python" for p in target.wanted.parsed):
        return set()
    if not new and any(_LOCKS.fullmatch(member.original.name) for member in baseline.members):
        return set()  # a lock had taken its place already
    before, after = entries_of(file.name, old), entries_of(file.name, new)
    packages = {entry.name for entry in before ^ after}
    if old and any(member.original == file and not member.commit for member in baseline.members):
        return packages  # the baseline has the target's file
    # These also name packages that the project does not need to run.
    limits = bool(_LOCKS.fullmatch(file.name)) or file.name == "pyproject.toml"
    limits = limits or "constraints" in file.name + file.parent.name
    return {
        package
        for side, other, own in ((baseline, target, before), (target, baseline, after))
        for package in packages
        if (entries := _deciding(package, own, before ^ after))
        and _lacks(side, other, entries, limits)
    }


def _deciding(package: str, own: Collection[Entry], changed: Collection[Entry]) -> list[Entry]:
    return [each for each in own if each.name == package and (package or each in changed)]


def _lacks(side: Side, other: Side, entries: Collection[Entry], only_limits: bool) -> bool:
    """Say whether a side goes against what one file says of one package."""
    lacking = [side.lacks(each, other, only_limits=only_limits) for each in entries]
    # A lock may hold several releases, for several Pythons, and one of them is enough.
    releases = all(each.versions.startswith("==") and not each.marker for each in entries)
    return all(lacking) if releases and not any(e.origin for e in entries) else any(lacking)


def _refusal(path: str, packages: set[str], baseline: Side, target: Side) -> Refused:
    name, named = Path(path).name, sorted(packages - {""})
    what = ", ".join(named[:5]) + (", …" if named[5:] else "")
    pins = "as --baseline .#REV,pip:NAME==OLD --target .,pip:NAME==NEW"
    if is_project_file(path):
        remedy = f"Give each set its own: --against REV --with {path}, or {path}#REV in each set."
    elif name == ".python-version":
        remedy = "Name each set's Python, as python@3.12."
    elif name.endswith(".txt"):
        remedy = f"Include it with `-c` in each set's requirements.txt, or name the pins, {pins}."
    else:
        remedy = (
            "Install each set's environment, and give their folders to --baseline and --target."
        )
    return Refused(
        f"{path} differs between {baseline.wanted.name} and {target.wanted.name}"
        f"{f' in {what}' if what else ''}, and the sets do not use it, so that change would not "
        f"be tested. {remedy}"
    )
