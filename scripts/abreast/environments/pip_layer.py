"""Installs a set's pip packages, from indexes, project files and repositories, over conda's."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from abreast.config.against import LOCKS
from abreast.config.packages import Package, in_words
from abreast.config.sets import Set
from abreast.environments.below import OF_PIP, Below, held_by
from abreast.environments.cache import Cache
from abreast.environments.conda import packages_of
from abreast.environments.layers import Layer
from abreast.environments.pip import Pip, requirement_of
from abreast.environments.projects.base import USUAL_EXTRAS, Needs
from abreast.environments.projects.members import (
    INSIDE,
    Member,
    MemberForTests,
    folder_named,
    members_of,
)
from abreast.environments.repositories import copy_of_commit, find_commit, split_address
from abreast.environments.uv import install_exactly, solve_with_uv
from abreast.environments.venvs import link_venv
from abreast.environments.wheels import Wheels
from abreast.model.locks import ForTests, Pin, SetError
from abreast.suites.code import file_hash
from abreast.system.errors import Refused
from abreast.system.files import digest
from abreast.system.formatting import listed

APPLICATION = "application"  # the version of a repository that is no installable package


@dataclass(frozen=True)
class _File:
    """A package that is one particular file."""

    pin: Pin
    line: str | None  # its requirement, unless its dependencies are not to be solved for
    question: object  # all that the solver's answer could depend on
    needs: Sequence[Requirement] = ()
    wheel: metadata.Distribution | None = None  # if it was built from a repository
    extras: Sequence[str] = ()  # those of that wheel that are taken


class PipLayer(Layer):
    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        super().__init__(wanted, base, cache)
        self._downloads = tempfile.TemporaryDirectory(prefix="abreast-")
        self._below = Below(base, wanted)
        self._indexed = [p for p in packages_of(wanted) if p.registry == "pip" and not p.source]
        # Left to itself, pip would take these from any index, or be content with conda's.
        self._forced = [
            package
            for package in self._indexed
            if (wanted.pip_index and package in wanted.parsed) or package.name in self._below.held
        ]
        self._free = [package for package in self._indexed if package not in self._forced]

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        files = self._files
        try:
            pins = self._solve(files, [*self._build_constraints, *more])
        except SetError as error:
            raise SetError(f"{self._origins_of(str(error))}{error}") from None
        self._below.refuse_replacing([pin.name for pin in pins])
        built = {pin.name for pin in pins if pin.build == "git" and pin.version != APPLICATION}
        for member in self._needs:
            if namesakes := member.file.local_names & {pin.name for pin in pins} - built:
                raise Refused(
                    f"{member.name} takes {' and '.join(sorted(namesakes))} from a folder that "
                    "builds no such package, so an index's would be tested. Make it installable."
                )
        return pins

    def _origins_of(self, error: str) -> str:
        """Word which files have the requirements that the solver's error names."""
        words = set(map(canonicalize_name, re.findall(r"[\w.-]*\w", error)))
        said = [
            f"{member.file.origins.get(line, member.source)} requires {line.partition(' --')[0]}"
            for member, each in self._needs.items()
            for line in each.lines
            if any(name in words for name, _ in _by_name([line]))
        ]
        return f"{listed(said, 2)}, which cannot be installed:\n" if said else ""

    def _solve(self, files: Sequence[_File], more: Sequence[str]) -> tuple[Pin, ...]:
        loose = [each for each in self._needs.values() if not each.locked]
        lines = [*(p.spec for p in self._free), *(line for each in loose for line in each.lines)]
        locked = {pin.name: pin for pin in self._locked}
        constraints = [
            *self._below.protected,
            *(line for each in loose for line in each.constraints),
            *(requirement_of(replace(pin, sha256=None)) for pin in locked.values() if pin.version),
            *(line for line in more if line.partition("==")[0] not in locked),
        ]
        asked = [*filter(None, (file.line for file in files)), *lines]
        found = self._ask_pip(asked, constraints, [lines, [file.question for file in files]])
        pins = {pin.name: pin for pin in (*found, *locked.values(), *(f.pin for f in files))}
        return tuple(pins[name] for name in sorted(pins))

    def _ask_pip(
        self, lines: Sequence[str], constraints: Sequence[str], about: object, *flags: str
    ) -> tuple[Pin, ...]:
        pip = self.pip
        question = [about, constraints, self.base, pip.options, pip.site_variables]
        given = (line for each in self._needs.values() for line in each.lines)
        question += _local_files([*given, *pip.options])
        question += [pip.as_of] * bool(pip.as_of)
        # Only pip is content with what conda has installed.
        solver = pip.solve if self._below.has_libraries else partial(solve_with_uv, pip)
        solve = partial(solver, lines, constraints, *flags)
        return self.cache.solution(question, solve) if lines else ()

    def asked(self) -> set[tuple[str, str]]:
        # A local project's wheel shows what setup.py or dynamic metadata requires.
        local = (f for f in self._files if f.wheel and self.address(str(f.pin.source))[0] == "/")
        built = (text for file in local if file.line for text in _in_force(file))
        return self._asked_by_files() | _by_name(built)

    def _asked_by_files(self) -> set[tuple[str, str]]:
        needs = self._needs.values()
        return _by_name(line for each in needs for line in (*each.lines, *each.constraints))

    @property
    def extras(self) -> tuple[str, ...]:
        """List the groups and extras that the set's files and its own repositories offer."""
        own = (f.wheel for f in self._files if f.wheel and f.pin.source in self.wanted.repositories)
        offered = [*map(_extras_in, own), *(member.file.offered for member in self._needs)]
        return tuple(sorted({name for each in offered for name in each}))

    @property
    def of_files(self) -> dict[str, str]:
        """Return the variables that the set's files set."""
        found: dict[str, str] = {}
        for member in self._needs:
            with member.reading() as file:
                found |= file.variables()
        return found

    def remarks(self, pins: Sequence[Pin]) -> tuple[str, ...]:
        asked = {file.pin.name for file in self._files} | {pin.name for pin in self._locked}
        asked |= {name for name, _ in self._asked_by_files()}
        said = [remark for member in self._needs for remark in member.remarks()]
        said += [
            f"a pip dependency needs {pin.name} {pin.version}, in place of conda's {below}"
            for pin in pins
            if pin.name not in {*asked, *OF_PIP} and (below := self._below.held.get(pin.name))
        ]
        said += [
            f"{in_words(str(pin.source))} is no installable package, so it is on the import path"
            for pin in pins
            if pin.version == APPLICATION
        ]
        return (*said, *super().remarks(pins))

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        return {"RETICULATE_PYTHON": str(folder / "bin" / "python")}

    def install(self, folder: Path, pins: Sequence[Pin], under: Path | None = None) -> None:
        """`under` is a venv that already holds all of the pins but the repositories."""
        own = [pin for pin in pins if pin.build == "git" or not under]
        # Only a pin without an address needs to know the files' indexes.
        pip = self.pip if any(not pin.source for pin in own) else self._plain_pip
        layer, lines, paths = pip.layer(folder), [], []
        for pin in own:
            if pin.build != "git":
                lines.append(requirement_of(pin))
            elif pin.version == APPLICATION:
                paths += self._unpack(pin, folder / "applications" / pin.name)
            elif wheel := self.wheel_of(pin, pins):
                lines.append(wheel.as_uri())
        install_exactly(layer, lines)
        packages = {pin.name for pin in own if pin.version != APPLICATION}
        if strays := held_by(folder).keys() ^ packages:
            raise SetError(f"what pip installed differs from the lock in: {', '.join(strays)}")
        self._below.refuse_hiding(folder)
        link_venv(folder, paths, [under] if under else [])

    def wheel_of(self, pin: Pin, beside: Sequence[Pin]) -> Path | None:
        """Return a repository's wheel for a set that holds those pins."""
        return self._wheel(str(pin.source), str(pin.commit), self._exactly(beside), beside)

    def _unpack(self, pin: Pin, folder: Path) -> list[Path]:
        """Check an application out, and return the folders that its imports start in."""
        top, inner = split_address(self.address(str(pin.source)))
        folder.parent.mkdir(exist_ok=True)
        copy_of_commit(top, str(pin.commit), folder, self.cache)
        paths = [each for each in (folder / inner, folder / inner / "src") if each.is_dir()]
        with suppress(SetError):  # some of its files may not be meant for this Python
            self._plain_pip.run([self._plain_pip.python, "-m", "compileall", "-q", paths[0]])
        return paths

    @cached_property
    def _needs(self) -> dict[Member, Needs]:
        found = {member: self._read(member) for member in members_of(self.wanted, self.cache)}
        wanted = self.wanted
        # A lock has the tests' packages too, unless that has turned out not to be so.
        is_due = wanted.basis.for_tests is ForTests.ALL or (
            wanted.basis.for_tests is ForTests.USUAL
            and wanted.test_extras
            and not any(member.original.name in LOCKS for member in found)
        )
        if is_due and (project := wanted.project):
            member = MemberForTests(project, wanted, self.cache)
            found[member] = self._read(member)
        return found

    def _read(self, member: Member) -> Needs:
        with member.reading() as file:
            file.conda()  # for its remarks
            return file.needs(self.base / "bin" / "python")

    @cached_property
    def _plain_pip(self) -> Pip:
        return Pip(self.base, self.wanted.pip_index, as_of=self.wanted.basis.as_of)

    @cached_property
    def pip(self) -> Pip:
        options = [line for each in self._needs.values() for line in each.options]
        return Pip(self.base, self.wanted.pip_index, options, self.wanted.basis.as_of)

    @cached_property
    def _locked(self) -> list[Pin]:
        """Return what the files lock. That is installed as it is, whatever it says it needs."""
        pins = [pin for each in self._needs.values() for pin in each.pins]
        for member, each in self._needs.items():
            for hashed in (True, False) if each.locked else ():  # pip wants all hashed, or none
                some = [line for line in each.lines if ("--hash" in line) == hashed]
                with member.reading():
                    pins += self._ask_pip(some, [], some, "--no-deps", "--ignore-installed")
        self._below.refuse_replacing([pin.name for pin in set(pins)])
        return pins

    @cached_property
    def _downloaded(self) -> list[_File]:
        """Take the newest of each, or where those do not fit together, the newest that do."""
        files = [self._download(package) for package in self._forced]
        versions = {file.pin.name: file.pin.version for file in files}
        strict = {
            file.pin.name
            for file in files
            for need in file.needs
            if (held := versions.get(canonicalize_name(need.name)))
            and not need.specifier.contains(held, prereleases=True)
        }
        if not (strict and self.wanted.pip_index):
            return files
        # pip keeps the newest of the first, as of a torchvision that needs yesterday's torch.
        ordered = sorted(self._forced, key=lambda package: package.name not in strict)
        solved = self.pip.solve([each.spec for each in ordered], [], "--pre", "--ignore-installed")
        versions = {pin.name: pin.version for pin in solved}
        exact = (replace(p, constraint=f"{_extras(p)}=={versions[p.name]}") for p in self._forced)
        return list(map(self._download, exact))

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Map each repository, and each local project that a file names, to its commit."""
        own = sorted((p for p in self.wanted.parsed if p.registry == "pip" and p.source), key=repr)
        found = {
            str(p.source): find_commit(p, self.address(str(p.source)), self.cache) for p in own
        }
        for member, each in self._needs.items():
            for step, commit in map(member.local_project, each.folders):
                source = f"{member.source}{INSIDE}{step}"
                if self.address(source) not in map(self.address, found):
                    found[source] = commit
        return found

    def address(self, source: str) -> str:
        if source in self.wanted.repositories:
            return self.wanted.repositories[source]
        file, _, step = source.partition(INSIDE)
        return folder_named(self.wanted.repositories[file], step)

    @cached_property
    def _build_constraints(self) -> list[str]:
        """Return constraints that make an extension build against the torch that it runs with."""
        if not (self._sources and self._for_builds):
            return []
        with suppress(SetError):  # one of them may need what is yet to be built
            return self._exactly(self._solve(self._downloaded, []))
        return self._exactly([self._download(package).pin for package in self._for_builds])

    @property
    def _for_builds(self) -> list[Package]:
        return [each for each in self._indexed if f"pip:{each.name}" not in self.wanted.needs]

    def _exactly(self, pins: Sequence[Pin]) -> list[str]:
        names = {package.name for package in self._for_builds}
        return sorted(f"{pin.name}=={pin.version}" for pin in pins if pin.name in names)

    @cached_property
    def _files(self) -> list[_File]:
        files, variables = list(self._downloaded), self.wanted.build_variables
        locked = {split_address(str(m.original))[0] for m, n in self._needs.items() if n.locked}
        for source, commit in self._sources.items():
            address = self.address(source)
            pin = partial(Pin, build="git", commit=commit, source=source)
            if not (wheel := self._wheel(source, commit, self._build_constraints, self._locked)):
                files.append(
                    _File(pin(canonicalize_name(Path(address).name), APPLICATION), None, None)
                )
                continue
            built = pin(*_named(wheel), sha256=digest(variables, 64) if variables else None)
            about = next(iter(metadata.distributions(path=[str(wheel)])))
            for member in self._needs if self.address(source).startswith("/") else ():
                with member.reading() as file:
                    file.check_built(built.name, about.requires or ())
            # Its project's own lock has all that it needs, but for extras that the lock lacks.
            complete = split_address(address)[0] in locked
            extras = sorted(self._extras_for(source, complete) & _extras_in(about))
            line = None if complete else wheel.as_uri()
            line = f"{built.name}[{','.join(extras)}] @ {wheel.as_uri()}" if extras else line
            needs = line and [about.requires, about.metadata.get_all("Requires-Python"), *extras]
            files.append(_File(built, line, [built.name, needs], wheel=about, extras=extras))
        named = (p.name for p in self._free if p in self.wanted.parsed)
        self._below.refuse_replacing([*(file.pin.name for file in files), *named])
        return files

    def _extras_for(self, source: str, locked: bool) -> set[str]:
        """Return the extras to ask of a repository's wheel, beside those that the files give."""
        found: set[str] = set()
        if source in self.wanted.repositories:
            usual = USUAL_EXTRAS if self.wanted.files and not locked else ()
            found.update(self.wanted.extras or usual, () if locked else self.wanted.test_extras)
            found.difference_update(*(m.file.offered for m, n in self._needs.items() if n.locked))
        for member, each in self._needs.items():
            for folder, extras in each.extras.items():
                step = os.path.relpath(folder, member.file.path.parent)
                if self.address(f"{member.source}{INSIDE}{step}") == self.address(source):
                    found.update(map(canonicalize_name, extras))
        return found

    def _download(self, package: Package) -> _File:
        file = self.pip.download(package.spec, Path(tempfile.mkdtemp(dir=self._downloads.name)))
        extras, pin = _extras(package), Pin(*_named(file), "pip", file_hash(file))
        lines = (
            line for d in metadata.distributions(path=[str(file)]) for line in d.requires or ()
        )
        needs = [need for need in map(Requirement, lines) if "extra" not in str(need.marker)]
        return _File(pin, f"{package.name}{extras} @ {file.as_uri()}", [pin, extras], needs)

    def _wheel(
        self, source: str, commit: str, beside: Sequence[str], held: Sequence[Pin]
    ) -> Path | None:
        return self._wheels.wheel(source, self.address(source), commit, beside, held)

    @property
    def _wheels(self) -> Wheels:
        variables = self.wanted.build_variables
        return Wheels(self._plain_pip, self.cache, self._below.protected, variables)


