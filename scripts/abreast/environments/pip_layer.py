"""Installs a set's pip packages, from an index or a repository, in a venv over conda's."""

import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from abreast.config.packages import Package
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.conda import packages_of
from abreast.environments.layers import Layer
from abreast.environments.pip import Pip, requirement_of
from abreast.environments.repositories import check_out, find_commit
from abreast.model.locks import Pin, SetError
from abreast.suites.code import file_hash
from abreast.system.files import digest

_TOP_LEVEL = re.compile(r"lib/[^/]+/site-packages/(?!tests?/)\w+(/__init__)?\.py")


class PipLayer(Layer):
    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        super().__init__(wanted, base, cache)
        self._pip = Pip(base, wanted.pip_index)
        self._downloads = tempfile.TemporaryDirectory(prefix="abreast-")
        self._below = _held(base)
        self._indexed = [p for p in packages_of(wanted) if p.registry == "pip" and not p.source]
        self._sources = [p for p in wanted.parsed if p.registry == "pip" and p.source]
        # Left to itself, pip would take these from any index, or be content with conda's.
        self._forced = [
            package
            for package in self._indexed
            if (wanted.pip_index and package in wanted.parsed) or package.name in self._below
        ]
        self._free = [package for package in self._indexed if package not in self._forced]

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        pins = self._solve(self._files, [*self._build_constraints, *more])
        self._refuse_replacing([pin.name for pin in pins])
        return pins

    def _solve(self, files: Sequence[tuple[Pin, str]], more: Sequence[str]) -> tuple[Pin, ...]:
        requirements = [*(line for _, line in files), *(package.spec for package in self._free)]
        found = self._pip.solve(requirements, [*self._protected, *more]) if requirements else []
        pins = {pin.name: pin for pin in (*found, *(pin for pin, _ in files))}
        return tuple(pins[name] for name in sorted(pins))

    def remarks(self, pins: Sequence[Pin]) -> tuple[str, ...]:
        asked = {pin.name for pin, _ in self._files}
        replaced = [
            f"a pip dependency needs {pin.name} {pin.version}, in place of conda's {below}"
            for pin in pins
            if pin.name not in asked and (below := self._below.get(pin.name))
        ]
        return (*replaced, *super().remarks(pins))

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        return {"RETICULATE_PYTHON": str(folder / "bin" / "python")}

    def install(self, folder: Path, pins: Sequence[Pin]) -> None:
        beside = self._exactly(pins)
        lines = [
            self._wheel(str(pin.source), str(pin.commit), beside).as_uri()
            if pin.build == "git"
            else requirement_of(pin)
            for pin in pins
        ]
        pip = self._pip.layer(folder)
        for hashed in (True, False):  # pip wants a hash for all or for none
            some = [line for line in lines if (" --hash=" in line) == hashed]
            pip.install(some, [], "--no-deps", "--ignore-installed")
        if strays := _held(folder).keys() ^ {pin.name for pin in pins}:
            raise SetError(f"what pip installed differs from the lock in: {', '.join(strays)}")
        for file in self._asked_of_conda[1]:
            # Only a module or a regular package hides another, as pillow-simd does pillow.
            if _TOP_LEVEL.fullmatch(file) and (folder / file).exists():
                module = file.partition("site-packages/")[2]
                raise SetError(f"a pip package brings {module}, which the set asks of conda-forge")

    @cached_property
    def _asked_of_conda(self) -> tuple[set[str], list[str]]:
        """Return the names of the packages that the set asks of conda, and their files."""
        asked = {package.name for package in self.wanted.parsed if package.registry == "conda"}
        records = (
            f for f in self.base.glob("conda-meta/*.json") if f.stem.rsplit("-", 2)[0] in asked
        )
        return asked, [file for each in records for file in json.loads(each.read_bytes())["files"]]

    @cached_property
    def _protected(self) -> list[str]:
        """Return constraints that stop pip from replacing what the set asks of conda."""
        asked, files = self._asked_of_conda
        infos = re.findall(r"([\w.]+)-[^/\n]+\.(?:dist|egg)-info", "\n".join(files))
        names = set(map(canonicalize_name, (*asked, *infos)))
        return [f"{name}=={self._below[name]}" for name in sorted(names & self._below.keys())]

    def _refuse_replacing(self, names: Sequence[str]) -> None:
        for name in names:
            if any(line.startswith(f"{name}==") for line in self._protected):
                raise SetError(f"pip would replace {name}, which the set asks of conda-forge")
            if names.count(name) > 1:
                raise SetError(f"the set asks for {name} twice")

    @cached_property
    def _downloaded(self) -> list[tuple[Pin, str]]:
        return [self._download(package) for package in self._forced]

    @cached_property
    def _build_constraints(self) -> list[str]:
        """Return constraints that make an extension build against the torch that it runs with."""
        if not self._sources:
            return []
        with suppress(SetError):  # one of them may need what is yet to be built
            return self._exactly(self._solve(self._downloaded, []))
        return self._exactly([self._download(package)[0] for package in self._indexed])

    def _exactly(self, pins: Sequence[Pin]) -> list[str]:
        names = {package.name for package in self._indexed}
        return sorted(f"{pin.name}=={pin.version}" for pin in pins if pin.name in names)

    @cached_property
    def _files(self) -> list[tuple[Pin, str]]:
        """Return a pin and a requirement for each requested package that is a particular file."""
        files = list(self._downloaded)
        for package in self._sources:
            source = str(package.source)
            commit = find_commit(package, self.wanted.repositories[source], self.cache.folder)
            wheel = self._wheel(source, commit, self._build_constraints)
            files.append((Pin(*_named(wheel), "git", commit=commit, source=source), wheel.as_uri()))
        self._refuse_replacing([*(pin.name for pin, _ in files), *(p.name for p in self._free)])
        return files

    def _download(self, package: Package) -> tuple[Pin, str]:
        file = self._pip.download(package.spec, Path(tempfile.mkdtemp(dir=self._downloads.name)))
        extras = package.constraint[: package.constraint.find("]") + 1]
        pin = Pin(*_named(file), "pip", file_hash(file))
        return pin, f"{package.name}{extras} @ {file.as_uri()}"

    def _wheel(self, source: str, commit: str, beside: Sequence[str]) -> Path:
        def build(folder: Path) -> None:
            from abreast.environments.wheels import build_wheel

            with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
                files, address = Path(scratch, "source"), self.wanted.repositories[source]
                check_out(address, commit, files, self.cache.folder)
                try:
                    pip = self._pip.layer(Path(scratch, "tools"))
                    try:
                        pip.install(beside, self._protected)
                    except SetError:
                        pip.install(beside, [], "--no-deps")
                    build_wheel(pip, files, folder, [*self._protected, *beside])
                except SetError as error:
                    raise SetError(f"{source} at {commit[:10]} does not build: {error}") from None

        key = digest([self.base.name, commit, beside], 16)
        return next(
            self.cache.once(f"wheels/{key}", f"{source}#{commit[:10]}", build).glob("*.whl")
        )


def _held(prefix: Path) -> dict[str, str]:
    """Return the versions of an environment's Python packages, by PyPI's names."""
    folders = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}


def _named(file: Path) -> tuple[str, str]:
    parse = parse_wheel_filename if file.suffix == ".whl" else parse_sdist_filename
    name, version, *_ = parse(file.name)
    return name, str(version)


LAYER = PipLayer
