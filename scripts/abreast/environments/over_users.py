"""Lays each side's own build of the project over an environment that the user already has."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from abreast.config.runtimes import runtimes
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.conda import runtime_of
from abreast.environments.existing import installed
from abreast.environments.pip import Pip
from abreast.environments.pip_layer import APPLICATION, PipLayer
from abreast.environments.projects.base import Needs, pyproject_in
from abreast.environments.projects.members import INSIDE, Member
from abreast.environments.repositories import find_commit, split_address, subject_of
from abreast.environments.users import UsersEnvironment
from abreast.environments.uv import with_uv
from abreast.environments.venvs import link_programs, link_venv
from abreast.environments.wheels import Wheels
from abreast.environments.worktree import listed_files
from abreast.model.locks import Lock, Pin, SetError
from abreast.system.files import digest
from abreast.system.text import gist

# An extension must be compiled against the very build of these that it will run with.
_COMPILED_AGAINST = ("torch", "numpy", "jaxlib", "tensorflow", "pyarrow")
_LENT = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_users = cache(UsersEnvironment)


def users_environment(wanted: Set) -> UsersEnvironment:
    assert wanted.basis.python
    top = split_address(str(wanted.project_folder))[0]
    return _users(wanted.basis.python, Path(top).resolve())


def view_of(wanted: Set, cache: Cache) -> Path:
    """Return a venv that only sees the user's packages. It stands where conda's base would."""
    users = users_environment(wanted)
    compiled = [pin for pin in users.pins if pin.name in ("python", *_COMPILED_AGAINST)]
    key = digest([users.python, users.python.resolve(), users.sites, compiled], 16)
    return cache.once(f"environments/{key}", f"a view of {users.python}", users.make_venv)


def changes_in_users(lock: Lock) -> list[str]:
    """Name the packages of the user's environment that are no longer as the lock lists them."""
    if not lock.basis.python:
        return []
    now = installed(lock.basis.python, {})
    return [pin.name for pin in lock.packages if pin.build != "git" and pin not in now]


def locks_over_users(sets: Sequence[Set], cache: Cache) -> list[Lock]:
    """Lock the sides, of which the first is the baseline.

    Where the baseline cannot be built, as without a network, pure Python needs no build.
    """
    locks, unbuilt = [], ""
    for wanted in sets:
        try:
            layer = OverUsers(wanted, view_of(wanted, cache), cache)
            try:
                locks.append(layer.lock(unbuilt))
            except SetError as error:
                if locks or not layer.needs_no_build:
                    raise
                locks.append(layer.lock(unbuilt := gist(str(error), 200)))
        except (SetError, OSError) as error:
            locks.append(Lock(wanted.name, error=str(error), basis=wanted.basis))
    return locks


@dataclass(frozen=True)
class _WheelsOverUsers(Wheels):
    users: UsersEnvironment

    def layer(self, folder: Path) -> Pip:
        self.users.make_venv(folder)
        return self.pip.at(folder)

    def install_tools(self, pip: Pip, requirements: list[str], _limits: list[str]) -> None:
        """Take the usual releases of the tools, or without an index those that the user has."""
        lacking = self.users.lacks(requirements)
        names = {line: canonicalize_name(Requirement(line).name) for line in requirements}
        wanted = [line for line in names if line in lacking or names[line] not in _COMPILED_AGAINST]
        try:
            with_uv(pip.adding({"UV_HTTP_RETRIES": "0"}), wanted)
        except SetError:
            if lacking:
                raise


