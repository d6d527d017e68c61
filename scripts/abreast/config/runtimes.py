"""The runtimes as their files in envs/ describe them, and the languages that they belong to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from abreast.config.documents import schema
from abreast.config.packages import Package, parse_package
from abreast.model.formats import Traits
from abreast.system.bundle import ROOT


@dataclass(frozen=True)
class Language:
    suffix: str
    programs: tuple[str, ...]  # its interpreter's names, the usual one first
    registry: str


# A language has the same name as its plain runtime, which needs no package.
LANGUAGES = {
    "python": Language(".py", ("python", "python3"), "pip"),
    "r": Language(".R", ("Rscript",), "cran"),
    "julia": Language(".jl", ("julia",), "julia"),
}


@dataclass(frozen=True)
class Runtime:
    name: str
    marks: list[str]  # the packages that give a set this runtime
    dependencies: list[str]  # added to each such set that is built
    language: str = "python"
    devices: list[str] = field(default_factory=lambda: ["cpu"])
    builds: dict[str, str] = field(default_factory=dict)  # conda's specs for `cpu` and `cuda`
    prepare: list[str] = field(default_factory=list)  # its interpreter's arguments after a build
    variables_from: str | None = None  # a module of environments/, with `library_variables`

    @property
    def packages(self) -> list[Package]:
        return [parse_package(text) for text in self.dependencies]

    def implementation(self, code: Path, traits: Traits) -> Path | None:
        """Return what this runtime runs of the suite at `code`, if there is anything."""
        if not traits.per_runtime:
            return code if self.language == "python" or traits.any_language else None
        suffix = LANGUAGES[self.language].suffix
        files = (code, code / f"on_{self.name}{suffix}", code / f"on_{self.language}{suffix}")
        return next((file for file in files if file.suffix == suffix and file.is_file()), None)


@cache
def runtimes() -> dict[str, Runtime]:
    """Read the runtimes in the schema's order, which decides between two that mark one set."""
    names = schema("config")["properties"]["sets"]["items"]["properties"]["runtime"]["enum"]
    return {
        name: Runtime(name, **yaml.safe_load((ROOT / "envs" / f"{name}.yaml").read_bytes()))
        for name in names
    }


def marked_runtime(names: Collection[str], language: str) -> Runtime:
    """Return the first runtime that these conda-forge or PyPI names mark, or the plain one."""
    own = (each for each in runtimes().values() if each.language == language)
    return next((each for each in own if set(each.marks) & set(names)), runtimes()[language])


def language_of_packages(packages: Iterable[Package]) -> str:
    """Return the language of the packages asked for. What they depend on does not count."""
    for package in (each for each in packages if each.registry not in ("pip", "file")):
        if package.conda_name.startswith("r-"):
            return "r"
        if package.registry == "julia" or package.name == "julia":
            return "julia"
    return "python"


def language_of_program(interpreter: Path) -> str:
    return next((n for n, each in LANGUAGES.items() if interpreter.name in each.programs), "python")
