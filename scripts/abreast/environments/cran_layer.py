"""Installs a set's R packages, from CRAN or a repository, in a library ahead of conda's."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.cran import Cran, Description, Need, numbers, versions_in
from abreast.environments.layers import Layer
from abreast.environments.repositories import check_out, find_commit
from abreast.model.locks import Pin, SetError
from abreast.suites.code import file_hash
from abreast.system.errors import suggest

_LIBRARY = "r-library"


@dataclass(frozen=True)
class _Source:
    pin: Pin
    path: Path  # a tarball or a checkout
    needs: tuple[Need, ...]


class CranLayer(Layer):
    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        super().__init__(wanted, base, cache)
        self._scratch = tempfile.TemporaryDirectory(prefix="abreast-")
        self._cran = Cran(base, wanted.all_variables, Path(self._scratch.name))
        self._below = versions_in(base / "lib" / "R" / "library")
        if "base" not in self._below:
            raise SetError("packages from CRAN need R. Add r-base to the set.")
        self._below["R"] = self._below["base"]
        self._requested = [package for package in wanted.parsed if package.registry == "cran"]

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        """Follow the dependencies without a search, as CRAN has one current version of each."""
        preferred = dict(constraint.split("==") for constraint in more)
        chosen: dict[str, _Source] = {}
        for source in (*self._checkouts, *self._named(preferred)):
            self._refuse_replacing(source.pin.name, f"the set has cran:{source.pin.name}, but ")
            if chosen.setdefault(source.pin.name, source).pin != source.pin:
                raise SetError(f"the set asks for {source.pin.name} twice")
        waiting = list(chosen.values())
        while waiting:
            source = waiting.pop()
            for need in source.needs:
                below = self._below.get(need.name)
                if need.name in (*chosen, "R") or (below and need.is_met_by(below)):
                    continue
                self._refuse_replacing(need.name, f"{_spell(source, need)}, but ")
                try:
                    chosen[need.name] = self._download(need.name, preferred.get(need.name))
                except SetError as error:
                    raise SetError(f"{_spell(source, need)}, but {error}") from None
                waiting.append(chosen[need.name])
        self._check_needs(chosen)
        return tuple(chosen[name].pin for name in sorted(chosen))

    def install(self, folder: Path, pins: Sequence[Pin]) -> None:
        sources = {pin.name: self._locked(pin) for pin in pins}
        needs = {name: {n.name for n in s.needs} & sources.keys() for name, s in sources.items()}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            raise SetError(f"these need each other: {', '.join(error.args[1][1:])}") from None
        (folder / _LIBRARY).mkdir(parents=True)
        for source in (sources[name] for name in order):
            try:
                self._cran.install(source.path, folder / _LIBRARY)
            except SetError as error:
                which = f"at {source.pin.commit[:10]}" if source.pin.commit else source.pin.version
                raise SetError(f"{source.pin.name} {which} does not build: {error}") from None

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        return {"R_LIBS": str(folder / _LIBRARY)}

    def remarks(self, pins: Sequence[Pin]) -> tuple[str, ...]:
        asked = {package.name for package in self._requested}
        replaced = [
            f"a CRAN dependency needs {pin.name} {pin.version}, in place of conda's {below}"
            for pin in pins
            if pin.name not in asked and not pin.commit and (below := self._below.get(pin.name))
        ]
        return (*replaced, *super().remarks(pins))

    def _named(self, preferred: Mapping[str, str]) -> list[_Source]:
        return [
            self._download(p.name, p.constraint.lstrip("=") or preferred.get(p.name))
            for p in self._requested
            if not p.source
        ]

    @cached_property
    def _checkouts(self) -> list[_Source]:
        """Check out the set's repositories once, so that a branch cannot move between solves."""
        addresses = self.wanted.repositories
        return [
            self._check_out(p.source, find_commit(p, addresses[p.source], self.cache))
            for p in self._requested
            if p.source
        ]

    def _refuse_replacing(self, name: str, cause: str) -> None:
        asked = {package.name for package in self.wanted.parsed if package.registry == "conda"}
        if name in self._below and f"r-{name.lower()}" in asked:
            held = f"{name} {self._below[name]}"
            raise SetError(f"{cause}that would replace {held}, which the set asks of conda-forge")

    def _check_needs(self, chosen: Mapping[str, _Source]) -> None:
        held = self._below | {name: source.pin.version for name, source in chosen.items()}
        for source in chosen.values():
            for need in source.needs:
                if not need.is_met_by(held[need.name]):
                    raise SetError(f"{_spell(source, need)}, and the set has {held[need.name]}")

    def _download(self, name: str, version: str | None) -> _Source:
        current = self._cran.current.get(name)
        if current and (version is None or numbers(version) == numbers(current)):
            version = current
        if version is None:
            hint = suggest(name, self._cran.current)[:300]
            raise SetError(f'CRAN has no package "{name}". {hint}')
        file, found = self._cran.download(name, version)
        return _Source(Pin(name, version, "cran", file_hash(file)), file, found.needs)

    def _check_out(self, source: str, commit: str) -> _Source:
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name), "source")
        check_out(self.wanted.repositories[source], commit, folder, self.cache.folder)
        try:
            found = Description.of((folder / "DESCRIPTION").read_bytes())
        except (SetError, FileNotFoundError):
            where = f"{source} at {commit[:10]}"
            raise SetError(f"{where} is no R package: it has no valid DESCRIPTION") from None
        pin = Pin(found.name, found.version, "cran-git", commit=commit, source=source)
        return _Source(pin, folder, found.needs)

    def _locked(self, pin: Pin) -> _Source:
        if pin.commit:
            return self._check_out(str(pin.source), pin.commit)
        source = self._download(pin.name, pin.version)
        if source.pin.sha256 != pin.sha256:
            raise SetError(f"CRAN's {pin.name} {pin.version} is not the file that was locked")
        return source


def _spell(source: _Source, need: Need) -> str:
    wanted = f"{need.name} {need.comparison} {need.version}".strip()
    return f"{source.pin.name} {source.pin.version} needs {wanted}"


LAYER = CranLayer