def _extras(package: Package) -> str:
    return package.constraint[: package.constraint.find("]") + 1]


def _by_name(lines: Iterable[str]) -> set[tuple[str, str]]:
    named = ((re.match(r"[\w.-]*", line), "".join(line.split())) for line in lines)
    return {(canonicalize_name(name[0]), line) for name, line in named if name}


def _extras_in(wheel: metadata.Distribution) -> set[str]:
    return set(map(canonicalize_name, wheel.metadata.get_all("Provides-Extra") or ()))


def _in_force(file: _File) -> list[str]:
    """List a built wheel's requirements, but for those of the extras that are not taken."""
    texts = (file.wheel and file.wheel.requires) or ()
    extras = ((text, re.search(r"""extra *== *['"](.+?)['"]""", text)) for text in texts)
    return [text for text, own in extras if not own or canonicalize_name(own[1]) in file.extras]


def _local_files(lines: Sequence[str]) -> list[object]:
    """Describe the archives at these lines' local addresses, which may change under one name."""
    places = [Path(unquote(each)) for each in re.findall(r"file://(/[^\s#;\[]+)", "\n".join(lines))]
    inner = (each for place in places for glob in ("*", "*/*") for each in place.glob(glob))
    files = (each for each in (*places, *inner) if each.suffix in (".whl", ".gz", ".zip"))
    return [(each, each.stat().st_ctime_ns) for each in sorted(files) if each.is_file()]


def _named(file: Path) -> tuple[str, str]:
    parse = parse_wheel_filename if file.suffix == ".whl" else parse_sdist_filename
    name, version, *_ = parse(file.name)
    return name, str(version)


LAYER = PipLayer