class OverUsers(PipLayer):
    """Its `base` is a view of the user's environment. It adds only the side's own projects."""

    @cached_property
    def _users(self) -> UsersEnvironment:
        return users_environment(self.wanted)

    @cached_property
    def _needs(self) -> dict[Member, Needs]:
        return {}

    @cached_property
    def pip(self) -> Pip:
        raise SetError(f"it needs other packages than {self._users.python} has")

    @property
    def _wheels(self) -> Wheels:
        variables = self.wanted.build_variables
        return _WheelsOverUsers(self._plain_pip, self.cache, (), variables, self._users)

    def wheel_of(self, pin: Pin, _beside: Sequence[Pin]) -> Path | None:
        return self._wheel(str(pin.source), str(pin.commit), (), ())

    @cached_property
    def _folders(self) -> dict[str, Path]:
        """The project, and the others that were installed from its checkout, by their source."""
        assert self.wanted.project
        source = str(self.wanted.project.source)
        project = Path(self.address(source)).resolve()
        others = sorted({*filter(Path.is_dir, self._users.from_checkout.values())} - {project})
        steps = {f"{source}{INSIDE}{os.path.relpath(each, project)}": each for each in others}
        return {source: project, **steps}

    def _name_of(self, folder: Path) -> str:
        """Return the name under which the user has a project installed, or would have it."""
        names = (name for name, origin in self._users.from_checkout.items() if origin == folder)
        declared = pyproject_in(folder).get("project", {}).get("name")
        return next(names, canonicalize_name(declared or folder.name))

    @property
    def needs_no_build(self) -> bool:
        """Whether the sources alone are all that the user has installed of each project."""
        for folder in self._folders.values():
            ignored = listed_files(folder, "--others", "--ignored", "--directory")
            if any(each.suffix == ".so" for each in ignored):  # as an editable install leaves them
                return False
            found = self._users.distributions.get(self._name_of(folder))
            for file in (found and found.files) or ():
                is_made = file.suffix == ".so" or (
                    file.suffix == ".py"
                    and not re.search(r"^\.\./|editable|_?version", str(file))
                    and not any((root / file).exists() for root in (folder, folder / "src"))
                )
                if is_made:
                    return False
        return True

    def lock(self, unbuilt: str) -> Lock:
        """Return the side's lock. `unbuilt` says why no wheel is to be built, if none is."""
        wanted, users, own = self.wanted, self._users, list[Pin]()
        assert wanted.project
        address = self.address(str(wanted.project.source))
        commit = find_commit(wanted.project, address, self.cache)
        subject, variables = subject_of(address, commit, self.cache.folder), wanted.build_variables
        for source, folder in self._folders.items():
            name, version, built_with = self._name_of(folder), APPLICATION, None
            if not unbuilt and (wheel := self._wheel(source, commit, (), ())):
                [about] = metadata.distributions(path=[str(wheel)])
                name, version = canonicalize_name(about.name), str(Version(about.version))
                built_with = digest(variables, 64) if variables else None
            own.append(Pin(name, version, "git", built_with, commit, source, subject))
        inside = [str(users.checkout), users.checkout.as_uri()]
        others = [
            pin
            for pin in users.pins
            if pin.name not in (each.name for each in own)
            and not (pin.build == "editable" and (pin.source or pin.version).startswith((*inside,)))
        ]
        runtime = runtime_of(wanted, (pin.name for pin in others))
        said = [f"packages come from the environment {users.python.parents[1]}"]
        said += [f"the project is imported from its sources, since {unbuilt}"] * bool(unbuilt)
        # Workplace moves these to the side's tree.
        paths = users.paths_into_checkout([pin.name for pin in own if pin.version != APPLICATION])
        return Lock(
            wanted.name,
            (runtime if "cpu" in runtime.devices else runtimes()["python"]).name,
            (*others, *own),
            requested=wanted.requested,
            remarks=tuple(said),
            variables={"PYTHONPATH": os.pathsep.join(map(str, paths))} if paths else {},
            basis=wanted.basis,
        )

    def requirements(self, lock: Lock) -> list[str]:
        """List what the side's projects require, as far as their wheels or pyproject.toml say."""
        lines: list[str] = []
        for pin in (each for each in lock.packages if each.build == "git"):
            if pin.version != APPLICATION and (wheel := self.wheel_of(pin, ())):
                lines += next(iter(metadata.distributions(path=[str(wheel)]))).requires or ()
            else:
                document = pyproject_in(Path(self.address(str(pin.source))))
                lines += document.get("project", {}).get("dependencies", ())
        own = [pin.name for pin in lock.packages if pin.build == "git"]
        wanted = (line for line in lines if not re.search(r"\bextra *==", line))
        return [line for line in wanted if canonicalize_name(Requirement(line).name) not in own]

    def key(self, pins: Sequence[Pin]) -> object:
        """Return what the side's venv depends on, beside its lock."""
        files = self._users.path_files([pin.name for pin in pins if pin.build == "git"])
        return self.base, sorted(files.items()), self._lacks_pytest

    @property
    def _lacks_pytest(self) -> bool:
        return "pip:pytest" in self.wanted.needs and "pytest" not in self._users.distributions

    def install(self, folder: Path, pins: Sequence[Pin], _under: Path | None = None) -> None:
        own = [pin for pin in pins if pin.build == "git"]
        self._users.make_venv(folder, [pin.name for pin in own])
        pip, paths = self._plain_pip.at(folder), list[Path]()
        for pin in own:
            if pin.version == APPLICATION:
                paths += self._unpack(pin, folder / "applications" / pin.name)
            elif wheel := self.wheel_of(pin, ()):
                with_uv(pip, [wheel.as_uri()], "--no-deps")
        if self._lacks_pytest and "pytest" not in (pin.name for pin in own):
            self._add_pytest(folder, pip)
        link_venv(folder, paths, [])
        for prefix in {self._users.python.parents[1]} - {Path("/usr"), Path("/usr/local")}:
            link_programs(folder, prefix.glob("bin/*"))

    def _add_pytest(self, folder: Path, pip: Pip) -> None:
        """Add pytest, to run unittest's tests. It is Abreast's own, if this Python suits that."""
        if Version(self._users.version) < Version("3.11"):
            return with_uv(pip, ["pytest"])
        [site] = folder.glob("lib/python3.*/site-packages")
        for name in (each for each in _LENT if each not in self._users.distributions):
            lent = metadata.distribution(name)
            for top in {file.parts[0] for file in lent.files or ()} - {"..", "__pycache__"}:
                (site / top).symlink_to(str(lent.locate_file(top)))
        return None


def pip_layer_of(wanted: Set, base: Path, cache: Cache) -> PipLayer:
    return (OverUsers if wanted.basis.python else PipLayer)(wanted, base, cache)
