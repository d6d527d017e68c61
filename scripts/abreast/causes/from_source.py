"""Makes a candidate in which one package is built from a commit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Self

from packaging.utils import canonicalize_name

from abreast.causes.candidates import Builder, Candidate
from abreast.causes.installed import name_of, pip_needs, python_of
from abreast.causes.lines import Lead
from abreast.causes.mixing import by_name
from abreast.config.packages import parse_package
from abreast.environments.bases import day_of
from abreast.environments.pip_layer import APPLICATION
from abreast.model.locks import Pin, SetError

_SOURCE = "its repository"  # no set can name a source so


@dataclass(frozen=True)
class FromSource:
    builder: Builder
    around: Candidate  # all else that the candidates hold
    pin: Pin  # what each commit's pin is made from
    address: str

    @classmethod
    def of_a_set(cls, builder: Builder, lead: Lead) -> Self:
        """Use the repository that the target has built the package from."""
        around = _without(replace(lead.before, wanted=lead.after.wanted), lead.new.name)
        return cls(
            builder, around, lead.new, builder.pip_layer(around).address(str(lead.new.source))
        )

    @classmethod
    def at(cls, builder: Builder, lead: Lead, address: str) -> Self:
        """Use a repository in place of the package's releases."""
        wanted, name = lead.before.wanted, lead.new.name
        others = (
            p for p in wanted.packages if name_of(parse_package(p).name or "-") != name_of(name)
        )
        repositories = wanted.repositories | {_SOURCE: address}
        wanted = replace(wanted, packages=tuple(others), repositories=repositories)
        pin = Pin(name, "", "git", source=_SOURCE)
        return cls(builder, _without(replace(lead.before, wanted=wanted), name), pin, address)

    @property
    def name(self) -> str:
        return self.pin.name

    def candidate(self, commit: str) -> Candidate:
        """Build the commit. Other packages move only where its requirements make them."""
        lock, layer = self.around.lock, self.builder.pip_layer(self.around)
        pin = replace(self.pin, commit=commit)
        if pin.version == APPLICATION:
            return self.around.holding([*lock.packages, pin], commit)
        try:
            wheel = layer.wheel_of(pin, lock.layered)
        except SetError:  # an old commit may need the build tools of its day
            day = day_of(self.address, commit, self.builder.mamba.cache)
            if lock.basis.python or day in (None, lock.basis.as_of):
                raise
            basis = replace(lock.basis, as_of=day)
            wanted, dated = replace(self.around.wanted, basis=basis), replace(lock, basis=basis)
            return replace(self, around=Candidate(wanted, dated, "")).candidate(commit)
        built = wheel and next(iter(metadata.distributions(path=[str(wheel)])))
        if not wheel or not built or name_of(built.name) != name_of(pin.name):
            raise SetError(f"at {commit[:10]}, {self.address} is not the package {pin.name}")
        held, added = by_name(lock.packages), list[Pin]()
        needs = pip_needs(pin.name, built.requires or (), python_of(lock))
        if unmet := {need.name for need in needs if not need.is_met_by(held.get(need.name))}:
            staying = (p for p in lock.layered if p.build == "pip" and name_of(p.name) not in unmet)
            with suppress(SetError):
                added = layer.pip.solve(
                    [wheel.as_uri()], [f"{p.name}=={p.version}" for p in staying]
                )
            added = added or layer.pip.solve([wheel.as_uri()], [])
        pin = replace(pin, name=canonicalize_name(built.name), version=built.version)
        layered = {each.name: each for each in (*lock.layered, *added, pin)}
        return self.around.holding([*lock.conda, *layered.values()], commit)


def _without(candidate: Candidate, name: str) -> Candidate:
    """Leave the package out of the layer. conda's stays below, where the new one hides it."""
    pins = [pin for pin in candidate.lock.packages if pin.from_conda or pin.name != name]
    return candidate.holding(pins, "")
