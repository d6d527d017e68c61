"""The part of a set that pip installs, from an index or a repository, in a venv over conda's."""

import json
import tempfile
from collections.abc import Sequence
from functools import cached_property
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from abreast.environments.cache import Cache
from abreast.environments.conda import packages_of
from abreast.environments.layers import Layer
from abreast.environments.pip import Pip, requirement_of
from abreast.environments.records import Pin, SetError
from abreast.environments.repositories import check_out, find_commit
from abreast.files import digest
from abreast.plan.code import file_hash
from abreast.plan.config import Set
from abreast.plan.packages import Package


class PipLayer(Layer):
    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        super().__init__(wanted, base, cache)
        self._pip = Pip(base, wanted.pip_index)
        self._downloads = tempfile.TemporaryDirectory(prefix="abreast-")
        self._below = _held(base)
        indexed = [p for p in packages_of(wanted) if p.registry == "pip" and not p.source]
        # Left to itself, pip would take these from any index, or be content with conda's.
        self._forced = [
            p for p in indexed if (wanted.pip_index and p in wanted.parsed) or p.name in self._below
        ]
        self._free = [p for p in indexed if p not in self._forced]

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        """`more` are constraints."""
        requirements = [*(line for _, line in self._files), *(p.spec for p in self._free)]
        found = self._pip.solve(requirements, [*self._protected, *more])
        pins = {pin.name: pin for pin in (*found, *(pin for pin, _ in self._files))}
        self._refuse_replacing(list(pins))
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
        forced = [pin for pin in pins if any(pin.name == p.name for p in self._forced)]
        lines = [
            self._wheel(str(pin.source), str(pin.commit), forced).as_uri()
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

    @cached_property
    def _protected(self) -> list[str]:
        """Constraints that hold each package which the set asks of conda."""
        asked = {package.name for package in self.wanted.parsed if package.registry == "conda"}
        names = set(map(canonicalize_name, asked))
        for file in self.base.glob("conda-meta/*.json"):
            if file.stem.rsplit("-", 2)[0] in asked:
                parts = {p for f in json.loads(file.read_bytes())["files"] for p in f.split("/")}
                infos = (part for part in parts if part.endswith((".dist-info", ".egg-info")))
                names |= {canonicalize_name(info.partition("-")[0]) for info in infos}
        return [f"{name}=={self._below[name]}" for name in sorted(names & self._below.keys())]

    def _refuse_replacing(self, names: Sequence[str]) -> None:
        for name in names:
            if any(line.startswith(f"{name}==") for line in self._protected):
                raise SetError(f"pip would replace {name}, which the set asks of conda-forge")
            if names.count(name) > 1:
                raise SetError(f"the set asks for {name} twice")

    @cached_property
    def _files(self) -> list[tuple[Pin, str]]:
        """Each requested package that is one particular file, and the requirement for it."""
        files = [self._download(package) for package in self._forced]
        forced = [pin for pin, _ in files]
        for package in self.wanted.parsed:
            if package.source and package.registry == "pip":
                address = self.wanted.repositories[package.source]
                commit = find_commit(package, address, self.cache.folder)
                wheel = self._wheel(package.source, commit, forced)
                pin = Pin(*_named(wheel), "git", commit=commit, source=package.source)
                files.append((pin, wheel.as_uri()))
        self._refuse_replacing([*(pin.name for pin, _ in files), *(p.name for p in self._free)])
        return files

    def _download(self, package: Package) -> tuple[Pin, str]:
        file = self._pip.download(package.spec, Path(tempfile.mkdtemp(dir=self._downloads.name)))
        extras = package.constraint[: package.constraint.find("]") + 1]
        pin = Pin(*_named(file), "pip", file_hash(file))
        return pin, f"{package.name}{extras} @ {file.as_uri()}"

    def _wheel(self, source: str, commit: str, forced: Sequence[Pin]) -> Path:
        """An extension must be built against the very torch or NumPy that it will run with."""
        beside = sorted(f"{pin.name}=={pin.version}" for pin in forced)
        beside += [p.name + p.constraint.rpartition("]")[2] for p in self._free]

        def build(folder: Path) -> None:
            from abreast.environments.wheels import build_wheel

            with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
                files, address = Path(scratch, "source"), self.wanted.repositories[source]
                check_out(address, commit, files, self.cache.folder)
                try:
                    pip = self._pip.layer(Path(scratch, "tools"))
                    build_wheel(pip, files, folder, [*self._protected, *beside])
                except SetError as error:
                    raise SetError(f"{source} at {commit[:10]} does not build: {error}") from None

        key = digest([self.base.name, commit, beside], 16)
        return next(
            self.cache.once(f"wheels/{key}", f"{source}#{commit[:10]}", build).glob("*.whl")
        )


def _held(prefix: Path) -> dict[str, str]:
    """The versions of its Python packages, by PyPI's names."""
    folders = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}


def _named(file: Path) -> tuple[str, str]:
    parse = parse_wheel_filename if file.suffix == ".whl" else parse_sdist_filename
    name, version, *_ = parse(file.name)
    return name, str(version)


LAYER = PipLayer
