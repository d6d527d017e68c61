"""Builds the environments that a search tries, and starts workers in them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from abreast.causes.installed import Installed
from abreast.causes.subjects import Subject
from abreast.config.sets import Set
from abreast.engine.worker import Launch
from abreast.environments.bases import on_basis
from abreast.environments.build import base_environment, build
from abreast.environments.existing import installed
from abreast.environments.mamba import Mamba
from abreast.environments.over_users import changes_in_users, pip_layer_of
from abreast.environments.pip_layer import PipLayer
from abreast.model.locks import Environment, Lock, Pin, SetError, key_of
from abreast.store.run import Run
from abreast.system.files import digest, slug
from abreast.workflow.launching import launch_in


@dataclass(frozen=True, eq=False)
class Candidate:
    """One of the run's sets, or something between two of them."""

    wanted: Set
    lock: Lock
    label: str

    @cached_property
    def key(self) -> str:
        wanted, variables = self.wanted, self.lock.variables | self.wanted.variables
        return digest([self.lock.key, wanted.interpreter, variables, wanted.passed])

    def holding(self, pins: list[Pin], label: str) -> "Candidate":
        ordered = sorted(pins, key=lambda pin: (not pin.from_conda, pin.name))
        return Candidate(self.wanted, replace(self.lock, packages=tuple(ordered)), label)


class Builder:
    """Any method may raise SetError."""

    def __init__(self, run: Run, mamba: Mamba, scratch: Path) -> None:
        self.run, self.mamba, self._scratch = run, mamba, scratch
        self._built: dict[str, Environment] = {}
        self._config = replace(run.config, cache=mamba.cache.folder)  # which may have moved since
        self.side = cache(self._side)

    def _side(self, name: str) -> Candidate:
        """Return one of the run's own sets."""
        wanted, lock = self.run.sets[slug(name)], self.run.read_locks().get(name)
        if lock is None:
            raise SetError(f"the run has lost the lock of {name}")
        if wanted.interpreter:
            now = installed(wanted.interpreter, wanted.all_variables)
            if key_of(now) != lock.key:
                changed = ", ".join(sorted({pin.name for pin in {*now} ^ {*lock.packages}}))
                raise SetError(f"the environment of {name} has changed since the run: {changed}")
        if changed := ", ".join(changes_in_users(lock)):
            raise SetError(f"the environment of {name} has changed since the run: {changed}")
        return Candidate(on_basis(wanted, lock.basis), lock, name)

    def environment(self, candidate: Candidate) -> Environment:
        if candidate.key not in self._built:
            cuda = "cuda" in self.run.request.devices
            self._built[candidate.key] = build(
                candidate.wanted, candidate.lock, self.mamba, cuda=cuda
            )
        if error := self._built[candidate.key].error:
            raise SetError(error)
        return self._built[candidate.key]

    def installed(self, candidate: Candidate) -> Installed:
        base = base_environment(candidate.wanted, candidate.lock.conda, self.mamba)
        return Installed(base, self.environment(candidate), candidate.lock)

    def pip_layer(self, candidate: Candidate) -> PipLayer:
        base = base_environment(candidate.wanted, candidate.lock.conda, self.mamba)
        return pip_layer_of(candidate.wanted, base, self.mamba.cache)

    def launch(self, candidate: Candidate, subject: Subject, name: str) -> Launch:
        """Return how the case's worker starts there, under that name. It may raise CaseError."""
        wanted, environment = replace(candidate.wanted, name=name), self.environment(candidate)
        run = replace(self.run, request=replace(self.run.request, config=self._config))
        device, compiled = subject.row.device, self._scratch / candidate.key
        launch = launch_in(
            run,
            subject.suite,
            device,
            wanted,
            candidate.lock,
            environment,
            compiled,
            self.mamba.cache,
        )
        return replace(launch, threads=subject.row.threads)
