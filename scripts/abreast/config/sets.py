"""A set of dependencies, and how an entry of the config becomes one."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from abreast.config.addresses import absolute, address_of, repository_of
from abreast.config.packages import Package, is_project_file, parse_package
from abreast.config.runtimes import LANGUAGES, language_of_packages, language_of_program, runtimes
from abreast.model.locks import Basis
from abreast.system.credentials import names_a_secret, refuse_secret_values
from abreast.system.errors import UsageError, located
from abreast.system.git import top_of


@dataclass(frozen=True)
class Set:
    name: str
    packages: tuple[str, ...] = ()  # its own, then those that the config adds to every set
    interpreter: Path | None = None  # of an existing environment
    variables: dict[str, str] = field(default_factory=dict)
    runtime: str | None = None
    pip_index: str | None = None
    repositories: dict[str, str] = field(default_factory=dict)  # each package's source → address
    passed: tuple[str, ...] = ()  # variables that get the shell's values, which are never stored
    needs: tuple[str, ...] = ()  # the packages that the suites' formats need beside those
    extras: tuple[str, ...] = ()  # the groups and extras to take from its project files
    build_variables: dict[str, str] = field(default_factory=dict)
    test_extras: tuple[str, ...] = ()  # those that its tests may need, taken wherever they exist
    inferred: bool = False  # whether `--against` made it, with its project as the first package
    environments: tuple[Path, ...] = ()  # the user's interpreters that such a set may lie over
    basis: Basis = field(default_factory=Basis)

    @property
    def parsed(self) -> list[Package]:
        """Parse the packages. A repository that names no registry gets the set's language's."""
        registry = LANGUAGES[self.language].registry
        packages = map(parse_package, self.packages)
        return [each if each.registry else replace(each, registry=registry) for each in packages]

    @property
    def files(self) -> list[Package]:
        return [package for package in self.parsed if package.registry == "file"]

    @property
    def project(self) -> Package | None:
        """Its first Python package that is a folder of this machine."""
        own = (each for each in self.parsed if each.registry == "pip" and each.source)
        return next((p for p in own if self.repositories[str(p.source)].startswith("/")), None)

    @property
    def project_folder(self) -> Path:
        """The folder of its `project`, which it must have."""
        assert self.project
        return Path(self.repositories[str(self.project.source)])

    @property
    def requested(self) -> tuple[str, ...]:
        return (*self.packages, *self.needs)

    @property
    def language(self) -> str:
        if self.runtime:
            return runtimes()[self.runtime].language
        if self.interpreter:
            return language_of_program(self.interpreter)
        return language_of_packages(map(parse_package, self.packages))

    @property
    def all_variables(self) -> dict[str, str]:
        return self.variables | {n: os.environ[n] for n in self.passed if n in os.environ}

    @property
    def shell_hash(self) -> str:
        """Tell other values of the variables that come from the shell, without giving them away."""
        values = {n: os.environ.get(n) for n in sorted(self.passed) if not names_a_secret(n)}
        return hashlib.scrypt(ascii(values).encode(), salt=b"abreast", n=2**14, r=8, p=1).hex()[:8]

    @property
    def pinned(self) -> bool:
        return bool(self.packages) and all(package.pinned for package in self.parsed)


def find_interpreter(text: str, runtime: str | None = None) -> Path | None:
    """Find the interpreter at `text` or in its bin/: the runtime's, or else Python's first."""
    if is_project_file(text):  # on some disks every file is executable
        return None
    path = absolute(text)
    languages = [LANGUAGES[runtimes()[runtime].language]] if runtime else LANGUAGES.values()
    candidates = (path, *(path / "bin" / name for each in languages for name in each.programs))
    return next((c for c in candidates if os.access(c, os.X_OK) and c.is_file()), None)


def repositories_of(packages: Sequence[str], settings: Mapping[str, Any]) -> dict[str, str]:
    """Check the packages, and find the address of each one that is a repository."""
    parsed = map(parse_package, packages)
    return {p.source: repository_of(p, settings["repositories"]) for p in parsed if p.source}


def make_set(entry: Mapping[str, Any], settings: Mapping[str, Any], where: str) -> Set:
    if "prefix" in entry and "packages" in entry:
        raise UsageError(f"{where}: has both packages and a prefix. A prefix is used as it is.")
    given = settings["variables"] | entry.get("variables", {})
    variables = {name: str(value) for name, value in given.items() if value is not None}
    passed = tuple(name for name in given if name not in variables)
    with located(f"{where}.variables"):
        refuse_secret_values(variables)
    name, runtime = entry["name"], entry.get("runtime")
    if "prefix" in entry:
        interpreter = find_interpreter(entry["prefix"], runtime)
        if interpreter is None:
            raise UsageError(
                f'{where}.prefix: "{entry["prefix"]}" is no interpreter and holds none in bin/'
            )
        return Set(name, (), interpreter, variables, runtime, passed=passed)
    packages = tuple(dict.fromkeys((*entry.get("packages", ()), *settings["packages"])))
    if not packages:
        raise UsageError(f"{where}: needs packages or a prefix")
    with located(f"{where}.packages"):
        repositories = repositories_of(packages, settings)
    with located(f"{where}.pip_index"):
        index = address_of(entry["pip_index"]) if "pip_index" in entry else None
    for_builds = settings["build_variables"] | entry.get("build_variables", {})
    with located(f"{where}.build_variables"):
        refuse_secret_values(for_builds)
    made = Set(
        *(name, packages, None, variables, runtime, index, repositories, passed),
        extras=tuple(sorted(set(map(canonicalize_name, settings["extras"])))),
        build_variables={name: str(value) for name, value in sorted(for_builds.items())},
    )
    # Through reticulate, R can use what pip installs.
    bridged = ["pip", "file"] if made.language != "julia" else []
    usable = {"conda", LANGUAGES[made.language].registry, *bridged}
    for text, package in zip(packages, made.parsed, strict=True):
        if package.registry not in usable:
            raise UsageError(f'{where}.packages: "{text}" is of no use to a set in {made.language}')
        address = repositories.get(package.source or "", "")
        below_top = address.startswith("/") and top_of(Path(address)) != Path(address)
        if below_top and package.registry in ("cran", "julia"):
            raise UsageError(f'{where}.packages: "{text}" is not the top of a git repository')
    return made
