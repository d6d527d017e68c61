"""Builds a repository's wheel with a set's own Python and packages, once for each commit."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from abreast.config.packages import WORKTREE, in_words
from abreast.environments.cache import BUILD_FORMAT, Cache
from abreast.environments.leftovers import clear_leftovers
from abreast.environments.pip import Pip, requirement_of
from abreast.environments.projects.base import read_toml
from abreast.environments.repositories import checked_out_submodules, copy_of_commit, split_address
from abreast.environments.uv import with_uv
from abreast.model.locks import Pin, SetError
from abreast.system.files import digest


@dataclass(frozen=True)
class Wheels:
    pip: Pip  # of the set's conda environment
    cache: Cache
    protected: Sequence[str]  # constraints that keep what the set asks of conda
    variables: Mapping[str, str]

    def wheel(
        self, source: str, address: str, commit: str, beside: Sequence[str], held: Iterable[Pin]
    ) -> Path | None:
        """Return the wheel, or None for an application, which is no installable package.

        `beside` is installed for the build. Of the `held` pins, a build that needs torch gets that.
        """
        (top, inner), named = split_address(address), in_words(source)
        torch = [requirement_of(replace(pin, sha256=None)) for pin in held if pin.name == "torch"]
        if beside or not (torch and _builds_with_torch(Path(address))):
            torch = []

        def build(folder: Path) -> None:
            folder.mkdir(parents=True)
            with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
                copy_of_commit(top, commit, files := Path(scratch, "source"), self.cache)
                if not (files / inner).is_dir():
                    raise SetError(f"{named} does not exist at {commit[:10]}")
                clear_leftovers(files)
                try:
                    self._build(files / inner, folder, beside, torch)
                except SetError as error:
                    at = "" if source.startswith(WORKTREE) else f" at {commit[:10]}"
                    raise SetError(f"{named}{at} does not build: {error}") from None

        further = filter(None, (inner.strip("."), torch, dict(self.variables), self.pip.as_of))
        key = digest(
            [
                BUILD_FORMAT,
                self.pip.python.parents[1].name,
                commit,
                beside,
                *further,
                *checked_out_submodules(top),
            ],
            16,
        )
        folder = self.cache.once(f"wheels/{key}", f"{named}, commit {commit[:10]}", build)
        return next(folder.glob("*.whl"), None)

    def _build(self, source: Path, folder: Path, beside: Sequence[str], torch: list[str]) -> None:
        """Build without `pip wheel`, which would fetch another torch to compile against."""
        from build import BuildBackendException, BuildException, ProjectBuilder

        if (means_to := _is_package(source)) is False:
            return

        def builder(requirements: set[str]) -> ProjectBuilder:
            tools = self._tools(sorted(requirements), beside, torch).adding(self.variables)
            return ProjectBuilder(source, str(tools.python), tools.run)

        try:
            requirements = ProjectBuilder(source).build_system_requires
            requirements |= builder(requirements).get_requires_for_build("wheel")
            builder(requirements).build("wheel", folder)
        except BuildBackendException as error:
            if means_to:
                raise SetError(str(error.exception)) from None
        except BuildException as error:
            raise SetError(str(error)) from None

    def _tools(self, requirements: list[str], beside: Sequence[str], torch: list[str]) -> Pip:
        """Return a venv with a build's requirements, which the next commit will need too."""

        def install(folder: Path) -> None:
            pip = self.layer(folder)
            try:
                pip.install(beside, self.protected)
            except SetError:
                pip.install(beside, [], "--no-deps")
            self.install_tools(pip, requirements, [*beside, *torch])

        asked = [self.pip.options, requirements, beside, torch, self.pip.as_of]
        key = digest([self.pip.python, *asked], 16)
        label = f"to build with: {', '.join([*beside, *requirements])}"
        return self.pip.at(self.cache.once(f"environments/{key}", label, install))

    def layer(self, folder: Path) -> Pip:
        return self.pip.layer(folder)

    def install_tools(self, pip: Pip, requirements: list[str], limits: list[str]) -> None:
        """Install a build's requirements. Only pip is content with what conda has installed."""
        if not (self.protected or limits):
            try:
                return with_uv(pip, requirements)
            except SetError:
                if pip.as_of:
                    raise
        return pip.install(requirements, [*self.protected, *limits])


def _builds_with_torch(folder: Path) -> bool:
    document = read_toml(file) if (file := folder / "pyproject.toml").is_file() else {}
    return any("torch" in each for each in document.get("build-system", {}).get("requires", ()))


def _is_package(source: Path) -> bool | None:
    """Say whether a project is meant to be installed. None if only trying can tell."""
    document = read_toml(file) if (file := source / "pyproject.toml").is_file() else {}
    tools = document.get("tool", {})
    if False in (tools.get("uv", {}).get("package"), tools.get("poetry", {}).get("package-mode")):
        return False
    if "build-system" in document or (source / "setup.py").exists():
        return True
    described = "project" in document or (document and (source / "setup.cfg").exists())
    # uv installs a project only if it names its build system, or asks for that.
    for_uv = (source / "uv.lock").exists() and not tools.get("uv", {}).get("package")
    return None if described and not for_uv else False
